// Say what the plan means, and what it would have done, each time that it is edited.

import { patchParts } from "./patch.js";
import { fetchWithin } from "./requests.js";

const TYPING_MS = 150;
const RETRY_MS = 5000;
const form = document.getElementById("plan");
const effect = document.getElementById("effect");
const edited = new Set();
let latest = 0;
let waiting;

async function preview() {
  const mine = latest;
  const values = [...new FormData(form)].filter(([name]) => !/^(initial-|csrf)/.test(name));
  const html = await fetchWithin(15, `?${new URLSearchParams(values)}`)
    .then((answer) => answer.text())
    .catch(() => "");
  if (mine !== latest) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  const hasFailed = !page.getElementById("effect");
  for (const rule of edited) rule.classList.toggle("unsaid", hasFailed);
  if (!hasFailed) {
    edited.clear();
    return patchParts(page, "[data-previewed]");
  }
  // The old number belongs to another plan.
  effect.replaceChildren(document.getElementById("no-effect").content.cloneNode(true));
  effect.removeAttribute("aria-busy");
  waiting = setTimeout(preview, RETRY_MS);
}

function showHours() {
  for (const rule of form.querySelectorAll(".rule")) {
    const hours = rule.querySelector(".rule-hours");
    hours.hidden = rule.querySelector("select[name$=-hours]").value === "all" && !hours.querySelector(":invalid, .errorlist");
  }
}

form.addEventListener("input", ({ target }) => {
  latest++;
  edited.add(target.closest(".rule"));
  effect.setAttribute("aria-busy", true);
  showHours();
  clearTimeout(waiting);
  waiting = setTimeout(preview, TYPING_MS);
});
// The browser can only point at a wrong value that is in sight.
form.addEventListener("invalid", ({ target }) => (target.closest(".rule").open = true), { capture: true });
// Reports link to one rule.
for (const rule of form.querySelectorAll(".rule")) rule.open ||= location.hash === `#${rule.id}`;
addEventListener("pageshow", showHours);
showHours();
