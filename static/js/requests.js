import { say } from "./words.js";

const notice = document.getElementById("notice");
let fading;

export function tell(text) {
  notice.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => (notice.textContent = ""), 6000);
}

// Like fetch, but it gives up. Safari 15 has no AbortSignal.timeout.
export function fetchWithin(seconds, url, options = {}) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), seconds * 1000);
  return fetch(url, { ...options, signal: controller.signal });
}

export function postJson(url, body, csrf) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": csrf };
  return fetchWithin(8, url, { method: "POST", headers, body: JSON.stringify(body) });
}

// Return the answer, or tell the person why there is none and return null.
export async function post(url, body = {}) {
  const csrf = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
  try {
    const response = await postJson(url, body, csrf);
    const answer = await response.json();
    if (response.ok) return answer;
    const isSignedOut = response.status === 401 || answer.detail.startsWith("CSRF");
    tell(isSignedOut ? say("signed-out") : answer.detail);
  } catch {
    tell(say("not-sent"));
  }
  return null;
}
