// Draws the server's Plotly figures in the page's own colours.

import { hurry, plotly } from "./plotly.js";
import { sketch } from "./sketch.js";

const CONFIG = { displayModeBar: false, responsive: true, showTips: false, doubleClick: "reset" };
const AXIS = { gridcolor: "var(--line)", zerolinecolor: "var(--line)", automargin: true };
// What fits between the margins of A4, and so of US Letter.
const PAPER_PX = 680;
const PLOTLY_HEIGHT_PX = 450;
const printing = matchMedia("print");
const drawn = new Map();
const waiting = new Map();

function themed(figure) {
  const style = getComputedStyle(document.body);
  const template = {
    layout: {
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 8, r: 16, t: 16, b: 8, pad: 6 },
      hovermode: "closest",
      xaxis: AXIS,
      yaxis: AXIS,
    },
  };
  const font = { family: style.fontFamily, size: 13, color: "var(--muted)" };
  // A constant uirevision keeps the viewer's zoom through every redraw.
  const layout = { ...figure.layout, template, font, uirevision: figure.layout.uirevision ?? "kept" };
  if (printing.matches) Object.assign(layout, { width: PAPER_PX }, figure.paper);
  // On a phone a drag scrolls the page, and a pinch enlarges it.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  return JSON.parse(JSON.stringify({ data: figure.data, layout }), (key, value) => {
    const token = typeof value === "string" && value.match(/^var\((--[a-z-]+)\)$/);
    return token ? style.getPropertyValue(token[1]).trim() : value;
  });
}

function paint(element, figure) {
  drawn.set(element, figure);
  waiting.delete(element);
  element.querySelector(".sketch")?.remove();
  element.style.height = "";
  element.removeAttribute("aria-busy");
  return Plotly.react(element, { ...themed(figure), config: CONFIG });
}

function wait(element, figure) {
  waiting.set(element, figure);
  // Its room is kept, so that no button moves when it is drawn.
  element.style.height = `${figure.layout.height ?? PLOTLY_HEIGHT_PX}px`;
  element.querySelector(".sketch")?.remove();
  const picture = sketch(themed(figure), element.clientWidth);
  if (picture) element.append(picture);
  if (picture && figure.sketch_will_do) element.removeAttribute("aria-busy");
}

export async function draw(element, figure) {
  if (window.Plotly) return paint(element, figure);
  wait(element, figure);
  await plotly;
  // A newer figure may have come meanwhile.
  if (waiting.has(element)) await paint(element, waiting.get(element));
}

async function drawWaiting() {
  await plotly;
  for (const [element, figure] of waiting) {
    paint(element, figure);
    // Between charts, a tap or an alert gets its turn.
    await new Promise((resume) => setTimeout(resume));
  }
}

for (const element of document.querySelectorAll(".chart")) {
  element.setAttribute("aria-busy", "true");
  const source = element.querySelector(":scope > script");
  if (source) wait(element, JSON.parse(source.textContent));
}
const allDrawn = drawWaiting();

export async function readyToPrint() {
  if (!waiting.size) return;
  hurry();
  await allDrawn;
}

addEventListener("beforeprint", () => {
  if (waiting.size) hurry();
  if (window.Plotly) for (const [element, figure] of waiting) paint(element, figure);
});
for (const media of [matchMedia("(prefers-color-scheme: dark)"), printing]) {
  media.addEventListener("change", () => {
    if (!printing.matches) for (const [element, figure] of waiting) wait(element, figure);
    for (const [element, figure] of drawn) {
      paint(element, figure);
      // Plotly keeps the paper's width until it is told to measure the screen again.
      if (!printing.matches) Plotly.Plots.resize(element);
    }
  });
}
