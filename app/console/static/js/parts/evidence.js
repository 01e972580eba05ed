// The charts and tables of a model's held-out results. Each appears if the model has its numbers.

import { clipped, count, fixed, metricName, percent, quoted } from "../words.js";
import { chart, COLOURS, dots, guide, line, pairs, shareScale } from "./charts.js";
import { bars, heatCell, note, panel, table } from "./figures.js";
import { searchPanel } from "./search-map.js";

const MOST_CLASSES = 20;
const MOST_CLASSES_IN_HALF_A_ROW = 6;
const MOST_COLUMNS = 10;
const MOST_MISTAKES = 5;
const DIAGONAL = pairs([0, 1], [0, 1]);

export function evidencePanels({ metrics: { validation, importance }, search, classes }, signal) {
  return [
    validation?.per_class && (fitsMatrix(validation) ? confusion(validation) : mistakes(validation)),
    validation?.points && fitted(validation, signal),
    importance?.columns.length > 0 && importances(importance, validation.rows),
    validation?.roc_curves?.length > 0 && roc(validation, signal),
    validation?.calibration_curve && calibration(validation.calibration_curve, classes, signal),
    validation?.points && residuals(validation, signal),
    validation?.score_histogram && noveltyScores(validation, signal),
    search?.candidates.length > 0 && searchPanel(search),
  ];
}

/** Models from before the service listed their mistakes have only the matrix. */
const fitsMatrix = ({ per_class: classes, confusion_matrix: matrix, confusions }) =>
  matrix.length > 0 && (classes.length <= MOST_CLASSES || !confusions.length);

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

function mistakes({ confusions, per_class: classes }) {
  const rows = confusions
    .slice(0, MOST_MISTAKES)
    .map(({ actual, predicted, rows }) => [String(actual), String(predicted), count(rows)]);
  const hardest = classes.filter(({ support }) => support > 0).sort((a, b) => a.recall - b.recall);
  return panel(
    "Where it goes wrong",
    `Its commonest mistakes, and the hardest of ${count(classes.length)} classes.`,
    [
      rows.length > 0 && table("Commonest mistakes", ["The truth", "Its answer", "Rows"], rows),
      perClass(hardest.slice(0, MOST_MISTAKES)),
    ],
  );
}

function perClass(classes) {
  const rows = classes.map(({ label, recall, precision }) => [
    String(label),
    percent(recall),
    percent(precision),
  ]);
  return table("Scores by class", ["Class", "Found (recall)", "Right when given (precision)"], rows);
}

function importances({ columns, metric, complete, rows }, heldOut) {
  const bar = ({ name, importance, estimated }) => ({
    label: name,
    value: `${estimated ? "about " : ""}${fixed(importance)}`,
    share: columns[0].importance > 0 ? importance / columns[0].importance : 0,
  });
  return panel("Which columns matter", `How far ${metricName(metric)} falls when a column is shuffled.`, [
    bars(columns.slice(0, MOST_COLUMNS).map(bar)),
    columns.length > MOST_COLUMNS && note(`The other ${count(columns.length - MOST_COLUMNS)} matter less.`),
    sampleNote(rows, heldOut),
    !complete && note("Time ran out before every column was tried."),
  ]);
}

const sampleNote = (shown, rows) =>
  shown < rows && note(`This is from a sample of ${count(shown)} of the ${count(rows)} held-out rows.`);

function roc({ roc_curves: curves, roc_auc: area, per_class: classes }, signal) {
  const curve = ({ label, false_positive_rate: xs, true_positive_rate: ys }, order) =>
    line(clipped(String(label), 24), pairs(xs, ys), order, { clip: false });
  const lines = [...curves.map(curve), guide("Guessing", DIAGONAL)];
  const { frame } = chart(
    signal,
    `ROC curves, with an area of ${fixed(area)}`,
    lines,
    shareScale("False alarms"),
    shareScale("Rows found"),
  );
  const summary = classes.length > 2 ? "The mean area under them is" : "The area under it is";
  const isSome = classes.length > 2 && curves.length < classes.length;
  return panel("ROC curve", `Nearer the top left is better. ${summary} ${fixed(area)}.`, [
    frame,
    isSome && note(`These are the ${curves.length} commonest of ${count(classes.length)} classes.`),
  ]);
}

function calibration({ predicted, observed, rows }, classes, signal) {
  const subject = classes.length === 2 ? quoted(clipped(String(classes[1]), 24)) : "its answer";
  const pointRadius = rows.map((inBin) => 2 + 6 * Math.sqrt(inBin / Math.max(...rows)));
  const style = { pointRadius, borderWidth: 1, clip: false };
  const lines = [
    line("This model; a larger dot is more rows", pairs(predicted, observed), 0, style),
    guide("Perfect", DIAGONAL),
  ];
  const axes = [shareScale(`Probability given to ${subject}`), shareScale("How often that was true")];
  const { frame } = chart(signal, "Observed against predicted probability", lines, ...axes);
  return panel("Calibration", "Near the dashed line, “80% sure” is right 80% of the time.", frame);
}

const extent = (values) => [Math.min(...values), Math.max(...values)];

function fitted({ points: { actual, predicted }, rows }, signal) {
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
  return panel("Predictions against the truth", "The nearer to the dashed line, the better.", [
    frame,
    sampleNote(actual.length, rows),
  ]);
}

function residuals({ points: { actual, predicted }, rows }, signal) {
  const errors = actual.map((value, row) => value - predicted[row]);
  const series = [
    dots("Held-out rows", pairs(predicted, errors)),
    guide("No error", pairs(extent(predicted), [0, 0])),
  ];
  const axes = [{ title: "Prediction" }, { title: "True value minus prediction" }];
  const { frame } = chart(signal, "Residuals against predicted values", series, ...axes);
  return panel("Residuals", "An even band is good. A curve or a fan is a pattern that the model misses.", [
    frame,
    sampleNote(actual.length, rows),
  ]);
}

function noveltyScores({ score_histogram: { edges, counts }, novel_rows: flagged, rows }, signal) {
  // The flagged rows are those with the lowest scores. In an older model's report, one bin has both kinds.
  let left = flagged;
  const unusual = counts.map((inBin) => {
    const here = Math.min(inBin, left);
    left -= here;
    return here;
  });
  const ordinary = counts.map((inBin, place) => inBin - unusual[place]);
  const middles = counts.map((_, place) => (edges[place] + edges[place + 1]) / 2);
  const side = (label, heights, order) => ({
    label,
    data: pairs(middles, heights),
    backgroundColor: COLOURS[order],
    barPercentage: 1.15,
  });
  const series = [
    side(`Unusual: ${count(flagged)}`, unusual, 1),
    side(`Ordinary: ${count(rows - flagged)}`, ordinary, 0),
  ];
  const axes = [
    { title: "Score", type: "linear", stacked: true, grid: { offset: false } },
    { title: "Rows", stacked: true, ticks: { precision: 0 } },
  ];
  const { frame } = chart(signal, "A histogram of the held-out rows’ scores", series, ...axes, "bar");
  return panel("Scores of the held-out rows", "A row is unusual when its score is below zero.", frame);
}
