// Browser notifications, for a tab that is out of sight. They show on a locked phone, so they
// name the room and never the resident.

const button = document.getElementById("notify");
const supported = "Notification" in window && "serviceWorker" in navigator;

button.hidden = !supported || Notification.permission !== "default";
button.addEventListener("click", async () => {
  button.hidden = (await Notification.requestPermission()) !== "default";
});

let registered;
async function register() {
  registered ??= await navigator.serviceWorker.register(new URL("notifier.js", import.meta.url));
  while (!registered.active) await new Promise((resume) => setTimeout(resume, 50));
  return registered;
}
// Ahead of need, since the news may be that the server cannot be reached.
if (supported && Notification.permission === "granted") register().catch(console.warn);

export async function notify(title, body, tag) {
  if (!supported || Notification.permission !== "granted" || document.hasFocus()) return;
  const options = { body, tag, renotify: true, requireInteraction: true, data: location.href };
  try {
    // Phones show a notification only through a service worker.
    const worker = await register();
    await worker.showNotification(title, options);
  } catch (error) {
    console.warn("No notification could be shown.", error);
  }
}
