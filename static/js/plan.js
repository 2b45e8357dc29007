// Show what the plan would have done, each time that it is edited.

import { patchParts } from "./patch.js";
import { fetchWithin } from "./requests.js";

const RETRY_MS = 5000;
const form = document.getElementById("plan");
let latest = 0;

async function preview() {
  const mine = ++latest;
  const values = new URLSearchParams(new FormData(form));
  values.delete("csrfmiddlewaretoken");
  document.getElementById("effect").setAttribute("aria-busy", true);
  const html = await fetchWithin(15, `?${values}`).then((answer) => answer.text()).catch(() => "");
  if (mine !== latest) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  if (page.getElementById("effect")) return patchParts(page, "#effect");
  // The old number belongs to another plan.
  document.getElementById("effect").replaceChildren(document.getElementById("no-effect").content.cloneNode(true));
  document.getElementById("effect").removeAttribute("aria-busy");
  setTimeout(() => mine === latest && preview(), RETRY_MS);
}

form.addEventListener("input", preview);
