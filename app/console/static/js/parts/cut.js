// A slider over a model's cuts: what each would flag and miss, and a way to keep one.

import { send } from "../api.js";
import { action, element, fill, view } from "../dom.js";
import { cutOf } from "../metrics.js";
import { clipped, count, counted, number, percent, quoted } from "../words.js";
import { chart, guide, line, pairs, shareScale } from "./charts.js";
import { facts } from "./figures.js";

const ROWS = 1000; // that the counts are out of
const ROWS_IF_VERY_RARE = 100_000;
const VERY_RARE = 0.01;

export function cutPanel(model, { go, signal }) {
  const curve = model.cut_curve;
  if (!curve) return null;
  const label = quoted(clipped(String(curve.label), 24));
  const chances = curve.thresholds.map((cut) => (curve.label === model.classes[1] ? cut : 1 - cut));
  const [share, charts] = [curve.precision.at(-1), curves(curve, signal)];
  const rows = share < VERY_RARE ? ROWS_IF_VERY_RARE : ROWS;
  const parts = view("cut", {
    caption: `A row is flagged as ${label} once its probability reaches the cut. These figures are from ${counted(curve.rows, "row")}, each scored by a model that had not seen it.`,
    charts: charts.map(({ frame }) => element("div", { className: "stack" }, frame)),
  });

  function show() {
    const place = parts.slider.valueAsNumber;
    const [precision, recall, lift] = [curve.precision[place], curve.recall[place], curve.lift[place]];
    const [flagged, wanted] = [curve.flagged[place], share].map((part) => Math.round(part * rows));
    const found = Math.min(Math.round(recall * share * rows), flagged);
    const sentence = `From a probability of ${percent(chances[place])}, it flags ${count(flagged)} of every ${count(rows)} rows. It finds ${count(found)} of the ${count(wanted)} that are ${label} and misses ${count(wanted - found)}, with ${counted(flagged - found, "false alarm")}.`;
    fill(parts.sentence, (parts.slider.ariaValueText = sentence));
    const figures = {
      Flagged: percent(curve.flagged[place]),
      "Found (recall)": percent(recall),
      Missed: percent(1 - recall),
      "Right (precision)": percent(precision),
      Lift: `${number(lift, 3)}×`,
    };
    fill(parts.figures, facts(figures));
    charts.forEach(({ mark }) => mark(place));
  }

  const distances = chances.map((chance) => Math.abs(chance - (cutOf(model)?.probability ?? 0.5)));
  parts.slider.max = chances.length - 1;
  parts.slider.value = distances.indexOf(Math.min(...distances));
  parts.slider.oninput = show;
  parts.form.onsubmit = action(parts.save, parts.error, async () => {
    const asked = { threshold: curve.thresholds[parts.slider.value], promote: parts.promote.checked };
    const { id } = await send("POST", `/models/${model.id}/cuts`, { ...asked, target: model.target });
    await go(`/console/models/${id}${location.search}`);
  });
  show();
  return parts.root;
}

/** The precision-recall and the lift curve. Each can `mark` one of its points. */
function curves({ precision, recall, flagged, lift }, signal) {
  const draw = (name, xs, ys, x, y) => {
    const points = pairs(xs, ys);
    const lines = [
      line("This cut", [], 1, { pointRadius: 6, clip: false }),
      line(name, points, 0, { clip: false }),
      guide("Guessing", pairs([0, 1], [ys.at(-1), ys.at(-1)])),
    ];
    const { drawn, frame } = chart(signal, `${y.title} against ${x.title}`, lines, x, y);
    const mark = (place) => {
      drawn.data.datasets[0].data = [points[place]];
      if (frame.isConnected) drawn.update(); // or else it is drawn when it is shown
    };
    return { frame, mark };
  };
  return [
    draw("Precision-recall", recall, precision, shareScale("Recall"), shareScale("Precision")),
    draw("Lift", flagged, lift, shareScale("Rows flagged"), { title: "Lift", min: 0 }),
  ];
}
