// Visits every page of a project that is full of markup. Arguments: the URL, and the markup.
import assert from "node:assert/strict";
import { assertAccessible, inBrowser, leftoff } from "./driver.mjs";

const [url, markup] = process.argv.slice(2);
const shown = (...words) => leftoff(...words).data.items.map((item) => `/show/${item.id}`);

await inBrowser(url, async (page, project) => {
  const pages = [
    ["/../", "Projects"],
    ["", "waits for an approval"],
    ["/lane", "retroactive"],
    [`/lane?lane=${encodeURIComponent(markup)}`, "Blockers"],
    [`/closeout?lane=${encodeURIComponent(markup)}`, "A download is a separate copy"],
    ["/graph", "rejected"],
    ["/tasks", "was reopened"],
    ["/nodes?status=stale", "stale"],
    ["/flows", "0 of 2 steps"],
    [`/flows/${leftoff("flow", "show").data.id}`, "Approve this digest"],
    ["/effects", "may or may not have happened"],
    ["/conflicts", "Keep this"],
    [`/search?q=${encodeURIComponent(markup)}`, "prompt"],
    [shown("list", "goal")[0], "a (javascript:alert(1)) b (http://127.0.0.1:1/b) bold"],
    [shown("list", "decision")[0], "Notes"],
    [shown("--lane", markup, "history")[0], "To check"],
    [shown("session", "list")[1], "\\u{202e}d"],
    [shown("snapshot", "list")[0], `+${markup}`],
    [`/lane?lane=x${encodeURIComponent(markup)}`, "There is no lane"],
  ];
  for (const [path, words] of pages) {
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.goto(project + path);
    const text = await page.locator("main").innerText();
    for (const wanted of [words, markup])
      assert.ok(text.includes(wanted), `${path} lacks ${wanted}:\n${text}`);
    const made = page.locator(".x, [onerror], [style], main :is(script, img), [href^=javascript]");
    assert.equal(await made.count(), 0, path);
    await assertAccessible(page);
    await page.setViewportSize({ width: 360, height: 740 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
  }
});
