// What the scripts share: a page in the Chromium that is on PATH, the command line, and axe.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

const require = createRequire(`${process.env.NODE_MODULES}/`);
const flags = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
];

/** Runs `script` on a page that has opened `url`. Any script error or breach of the policy fails it. */
export async function inBrowser(url, script) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await require("playwright-core").chromium.launch({ executablePath, args: flags });
  try {
    const page = await (await browser.newContext({ timezoneId: "Asia/Tokyo" })).newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (message) => message.text().includes("Content Security Policy") && faults.push(message.text()),
    );
    page.on("dialog", (dialog) => {
      if (dialog.type() !== "confirm") faults.push(`a script ran: ${dialog.message()}`);
      dialog.accept();
    });
    // Pages also look by the clock, which would hide an event stream that does not work.
    await page.addInitScript("setInterval = () => 0");
    await page.goto(url);
    await script(page, page.url());
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

/** The whole JSON answer of a command that must succeed. */
export const leftoff = (...words) =>
  JSON.parse(execFileSync("leftoff", ["--json", ...words], { encoding: "utf8" }));

export const sees = (page, text) => page.getByText(text).first().waitFor();

export const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

/** Presses a button, and gives the file that it downloads. */
export async function saved(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, name)]);
  return download.path();
}

/** Every rule in the light theme, and the contrast in the dark one. */
export async function assertAccessible(page) {
  await page.evaluate(require("axe-core").source);
  for (const [colorScheme, options] of [
    ["dark", { runOnly: ["color-contrast"] }],
    ["light", {}],
  ]) {
    await page.emulateMedia({ colorScheme });
    const serious = await page.evaluate(async (options) => {
      const { violations } = await globalThis.axe.run({ ...options, resultTypes: ["violations"] });
      const grave = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      return grave.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
    }, options);
    assert.deepEqual(serious, [], `${page.url()}, ${colorScheme}`);
  }
}
