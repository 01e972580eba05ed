// The two cards at the top of a model's results: how good it is, and what is proved of it.

import { view } from "../dom.js";
import { cutOf, explainCut, scoresOf } from "../metrics.js";
import { count, counted, number, percent, quoted } from "../words.js";
import { bars, facts, note, table } from "./figures.js";

// What the proof compares the model with, by the certificate's scope.
const SCOPES = {
  exact: "the best possible fit for its settings",
  basis: "the best fit that its limited set of support vectors allows. One with more may fit better",
  cells: "the best possible fit in each cell of neighbouring rows. One model of all the rows may fit better",
};
const CELLS_WITH_BASES =
  "the best fit that each cell of neighbouring rows allows with its limited set of support vectors. " +
  "More vectors, or larger cells, may fit better";

export function scoreCard(model) {
  const { validation, baseline } = model.metrics;
  const scores = scoresOf(model);
  const [first] = scores;
  if (!first) {
    const basis = "No rows were held out, so there is no score. To get one, train again and hold some out.";
    const card = view("score-card", { basis });
    card.score.parentElement.hidden = true;
    return card.root;
  }
  const cut = cutOf(model);
  const rows = model.request.test_dataset_id ? "of the test data" : "held out from training";
  const range = first.range && ` On many more such rows, expect ${first.range} (a 95% range).`;
  return view("score-card", {
    score: first.spell(first.value),
    meaning: first.meaning,
    comparison: first.baseline != null && comparison(first, model.task, baseline),
    others: scores.length > 1 && otherScores(scores.slice(1)),
    basis: [`Measured on ${counted(validation.rows, "row")} ${rows}.`, range],
    remarks: [
      model.task === "novelty" ? aboutNovelty(validation) : aboutRareClass(validation),
      cut && explainCut(cut),
    ]
      .filter(Boolean)
      .map(note),
  }).root;
}

function comparison({ metric, spell, value, baseline: theirs }, task, baseline) {
  const answer =
    baseline &&
    (task === "regression" ? `the average, ${number(baseline.prediction)}` : quoted(baseline.prediction));
  const longest = metric === "mae" ? Math.max(value, theirs) : 1;
  return bars([
    { label: "This model", value: spell(value), share: value / longest },
    {
      label: answer ? `Always answering ${answer}` : "Guessing",
      value: spell(theirs),
      share: theirs / longest,
      faint: true,
    },
  ]);
}

function otherScores(scores) {
  const columns = [
    ["", ({ name }) => name],
    ["Model", ({ spell, value }) => spell(value)],
    ["95% range", ({ range }) => range],
    ["Baseline", ({ spell, baseline }) => baseline != null && spell(baseline)],
  ].filter(([, cell]) => scores.some(cell));
  const rows = scores.map((score) => columns.map(([, cell]) => cell(score)));
  return table(
    "Other scores",
    columns.map(([heading]) => heading),
    rows,
    { className: "tight" },
  );
}

function aboutRareClass({ rare_class: rare, per_class: classes, rows }) {
  if (rare == null) return null;
  const { support } = classes.find(({ label }) => label === rare);
  return `Only ${counted(support, "row")}, or ${percent(support / rows)}, ${support === 1 ? "is" : "are"} ${quoted(rare)}. Accuracy would flatter, so these scores are for that class.`;
}

function aboutNovelty({ ordinary_label: ordinary, novel_rows: flagged, false_alarm_share: alarms }) {
  const fact = `It flags ${counted(flagged, "row")}.`;
  if (ordinary == null)
    return `${fact} Nothing says which rows are truly unusual, so look at the flagged ones to judge.`;
  const mistakes = alarms == null ? "" : `, and ${percent(alarms)} of them are flagged all the same`;
  return `${fact} Rows labelled ${quoted(ordinary)} count as ordinary${mistakes}.`;
}

export function certificateCard({ task, certificate, params, request }) {
  const [verdict, tone] = verdictOf(certificate);
  const card = view("certificate-card", {
    verdict,
    sentence: explainCertificate(certificate),
    limits: limitsOf(task, request),
    proof: facts({
      Objective: objectiveOf(task, certificate),
      Covers: coverOf(certificate),
      "Duality gap": number(certificate.gap, 2),
      Tolerance: number(params.tol),
      Primal: number(certificate.primal, 6),
      Dual: number(certificate.dual, 6),
    }),
  });
  card.verdict.classList.add(tone);
  card.limits.hidden = tone !== "good";
  return card.root;
}

function coverOf({ scope, cells, cells_with_bases: bases }) {
  if (scope !== "cells") return scope === "basis" ? "Its basis" : "Whole problem";
  const which = bases === cells ? "over its basis" : `${count(bases)} over a basis`;
  return `Each of ${counted(cells, "cell")}${bases ? `, ${which}` : ""}`;
}

function limitsOf(task, { recipe }) {
  if (recipe !== "auto")
    return "The proof does not say that the settings or the columns are good. Only the score does.";
  return task === "novelty"
    ? "The proof is for the fit that ranks the rows. Its boundary was moved afterwards, to flag the share asked for."
    : "The proof is for the kernel and the penalty that were chosen. Only the score says whether they suit.";
}

function objectiveOf(task, { objective }) {
  if (objective === "huber") return task === "regression" ? "Huber loss" : "Huber-smoothed hinge";
  return { classification: "Hinge loss", regression: "ε-insensitive loss", novelty: "One-class hinge" }[task];
}

/** A few words and their tone. */
export function verdictOf({ converged, proved, scope = "exact" }) {
  if (!converged) return ["Stopped early", "bad"];
  if (!proved) return ["No proof", "warn"];
  return [{ basis: "Certified for its basis", cells: "Certified by cell" }[scope] ?? "Certified", "good"];
}

function explainCertificate({ converged, proved, gap, scope = "exact", cells_with_bases: bases }) {
  if (!converged) return "Training stopped short of the best fit. The warning below says what to change.";
  if (!proved) return "Training settled, but its settings allow no proof that this is the best fit.";
  // Rounded up, since this is a bound.
  const upwards = { style: "percent", maximumSignificantDigits: 2, roundingMode: "ceil" };
  const distance = Math.max(gap, 1e-5).toLocaleString("en", upwards);
  return `This model is proved to be within ${distance} of ${bases ? CELLS_WITH_BASES : SCOPES[scope]}.`;
}
