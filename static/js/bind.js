// Fill a <template> from plain data, in place, so that focus and typing survive an update.
// Only textContent and attributes are ever set: people's words never become markup.

const BINDINGS = {
  text(element, value) {
    const text = value || "";
    if (element.textContent !== text) element.textContent = text;
  },
  show: (element, value) => (element.hidden = !value),
  href: (element, value) => element.setAttribute("href", value),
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

// With `hold`, nothing that is on the page changes place: new items go last, and a removed
// one leaves its space.
export function showList(list, template, items, { hold = false } = {}) {
  const old = new Map([...list.children].map((element) => [element.item.id, element]));
  const elements = items.map((item) => {
    const element = old.get(item.id) ?? template.content.firstElementChild.cloneNode(true);
    old.delete(item.id);
    element.classList.remove("gone");
    fill(element, item);
    return element;
  });
  for (const element of old.values()) hold ? element.classList.add("gone") : element.remove();
  if (hold) return list.append(...elements.filter((element) => !element.isConnected));

  // Moving an element blurs it, so the others are placed around the one with the focus.
  const focused = elements.findIndex((element) => element.contains(document.activeElement));
  if (elements.every((element, index) => list.children[index] === element)) return;
  if (focused < 0) return list.append(...elements);
  elements[focused].before(...elements.slice(0, focused));
  elements[focused].after(...elements.slice(focused + 1));
}
