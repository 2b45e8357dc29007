// Fetch Plotly's megabytes once the page works, so that they hold up no alert and no button.

const RETRY_MS = 5000;
const address = document.querySelector("[data-plotly]")?.dataset.plotly;

export let hurry;
const wanted = new Promise((resolve) => (hurry = resolve));
const pageWorks = new Promise((resolve) => {
  document.readyState === "complete" ? resolve() : addEventListener("load", resolve);
});

function fetchScript(loaded) {
  const script = Object.assign(document.createElement("script"), { src: address, onload: loaded });
  script.onerror = () => {
    script.remove();
    setTimeout(fetchScript, RETRY_MS, loaded);
  };
  document.head.append(script);
}

export const plotly = Promise.all([wanted, pageWorks]).then(() => new Promise(fetchScript));

// Starting Plotly stalls a phone for seconds, so there it waits for a chart to be seen or printed.
// If a chart's sketch will do, it waits for a tap.
const needsIt = ({ isIntersecting, target }) => isIntersecting && target.hasAttribute("aria-busy");
const near = new IntersectionObserver((seen) => seen.some(needsIt) && hurry(), { rootMargin: "200px" });
const charts = document.querySelectorAll(".chart");
for (const chart of charts) {
  near.observe(chart);
  chart.addEventListener("click", hurry);
}
if (charts.length && !matchMedia("(pointer: coarse)").matches) hurry();
