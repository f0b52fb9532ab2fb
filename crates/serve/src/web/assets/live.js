// Keeping the page current. After a change it is fetched again, and each `data-live` part that differs is replaced.

import { find, say } from "./page.js";

/** A killed agent and an edited file write no op, so the page also looks by the clock. */
const LOOK_INTERVAL_MS = 15_000;
const REST_MS = 1000;
const RECONNECT_MS = 2000;

/** Each part as the server last gave it. @type {WeakMap<Element, string>} */
const served = new WeakMap();
let fetches = 0;
let streamIsDown = false;

/** @param {ParentNode} within */
function remember(within) {
  for (const part of within.querySelectorAll("[data-live]")) served.set(part, part.outerHTML);
}

/** @param {Element} part */
function isInUse(part) {
  const selection = getSelection();
  const isSelected = selection && !selection.isCollapsed && part.contains(selection.anchorNode);
  return isSelected || part.querySelector("form[aria-busy], :is(input, textarea, select):focus");
}

/** What a form is about. @param {Element} form */
function subject(form) {
  const fixed = [...form.querySelectorAll("[type=hidden]")].map((input) => input.outerHTML);
  return [
    form.getAttribute("data-action"),
    form.getAttribute("data-retained"),
    form.className,
    ...fixed,
  ].join();
}

/**
 * Each form that has been typed in, with the one that takes its place.
 * @param {Element} part
 * @param {Element} fresh
 * @returns {[Element, Element | undefined][]}
 */
function edited(part, fresh) {
  const forms = [...fresh.querySelectorAll("form")];
  const typedIn = [...part.querySelectorAll("form[data-edited]")];
  return typedIn.map((form) => [form, forms.find((other) => subject(other) === subject(form))]);
}

/**
 * What a person is about to approve must not change under their hand.
 * @param {Element} part
 * @param {Element} fresh
 */
function isPinned(part, fresh) {
  const [shown, now] = [part, fresh].map((within) => within.querySelector("[data-pinned]"));
  const id = (/** @type {Element} */ form) => find("[name=id]", HTMLInputElement, form).value;
  if (!shown || !now || id(shown) !== id(now)) return false;
  if (shown.getAttribute("data-pinned") === now.getAttribute("data-pinned")) return false;
  tell(shown, "This has changed since it was shown. Reload the page to see it as it is now.");
  return true;
}

/**
 * @param {Element} form
 * @param {string} text
 */
export function tell(form, text) {
  if (!form.querySelector("[role=alert]")) {
    form.append(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" }));
  }
  say(find("[role=alert]", HTMLElement, form), text);
}

/**
 * @param {Element} part
 * @param {Element} fresh
 */
function replace(part, fresh) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  for (const fold of fresh.querySelectorAll("details[id]")) {
    const shown = document.getElementById(fold.id);
    if (shown) fold.toggleAttribute("open", shown.hasAttribute("open"));
  }
  const { scrollTop } = part;
  for (const [form, blank] of edited(part, fresh)) blank?.replaceWith(form);
  part.replaceWith(fresh);
  fresh.scrollTop = scrollTop;
  if (!focused) return;
  /** @param {Element} element */
  const name = (element) =>
    element.getAttribute("href") ?? element.getAttribute("value") ?? element.textContent;
  const again = [...fresh.querySelectorAll(focused.localName)].find((other) => name(other) === name(focused));
  (again instanceof HTMLElement ? again : find("main", HTMLElement)).focus({ preventScroll: true });
}

/** @param {string} problem */
function showState(problem) {
  const pulse = find("#pulse", HTMLElement);
  pulse.textContent = problem ? "Not live" : "Live";
  pulse.className = `pulse ${problem ? "warn" : "good"}`;
  say(
    find("#outage", HTMLElement),
    problem && `Live updates are down, so this page may be out of date. ${problem}`,
  );
}

/** @param {Element} [changed] A part that the person has just acted in, which is replaced whatever its state. */
export async function refresh(changed) {
  const [mine, address] = [++fetches, location.search];
  const response = await fetch(location.href).catch(() => null);
  const text = await response?.text().catch(() => null);
  if ((mine !== fetches && !changed) || address !== location.search) return;
  if (response?.status === 401) return showState("Its sign-in has ended.");
  if (response?.status === 404) return showState("What it shows is no longer there.");
  if (!response?.ok || !text) return showState("Trying again.");
  if (!streamIsDown) showState("");
  const page = new DOMParser().parseFromString(text, "text/html");
  remember(page);
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    // One that is `data-kept` stays as long as the server still gives it, and only its own parts change.
    if (!fresh || part.hasAttribute("data-kept") || served.get(part) === served.get(fresh)) continue;
    if (fresh.hasAttribute("data-kept")) return location.reload();
    const isOwn = changed && (changed.contains(part) || part.contains(changed));
    const wouldLoseText = edited(part, fresh).some(([, blank]) => !blank);
    if (isOwn || !(isPinned(part, fresh) || isInUse(part) || wouldLoseText)) replace(part, fresh);
  }
}

/** @param {string} address Of the event stream. */
export function follow(address) {
  remember(document);
  let isWanted = false;
  let isLooking = false;
  const look = async () => {
    isWanted = true;
    if (isLooking) return;
    isLooking = true;
    while (isWanted && !document.hidden) {
      isWanted = false;
      await refresh();
      await new Promise((resolve) => setTimeout(resolve, REST_MS));
    }
    isLooking = false;
  };
  /** @type {EventSource | undefined} */
  let stream;
  // A browser allows a host only six connections, so a tab that is out of sight gives its own up.
  const connect = () => {
    stream?.close();
    if (document.hidden) return;
    stream = new EventSource(address);
    stream.onmessage = () => {
      if (streamIsDown || fetches === 0) showState("");
      streamIsDown = false;
      look();
    };
    stream.onerror = () => {
      stream?.close();
      if (!streamIsDown) showState("Trying again.");
      streamIsDown = true;
      look();
      setTimeout(connect, RECONNECT_MS);
    };
  };
  connect();
  document.addEventListener("visibilitychange", connect);
  setInterval(look, LOOK_INTERVAL_MS);
}
