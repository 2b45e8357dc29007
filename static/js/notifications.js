// Browser notifications, for a tab that is out of sight. They show on a locked phone, so they
// name the room and never the resident.

import { canNotify, worker } from "./worker.js";

const button = document.getElementById("notify");

button.hidden = !canNotify || Notification.permission !== "default";
button.addEventListener("click", async () => {
  button.hidden = (await Notification.requestPermission()) !== "default";
});

let registered;
// Ahead of need, since the news may be that the server cannot be reached.
if (canNotify && Notification.permission === "granted") (registered = worker()).catch(console.warn);

export async function notify(title, body, tag) {
  if (!canNotify || Notification.permission !== "granted" || document.hasFocus()) return;
  try {
    const registration = await (registered ??= worker());
    registration.active.postMessage({ title, body, tag, url: location.href });
  } catch (error) {
    registered = null;
    console.warn("No notification could be shown.", error);
  }
}
