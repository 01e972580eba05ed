// Draws charts with Chart.js, in the page's colours.

import { element } from "../dom.js";
import { number, percent } from "../words.js";

// These read well on both the light and the dark background.
export const COLOURS = [
  "#4c7fe8",
  "#dd7f1b",
  "#23a073",
  "#c95ba6",
  "#8a6fe0",
  "#d9564a",
  "#1f9fb8",
  "#93921f",
];
const GUIDE = "#8a93a3";

const dark = matchMedia("(prefers-color-scheme: dark)");
Chart.defaults.color = () => (dark.matches ? "#a3adbf" : "#566074");
Chart.defaults.borderColor = `${GUIDE}33`;
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
dark.onchange = () => Object.values(Chart.instances).forEach((chart) => chart.update());

export const pairs = (xs, ys) => xs.map((x, place) => ({ x, y: ys[place] }));

export function line(label, data, order = 0, style = {}) {
  const colour = COLOURS[order % COLOURS.length];
  const borderDash = order < COLOURS.length ? [] : [2, 2];
  const usual = { showLine: true, borderWidth: 2, pointRadius: 0, pointHitRadius: 6, borderDash };
  return { label, data, borderColor: colour, backgroundColor: colour, ...usual, ...style };
}

/** An axis from 0 to 100%. */
export const shareScale = (title) => ({ title, min: 0, max: 1, ticks: { stepSize: 0.25, callback: percent } });

export const dots = (label, data) => ({ label, data, backgroundColor: `${COLOURS[0]}b0`, borderWidth: 0 });

/** A dashed line to compare with. */
export const guide = (label, data) =>
  line(label, data, 0, { borderColor: GUIDE, backgroundColor: GUIDE, borderWidth: 1.5, borderDash: [5, 4] });

/**
 * `x` and `y` are Chart.js scales, with the title as text. `description` is for those who cannot see the chart.
 * Returns the chart, which lasts until `signal` aborts, and the element that holds it.
 */
export function chart(signal, description, datasets, x, y, type = "scatter") {
  const canvas = element("canvas", { role: "img", ariaLabel: description });
  const frame = element("div", { className: "chart" }, canvas);
  const scale = ({ title, ...rest }) => ({
    title: { display: true, text: title },
    ticks: {
      maxTicksLimit: 9,
      autoSkipPadding: 16,
      maxRotation: 0,
      includeBounds: false,
      callback: (value) => number(value, 10),
    },
    ...rest,
  });
  const drawn = new Chart(canvas, {
    type,
    data: { datasets },
    options: {
      animation: false,
      locale: "en",
      maintainAspectRatio: false,
      scales: { x: scale(x), y: scale(y) },
      plugins: { legend: { position: "bottom", labels: { boxWidth: 14, boxHeight: 3 } } },
    },
  });
  signal.addEventListener("abort", () => drawn.destroy());
  return { drawn, frame };
}
