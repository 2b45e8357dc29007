// Keeps a page true to the ward: it shows each state that the server pushes, and sounds it.

import "./awake.js";
import { keyOf, showList } from "./bind.js";
import { showCards } from "./cards.js";
import { connect, LOST_AFTER_S } from "./connection.js";
import { notify } from "./notifications.js";
import { post, tell } from "./requests.js";
import * as audio from "./sound.js";

const LOST = "Connection lost. This screen is not live: check on residents in person.";
const DENIED = "This screen has been signed out, and shows no new alerts. Reload it to sign in.";

const byId = (id) => document.getElementById(id);
const title = document.title;
let alerts = [];
let trouble = "";
let heard = new Set();

function show(state) {
  // First, since the warning can cover a card.
  showTrouble(state.denied ? DENIED : state.trouble);
  if (state.denied) shutOut();
  else if (state.alerts) showWard(state);
  raiseAlarm();
  document.dispatchEvent(new CustomEvent("live", { detail: state }));
}

// Someone who has been shut out is no longer shown who lives here. The page is only hidden, so
// that what they were typing is still there if they sign in again in another tab.
function shutOut() {
  showWard({ alerts: [], residents: [], warning: "", advice: "" });
  byId("main").classList.add("shut-out");
  byId("announcer").textContent = "";
}

function showWard(state) {
  byId("main").classList.remove("shut-out");
  alerts = state.alerts;
  // On a phone the cards are above the tiles, and must not push those that are being read.
  const top = (element) => element.getBoundingClientRect().top;
  const tiles = [...document.querySelectorAll(".tiles > *")];
  const isReading = scrollY > 0 && tiles.length && top(tiles[0]) < innerHeight / 3;
  const tile = isReading && tiles.find((each) => top(each) > innerHeight / 3);
  const was = tile && top(tile);
  if (byId("calm")) byId("calm").hidden = alerts.length > 0;
  for (const id of ["warning", "advice"].filter(byId)) byId(id).textContent = state[id];
  showTiles(state.residents);
  showCards(alerts, state.more);
  if (tile?.isConnected && top(tile) !== was) scrollBy(0, top(tile) - was);
}

function showTiles(residents) {
  if (!byId("tiles")) return;
  const tiles = residents.map((tile) => {
    const own = alerts.filter(({ resident, notice }) => resident === tile.id && !notice);
    const alert = own.find(({ priority }) => priority === "high") ?? own[0];
    return { ...tile, alarm: alert?.priority, alarm_words: alert?.title };
  });
  showList(byId("tiles"), byId("tile"), tiles);
  if (byId("resume")) byId("resume").hidden = !residents[0]?.pause;
  if (byId("census")) {
    const seen = residents.filter(({ status }) => status === "live").length;
    byId("census").textContent = residents.length && !trouble ? `${seen} of ${residents.length} seen now` : "";
    byId("nobody").hidden = residents.length > 0 || Boolean(trouble);
  }
}

function showTrouble(text) {
  if (text && !trouble) notify("harweb is not live", text, "trouble");
  trouble = text;
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
  document.body.classList.toggle("stale", Boolean(text));
  if (text && byId("census")) byId("census").textContent = "";
}

function raiseAlarm() {
  const sounding = alerts.filter((alert) => alert.sounds);
  // A card is news again when another alert leads it, or its priority changes.
  const cause = ({ id, priority }) => `${id} ${priority}`;
  for (const alert of sounding.filter((alert) => !heard.has(cause(alert))).reverse()) {
    byId("announcer").textContent = `${alert.title}: ${alert.who}, ${alert.where}`;
    notify(alert.title, alert.where, `alert-${keyOf(alert)}`);
  }
  heard = new Set(sounding.map(cause));
  const causes = new Map(sounding.map((alert) => [cause(alert), alert.priority]));
  if (trouble) causes.set("trouble", "medium");
  audio.sound(causes);
  document.title = trouble ? "NOT LIVE · harweb" : heard.size ? `(${heard.size}) ${title}` : title;
  byId("silence").hidden = !causes.size || !audio.isOn();
  showSound();
}

function showSound() {
  const on = audio.isOn();
  const words = !on ? "Sound off" : audio.mayBeMuted ? "On, if not muted" : "Sound on";
  byId("sound").dataset.on = on && audio.mayBeMuted ? "unsure" : on;
  byId("sound").querySelector("span").textContent = words;
  byId("sound").querySelector("use").setAttribute("href", on ? "#i-sound" : "#i-mute");
  const left = Math.ceil(audio.silenceLeft());
  const clock = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  byId("silence").querySelector("span").textContent = left ? `Silent ${clock}` : "Silence 2 min";
}

const reply = connect(byId("live").dataset.socket, {
  onMessage(state) {
    show(state);
    audio.expectAgainWithin(LOST_AFTER_S + 1);
    reportSound();
  },
  onLost() {
    audio.expectAgainWithin(null);
    showTrouble(LOST);
    raiseAlarm();
  },
});

const reportSound = () => reply({ sound: audio.isOn() && !audio.mayBeMuted });

audio.onChange(() => {
  raiseAlarm();
  reportSound();
});
setInterval(showSound, 1000);
byId("sound").addEventListener("click", audio.test);
byId("sound-test").addEventListener("click", audio.test);
byId("silence").addEventListener("click", () => {
  audio.silence();
  showSound();
});
for (const button of document.querySelectorAll("[data-cue]")) {
  button.addEventListener("click", async () => {
    const answer = await post(button.dataset.cue);
    if (answer) tell(answer.detail);
  });
}
if (byId("first-state")) show(JSON.parse(byId("first-state").textContent));
byId("first-state")?.remove();
showSound();
