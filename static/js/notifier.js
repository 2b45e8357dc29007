// The service worker. It shows what the server pushes, even with every page closed, and claims
// from there. It stores nothing and handles no fetch, so no resident's data stays on the phone.
// harweb/alerts/notifications/wording.py says what a push holds.

const BUZZ = {
  high: [500, 150, 500, 150, 500, 400, 500, 150, 500, 150, 500],
  medium: [400, 200, 400, 200, 400],
  low: [200],
};
const WAIT_MS = 8000;
const PICTURE_WAIT_MS = 500;

// Given an address, Chromium holds a notification back for up to 90 s while it tries to fetch it.
async function picture(name) {
  const how = { cache: "force-cache", signal: AbortSignal.timeout(PICTURE_WAIT_MS) };
  const response = await fetch(new URL(`../app/${name}.png`, location), how);
  const bytes = new Uint8Array(await response.arrayBuffer());
  return `data:image/png;base64,${btoa(String.fromCharCode(...bytes))}`;
}

const pictures = Promise.all(["icon-192", "badge"].map(picture)).catch(() => []);
let queue = Promise.resolve();

// If notifications are listed while one is being drawn, Chromium forgets that one, and a tap on it
// claims nothing. So pages leave them to this worker, which takes one step at a time.
function inTurn(step) {
  const done = queue.then(step);
  queue = done.catch(console.warn);
  return done;
}

async function closeAll(filter) {
  for (const old of await registration.getNotifications(filter)) old.close();
}

async function draw(push) {
  const { title, body, tag, priority, claim } = push;
  const [icon, badge] = await pictures;
  // Safari stacks notifications whatever their tag.
  if (!("maxActions" in Notification)) await closeAll({ tag });
  await registration.showNotification(title, {
    body,
    tag,
    data: push,
    icon,
    badge,
    actions: claim ? [{ action: "claim", title: claim.label }] : [],
    requireInteraction: Boolean(claim) && priority !== "low",
    ...(priority ? { renotify: true, vibrate: BUZZ[priority] } : { silent: true }),
  });
}

const show = (push) => inTurn(() => draw(push));

async function drawForPage({ title, body, tag, url }) {
  // A push may have said it already, and with a button to claim it.
  if ((await registration.getNotifications({ tag })).some(({ data }) => data.claim)) return;
  await registration.showNotification(title, { body, tag, renotify: true, requireInteraction: true, data: { url } });
}

function reply(url, { token }) {
  const body = new URLSearchParams({ token });
  return fetch(url, { method: "POST", body, credentials: "omit", signal: AbortSignal.timeout(WAIT_MS) });
}

async function receive(push) {
  await show(push);
  // Until the server hears this, it counts the phone as out of reach.
  await reply(push.receipt_url, push).catch(() => reply(push.receipt_url, push));
}

async function claim(push) {
  const answer = await reply(push.claim.url, push).catch(() => null);
  const settled = { ...push, body: push.title, priority: "", claim: null };
  if (answer?.status === 204) return show({ ...settled, title: push.claim.done });
  if (answer?.status === 409) return show({ ...settled, title: (await answer.json()).detail });
  // They must not walk off thinking that the others have been told.
  return show({ ...push, body: push.claim.failed });
}

async function open({ url }) {
  const pages = await clients.matchAll({ type: "window", includeUncontrolled: true });
  // No other page is taken over: it may hold something unsaved.
  const there = pages.find((page) => page.url === new URL(url, location).href);
  return there ? there.focus() : clients.openWindow(url);
}

addEventListener("install", () => skipWaiting());
addEventListener("push", (event) => event.waitUntil(receive(event.data.json())));
addEventListener("message", (event) => {
  event.waitUntil(inTurn(() => (event.data === "clear" ? closeAll() : drawForPage(event.data))));
});
addEventListener("notificationclick", (event) => {
  const { data } = event.notification;
  if (event.action === "claim") return event.waitUntil(claim(data));
  event.notification.close();
  event.waitUntil(open(data));
});
