// Browser notifications, for a tab that is out of sight. They show on a locked phone, so they
// name the room and never the resident.

const button = document.getElementById("notify");
const supported = "Notification" in window && "serviceWorker" in navigator;
// Phones show a notification only through a service worker.
const worker = supported && navigator.serviceWorker.register(new URL("notifier.js", import.meta.url));

button.hidden = !supported || Notification.permission !== "default";
button.addEventListener("click", async () => {
  button.hidden = (await Notification.requestPermission()) !== "default";
});

export async function notify(title, body, tag) {
  if (!supported || Notification.permission !== "granted" || document.hasFocus()) return;
  const options = { body, tag, renotify: true, requireInteraction: true, data: location.href };
  await (await worker).showNotification(title, options);
}
