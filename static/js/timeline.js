// A resident's timeline, redrawn as the ward changes.

import { draw } from "./charts.js";

const AT_MOST_EVERY_MS = 700;
const day = document.getElementById("day");
const summary = document.getElementById("summary");
const correction = document.getElementById("correction");
let loading = false;
let wanted = false;
let dragging = false;

async function load() {
  wanted = true;
  if (loading) return;
  loading = true;
  try {
    while (wanted) {
      wanted = false;
      const response = await fetch(day.dataset.source);
      if (response.ok && !dragging) await show(await response.json());
      await new Promise((resume) => setTimeout(resume, AT_MOST_EVERY_MS));
    }
  } catch {
    // The page's banner reports a lost connection, and the next push tries again.
  } finally {
    loading = false;
  }
}

async function show({ figures, summary: html }) {
  for (const [id, figure] of Object.entries(figures)) {
    const element = document.getElementById(id);
    if (!element) continue;
    const isNew = !element.data;
    // The moving window would otherwise pull a zoomed view along with it.
    if (element.zoom) figure.layout.xaxis.range = element.zoom;
    await draw(element, figure);
    if (isNew) listen(element);
  }
  if (!summary.matches(":focus-within, :has(a:hover)")) summary.innerHTML = html;
}

function listen(element) {
  element.addEventListener("pointerdown", () => (dragging = true));
  element.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change) element.zoom = [...element.layout.xaxis.range];
  });
  element.on("plotly_doubleclick", () => {
    element.zoom = null;
    load();
  });
  element.on("plotly_click", ({ points: [point] }) => {
    if (!correction || !point.customdata) return;
    const { start, end } = correction.querySelector("form").elements;
    [start.value, end.value] = point.customdata;
    correction.open = true;
  });
}

for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (dragging = false));
if (document.getElementById("recent")) document.addEventListener("live", load);
load();
