// Who is on shift, on the board, and the one tap that starts or ends the viewer's own.

import { showList } from "./bind.js";
import { post, tell } from "./requests.js";
import { check } from "./subscription.js";

// The second half of a double tap must not undo the first.
const SETTLE_MS = 1500;

const byId = (id) => document.getElementById(id);
const [strip, button] = [byId("on-shift"), byId("shift-button")];
const isPhone = matchMedia("(pointer: coarse)").matches;
let people = [];
let phone = "checking";
let changedAt = -Infinity;

const own = () => people.find(({ id }) => id === Number(byId("live").dataset.user));

function draw() {
  showList(strip.querySelector("ul"), byId("colleague"), people);
  byId("nobody-on").hidden = people.length > 0;
  if (!button) return;
  const me = own();
  const label = me ? button.dataset.end : button.dataset.start;
  if (button.textContent !== label) button.textContent = label;
  button.classList.toggle("primary", !me);
  button.hidden = false;
  // Another device of theirs may work, but it is this one that they will carry.
  const isDeaf = isPhone && !["working", "checking"].includes(phone);
  byId("out-of-reach").hidden = !me || (me.reachable && !isDeaf);
}

async function checkPhone(options) {
  ({ state: phone } = await check(options));
  draw();
}

document.addEventListener("live", ({ detail }) => {
  const wasReachable = own()?.reachable;
  people = detail.denied ? [] : (detail.shift?.people ?? people);
  draw();
  if (own() && wasReachable !== undefined && own().reachable !== wasReachable) checkPhone();
});
if (button) {
  button.addEventListener("click", async () => {
    if (performance.now() - changedAt < SETTLE_MS) return;
    changedAt = Infinity;
    const me = own();
    // A browser asks for permission only straight after a tap.
    if (!me && isPhone) checkPhone({ turnOn: true });
    const isDone = await post(me?.end ?? button.dataset.url, { ward: Number(button.dataset.ward) });
    changedAt = performance.now();
    if (isDone) tell(me ? button.dataset.ended : button.dataset.started);
  });
  document.addEventListener("visibilitychange", () => document.hidden || checkPhone());
  checkPhone();
}
