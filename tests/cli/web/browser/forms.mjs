// The other forms, the keys, and live updates. Arguments: the URL, and the server's pid.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { inBrowser, leftoff, press, sees } from "./driver.mjs";

await inBrowser(process.argv[2], async (page, project) => {
  await page.locator("#pulse.good").waitFor();
  await page.keyboard.press("j");
  leftoff("closeout", "--outcome", "partial", "--summary", "Seen at once", "--next", "Go on");
  await sees(page, "Seen at once");
  await page.keyboard.press("Enter");
  await page.waitForURL("**/effects");

  // What is typed in one form outlasts both another form's send and a change from elsewhere.
  const effect = (key) => page.locator("article", { hasText: key });
  await effect("migrate").getByLabel("Evidence").fill("Half typed");
  await effect("deploy").getByLabel("It did not run").check();
  await effect("deploy").getByLabel("Evidence").fill("The old version answers");
  await press(effect("deploy"), "Settle");
  await sees(page, "Settled by tester: The old version answers");
  leftoff("effect", "run", "--key", "backfill", "--", "true");
  await sees(page, "backfill");
  assert.equal(await effect("migrate").getByLabel("Evidence").inputValue(), "Half typed");
  assert.equal(leftoff("effect", "show", "deploy").data.status, "not_run");

  await page.keyboard.type("gc");
  await press(page.locator(".side", { hasText: "Guide" }), "Keep this");
  await sees(page, "No conflict");
  await page.keyboard.type("/guide\n");
  await page.getByRole("link", { name: "Guide" }).click();
  await page.getByLabel("A note").fill("Chosen in the browser");
  await page.keyboard.press("Control+Enter");
  await page.locator("p.text", { hasText: "Chosen in the browser" }).waitFor();

  await page.goto(project);
  await press(page.locator(".need", { hasText: "unfinished" }), "Dismiss");
  await page.getByText("unfinished").waitFor({ state: "detached" });
  await page.getByRole("link", { name: "waits for an approval" }).click();
  const digest = await page.locator("[name=digest]").inputValue();
  writeFileSync("plan.md", "two\n");
  leftoff("add", "observation", "The plan moved");
  await sees(page, "This has changed since it was shown");
  assert.equal(await page.locator("[name=digest]").inputValue(), digest);
  await press(page, "Approve this digest");
  await sees(page, "Nothing was approved: the files changed");
  await page.reload();
  await press(page, "Approve this digest");
  await sees(page, "tester approved digest");
  assert.equal(leftoff("flow", "run").data.status, "done");

  process.kill(Number(process.argv[3]));
  await sees(page, "Live updates are down");
  assert.equal(await page.locator("#pulse").innerText(), "Not live");
});
