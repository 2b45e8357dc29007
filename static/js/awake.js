// A screen that dims and locks stops listening, so a page that shows alerts keeps it awake.

let lock;

async function stayAwake() {
  if (document.hidden || lock?.released === false) return;
  // A browser may refuse on a low battery, or until it is touched.
  lock = await navigator.wakeLock?.request("screen").catch(() => null);
}

for (const type of ["visibilitychange", "pointerup"]) document.addEventListener(type, stayAwake);
stayAwake();
