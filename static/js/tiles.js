// The residents' tiles: which are shown, in what order, and how large.
//
// A large screen keeps the order of the corridor, so that everyone has their place. A phone shows
// only a few at a time, so those who need something come first. No filter ever hides an alert's card.

import { showList } from "./bind.js";
import { PRIORITIES } from "./wards.js";
import { say } from "./words.js";

const MOST_FULL_TILES = 25;
const HOLD_MS = 2000;
const ONLY_MINE = "harweb.only-mine";

const byId = (id) => document.getElementById(id);
const [list, find, mine, filtered] = ["tiles", "find", "mine", "filtered"].map(byId);
const isBoard = Boolean(filtered);
const phone = matchMedia("(max-width: 40rem)");
let myRooms = new Set();
let residents = [];
let touchedAt = -Infinity;
let release;

export function showTiles(tiles, alerts, onShift = []) {
  if (mine) follow(onShift.find(({ id }) => id === Number(byId("live").dataset.user)));
  residents = tiles.map((tile) => {
    const own = alerts.filter(({ resident, notice }) => resident === tile.id && !notice);
    const alert = own.find(({ priority }) => priority === "high") ?? own[0];
    const item = { ...tile, alarm: alert?.priority, alarm_words: alert?.title };
    return { ...item, flagged: Boolean(alert || tile.lost || tile.pause), need: needOf(item) };
  });
  if (byId("resume")) byId("resume").hidden = !residents[0]?.pause;
  if (isBoard) draw();
  else if (list) showList(list, byId("tile"), residents);
}

// With no rooms of their own, someone sees everyone.
function follow(shift) {
  myRooms = new Set(shift?.rooms);
  mine.hidden = !myRooms.size;
  mine.setAttribute("aria-pressed", myRooms.size > 0 && sessionStorage.getItem(ONLY_MINE) === "true");
}

// 0 is the greatest.
function needOf({ alarm, down, lost, status }) {
  const [high, medium, low] = PRIORITIES.map((priority) => alarm === priority);
  return [high, down, medium, low, lost, status === "unmonitored", true].findIndex(Boolean);
}

function draw() {
  const shown = residents.filter(isWanted);
  if (phone.matches) shown.sort((one, other) => one.need - other.need);
  list.classList.toggle("compact", phone.matches || residents.length > MOST_FULL_TILES);
  list.dataset.size = residents.length <= 16 ? "few" : residents.length <= 40 ? "some" : "many";
  const isHeld = phone.matches && performance.now() - touchedAt < HOLD_MS;
  showList(list, byId("tile"), shown, { heldThrough: isHeld ? list.lastElementChild : null });
  if (isHeld) release ??= setTimeout(() => ((release = null), keepingPlace(draw)), 250);
  filtered.hidden = shown.length === residents.length;
  const count = say("showing", { shown: shown.length, total: residents.length });
  if (filtered.firstChild.textContent !== count) filtered.firstChild.textContent = count;
  showCensus();
}

export function showCensus() {
  if (!isBoard) return;
  const [total, isLive] = [residents.length, !document.body.classList.contains("stale")];
  const seen = residents.filter(({ status }) => status === "live").length;
  byId("census").textContent = total && isLive ? say("census", { seen, total }) : "";
  byId("nobody").hidden = total > 0 || !isLive;
}

const plain = (text) => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/ß/g, "ss");
const wordsOf = (text) => plain(text).match(/\p{L}+|\p{N}+/gu) ?? [];
const isOnlyMine = () => mine?.getAttribute("aria-pressed") === "true";

// "muller" finds Müller, and "1" finds room 1 but not room 12.
function isWanted({ name, room, room_id }) {
  const [asked, own] = [wordsOf(find?.value ?? ""), wordsOf(`${name} ${room}`)];
  if (!asked.length) return !isOnlyMine() || myRooms.has(room_id);
  return asked.every((word) => (/^\d/.test(word) ? own.includes(word) : own.join("").includes(word)));
}

// On a phone the cards are above the tiles, and must not push those that are being read.
export function keepingPlace(update) {
  const top = (element) => element.getBoundingClientRect().top;
  const tiles = isBoard ? [...list.children] : [];
  const isReading = scrollY > 0 && tiles.length && top(tiles[0]) < innerHeight / 3;
  const before = isReading ? tiles.map((tile) => ({ tile, was: top(tile) })) : [];
  update();
  // Some may have gone to the top, so the page follows what most of those in sight did.
  const inSight = before.filter(({ tile, was }) => was > 0 && was < innerHeight && tile.isConnected);
  const moves = inSight.map(({ tile, was }) => top(tile) - was).sort((one, other) => one - other);
  if (moves[moves.length >> 1]) scrollBy(0, moves[moves.length >> 1]);
}

function filter({ onlyMine = isOnlyMine(), text = find.value }) {
  if (find.value !== text) find.value = text;
  mine.setAttribute("aria-pressed", onlyMine);
  sessionStorage.setItem(ONLY_MINE, onlyMine);
  touchedAt = -Infinity;
  draw();
}

if (find) {
  find.addEventListener("input", () => filter({}));
  mine.addEventListener("click", () => filter({ onlyMine: !isOnlyMine(), text: "" }));
  filtered.querySelector("button").addEventListener("click", () => filter({ onlyMine: false, text: "" }));
}
if (isBoard) {
  phone.addEventListener("change", draw);
  list.addEventListener("pointerdown", () => (touchedAt = performance.now()));
}

// What a mark says floats over its neighbours, so only one is open, and any other tap closes it.
function closeMarks(except) {
  for (const mark of document.querySelectorAll(".blind-mark[open]")) mark.open = mark === except;
}
addEventListener("pointerup", ({ target }) => closeMarks(target.closest(".blind-mark")));
addEventListener("keydown", ({ key }) => key === "Escape" && closeMarks());
list?.addEventListener(
  "toggle",
  ({ target }) => {
    if (!target.open) return;
    closeMarks(target);
    target.classList.toggle("upward", target.getBoundingClientRect().top > innerHeight / 2);
  },
  { capture: true },
);
