// The socket to the server. Silence counts as a lost connection, whatever the socket claims.

export const LOST_AFTER_S = 12;
const RETRY_MS = 1500;

// Returns a function that says how many seconds have passed. One clock stands still while a phone
// sleeps, and the other may be set back.
function stopwatch() {
  const [steady, wall] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - steady, Date.now() - wall) / 1000;
}

export function connect(path, { onMessage, onLost }) {
  const url = new URL(path, location.href.replace(/^http/, "ws"));
  url.searchParams.set("language", document.documentElement.lang);
  let socket;
  let sinceHeard = stopwatch();
  let sinceOpened;

  function open() {
    if (socket) {
      socket.onclose = socket.onmessage = null;
      socket.close();
    }
    sinceOpened = stopwatch();
    socket = new WebSocket(url);
    socket.onmessage = (event) => {
      const message = JSON.parse(event.data);
      onMessage(message);
      // Only now: a message that could not be shown is no sign of life.
      sinceHeard = stopwatch();
    };
    const mine = socket;
    socket.onclose = () => setTimeout(() => socket === mine && open(), RETRY_MS);
  }

  setInterval(() => {
    if (sinceHeard() < LOST_AFTER_S) return;
    onLost();
    if (sinceOpened() > 5) open();
  }, 500);
  open();

  return (reply) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(reply));
}
