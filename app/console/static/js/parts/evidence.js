// The charts and tables of a model's held-out results. Each appears if the model has its numbers.

import { clipped, count, fixed, metricName, number, percent, quoted } from "../words.js";
import { chart, COLOURS, dots, guide, line, pairs } from "./charts.js";
import { bars, heatCell, note, panel, table } from "./figures.js";
import { searchPanel } from "./search-map.js";

const MOST_CLASSES = 30;
const MOST_CLASSES_IN_HALF_A_ROW = 6;
const MOST_COLUMNS = 12;
const DIAGONAL = pairs([0, 1], [0, 1]);

export function evidencePanels({ metrics: { validation, importance }, search, classes }, signal) {
  return [
    validation?.confusion_matrix && confusion(validation),
    importance?.columns.length > 0 && importances(importance),
    validation?.roc_curves?.length > 0 && roc(validation, signal),
    validation?.calibration_curve && calibration(validation.calibration_curve, classes, signal),
    validation?.per_class && perClass(validation),
    ...(validation?.points ? [fitted(validation.points, signal), residuals(validation.points, signal)] : []),
    validation?.score_histogram && noveltyScores(validation.score_histogram, signal),
    search?.candidates.length > 0 && searchPanel(search),
  ];
}

/** The positions of the classes to show, and a note if that is not all of them. */
function commonest(classes) {
  const places = [...classes.keys()].sort((a, b) => classes[b].support - classes[a].support).slice(0, MOST_CLASSES);
  const remark = `These are the ${MOST_CLASSES} commonest of ${count(classes.length)} classes.`;
  return [places.sort((a, b) => a - b), classes.length > MOST_CLASSES && note(remark)];
}

function confusion({ confusion_matrix: matrix, per_class: classes }) {
  const [places, remark] = commonest(classes);
  const name = (place) => String(classes[place].label);
  const cell = (truth, said) => {
    const rows = matrix[truth][said];
    const heat = rows && Math.max(rows / classes[truth].support, 0.2); // one mistake should still show
    return heatCell(count(rows), heat, { className: truth === said ? "" : "bad" });
  };
  const rows = places.map((truth) => [name(truth), ...places.map((said) => cell(truth, said))]);
  const card = panel("Where it goes wrong", "Rows are the true answers, and columns the model’s. Red cells are mistakes.", [
    table("Confusion matrix", ["", ...places.map(name)], rows, { className: "heat" }),
    remark,
  ]);
  card.classList.toggle("wide", places.length > MOST_CLASSES_IN_HALF_A_ROW);
  return card;
}

function perClass({ per_class: classes }) {
  const [places, remark] = commonest(classes);
  const row = ({ label, support, precision, recall }) => [String(label), count(support), percent(precision), percent(recall)];
  const caption = "Precision: how often it is right when it gives this answer. Recall: how many such rows it finds.";
  const headings = ["Class", "Rows", "Precision", "Recall"];
  return panel("Class by class", caption, [table("Scores by class", headings, places.map((place) => row(classes[place]))), remark]);
}

function importances({ columns, metric, complete }) {
  const bar = ({ name, importance }) => ({
    label: name,
    value: Math.abs(importance) < 10 ? fixed(importance) : number(importance),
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
  const { frame } = chart(signal, `ROC curves, with an area of ${fixed(area)}`, lines, share("False alarms"), share("Rows found"));
  return panel("ROC curve", `The nearer to the top left corner, the better. The area under it is ${fixed(area)}.`, frame);
}

function calibration({ predicted, observed }, classes, signal) {
  const subject = classes.length === 2 ? quoted(clipped(String(classes[1]), 24)) : "its answer";
  const lines = [line("This model", pairs(predicted, observed), 0, { pointRadius: 3, clip: false }), guide("Perfect", DIAGONAL)];
  const axes = [share(`Probability given to ${subject}`), share("How often that was true")];
  const { frame } = chart(signal, "Observed against predicted probability", lines, ...axes);
  return panel("Calibration", "Near the dashed line, “80% sure” is right 80% of the time.", frame);
}

const share = (title) => ({ title, min: 0, max: 1, ticks: { stepSize: 0.25, callback: percent } });
const extent = (values) => [Math.min(...values), Math.max(...values)];

function fitted({ actual, predicted }, signal) {
  const series = [dots("Held-out rows", pairs(actual, predicted)), guide("Perfect", pairs(extent(actual), extent(actual)))];
  const { frame } = chart(signal, "Predicted against true values", series, { title: "True value" }, { title: "Prediction" });
  return panel("Predictions against the truth", "The nearer to the dashed line, the better.", frame);
}

function residuals({ actual, predicted }, signal) {
  const errors = actual.map((value, row) => value - predicted[row]);
  const series = [dots("Held-out rows", pairs(predicted, errors)), guide("No error", pairs(extent(predicted), [0, 0]))];
  const axes = [{ title: "Prediction" }, { title: "True value minus prediction" }];
  const { frame } = chart(signal, "Residuals against predicted values", series, ...axes);
  return panel("Residuals", "An even band is good. A curve or a fan is a pattern that the model misses.", frame);
}

function noveltyScores({ edges, counts }, signal) {
  const bins = counts.map((y, place) => ({ x: (edges[place] + edges[place + 1]) / 2, y }));
  const side = (label, data, order) => ({ label, data, backgroundColor: COLOURS[order], grouped: false, barPercentage: 1.15 });
  const series = [
    side("Unusual", bins.map(({ x, y }) => ({ x, y: x < 0 ? y : 0 })), 1),
    side("Ordinary", bins.map(({ x, y }) => ({ x, y: x < 0 ? 0 : y })), 0),
  ];
  const axes = [{ title: "Score", type: "linear", grid: { offset: false } }, { title: "Rows", ticks: { precision: 0 } }];
  const { frame } = chart(signal, "A histogram of the held-out rows’ scores", series, ...axes, "bar");
  return panel("Scores of the held-out rows", "A row is unusual when its score is below zero.", frame);
}
