// The closeout form. Its draft and request id are stored before anything is sent, so a retry is the same request.

import { describe, download, find, newRequestId, post, say } from "./page.js";

/**
 * @typedef {import("./page.js").Answer} Answer
 * @typedef {Record<string, string | string[] | boolean>} Fields
 * @typedef {object} Draft
 * @property {string} request_id
 * @property {Fields} fields
 * @property {boolean} sent It may have been accepted.
 * @property {boolean} copied It was downloaded, so it may be sent from elsewhere.
 * @property {string[]} earlier The requests that it succeeds, oldest first.
 */

/**
 * @param {HTMLFormElement} form
 * @returns {Fields}
 */
function read(form) {
  const data = new FormData(form);
  const text = (/** @type {string} */ name) => String(data.get(name) ?? "");
  const lines = (/** @type {string} */ name) =>
    text(name)
      .split(/\r?\n/)
      .filter((line) => line.trim());
  const at = data.has("retroactive") && text("at") && new Date(text("at")).toISOString();
  const fields = {
    outcome: text("outcome"),
    summary: text("summary"),
    next: text("next"),
    blockers: lines("blockers"),
    needs_check: lines("needs_check"),
    degraded: data.has("degraded"),
    retroactive: data.has("retroactive"),
    at,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value && String(value)));
}

/**
 * @param {HTMLFormElement} form
 * @param {Fields} fields
 */
function fill(form, fields) {
  form.reset();
  for (const [name, value] of Object.entries(fields)) {
    const control = form.elements.namedItem(name);
    if (control instanceof HTMLInputElement && name === "at") {
      const at = new Date(String(value));
      control.valueAsNumber = at.getTime() - at.getTimezoneOffset() * 60_000;
    } else if (control instanceof HTMLInputElement) control.checked = true;
    else if (control && "value" in control) control.value = [value].flat().join("\n");
  }
}

/** @param {HTMLFormElement} form */
export function handleCloseout(form) {
  const { account, lane = null } = form.dataset;
  const project = document.body.dataset.project ?? "";
  const key = `closeout ${JSON.stringify([account, project.split("/").pop(), lane])}`;
  const element = (/** @type {string} */ id) => find(`#${id}`, HTMLElement);
  /** @returns {Draft} */
  const blank = () => ({ request_id: newRequestId(), fields: {}, sent: false, copied: false, earlier: [] });
  let draft = blank();
  let isKept = true;
  let isSending = false;

  const show = () => {
    const isEmpty = Object.keys(draft.fields).length === 0;
    const kept = isKept ? "Kept in this browser." : "This browser would not keep it: download a copy.";
    let state = isEmpty ? "Nothing is recorded until you close out." : `Not recorded yet. ${kept}`;
    if (draft.earlier.length > 0)
      state = `Not recorded yet. It replaces a request that may have been sent. ${kept}`;
    if (draft.sent) state = isSending ? "Sending…" : `Sent, and not known to be accepted. ${kept}`;
    say(element("draft-state"), state);
    element("send").textContent = draft.sent && !isSending ? "Retry this request" : "Close out";
    element("when").hidden = !draft.fields.retroactive;
    for (const id of ["download", "discard"]) element(id).toggleAttribute("disabled", isEmpty);
  };
  const store = () => {
    try {
      if (Object.keys(draft.fields).length + draft.earlier.length === 0) localStorage.removeItem(key);
      else localStorage.setItem(key, JSON.stringify(draft));
      isKept = true;
    } catch {
      isKept = false;
    }
    show();
  };
  const load = () => {
    try {
      draft = { ...blank(), ...JSON.parse(localStorage.getItem(key) ?? "{}") };
    } catch {
      isKept = false;
    }
    fill(form, draft.fields);
    show();
  };
  /** @param {string} problem */
  const report = (problem, offersBoth = false) => {
    say(element("problem"), problem);
    element("as-well").hidden = !offersBoth;
  };
  const clear = () => {
    draft = blank();
    form.reset();
    report("");
    store();
  };
  const request = () => {
    const { request_id, fields, earlier } = draft;
    return { action: "closeout", account, lane, request_id, replaces_request_id: earlier.at(-1), fields };
  };

  /** @type {(error: NonNullable<Answer["error"]>, answer: Answer) => void} */
  const refuse = (error, answer) => {
    const advice = {
      missing_answers: "Fill that in, or mark the closeout as degraded.",
      already_accepted:
        "So an earlier version of this is a checkpoint already. Record this one as well, or discard it.",
      request_barred: "Edit the draft to make it a new request, or discard it.",
    };
    const hint = Object.entries(advice).find(([code]) => code === error.code)?.[1] ?? error.hint;
    const offersBoth = error.code === "already_accepted";
    report(describe({ ...error, hint }, offersBoth ? { outcome: answer.outcome } : answer), offersBoth);
  };
  const send = async () => {
    if (isSending) return;
    const sending = draft;
    const wasOut = draft.sent || draft.copied;
    [draft.sent, isSending] = [true, true];
    report("");
    store();
    const answer = await post(`${project}/call`, { ...request(), earlier: draft.earlier });
    isSending = false;
    if (!answer) {
      report(
        "No answer came, so this may have been accepted. A retry sends the same request, and it counts once.",
      );
    } else if (answer.error) {
      // A first try that is invalid was stored nowhere, so nothing needs to replace it.
      if (answer.outcome === "invalid" && !wasOut && draft === sending)
        draft = { ...draft, sent: false, request_id: newRequestId() };
      refuse(answer.error, answer);
    } else {
      // What was typed meanwhile is not what was accepted, so it stays.
      if (draft.request_id === sending.request_id) clear();
      const accepted = element("accepted");
      const when = answer.outcome === "already_applied" ? "was accepted by an earlier try" : "is accepted";
      find("span", HTMLElement, accepted).textContent =
        `The closeout ${when}, as checkpoint ${answer.data?.id?.slice(0, 8)}.`;
      find("a", HTMLAnchorElement, accepted).href = `${project}/show/${answer.data?.id}`;
      accepted.hidden = false;
      accepted.focus();
    }
    store();
  };

  form.addEventListener("input", () => {
    const fields = read(form);
    if (JSON.stringify(fields) === JSON.stringify(draft.fields)) return;
    const isOut = draft.sent || draft.copied;
    draft = isOut
      ? { ...blank(), fields, earlier: [...draft.earlier, draft.request_id] }
      : { ...draft, fields };
    element("accepted").hidden = true;
    store();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send();
  });
  element("as-well").addEventListener("click", () => {
    draft = { ...blank(), fields: draft.fields, earlier: [draft.request_id] };
    send();
  });
  element("download").addEventListener("click", () => {
    draft.copied = true;
    store();
    download(request());
  });
  element("discard").addEventListener("click", () => {
    if (confirm("Discard this draft? Downloaded copies stay.")) clear();
  });
  // Two tabs share one draft, and so one request id.
  addEventListener("storage", (event) => event.key === key && load());
  load();
}
