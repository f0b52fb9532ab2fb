// Keys that work on every page: `/` searches, `j` and `k` move through rows, and `g` then a letter opens a tab.

/** @param {number} step */
function moveBy(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const place = rows.indexOf(document.activeElement ?? document.body);
  focus(rows[Math.max(0, place + step)]);
}

/** @param {Element | null | undefined} element */
function focus(element) {
  if (element instanceof HTMLElement) element.focus();
}

export function handleKeys() {
  let previous = "";
  document.addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey } = event;
    if (!(target instanceof HTMLElement) || altKey) return;
    if (key === "Enter" && (ctrlKey || metaKey) && target instanceof HTMLTextAreaElement)
      target.form?.requestSubmit();
    if (key === "Escape") document.querySelector(".menu")?.removeAttribute("open");
    if (ctrlKey || metaKey || target.matches("input, textarea, select")) return;
    const tabs = [...document.querySelectorAll("#tabs a")];
    const tab = previous === "g" && tabs.find((tab) => tab.textContent?.toLowerCase().startsWith(key));
    previous = key;
    if (tab instanceof HTMLElement) tab.click();
    else if (key === "/") focus(document.querySelector("[name=q]"));
    else if (key === "j" || key === "k") moveBy(key === "j" ? 1 : -1);
    else return;
    event.preventDefault();
  });
}
