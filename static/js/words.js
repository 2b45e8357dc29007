// Scripts hold no words. The page has them, in its language: templates/parts/words.html.

const { content } = document.getElementById("words");

export function say(name, values = {}) {
  const words = content.querySelector(`[data-word="${name}"]`).textContent;
  return words.replace(/\{(\w+)\}/g, (_, key) => values[key].toLocaleString(document.documentElement.lang));
}
