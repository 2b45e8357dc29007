// What every form that saves something does: it says when it is unsaved, and is sent only once.
// The server drops repeats too (harweb/forms/once.py), so this only spares it the work.

import { patchParts } from "./patch.js";
import { fetchWithin, tell } from "./requests.js";
import { say } from "./words.js";

const DOUBLE_TAP_MS = 700;
// A download leaves the page where it is, so the form must come free by itself.
const BUSY_MS = 8000;

const bar = document.getElementById("unsaved");
const proxy = bar.querySelector("button");
let lastTap = { at: -Infinity };
let hasSent = false;

const saves = (form) => form.getAttribute("method") === "post";
const isBusy = (form) => form.getAttribute("aria-busy") === "true";

function isEdited(field) {
  if (field.type === "hidden" || field.disabled) return false;
  if (["checkbox", "radio"].includes(field.type)) return field.checked !== field.defaultChecked;
  if (!field.options) return "defaultValue" in field && field.value !== field.defaultValue;
  const options = [...field.options];
  if (!field.multiple && !options.some((option) => option.defaultSelected)) return field.selectedIndex > 0;
  return options.some((option) => option.selected !== option.defaultSelected);
}

// The server marks fields that it was sent and has not stored.
const isUnsaved = (form) => form.querySelector("[data-unsaved]") || [...form.elements].some(isEdited);

function showUnsaved() {
  const form = [...document.querySelectorAll(".page form")].filter(saves).find(isUnsaved);
  const save = form?.querySelector("button.primary");
  bar.hidden = !save || isBusy(form);
  if (bar.hidden) return;
  const { top, bottom } = save.getBoundingClientRect();
  proxy.hidden = top > 0 && bottom < innerHeight;
  proxy.textContent = save.textContent;
  proxy.onclick = () => save.click();
}

function setBusy(form, busy) {
  form.setAttribute("aria-busy", busy);
  showUnsaved();
}

// For a form that is tapped many times, where loading a page would lose the next tap.
async function sendInPlace(form, { name, value }) {
  const body = new FormData(form);
  body.set(name, value);
  try {
    const response = await fetchWithin(10, location.href, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.querySelector("[data-in-place]");
    if (!fresh) return tell(say("tap-refused"));
    // With a new token the next tap is a new one, even on the same button.
    form.elements.csrfmiddlewaretoken.value = fresh.elements.csrfmiddlewaretoken.value;
    patchParts(page, "[data-refresh], [data-after-tap]");
    const refusal = page.querySelector(".message.error[role=status]");
    if (refusal) tell(refusal.textContent);
  } catch {
    tell(say("tap-not-sent"));
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!saves(form)) return;
  const isRepeat = submitter === lastTap.submitter && event.timeStamp - lastTap.at < DOUBLE_TAP_MS;
  if (isRepeat || isBusy(form)) return event.preventDefault();
  lastTap = { submitter, at: event.timeStamp };
  if ("inPlace" in form.dataset && !("leaves" in submitter.dataset)) {
    event.preventDefault();
    return sendInPlace(form, submitter);
  }
  hasSent = true;
  setBusy(form, true);
  setTimeout(() => setBusy(form, false), BUSY_MS);
});

for (const type of ["input", "change", "scroll", "resize"]) addEventListener(type, showUnsaved);
// Back may bring up the page as it was. Sent from there, its form would count as a repeat.
addEventListener("pageshow", ({ persisted }) => (persisted && hasSent ? location.reload() : showUnsaved()));
showUnsaved();
// On a phone, the reason for a refusal may be far down the page.
document.querySelector("form [role=alert], form .errorlist")?.scrollIntoView({ block: "center" });
