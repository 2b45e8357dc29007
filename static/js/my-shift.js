// The panel "This phone": whether alerts reach it, and what to do if they don't.

import { awaitArrival, check, sendTest } from "./subscription.js";

const panel = document.getElementById("this-phone");
let turn = 0;

function show(state) {
  for (const part of panel.querySelectorAll("[data-when]")) part.hidden = !part.dataset.when.split(" ").includes(state);
}

async function refresh({ turnOn = false, test = false } = {}) {
  const mine = ++turn;
  const showIfLatest = (state) => mine === turn && show(state);
  if (turnOn || test) show("checking");
  const { state, subscription } = await check({ turnOn });
  if (!subscription || !(test || state === "checking")) return showIfLatest(state);
  showIfLatest("checking");
  showIfLatest(test && !(await sendTest(subscription)) ? state : await awaitArrival(subscription));
}

document.getElementById("turn-on").addEventListener("click", () => refresh({ turnOn: true }));
document.getElementById("test-phone").addEventListener("click", () => refresh({ test: true }));
// They may have been to the phone's settings.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
