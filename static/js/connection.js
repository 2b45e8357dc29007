// The socket to the server. Silence counts as a lost connection, whatever the socket claims.

export const LOST_AFTER_S = 12;
const RETRY_MS = 1500;

export function connect(path, { onMessage, onLost }) {
  const url = new URL(path, location.href.replace(/^http/, "ws"));
  url.searchParams.set("language", document.documentElement.lang);
  let socket;
  let heardAt = performance.now();
  let openedAt;

  function open() {
    if (socket) {
      socket.onclose = socket.onmessage = null;
      socket.close();
    }
    openedAt = performance.now();
    socket = new WebSocket(url);
    socket.onmessage = (event) => {
      const message = JSON.parse(event.data);
      onMessage(message);
      // Only now: a message that could not be shown is no sign of life.
      heardAt = performance.now();
    };
    const mine = socket;
    socket.onclose = () => setTimeout(() => socket === mine && open(), RETRY_MS);
  }

  setInterval(() => {
    const now = performance.now();
    if (now - heardAt < LOST_AFTER_S * 1000) return;
    onLost();
    if (now - openedAt > 5000) open();
  }, 500);
  open();

  return (reply) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(reply));
}
