// A model's held-out scores, in the order in which to judge by them, each beside that of guessing.

import { membersOf } from "./members.js";
import { fixed, number, percent, quoted } from "./words.js";

// `meaning` follows the value. It is given the rows that a rare class's metrics are about.
const METRICS = {
  accuracy: { name: "Accuracy", spell: percent, meaning: () => "of its predictions are right" },
  balanced_accuracy: {
    name: "Balanced accuracy",
    spell: percent,
    meaning: () => "of each class is found, on average",
  },
  roc_auc: {
    name: "ROC AUC",
    spell: fixed,
    meaning: (rare) => `ROC AUC: the chance that it ranks ${rare} row above another`,
  },
  average_precision: { name: "Average precision", spell: fixed, meaning: () => "average precision" },
  recall: { name: "Recall", spell: percent, meaning: () => "of the rare rows are found" },
  novel_share: {
    name: "Flagged",
    spell: percent,
    meaning: () => "of the held-out rows are flagged as unusual",
  },
  r2: { name: "R²", spell: fixed, meaning: () => "R²: the share of the variation that it explains" },
  mae: { name: "Average error", spell: number, meaning: () => "is its average error; lower is better" },
  rmse: { name: "RMSE", spell: number, meaning: () => "RMSE; lower is better" },
};
// For models from before the service chose the headline.
const USUAL = { classification: ["accuracy"], regression: ["r2", "mae"], novelty: ["novel_share"] };

export const spelledMetric = (metric) => METRICS[metric];

/** Each has a `name`, `meaning`, `value` and `baseline`, `spell` to write those, and its 95% `range` as text. */
export function scoresOf({ task, metrics: { validation, baseline } }) {
  if (!validation) return [];
  const usual = USUAL[task].map((metric) => ({ metric, value: validation[metric] }));
  const rare =
    validation.rare_class == null
      ? task === "novelty"
        ? "an unusual"
        : "a positive"
      : `a ${quoted(validation.rare_class)}`;
  const guessing = ofGuessing(validation, baseline);
  return (validation.headline.length ? validation.headline : usual)
    .filter(({ metric, value }) => metric in METRICS && value !== null)
    .map(({ metric, value, low, high }) => {
      const { name, spell, meaning } = METRICS[metric];
      const range = low == null ? null : `${spell(low)} to ${spell(high)}`;
      return { metric, name, spell, meaning: meaning(rare), value, range, baseline: guessing[metric] };
    });
}

/** One answer for all ranks no row above another. */
function ofGuessing({ rare_class: rare, per_class: classes, rows }, baseline) {
  const scores = { roc_auc: 0.5, ...baseline };
  if (rare == null || !baseline) return scores;
  const share = classes.find(({ label }) => label === rare).support / rows;
  return { ...scores, average_precision: share, recall: Number(baseline.prediction === rare) };
}

/** Whether it is known not to beat its baseline. */
export function isNoBetter(model) {
  const { validation, beats_baseline: beats } = model.metrics;
  if (model.targets) return beats === false; // one of them does not
  const ranking = validation?.headline.find(({ metric }) => metric === "roc_auc");
  if (model.task === "novelty") return ranking?.low != null && ranking.low <= 0.5; // the service gives no verdict
  if (validation?.headline.length) return beats === false;
  const [first] = scoresOf(model);
  return (
    first?.baseline != null &&
    (first.metric === "mae" ? first.value >= first.baseline : first.value <= first.baseline)
  );
}

export function shortScore(model) {
  if (model.targets) return spanOfScores(membersOf(model), model.request.target.length);
  const [first] = scoresOf(model);
  return first ? `${first.name} ${first.spell(first.value)}` : "Not scored";
}

/** Of several targets, from the lowest to the highest, if all are judged by one metric. */
function spanOfScores(members, targets) {
  const scores = members.map((member) => scoresOf(member)[0]);
  if (members.length === 1 || !scores.some(Boolean)) return shortScore(members[0]);
  const alike = scores.filter((score) => score && score.metric === scores[0]?.metric);
  if (alike.length < targets) return "By target";
  const [{ name, spell }, values] = [scores[0], scores.map(({ value }) => value)];
  return `${name} ${spell(Math.min(...values))} to ${spell(Math.max(...values))}`;
}

/** The `label` that is answered from a `probability` on, or null if the model has no threshold. */
export function cutOf({ cut, request, classes }) {
  const threshold = cut?.threshold ?? request.threshold;
  if (threshold == null || !classes.length) return null;
  const label = cut?.label ?? classes[1];
  return { ...cut, label, probability: label === classes[1] ? threshold : 1 - threshold };
}

const AIMS = {
  f1: () => "That class is rare, and this cut best balances finding it against false alarms.",
  recall: ({ recall }) => `That cut was chosen to find ${percent(recall)} of that class.`,
  precision: ({ precision }) => `That cut was chosen to be right ${percent(precision)} of the time.`,
  top: ({ flagged }) => `That cut was chosen to flag ${percent(flagged)} of the rows.`,
  costs: () => "That cut was chosen to make its mistakes cost least.",
};

export function explainCut({ label, probability, aim, met = true, ...cut }) {
  const reason = met
    ? (AIMS[aim]?.(cut) ?? "That is the threshold it was given.")
    : "No cut meets its aim, and that one comes nearest.";
  return `It answers ${quoted(label)} once the probability of that reaches ${percent(probability)}. ${reason}`;
}
