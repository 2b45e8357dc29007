// Registers the service worker, through which alone a phone shows a notification.

export const canNotify = "Notification" in window && "serviceWorker" in navigator;

export async function worker() {
  await navigator.serviceWorker.register(new URL("notifier.js", import.meta.url), { scope: "/" });
  return navigator.serviceWorker.ready;
}
