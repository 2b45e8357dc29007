// The alert cards, and the taps that claim and resolve them.

import { showList } from "./bind.js";
import { post, tell } from "./requests.js";

const HOLD_MS = 2000;
// A tap this soon after a card has moved was meant for whatever was there before.
const SETTLE_MS = 400;

const list = document.getElementById("alerts");
const template = document.getElementById("card");
const more = document.getElementById("more-alerts");
let shown = [];
let touchedAt = -Infinity;
let release;

export function showCards(alerts) {
  shown = "onlyOpen" in list.dataset ? alerts.filter((alert) => alert.sounds) : alerts;
  draw();
  if (more) {
    more.hidden = shown.length < 2;
    more.textContent = `${shown.length - 1} more on the board`;
  }
}

function draw() {
  const top = (card) => card.getBoundingClientRect().top;
  const before = new Map([...list.children].map((card) => [card, top(card)]));
  const aimedAt = matchMedia("(hover: hover)").matches && list.querySelector("button:hover");
  const hold = Boolean(aimedAt) || performance.now() - touchedAt < HOLD_MS;
  showList(list, template, shown, { hold });
  for (const [card, was] of before) {
    if (Math.abs(top(card) - was) > 8) card.movedAt = performance.now();
  }
  for (const card of list.children) {
    // Focus follows a claim to its outcomes, rather than falling back to the top of the page.
    if (card.claiming && card.item.claimed) {
      card.claiming = false;
      card.querySelector("[data-do=resolve]").focus({ preventScroll: true });
    }
  }
  clearTimeout(release);
  if (hold) release = setTimeout(draw, HOLD_MS);
}

for (const type of ["pointermove", "pointerdown"]) {
  list.addEventListener(type, () => (touchedAt = performance.now()));
}

list.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-do]");
  const card = button?.closest(".card");
  if (!card || card.busy) return;
  if (event.detail && performance.now() - card.movedAt < SETTLE_MS) {
    return tell("The list moved just then. Please tap again.");
  }
  const claims = button.dataset.do === "claim";
  const body = claims ? {} : { outcome: button.value, note: card.querySelector("input").value };
  card.busy = true;
  card.claiming = claims;
  if (!(await post(`${card.item.api}${button.dataset.do}/`, body))) card.claiming = false;
  else if (!claims) list.closest("[tabindex]")?.focus({ preventScroll: true });
  card.busy = false;
});
