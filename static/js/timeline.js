// A resident's timeline, redrawn as the ward changes.

import { draw } from "./charts.js";
import { fetchWithin } from "./requests.js";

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
      const response = await fetchWithin(30, day.dataset.source);
      if (response.ok && !dragging) await show(await response.json());
      await new Promise((resume) => setTimeout(resume, AT_MOST_EVERY_MS));
    }
  } catch {
    // The page's banner reports a lost connection, and the next push tries again.
  } finally {
    loading = false;
  }
}

async function show({ figures, summary: html, date, date_before }) {
  if (date !== day.dataset.date) turnTo(date, date_before);
  if (!summary.matches(":focus-within, :has(a:hover)")) summary.innerHTML = html;
  figures.day.layout.uirevision = date;
  for (const [id, figure] of Object.entries(figures)) {
    const element = document.getElementById(id);
    if (!element) continue;
    // The moving window would otherwise pull a zoomed view along with it.
    if (element.zoom) figure.layout.xaxis.range = element.zoom;
    const drawing = draw(element, figure);
    element.listening ??= drawing.then(() => listen(element));
    // Until Plotly has come, the sketch in its place must keep up with the ward.
    if (window.Plotly) await drawing;
  }
}

// At midnight, a page that shows today goes on to the new day.
function turnTo(date, dateBefore) {
  const form = document.getElementById("choose-day");
  day.dataset.date = form.elements.day.max = form.elements.day.value = date;
  form.querySelector("a").search = `?day=${dateBefore}`;
  day.zoom = null;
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
    const { start, start_fold, end, end_fold } = correction.querySelector("form").elements;
    [start.value, start_fold.value, end.value, end_fold.value] = point.customdata;
    for (const choice of [start_fold, end_fold]) choice.hidden = !choice.value;
    correction.open = true;
  });
}

for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (dragging = false));
if (document.getElementById("recent")) document.addEventListener("live", load);
load();
