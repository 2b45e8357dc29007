// Fill a <template> from plain data, in place, so that focus and typing survive an update.
// Only textContent and attributes are ever set: people's words never become markup.

const BINDINGS = {
  text(element, value) {
    const text = value || "";
    if (element.textContent !== text) element.textContent = text;
  },
  show: (element, value) => (element.hidden = !value),
  href: (element, value) => element.setAttribute("href", value),
  value: (element, value) => (element.value = value),
  icon: (element, value) => element.setAttribute("href", `#i-${value}`),
};

function fill(root, item) {
  for (const [name, apply] of Object.entries(BINDINGS)) {
    for (const element of root.querySelectorAll(`[data-${name}]:not([data-copy])`)) {
      apply(element, item[element.dataset[name]]);
    }
  }
  for (const field of root.dataset.copy.split(" ")) root.dataset[field] = item[field] ?? "";
  if (root.dataset.colour) root.style.setProperty("--colour", item[root.dataset.colour]);
  root.item = item;
}

// An incident keeps its card while one alert after another leads it.
export const keyOf = (item) => item.incident ?? item.id;

// Up to and including `heldThrough`, no element changes place, and a removed one leaves its space.
export function showList(list, template, items, { heldThrough = null } = {}) {
  const children = [...list.children];
  const held = children.slice(0, children.indexOf(heldThrough) + 1);
  const old = new Map(children.map((element) => [keyOf(element.item), element]));
  const wanted = items.map((item) => {
    const element = old.get(keyOf(item)) ?? template.content.firstElementChild.cloneNode(true);
    old.delete(keyOf(item));
    element.classList.remove("gone");
    fill(element, item);
    return element;
  });
  for (const element of old.values()) held.includes(element) ? element.classList.add("gone") : element.remove();
  const elements = [...new Set([...held, ...wanted])];

  // Moving an element blurs it and drops a tap on it, so the others are placed around it.
  const fixed = elements.findIndex((element) => element.contains(document.activeElement));
  const from = Math.max(fixed, held.length - 1);
  if (elements.every((element, index) => list.children[index] === element)) return;
  if (from < 0) return list.append(...elements);
  elements[from].before(...elements.slice(held.length, from));
  elements[from].after(...elements.slice(from + 1));
}
