// Draws the server's Plotly figures in the page's own colours.

const CONFIG = { displayModeBar: false, responsive: true, showTips: false, doubleClick: "reset" };
const AXIS = { gridcolor: "var(--line)", zerolinecolor: "var(--line)", automargin: true };
// What fits between the margins of A4, and so of US Letter.
const PAPER_PX = 680;
const printing = matchMedia("print");
const drawn = new Map();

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

export function draw(element, figure) {
  drawn.set(element, figure);
  return Plotly.react(element, { ...themed(figure), config: CONFIG });
}

for (const source of document.querySelectorAll(".chart > script")) {
  draw(source.parentElement, JSON.parse(source.textContent));
}
for (const media of [matchMedia("(prefers-color-scheme: dark)"), printing]) {
  media.addEventListener("change", () => {
    for (const [element, figure] of drawn) {
      draw(element, figure);
      // Plotly keeps the paper's width until it is told to measure the screen again.
      if (!printing.matches) Plotly.Plots.resize(element);
    }
  });
}
