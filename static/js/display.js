// A wall display that is left on another page goes back to its board.

import { isServing } from "./reachable.js";
import { neededATap } from "./sound.js";

const IDLE_MS = 60_000;
let leaving;

function wait() {
  clearTimeout(leaving);
  leaving = setTimeout(leave, IDLE_MS);
}

async function leave() {
  wait();
  const untouched = leaving;
  // Where each page needs a tap before it can sound, leaving this one would silence the display.
  if (!neededATap() && (await isServing("/")) && leaving === untouched) location.assign("/");
}

for (const type of ["pointerdown", "keydown"]) addEventListener(type, wait);
wait();
