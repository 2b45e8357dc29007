// Keeps the parts of a page that are marked data-refresh up to date, from what the server pushes.

import { connect } from "./connection.js";
import { patchParts } from "./patch.js";
import { say } from "./words.js";

const LOST = say("page-lost");
const DENIED = say("page-denied");

const banner = document.getElementById("outdated");

function showTrouble(text) {
  if (banner.textContent !== text) banner.textContent = text;
  document.body.classList.toggle("outdated", Boolean(text));
}

const reply = connect(`/ws/pages${location.pathname}${location.search}`, {
  onMessage({ html, denied = false, failed }) {
    if (html) patchParts(new DOMParser().parseFromString(html, "text/html"), "[data-refresh]");
    document.getElementById("main").classList.toggle("denied", denied);
    showTrouble(denied ? DENIED : failed ? LOST : "");
    if (document.hidden) reportSight();
  },
  onLost: () => showTrouble(LOST),
});

// The server need not draw a page that nobody is looking at.
const reportSight = () => reply({ hidden: document.hidden });
document.addEventListener("visibilitychange", reportSight);
