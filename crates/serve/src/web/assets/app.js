// Starts what the page at hand needs.

import { handleCloseout } from "./closeout.js";
import { handleForms } from "./forms.js";
import { handleGraph } from "./graph.js";
import { handleKeys } from "./keys.js";
import { follow } from "./live.js";

const { events } = document.body.dataset;
const closeout = document.querySelector("#closeout");
const picture = document.querySelector("#picture");

if (events) follow(events);
if (closeout instanceof HTMLFormElement) handleCloseout(closeout);
if (picture instanceof SVGSVGElement) handleGraph(picture);
handleForms();
handleKeys();
document.querySelector("#tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
document.addEventListener("pointerover", ({ target }) => {
  if (target instanceof HTMLTimeElement) target.title = new Date(target.dateTime).toLocaleString();
});
