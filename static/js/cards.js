// The alert cards. The most urgent is always on the screen, and none moves under a finger.
//
// The board lists them all. On every page, the dock floats the most urgent unclaimed one for as
// long as it cannot be seen in a list.

import { keyOf, showList } from "./bind.js";
import { post, tell } from "./requests.js";
import { say } from "./words.js";

const HOLD_MS = 2000;
// A tap this soon after a card has moved was meant for whatever was there before.
const SETTLE_MS = 400;

const LEFT_OVER = {
  left_over: true,
  takes_note: true,
  open: false,
  claimed: false,
  may_call: false,
  sounds: false,
  excuse: "",
  owner: say("left-over"),
};

const byId = (id) => document.getElementById(id);
const [listed, docked, dock] = [byId("alerts"), byId("docked"), byId("dock")];
let alerts = [];
let touch = { at: -Infinity };
let release;

export function showCards(cards, more = 0) {
  alerts = cards;
  for (const link of document.querySelectorAll("[data-more]")) {
    link.textContent = say("more-alerts", { number: more });
    link.hidden = !more;
  }
  draw();
}

function draw() {
  if (listed) place(listed, withLeftOvers());
  drawDock();
}

const noteOf = (card) => card.querySelector("input")?.value.trim();

// A card with a note on it stays, without its alarm, when someone else resolves its alert.
function withLeftOvers() {
  // An alert's own page lists only its card.
  const own = alerts.filter((alert) => [undefined, String(keyOf(alert))].includes(listed.dataset.incident));
  const items = own.map((alert) => ({ ...alert, takes_note: alert.claimed }));
  for (const [index, card] of [...listed.children].entries()) {
    const isInUse = noteOf(card) || (card.item.left_over && card.querySelector("input:focus"));
    if (!isInUse || items.some((item) => keyOf(item) === keyOf(card.item))) continue;
    // While its own answer is on the way, it cannot tell who resolved it.
    const item = card.busy ? card.item : { ...card.item, ...LEFT_OVER };
    items.splice(Math.max(index, items.filter(({ sounds }) => sounds).length), 0, item);
  }
  return items;
}

function drawDock() {
  const sounding = alerts.filter((alert) => alert.sounds);
  const aim = aimedAt(docked);
  const kept = aim && sounding.find((alert) => keyOf(alert) === keyOf(aim.item));
  const urgent = sounding[0] && !isInSight(sounding[0]) && sounding[0];
  const shown = [...new Set([kept, urgent])].filter(Boolean);
  place(docked, shown);
  dock.hidden = !docked.children.length;
  dock.classList.toggle("idle", !shown.length);
  const others = sounding.length - shown.length;
  byId("to-board").textContent = others ? say("more-on-board", { number: others }) : say("all-on-board");
  document.documentElement.style.setProperty("--dock", `${dock.offsetHeight}px`);
}

function isInSight(alert) {
  const card = listed && [...listed.children].find(({ item }) => keyOf(item) === keyOf(alert));
  if (!card) return false;
  const { top, left } = card.getBoundingClientRect();
  const { bottom, right } = card.querySelector(".card-body").getBoundingClientRect();
  const onTop = (x, y) => document.elementsFromPoint(x, y).find((element) => !dock.contains(element));
  return card.contains(onTop(left + 16, top + 12)) && card.contains(onTop(right - 16, bottom - 12));
}

// Return the card that someone is about to tap, or has just tapped.
function aimedAt(list) {
  const hovered = matchMedia("(hover: hover)").matches && list.querySelector("button:hover");
  if (hovered) return hovered.closest(".card");
  return performance.now() - touch.at < HOLD_MS && list.contains(touch.card) ? touch.card : null;
}

function place(list, items) {
  const top = (card) => card.getBoundingClientRect().top;
  const before = new Map([...list.children].map((card) => [card, top(card)]));
  const aim = aimedAt(list);
  holdHeights(list, aim);
  showList(list, byId("card"), items, { heldThrough: aim });
  for (const card of list.children) {
    // The dock also appears over whatever a finger was reaching for.
    const hasMoved = before.has(card) ? Math.abs(top(card) - before.get(card)) > 8 : list === docked;
    if (hasMoved) card.movedAt = performance.now();
    // Focus follows a claim to its outcomes, rather than falling back to the top of the page.
    if (card.claiming && card.item.claimed) {
      card.claiming = false;
      card.querySelector("[data-do=resolve]").focus({ preventScroll: true });
    }
  }
  if (aim) release ??= setTimeout(() => ((release = null), draw()), 250);
}

// A card that gained a line would push down the one that is aimed at.
function holdHeights(list, aim) {
  let isAhead = Boolean(aim);
  for (const card of list.children) {
    isAhead &&= card !== aim;
    card.style.height = isAhead ? `${card.getBoundingClientRect().height}px` : "";
  }
}

function noteTouch({ target }) {
  touch = { card: target.closest(".card") ?? touch.card, at: performance.now() };
}

async function answer(event) {
  const button = event.target.closest("[data-do]");
  const card = button?.closest(".card");
  if (!card || card.busy) return;
  if (event.detail && performance.now() - card.movedAt < SETTLE_MS) {
    return tell(say("moved"));
  }
  const verb = button.dataset.do;
  const body = verb === "claim" ? {} : { outcome: button.value, note: noteOf(card) };
  card.busy = true;
  card.claiming = verb === "claim";
  const isDone = verb === "discard" || (await post(`${card.item.api}${verb}/`, body));
  card.busy = false;
  if (!isDone) card.claiming = false;
  else if (button.dataset.done) tell(button.dataset.done);
  else if (verb !== "claim") {
    card.querySelector("input").value = "";
    card.closest("[tabindex]")?.focus({ preventScroll: true });
  }
  draw();
}

for (const list of [listed, docked].filter(Boolean)) {
  for (const type of ["pointermove", "pointerdown"]) list.addEventListener(type, noteTouch);
  list.addEventListener("click", answer);
}
for (const type of ["scroll", "resize", "menu"]) addEventListener(type, drawDock, { capture: true });
