// The closeout form, with responses and requests that are lost. Argument: the URL.
import assert from "node:assert/strict";
import { inBrowser, leftoff, press, saved, sees } from "./driver.mjs";

const summaries = () => leftoff("history").data.items.map((checkpoint) => checkpoint.summary);

await inBrowser(process.argv[2], async (page, project) => {
  const sent = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.postDataJSON()));
  const write = async (summary) => {
    await page.getByLabel("partial").check();
    await page.locator("[name=summary]").fill(summary);
    await page.locator("[name=next]").fill("Add backoff");
  };
  /** Sends the draft. The server gets it only if it `arrives`, and the page never gets an answer. */
  const lose = async (arrives) => {
    const drop = async (route) => {
      if (arrives) assert.ok((await route.fetch()).status() < 500);
      await route.abort();
    };
    await page.route("**/call", drop, { times: 1 });
    await press(page, "Close out");
    await sees(page, "No answer came");
  };
  const drafts = () => page.evaluate(() => localStorage.length);

  await page.goto(`${project}/lane`);
  await page.getByRole("link", { name: "Close out" }).click();
  await page.locator("[name=summary]").fill("Only this");
  await press(page, "Close out");
  await sees(page, "The closeout lacks: outcome, next");

  // A lost response, a reload and a retry.
  await write("First\nof all");
  await page.locator("[name=blockers]").fill("One\n\nTwo");
  await lose(true);
  await page.reload();
  assert.equal(await page.locator("[name=summary]").inputValue(), "First\nof all");
  assert.ok(await page.locator("#accepted").isHidden());
  const copy = await saved(page, "Download recovery copy");
  await press(page, "Retry this request");
  await sees(page, "was accepted by an earlier try");
  assert.deepEqual(sent.at(-1), sent.at(-2));
  assert.equal(await drafts(), 0);
  assert.equal(await page.locator("[name=summary]").inputValue(), "");
  process.env.LEFTOFF_ACTOR = "someone at another terminal";
  const again = leftoff("closeout", "--from", copy);
  assert.deepEqual([again.outcome, again.data.blockers], ["already_applied", ["One", "Two"]]);
  assert.deepEqual(summaries(), ["First\nof all"]);

  // An edit after a request that never arrived is its successor.
  await write("Second");
  await lose(false);
  await write("Second, edited");
  await press(page, "Close out");
  await sees(page, "The closeout is accepted");
  assert.equal(sent.at(-1).replaces_request_id, sent.at(-2).request_id);
  assert.notEqual(sent.at(-1).request_id, sent.at(-2).request_id);

  // A successor, however far removed, of one that did arrive is recorded only when that is asked for.
  await write("Third");
  await lose(true);
  await write("Third, edited");
  const successor = await saved(page, "Download recovery copy");
  assert.throws(() => leftoff("closeout", "--from", successor), { status: 4 });
  await lose(true);
  await write("Third, edited again");
  await press(page, "Close out");
  await sees(page, "is a checkpoint already");
  assert.deepEqual(summaries(), ["Third", "Second, edited", "First\nof all"]);
  await press(page, "Record this as well");
  await sees(page, "The closeout is accepted");

  // The command line sends a copy first. Its time is the browser's, in Tokyo.
  await write("Earlier");
  await page.getByLabel("Retroactive").check();
  await page.getByLabel("When that work stopped").fill("2026-03-04T09:30");
  await page.reload();
  assert.equal(await page.getByLabel("When that work stopped").inputValue(), "2026-03-04T09:30");
  const early = leftoff("closeout", "--from", await saved(page, "Download recovery copy"));
  assert.equal(early.data.at, "2026-03-04T00:30:00Z");
  await press(page, "Close out");
  await sees(page, `earlier try, as checkpoint ${early.data.id.slice(0, 8)}`);
  assert.equal(summaries().length, 5);

  await write("Never mind");
  await press(page, "Discard draft");
  assert.equal(await drafts(), 0);
});
