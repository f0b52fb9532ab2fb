// What the other scripts share: finding elements, writing to the server, and saving a copy.

/**
 * @typedef {object} Answer
 * @property {string} outcome
 * @property {{ id?: string, retained?: string }} [data]
 * @property {{ code: string, message: string, hint: string }} [error]
 */

const PATIENCE_MS = 40_000;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}.`);
  return element;
}

/**
 * Shows `text`, or hides the element if there is none.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

/** `crypto.randomUUID` is missing on a hub that is served over plain HTTP. */
export function newRequestId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Gives `null` if no answer of ours came back, and so nobody knows whether the write happened.
 * @param {string} path
 * @param {object} body
 * @returns {Promise<Answer | null>}
 */
export async function post(path, body) {
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "content-type": "application/json", "x-leftoff-token": document.body.dataset.token ?? "" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const answer = await response.json();
    return typeof answer.outcome === "string" ? answer : null;
  } catch {
    return null;
  }
}

/**
 * @param {{ message: string, hint: string }} error
 * @param {Answer} answer
 */
export function describe({ message, hint }, { data }) {
  const kept = "The hub keeps it among the retained requests on the lane's page.";
  return `${message.charAt(0).toUpperCase()}${message.slice(1)}.\n${data?.retained ? kept : hint}`;
}

/** @param {{ request_id: string }} request */
export function download(request) {
  const link = document.createElement("a");
  const content = new Blob([`${JSON.stringify(request, null, 2)}\n`], { type: "application/json" });
  link.href = URL.createObjectURL(content);
  link.download = `leftoff-request-${request.request_id.slice(0, 8)}.json`;
  link.click();
}
