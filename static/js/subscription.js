// Keeps this browser's push subscription and the server's record of it in step.

import { fetchWithin, post } from "./requests.js";
import { canNotify, worker } from "./worker.js";

const API = "/api/v1/subscriptions/";
const SYSTEMS = /iPhone|iPad|Android|Windows|Mac|CrOS|Linux(?!.*Android)/;
// A browser that can't reach its push service may never answer.
const PATIENCE_MS = 15000;

const asBytes = (key) => Uint8Array.from(atob(key.replace(/-/g, "+").replace(/_/g, "/")), (c) => c.charCodeAt(0));
let queue = Promise.resolve();

// Why this browser can take no pushes, if it can't.
function obstacle() {
  if (!isSecureContext) return "insecure";
  if (!canNotify || !("PushManager" in window)) return navigator.standalone === false ? "install" : "unsupported";
  return { denied: "blocked", default: "off" }[Notification.permission];
}

function stateOf(subscription) {
  if (subscription?.state !== "working") return subscription ? "failing" : "off";
  return subscription.reached_at ? "working" : "checking";
}

async function lookUp() {
  const response = await fetchWithin(8, `${API}browser/`);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function bringInStep(isAsked) {
  const { key, subscription: known } = await lookUp();
  const registration = await worker();
  let own = await registration.pushManager.getSubscription();
  // The last holder's notifications are not for the next.
  if (own && !known) registration.active.postMessage("clear");
  if (!isAsked && !known) return { state: "off" };
  const hasOurKey = own && String(new Uint8Array(own.options.applicationServerKey)) === String(asBytes(key));
  if (own && (!hasOurKey || known?.state === "expired")) {
    await own.unsubscribe();
    own = null;
  }
  own ??= await registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: asBytes(key) });
  const saved = await post(API, { ...own.toJSON(), name: navigator.userAgent.match(SYSTEMS)?.[0] ?? "" });
  return { state: saved ? stateOf(saved) : "unreachable", subscription: saved };
}

// Return { state, subscription }. Only what a tap asks for is turned on; what was on is renewed.
export async function check({ turnOn = false } = {}) {
  if (turnOn && obstacle() === "off") await Notification.requestPermission();
  if (obstacle()) return { state: obstacle() };
  const timeUp = () => new Promise((_, reject) => setTimeout(reject, PATIENCE_MS));
  return (queue = queue.then(() => Promise.race([bringInStep(turnOn), timeUp()]).catch(() => ({ state: "unreachable" }))));
}

// Return the state once the phone has shown a push later than `subscription` knew of, or hasn't.
export async function awaitArrival({ reached_at }) {
  for (let seconds = 0; seconds < 25; seconds++) {
    await new Promise((resume) => setTimeout(resume, 1000));
    const { subscription } = await lookUp().catch(() => ({}));
    if (subscription && subscription.reached_at !== reached_at) return "arrived";
  }
  return "failing";
}

export const sendTest = ({ id }) => post(`${API}${id}/test/`);
