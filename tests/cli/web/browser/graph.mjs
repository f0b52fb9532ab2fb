// An empty project's pages, and then its graph as it grows. Argument: the URL.
import assert from "node:assert/strict";
import { inBrowser, leftoff, press, sees } from "./driver.mjs";

const add = (kind, title, ...more) => leftoff("add", kind, title, ...more).data.id;

await inBrowser(process.argv[2], async (page, project) => {
  const hints = {
    "": "setup",
    "/tasks": "task add",
    "/flows": "flow start",
    "/effects": "effect run",
    "/graph": "decide",
  };
  for (const [path, command] of Object.entries(hints)) {
    await page.goto(project + path);
    await sees(page, `leftoff ${command}`);
  }

  const goal = add("goal", "Refunds survive");
  const box = (title) => page.locator(".box", { hasText: title });
  await box("Refunds survive").waitFor();
  const seen = add("observation", "It times out", "--parent", goal);
  const old = add("decision", "Retry for ever", "--parent", seen);
  process.env.CLAUDECODE = "1";
  leftoff(
    "decide",
    "Where",
    "--chose",
    "Worker",
    "--rejected",
    "Client",
    "--parent",
    goal,
    "--supersedes",
    old,
  );
  for (let number = 0; number < 16; number++) add("action", `Step ${number}`, "--parent", seen);
  add("goal", "A newer goal");
  await box("It times out").getByText("+ more").waitFor();
  assert.deepEqual((await page.locator(".box.discarded .title").allInnerTexts()).sort(), [
    "Client",
    "Retry for ever",
  ]);

  await press(page, "Fit");
  const before = await box("Where").boundingBox();
  await page.mouse.move(before.x + 5, before.y + 5);
  await page.mouse.down();
  await page.mouse.move(before.x + 45, before.y + 25);
  await page.mouse.up();
  const after = await box("Where").boundingBox();
  assert.deepEqual([after.x - before.x, after.y - before.y].map(Math.round), [40, 20]);
  assert.ok(!page.url().includes("node="), "a drag chooses nothing");
  await page.locator("#picture").press("-");
  assert.equal(Math.round((100 * (await box("Where").boundingBox()).width) / before.width), 80);

  await box("Where").press("Enter");
  await press(page.locator("#pane"), "Confirm");
  await sees(page.locator("#pane"), "Confirmed");
  await page.locator("#pane").getByRole("link", { name: "Worker" }).click();
  await page.locator(".box[aria-current]", { hasText: "Worker" }).waitFor();

  await page.getByLabel("rejected, superseded").check();
  await box("Client").waitFor({ state: "detached" });
  await page.getByLabel("observation", { exact: true }).check();
  await box("It times out").waitFor({ state: "detached" });
  assert.ok((await page.locator(".edge.through").count()) > 0);
  await page.getByLabel("Reach").selectOption("wider");
  await box("Step").nth(15).waitFor();
});
