// A plain picture of a Plotly figure, to look at while Plotly itself is on its way.
// It knows lines, markers, lying bars and shapes, on axes whose range the figure states.

const TOP_PX = 16;
const BOTTOM_PX = 34;
const RIGHT_PX = 20;
const LETTER_PX = 7;

const asMs = (text) => Date.parse(`${text.replace(" ", "T")}Z`);

function add(parent, name, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// Return the function that gives a value's pixel. `more` is a length beyond it, in the axis' unit.
function scale({ type, range, categoryarray, domain = [0, 1] }, fromPx, toPx) {
  const [low, high] = type === "date" ? range.map(asMs) : range;
  const read = { date: asMs, category: (name) => categoryarray.indexOf(name) }[type] ?? Number;
  const [from, to] = domain.map((share) => fromPx + share * (toPx - fromPx));
  return (value, more = 0) => from + ((read(value) + more - low) / (high - low)) * (to - from);
}

// Return each tick's value and words. A figure has escaped its words for Plotly.
function ticks({ type, range, categoryarray, tickvals = categoryarray ?? [], ticktext = tickvals, labelalias }) {
  const plain = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
  if (type !== "date") return tickvals.map((value, n) => [value, plain(`${ticktext[n]}`)]);
  const middle = new Date((asMs(range[0]) + asMs(range[1])) / 2).toISOString().slice(0, -1).replace("T", " ");
  return [...range, middle].map((at) => [at, labelalias?.[at.slice(8, 16)] ?? at.slice(11, 16)]);
}

function drawBars(svg, { base, x: lengths, y: lanes, marker }, x, y) {
  const d = base.map((start, n) => {
    const [left, top, bottom] = [x(start), y(lanes[n], -0.375), y(lanes[n], 0.375)];
    return `M${left} ${top}H${Math.max(x(start, lengths[n]), left + 0.6)}V${bottom}H${left}Z`;
  });
  const paint = marker.pattern ? { fill: marker.pattern.fgcolor, opacity: 0.25 } : { fill: marker.color };
  add(svg, "path", { d: d.join(""), ...paint });
}

function drawPoints(svg, trace, x, y) {
  const points = trace.y.map((value, n) => (value === null ? null : [x(trace.x?.[n] ?? n), y(value)]));
  if (trace.line) {
    const d = points.map((point, n) => (point ? `${points[n - 1] ? "L" : "M"}${point}` : "")).join("");
    add(svg, "path", { d, fill: "none", stroke: trace.line.color, "stroke-width": trace.line.width });
  }
  const { size = 0, symbol = "circle", color = trace.line?.color } = trace.marker ?? {};
  const r = size / 2;
  const outline = {
    circle: `m${-r} 0a${r} ${r} 0 0 0 ${size} 0a${r} ${r} 0 0 0 ${-size} 0`,
    diamond: `m${-r} 0l${r} ${r}l${r} ${-r}l${-r} ${-r}z`,
    triangle: `m${-r} ${-r / 2}h${size}l${-r} ${1.5 * r}z`,
  }[symbol.split("-")[0]];
  points.forEach((point, n) => {
    const stroke = Array.isArray(color) ? color[n] : color;
    if (point && size) add(svg, "path", { d: `M${point}${outline}`, stroke, fill: symbol.endsWith("open") ? "none" : stroke });
  });
}

// Return an SVG element, or nothing for a figure that only Plotly can draw.
export function sketch({ data, layout }, width) {
  const isKnown = ({ type = "scatter", base, y }) => Array.isArray(y) && (type === "scatter" || base);
  if (!(width && layout.height && layout.xaxis?.range && layout.yaxis?.range && data.every(isKnown))) return null;
  const labels = ticks(layout.yaxis);
  const left = Math.min(16 + LETTER_PX * Math.max(0, ...labels.map(([, text]) => text.length)), width / 2);
  const [right, bottom] = [width - RIGHT_PX, layout.height - BOTTOM_PX];
  const x = scale(layout.xaxis, left, right);
  const yOn = (name = "y") => scale(layout[name.replace("y", "yaxis")], bottom, TOP_PX);
  const paper = { range: [0, 1] };

  const svg = add(new DocumentFragment(), "svg", { class: "sketch", viewBox: `0 0 ${width} ${layout.height}`, height: layout.height, "aria-hidden": true });
  // An inner one cuts off what lies beyond the time axis.
  const plot = add(svg, "svg", { x: left, width: right - left, viewBox: `${left} 0 ${right - left} ${layout.height}` });
  for (const { xref, yref, x0, x1, y0, y1, fillcolor = "none", line } of layout.shapes ?? []) {
    const across = xref === "paper" ? scale(paper, left, right) : x;
    const up = yref === "paper" ? scale(paper, bottom, TOP_PX) : yOn(yref);
    const d = `M${across(x0)} ${up(y0)}H${across(x1)}V${up(y1)}H${across(x0)}Z`;
    add(plot, "path", { d, fill: fillcolor, stroke: line.color, "stroke-width": line.width });
  }
  for (const [value, text] of labels) {
    const y = yOn()(value);
    if (layout.yaxis.showgrid !== false) add(plot, "path", { class: "rule", d: `M${left} ${y}H${right}` });
    add(svg, "text", { x: left - 8, y: y + 4, "text-anchor": "end" }, text);
  }
  for (const [value, text] of ticks(layout.xaxis)) {
    add(svg, "text", { x: x(value), y: bottom + 22, "text-anchor": "middle" }, text);
  }
  for (const trace of data) (trace.base ? drawBars : drawPoints)(plot, trace, x, yOn(trace.yaxis));
  return svg;
}
