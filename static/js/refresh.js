// Keeps the parts of a page that are marked data-refresh up to date, without a reload.

import { fetchWithin, tell } from "./requests.js";

const EVERY_MS = 1000;
const LOST = "No connection: this page is out of date.";

async function update(selector, request) {
  const response = await fetchWithin(10, location.href, request);
  if (!response.ok || response.url.includes("/login/")) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll(selector)) {
    const fresh = page.getElementById(part.id);
    const isInUse = !request && part.matches(":focus-within, :active");
    if (fresh && !isInUse && fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
  }
}

async function poll() {
  const trouble = document.hidden ? "" : await update("[data-refresh]").catch(() => LOST);
  // Where there is a socket, it has the banner. A technician's pages have none.
  if (!document.getElementById("live")) document.getElementById("trouble").textContent = trouble ?? "";
  setTimeout(poll, EVERY_MS);
}
setTimeout(poll, EVERY_MS);

document.querySelector("[data-in-place]")?.addEventListener("submit", async (event) => {
  const { name, value, dataset } = event.submitter;
  if ("leaves" in dataset) return;
  event.preventDefault();
  const body = new FormData(event.target);
  body.set(name, value);
  try {
    await update("[data-refresh], [data-after-tap]", { method: "POST", body });
    document.querySelector(`[name="${name}"][value="${value}"]`).focus({ preventScroll: true });
  } catch {
    tell("That tap did not reach the server. Please tap again.");
  }
});
