// The pages on a hub. Arguments: the project's URL, an owner's token, a writer's token, and some markup.
import assert from "node:assert/strict";
import { assertAccessible, inBrowser, leftoff, press, saved, sees } from "./driver.mjs";

const [url, owner, writer, markup] = process.argv.slice(2);

await inBrowser(url, async (page) => {
  const signIn = async (token) => {
    await page.getByLabel("Token").fill(token);
    await press(page, "Sign in");
  };
  const become = async (token) => {
    await press(page, "Sign out");
    await signIn(token);
    await sees(page, "Projects");
  };
  const summary = page.locator("[name=summary]");
  const draft = async (text) => {
    await page.goto(`${url}/closeout?lane=refunds`);
    await page.getByLabel("partial").check();
    await summary.fill(text);
    await page.locator("[name=next]").fill("Go on");
  };

  await signIn("wrong");
  await sees(page, "unknown, expired or revoked");
  await assertAccessible(page);
  await signIn(writer);
  await page.waitForURL(url);
  const [{ httpOnly, sameSite }] = await page.context().cookies();
  assert.deepEqual([httpOnly, sameSite], [true, "Lax"]);
  await page.getByRole("link", { name: "waits for an approval" }).click();
  await sees(page, "It takes an approver's role");
  const flow = page.url();
  const session = `/show/${leftoff("session", "list").data.items.find(({ agent }) => agent).id}`;
  for (const path of [
    "",
    "/lane",
    "/graph",
    "/tasks",
    "/effects",
    "/conflicts",
    "/search?q=prompt",
    session,
  ]) {
    const response = await page.goto(url + path);
    assert.equal(response.status(), 200, path);
    assert.ok(!(await response.text()).includes("private prompt"), path);
  }

  // A draft is its account's alone.
  await draft("The writer's draft");
  await become(owner);
  await page.goto(`${url}/closeout?lane=refunds`);
  assert.equal(await summary.inputValue(), "");
  await page.goto(flow);
  await sees(page, "There is no checkout here");
  await press(page, "Approve this digest");
  await sees(page, "owner approved digest");
  leftoff("sync");
  assert.equal(leftoff("flow", "run").data.status, "done");
  await sees(page, "2 of 2 steps");

  // The hub accepts a closeout, the answer is lost, and the copy is sent from the command line.
  await become(writer);
  await page.goto(`${url}/closeout?lane=refunds`);
  await page.route("**/call", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(page, "Close out");
  await sees(page, "No answer came");
  leftoff("closeout", "--from", await saved(page, "Download recovery copy"));
  leftoff("sync");
  assert.deepEqual(
    leftoff("history").data.items.map((item) => item.summary),
    ["The writer's draft", "Begun"],
  );
  await press(page, "Retry this request");
  await sees(page, "was accepted by an earlier try");

  leftoff("hub", "pause");
  for (const text of ["To retry", "To cover", markup]) {
    await draft(text);
    await press(page, "Close out");
    await sees(page, "The hub keeps it among the retained requests");
    await press(page, "Discard draft");
  }
  leftoff("hub", "resume");
  await page.goto(`${url}/lane`);
  const retained = (text) =>
    page.locator("#retained article", { has: page.locator("dd", { hasText: text }) });
  await retained(markup).waitFor();
  assert.equal(await page.locator(".x").count(), 0);
  await assertAccessible(page);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    press(retained("To retry"), "Download"),
  ]);
  for (const [text, button] of [
    [markup, "Discard"],
    ["To cover", "Mark covered"],
    ["To retry", "Retry"],
  ]) {
    await press(retained(text), button);
    await retained(text).waitFor({ state: "detached" });
  }
  await sees(page.locator("#timeline"), "To retry");
  leftoff("sync");
  assert.equal(leftoff("closeout", "--from", await download.path()).outcome, "already_applied");
  assert.equal(leftoff("history").data.items.length, 3);
});
