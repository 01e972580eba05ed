// The charts and tables of a model's held-out results. Each appears if the model has its numbers.

import { clipped, count, fixed, metricName, percent, quoted } from "../words.js";
import { chart, COLOURS, dots, guide, line, pairs } from "./charts.js";
import { bars, heatCell, note, panel, table } from "./figures.js";
import { searchPanel } from "./search-map.js";

const MOST_CLASSES = 30;
const MOST_CLASSES_IN_HALF_A_ROW = 6;
const MOST_COLUMNS = 10;
const DIAGONAL = pairs([0, 1], [0, 1]);

export function evidencePanels({ metrics: { validation, importance }, search, classes }, signal) {
  return [
    validation?.confusion_matrix && confusion(validation),
    validation?.points && fitted(validation.points, signal),
    importance?.columns.length > 0 && importances(importance),
    validation?.roc_curves?.length > 0 && roc(validation, signal),
    validation?.calibration_curve && calibration(validation.calibration_curve, classes, signal),
    validation?.points && residuals(validation.points, signal),
    validation?.score_histogram && noveltyScores(validation.score_histogram, signal),
    search?.candidates.length > 0 && searchPanel(search),
  ];
}

/** The positions of the classes to show, and a note if that is not all of them. */
function commonest(classes) {
  const places = [...classes.keys()]
    .sort((a, b) => classes[b].support - classes[a].support)
    .slice(0, MOST_CLASSES);
  const remark = `These are the ${MOST_CLASSES} commonest of ${count(classes.length)} classes.`;
  return [places.sort((a, b) => a - b), classes.length > MOST_CLASSES && note(remark)];
}

function confusion({ confusion_matrix: matrix, per_class: classes }) {
  const [places, remark] = commonest(classes);
  const name = (place) => String(classes[place].label);
  const cell = (truth, said) => {
    const rows = matrix[truth][said];
    const heat = rows && 0.1 + 0.9 * Math.sqrt(rows / classes[truth].support); // one mistake should still show
    return heatCell(count(rows), heat, { className: truth === said ? "" : "bad" });
  };
  const rows = places.map((truth) => [name(truth), ...places.map((said) => cell(truth, said))]);
  const card = panel(
    "Where it goes wrong",
    "Rows are the truth, and columns its answers. Red is a mistake.",
    [
      table("Confusion matrix", ["", ...places.map(name)], rows, { className: "heat" }),
      perClass(places.map((place) => classes[place])),
      remark,
    ],
  );
  card.classList.toggle("wide", places.length > MOST_CLASSES_IN_HALF_A_ROW);
  return card;
}

function perClass(classes) {
  const rows = classes.map(({ label, recall, precision }) => [
    String(label),
    percent(recall),
    percent(precision),
  ]);
  return table("Scores by class", ["Class", "Found (recall)", "Right when given (precision)"], rows);
}

function importances({ columns, metric, complete }) {
  const bar = ({ name, importance }) => ({
    label: name,
    value: fixed(importance),
    share: columns[0].importance > 0 ? importance / columns[0].importance : 0,
  });
  return panel("Which columns matter", `How far ${metricName(metric)} falls when a column is shuffled.`, [
    bars(columns.slice(0, MOST_COLUMNS).map(bar)),
    columns.length > MOST_COLUMNS && note(`The other ${count(columns.length - MOST_COLUMNS)} matter less.`),
    !complete && note("Time ran out before every column was tried."),
  ]);
}

function roc({ roc_curves: curves, roc_auc: area }, signal) {
  const curve = ({ label, false_positive_rate: xs, true_positive_rate: ys }, order) =>
    line(clipped(String(label), 24), pairs(xs, ys), order, { clip: false });
  const lines = [...curves.map(curve), guide("Guessing", DIAGONAL)];
  const { frame } = chart(
    signal,
    `ROC curves, with an area of ${fixed(area)}`,
    lines,
    share("False alarms"),
    share("Rows found"),
  );
  return panel("ROC curve", `Nearer the top left is better. The area under it is ${fixed(area)}.`, frame);
}

function calibration({ predicted, observed, rows }, classes, signal) {
  const subject = classes.length === 2 ? quoted(clipped(String(classes[1]), 24)) : "its answer";
  const pointRadius = rows.map((inBin) => 2 + 6 * Math.sqrt(inBin / Math.max(...rows)));
  const style = { pointRadius, borderWidth: 1, clip: false };
  const lines = [
    line("This model; a larger dot is more rows", pairs(predicted, observed), 0, style),
    guide("Perfect", DIAGONAL),
  ];
  const axes = [share(`Probability given to ${subject}`), share("How often that was true")];
  const { frame } = chart(signal, "Observed against predicted probability", lines, ...axes);
  return panel("Calibration", "Near the dashed line, “80% sure” is right 80% of the time.", frame);
}

const share = (title) => ({ title, min: 0, max: 1, ticks: { stepSize: 0.25, callback: percent } });
const extent = (values) => [Math.min(...values), Math.max(...values)];

function fitted({ actual, predicted }, signal) {
  const series = [
    dots("Held-out rows", pairs(actual, predicted)),
    guide("Perfect", pairs(extent(actual), extent(actual))),
  ];
  const { frame } = chart(
    signal,
    "Predicted against true values",
    series,
    { title: "True value" },
    { title: "Prediction" },
  );
  return panel("Predictions against the truth", "The nearer to the dashed line, the better.", frame);
}

function residuals({ actual, predicted }, signal) {
  const errors = actual.map((value, row) => value - predicted[row]);
  const series = [
    dots("Held-out rows", pairs(predicted, errors)),
    guide("No error", pairs(extent(predicted), [0, 0])),
  ];
  const axes = [{ title: "Prediction" }, { title: "True value minus prediction" }];
  const { frame } = chart(signal, "Residuals against predicted values", series, ...axes);
  return panel(
    "Residuals",
    "An even band is good. A curve or a fan is a pattern that the model misses.",
    frame,
  );
}

function noveltyScores({ edges, counts }, signal) {
  const bins = counts.map((y, place) => ({ x: (edges[place] + edges[place + 1]) / 2, y }));
  const side = (label, data, order) => ({
    label,
    data,
    backgroundColor: COLOURS[order],
    grouped: false,
    barPercentage: 1.15,
  });
  const series = [
    side(
      "Unusual",
      bins.map(({ x, y }) => ({ x, y: x < 0 ? y : 0 })),
      1,
    ),
    side(
      "Ordinary",
      bins.map(({ x, y }) => ({ x, y: x < 0 ? 0 : y })),
      0,
    ),
  ];
  const axes = [
    { title: "Score", type: "linear", grid: { offset: false } },
    { title: "Rows", ticks: { precision: 0 } },
  ];
  const { frame } = chart(signal, "A histogram of the held-out rows’ scores", series, ...axes, "bar");
  return panel("Scores of the held-out rows", "A row is unusual when its score is below zero.", frame);
}
