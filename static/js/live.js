// Keeps a page true to the ward: it shows each state that the server pushes, and sounds it.

import { showList } from "./bind.js";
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
  if (state.alerts) {
    alerts = state.alerts;
    showCards(alerts);
    showTiles(state.residents);
    if (byId("calm")) byId("calm").hidden = alerts.length > 0;
    if (byId("warning")) byId("warning").textContent = state.warning;
  }
  showTrouble(state.denied ? DENIED : state.trouble);
  document.dispatchEvent(new CustomEvent("live", { detail: state }));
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
    byId("census").textContent = residents.length ? `${seen} of ${residents.length} seen now` : "";
    byId("nobody").hidden = residents.length > 0;
  }
}

function showTrouble(text) {
  if (text && !trouble) notify("harweb is not live", text, "trouble");
  trouble = text;
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
  document.body.classList.toggle("stale", Boolean(text));
  if (text && byId("census")) byId("census").textContent = "";
  raiseAlarm();
}

function raiseAlarm() {
  const sounding = alerts.filter((alert) => alert.sounds);
  for (const alert of sounding.filter(({ id }) => !heard.has(id))) {
    byId("announcer").textContent = `${alert.title}: ${alert.who}, ${alert.where}`;
    notify(alert.title, alert.where, `alert-${alert.id}`);
  }
  heard = new Set(sounding.map(({ id }) => id));
  const causes = new Map(sounding.map(({ id, priority }) => [id, priority]));
  if (trouble) causes.set("trouble", "medium");
  audio.sound(causes);
  document.title = trouble ? `NOT LIVE · ${title}` : heard.size ? `(${heard.size}) ${title}` : title;
  byId("silence").hidden = !causes.size || !audio.isOn();
  showSound();
}

function showSound() {
  const on = audio.isOn();
  byId("sound").dataset.on = on;
  byId("sound").querySelector("span").textContent = on ? "Sound on" : "Sound off";
  byId("sound").querySelector("use").setAttribute("href", on ? "#i-sound" : "#i-mute");
  const left = Math.ceil(audio.silenceLeft());
  const clock = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  byId("silence").querySelector("span").textContent = left ? `Silent ${clock}` : "Silence 2 min";
}

const reply = connect(byId("live").dataset.socket, {
  onMessage(state) {
    show(state);
    audio.expectAgainWithin(LOST_AFTER_S + 1);
    reply({ sound: audio.isOn() });
  },
  onLost() {
    audio.expectAgainWithin(null);
    showTrouble(LOST);
  },
});

audio.onChange(() => {
  raiseAlarm();
  reply({ sound: audio.isOn() });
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
showSound();
