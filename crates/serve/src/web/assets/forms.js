// Sending the forms that name an action.

import { refresh, tell } from "./live.js";
import { describe, download, newRequestId, post } from "./page.js";

/** The request that got no answer, which keeps its id while its fields stay the same.
 * @type {WeakMap<HTMLFormElement, { fields: string, id: string }>} */
const unanswered = new WeakMap();

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function send(form, button) {
  const { action, lane, retained, confirm: question } = form.dataset;
  if (form.ariaBusy || (question && !confirm(question))) return;
  const fields = Object.fromEntries(new FormData(form, button));
  const earlier = unanswered.get(form);
  const id = retained ?? (earlier?.fields === JSON.stringify(fields) ? earlier.id : newRequestId());
  unanswered.set(form, { fields: JSON.stringify(fields), id });
  form.ariaBusy = "true";
  const path = `${document.body.dataset.project}/${retained ? "retained" : "call"}`;
  const answer = await post(path, { action, lane, request_id: id, fields });
  form.ariaBusy = null;
  if (!answer)
    return tell(form, "No answer came, so this may have been recorded. It is safe to send it again.");
  if (answer.error) return tell(form, describe(answer.error, answer));
  unanswered.delete(form);
  form.reset();
  delete form.dataset.edited;
  await refresh(form);
}

export function handleForms() {
  document.addEventListener("submit", (event) => {
    if (!(event.target instanceof HTMLFormElement && event.target.dataset.action)) return;
    event.preventDefault();
    send(event.target, event.submitter);
  });
  document.addEventListener("input", ({ target }) => {
    if (target instanceof Element) target.closest("form[data-action]")?.setAttribute("data-edited", "");
  });
  document.addEventListener("click", async ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    if (target.dataset.copy) download(JSON.parse(decodeURIComponent(target.dataset.copy)));
    if (target.id === "sign-out" && (await post("/-/sign-out", {}))) location.assign("/");
  });
}
