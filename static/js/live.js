// Keeps a page true to the ward: it shows each state that the server pushes, and sounds it.

import "./awake.js";
import { keyOf } from "./bind.js";
import { showCards } from "./cards.js";
import { connect, LOST_AFTER_S } from "./connection.js";
import { notify } from "./notifications.js";
import * as audio from "./sound.js";
import { keepingPlace, showCensus, showTiles } from "./tiles.js";
import { showWards } from "./wards.js";
import { say } from "./words.js";

const LOST = say("lost");
const DENIED = say("denied");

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

// A call for a colleague sounds for the others. Whoever made it can only take it back.
function quietIfOwn(alert) {
  const isOwn = alert.called_by === Number(byId("live").dataset.user);
  return isOwn ? { ...alert, sounds: false, open: false, claimed: true } : alert;
}

function showWard(state) {
  byId("main").classList.remove("shut-out");
  alerts = state.alerts.map(quietIfOwn);
  keepingPlace(() => {
    for (const id of ["warning", "advice"].filter(byId)) byId(id).textContent = state[id];
    showWards(state);
    showTiles(state.residents, alerts, state.shift?.people);
    showCards(alerts, state.more);
  });
}

function showTrouble(text) {
  if (text && !trouble) notify(say("not-live"), text, "trouble");
  trouble = text;
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
  document.body.classList.toggle("stale", Boolean(text));
  showCensus();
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
  document.title = trouble ? `${say("not-live-title")} · harweb` : heard.size ? `(${heard.size}) ${title}` : title;
  byId("silence").hidden = !causes.size || !audio.isOn();
  showSound();
}

function showSound() {
  const on = audio.isOn();
  const words = !on ? say("sound-off") : audio.mayBeMuted ? say("sound-unsure") : say("sound-on");
  byId("sound").dataset.on = on && audio.mayBeMuted ? "unsure" : on;
  byId("sound").querySelector("span").textContent = words;
  byId("sound").querySelector("use").setAttribute("href", on ? "#i-sound" : "#i-mute");
  const left = Math.ceil(audio.silenceLeft());
  const clock = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  byId("silence").querySelector("span").textContent = left ? say("silent", { time: clock }) : say("silence");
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
if (byId("first-state")) show(JSON.parse(byId("first-state").textContent));
byId("first-state")?.remove();
showSound();
