// The demo's buttons, which make something happen on the simulated ward.

import { post, tell } from "./requests.js";

const cues = document.querySelector(".demo-cues");
for (const button of cues.elements) {
  button.addEventListener("click", async () => {
    const answer = await post(button.dataset.cue);
    if (answer) tell(answer.detail);
  });
}
cues.disabled = false;
