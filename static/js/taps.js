// Rounds that were tapped and have not reached the server. They wait on this phone, even through a
// reload, and each has a key, so that sending one again is harmless.

import { postJson } from "./requests.js";

const RETRY_MS = 5000;

export function tapQueue({ url, user, csrf, onChange, onSent, onRefused }) {
  // Phones are shared, and nobody's taps may go out under another name.
  const prefix = `tap:${user}:`;
  const waiting = new Map();
  let isSending = false;
  let trouble = "";

  // Storage may be turned off or full. Then taps last as long as the page.
  function stored(use) {
    try {
      use(localStorage);
    } catch {}
  }

  async function send({ tappedAt, ...tap }) {
    // An age, since the phone's clock may be wrong.
    const seconds_ago = Math.max(0, Math.floor((Date.now() - tappedAt) / 1000));
    const response = await postJson(url, { ...tap, seconds_ago }, csrf);
    if ([401, 403].includes(response.status)) return "signed-out";
    if (!response.ok && response.status !== 400) return "waiting";
    const answer = await response.json();
    waiting.delete(tap.key);
    stored((storage) => storage.removeItem(prefix + tap.key));
    response.ok ? onSent(tap) : onRefused(tap, answer.errors ? "" : answer.detail);
    return "";
  }

  async function sendAll() {
    if (isSending || !waiting.size) return;
    isSending = true;
    for (const tap of waiting.values()) {
      trouble = await send(tap).catch(() => "waiting");
      onChange([...waiting.values()], trouble);
      if (trouble) break;
    }
    isSending = false;
  }

  stored((storage) => {
    const mine = Object.keys(storage).filter((name) => name.startsWith(prefix));
    const taps = mine.map((name) => JSON.parse(storage.getItem(name)));
    for (const tap of taps.sort((a, b) => a.tappedAt - b.tappedAt)) waiting.set(tap.key, tap);
  });
  onChange([...waiting.values()], trouble);
  sendAll();
  setInterval(sendAll, RETRY_MS);
  addEventListener("online", sendAll);
  addEventListener("beforeunload", (event) => waiting.size && event.preventDefault());

  return (fields) => {
    const key = crypto.getRandomValues(new Uint32Array(3)).join("-");
    const tap = { ...fields, key, tappedAt: Date.now() };
    waiting.set(key, tap);
    stored((storage) => storage.setItem(prefix + key, JSON.stringify(tap)));
    onChange([...waiting.values()], trouble);
    sendAll();
  };
}
