// Bring parts of the page up to date in place, so that focus, selection and scrolling survive.

// An element is the same one for as long as it has the same id, or leads to the same place.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const link = node.matches("li, tr") ? node.querySelector("a[href]") : node;
  return [node.nodeName, node.id, link?.getAttribute("href"), node.getAttribute("name")].join();
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  // What the viewer typed or opened, and what a script drew, are not the server's to change.
  if (old.matches("input, select, textarea, .chart")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function patchChildren(old, fresh) {
  const spare = new Map();
  for (const node of old.childNodes) {
    const key = keyOf(node);
    spare.has(key) ? spare.get(key).push(node) : spare.set(key, [node]);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = spare.get(keyOf(node))?.shift();
    if (kept) patch(kept, node);
    return kept ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  if (wanted.every((node, index) => old.childNodes[index] === node)) return;
  // Moving an element blurs it and drops a tap on it, so the others are placed around it.
  const fixed = wanted.findIndex((node) => node.matches?.(":focus-within, :active"));
  if (fixed < 0) return old.append(...wanted);
  wanted[fixed].before(...wanted.slice(0, fixed));
  wanted[fixed].after(...wanted.slice(fixed + 1));
}

// Each part needs an id, by which it is found in `source`.
export function patchParts(source, selector) {
  for (const part of document.querySelectorAll(selector)) {
    const fresh = source.getElementById(part.id);
    if (fresh) patch(part, fresh);
  }
}
