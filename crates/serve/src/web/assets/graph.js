// The graph page: pan, zoom, the filters, and choosing a node.

import { refresh } from "./live.js";
import { find } from "./page.js";

const SCALE_MIN = 0.08;
const SCALE_MAX = 2;
/** A graph opens no smaller than this, since its text must be readable. */
const SCALE_READABLE = 0.8;
const MARGIN = 24;
const KEY_STEP = 80;
const DRAG_PIXELS_MIN = 4;

/** @param {SVGSVGElement} picture */
export function handleGraph(picture) {
  const filters = find("#filters", HTMLFormElement);
  // The drawing's point at the top left corner, and how large it is drawn.
  const view = { x: 0, y: 0, scale: 1 };
  const frame = () => picture.getBoundingClientRect();
  /** By pixels. @type {(right: number, down: number) => void} */
  const pan = (right, down) => {
    view.x += right / view.scale;
    view.y += down / view.scale;
    picture.setAttribute(
      "viewBox",
      `${view.x} ${view.y} ${frame().width / view.scale} ${frame().height / view.scale}`,
    );
  };
  /** Around a point of the frame. @param {number} factor */
  const zoom = (factor, x = frame().width / 2, y = frame().height / 2) => {
    pan(x, y);
    view.scale = Math.min(SCALE_MAX, Math.max(SCALE_MIN, view.scale * factor));
    pan(-x, -y);
  };
  /** Shows it all if `least` allows, and otherwise as much as fits around the first node. @param {number} least */
  const fit = (least) => {
    const whole = find("#drawing", SVGGElement).getBBox();
    const first = find("#drawing foreignObject", SVGForeignObjectElement).getBBox();
    const { width, height } = frame();
    view.scale = Math.max(
      least,
      Math.min(1, width / (whole.width + 2 * MARGIN), height / (whole.height + 2 * MARGIN)),
    );
    /** @type {(start: "x" | "y", length: "width" | "height") => number} */
    const place = (start, length) => {
      const room = frame()[length] / view.scale;
      const [low, high] = [whole[start] - MARGIN, whole[start] + whole[length] + MARGIN - room];
      return low > high
        ? (low + high) / 2
        : Math.min(high, Math.max(low, first[start] + (first[length] - room) / 2));
    };
    [view.x, view.y] = [place("x", "width"), place("y", "height")];
    pan(0, 0);
  };
  /** @param {Element} box */
  const reveal = (box) => {
    const [{ left, right, top, bottom }, within] = [box.getBoundingClientRect(), frame()];
    /** @type {(before: number, after: number) => number} */
    const shift = (before, after) => (before < 0 ? before - MARGIN : after > 0 ? after + MARGIN : 0);
    pan(shift(left - within.left, right - within.right), shift(top - within.top, bottom - within.bottom));
  };

  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    ArrowLeft: () => pan(-KEY_STEP, 0),
    ArrowRight: () => pan(KEY_STEP, 0),
    ArrowUp: () => pan(0, -KEY_STEP),
    ArrowDown: () => pan(0, KEY_STEP),
    "+": () => zoom(1.25),
    "=": () => zoom(1.25),
    "-": () => zoom(0.8),
    0: () => fit(SCALE_MIN),
  };
  picture.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]?.();
  });
  picture.addEventListener("keyup", ({ key, target }) => {
    if (key === "Tab" && target instanceof HTMLElement) reveal(target);
  });
  picture.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const factor = Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150);
      if (event.ctrlKey || event.metaKey)
        zoom(factor, event.clientX - frame().left, event.clientY - frame().top);
      else pan(event.deltaX, event.deltaY);
    },
    { passive: false },
  );

  /** @type {Map<number, PointerEvent>} */
  const pointers = new Map();
  let dragged = 0;
  picture.addEventListener(
    "pointerdown",
    (event) => event.button === 0 && pointers.set(event.pointerId, event),
  );
  addEventListener("pointerdown", () => {
    dragged = 0;
  });
  addEventListener("pointerup", (event) => pointers.delete(event.pointerId));
  addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    /** @type {(one: PointerEvent, two: PointerEvent) => number} */
    const distance = (one, two) => Math.hypot(one.clientX - two.clientX, one.clientY - two.clientY);
    if (other)
      zoom(
        distance(event, other) / (distance(last, other) || 1),
        other.clientX - frame().left,
        other.clientY - frame().top,
      );
    else pan(last.clientX - event.clientX, last.clientY - event.clientY);
    dragged += distance(event, last);
    pointers.set(event.pointerId, event);
  });

  /** The address names the focus, so that a newer goal does not take the picture away. @param {string} [node] */
  const setAddress = (node) => {
    const query = new URLSearchParams(
      [...new FormData(filters)].map(([name, value]) => [name, String(value)]),
    );
    if (node) query.set("node", node);
    history.replaceState(null, "", `?${query}`);
  };
  find("#graph", HTMLElement).addEventListener("click", async (event) => {
    if (!(event.target instanceof Element) || event.ctrlKey || event.metaKey) return;
    keys[event.target.getAttribute("data-key") ?? ""]?.();
    const node = event.target.closest("[data-node]")?.getAttribute("data-node");
    if (!node) return;
    event.preventDefault();
    if (dragged >= DRAG_PIXELS_MIN && event.detail > 0) return;
    setAddress(node);
    await refresh(find("#graph", HTMLElement));
    find("#pane", HTMLElement).scrollTop = 0;
    const chosen = picture.querySelector("[aria-current]");
    if (chosen) reveal(chosen);
  });
  filters.addEventListener("change", async () => {
    setAddress();
    await refresh(find("#graph", HTMLElement));
    fit(SCALE_READABLE);
  });
  new ResizeObserver(() => pan(0, 0)).observe(picture);
  setAddress(new URLSearchParams(location.search).get("node") ?? undefined);
  fit(SCALE_READABLE);
}
