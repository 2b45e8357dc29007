// A wall display that is left on another page goes back to its board.

import { neededATap } from "./sound.js";

const IDLE_MS = 60_000;
let leaving;

function wait() {
  clearTimeout(leaving);
  // Where each page needs a tap before it can sound, leaving this one would silence the display.
  leaving = setTimeout(() => neededATap() || location.assign("/"), IDLE_MS);
}

for (const type of ["pointerdown", "keydown"]) addEventListener(type, wait);
wait();
