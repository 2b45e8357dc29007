// Keeps the parts of a page that are marked data-refresh up to date, without a reload.

import { tell } from "./requests.js";

const EVERY_MS = 1500;

async function update(selector, request) {
  const response = await fetch(location.href, request);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll(selector)) {
    const fresh = page.getElementById(part.id);
    const isInUse = !request && part.matches(":focus-within, :active");
    if (fresh && !isInUse && fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
  }
}

async function poll() {
  // The page's banner reports a lost connection.
  if (!document.hidden) await update("[data-refresh]").catch(() => {});
  setTimeout(poll, EVERY_MS);
}
setTimeout(poll, EVERY_MS);

document.querySelector("[data-in-place]")?.addEventListener("submit", async (event) => {
  const { name, value, dataset } = event.submitter;
  if ("leaves" in dataset) return;
  event.preventDefault();
  const body = new FormData(event.target, event.submitter);
  try {
    await update("[data-refresh], [data-after-tap]", { method: "POST", body });
    document.querySelector(`[name="${name}"][value="${value}"]`).focus({ preventScroll: true });
  } catch {
    tell("That tap did not reach the server. Please tap again.");
  }
});
