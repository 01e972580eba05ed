// Why a model can be trusted: its score against the baseline, its certificate, and the evidence.

import { onClick, view } from "../dom.js";
import { download } from "../files.js";
import { evidencePanels } from "../parts/evidence.js";
import { bars, facts, warnings } from "../parts/figures.js";
import { count, counted, fixed, number, percent, quoted, TASKS } from "../words.js";
import { trainAgain } from "./dataset.js";

export function resultsTab(model, { go, signal }) {
  const { certificate, request } = model;
  const [verdict, tone, sentence] = explainCertificate(certificate);
  const page = view("results", {
    ...explainScore(model),
    verdict,
    certificate: sentence,
    proof: facts({
      "Duality gap": number(certificate.gap, 2),
      Tolerance: number(model.params.tol),
      Primal: number(certificate.primal, 6),
      Dual: number(certificate.dual, 6),
    }),
    warnings: warnings(model.warnings),
    panels: evidencePanels(model, signal),
    reason: model.task_reason,
    details: facts(details(model)),
    request: JSON.stringify(request, null, 2),
  });
  page.verdict.classList.add(tone);
  page.heldOut.hidden = page.score.parentElement.hidden = !model.metrics.validation;
  onClick(page.heldOut, page.error, () =>
    download(`/models/${model.id}/validation`, `${model.name}-held-out`),
  );
  page.again.onclick = () => trainAgain(go, request);
  return page.root;
}

function explainScore({ task, metrics: { validation, baseline } }) {
  if (!validation) {
    return {
      basis: "No rows were held out, so there is no score. To get one, train again and hold some out.",
    };
  }
  const basis = `Measured on ${counted(validation.rows, "row")} held out from training.`;
  if (task === "novelty") {
    const meaning = "of the held-out rows are flagged as unusual";
    const caveat = "Nothing says which rows are truly unusual, so look at the flagged ones to judge.";
    return { score: percent(validation.novel_share), meaning, basis: `${basis} ${caveat}` };
  }
  const isClasses = task === "classification";
  const [metric, spell] = isClasses ? ["accuracy", percent] : ["mae", number];
  const [ours, theirs] = [validation[metric], baseline?.[metric]];
  const longest = isClasses ? 1 : Math.max(ours, theirs);
  const guess =
    baseline && (isClasses ? quoted(baseline.prediction) : `the average, ${number(baseline.prediction)}`);
  const isNoBetter = isClasses ? ours <= theirs : ours >= theirs;
  return {
    score: spell(ours),
    meaning: isClasses ? "of its predictions are right" : "is its average error; lower is better",
    comparison:
      baseline &&
      bars([
        { label: "This model", value: spell(ours), share: ours / longest },
        { label: `Always answering ${guess}`, value: spell(theirs), share: theirs / longest, faint: true },
      ]),
    basis: isNoBetter
      ? `${basis} It does no better than guessing: try “Find the best settings”, or other columns.`
      : basis,
  };
}

/** A verdict, its tone and one plain sentence. */
function explainCertificate({ converged, proved, gap }) {
  if (!converged) {
    return [
      "Stopped early",
      "bad",
      "Training stopped short of the best fit. The warning below says what to change.",
    ];
  }
  if (!proved) {
    return [
      "No proof",
      "warn",
      "Training settled, but its settings allow no proof that this is the best fit.",
    ];
  }
  // Rounded up, since this is a bound.
  const upwards = { style: "percent", maximumSignificantDigits: 2, roundingMode: "ceil" };
  const distance = Math.max(gap, 1e-5).toLocaleString("en", upwards);
  const sentence = `This model is proved to be within ${distance} of the best possible fit for its settings.`;
  return ["Certified", "good", sentence];
}

function details({ task, params, metrics: { validation }, ...model }) {
  const ifAny = (value, spell) => (value == null ? null : spell(value));
  return {
    Task: TASKS[task],
    "Trained on": counted(model.training_rows, "row"),
    "Support vectors": count(model.support_vectors),
    Kernel: params.kernel === "poly" ? `poly, degree ${params.degree}` : params.kernel,
    C: ifAny(params.C, number),
    Gamma: params.kernel === "linear" ? null : number(params.gamma),
    Epsilon: ifAny(params.epsilon, number),
    Nu: ifAny(params.nu, number),
    "Balanced accuracy": ifAny(validation?.balanced_accuracy, percent),
    "ROC AUC": ifAny(validation?.roc_auc, fixed),
    "Log loss": ifAny(validation?.log_loss, fixed),
    "R²": ifAny(validation?.r2, fixed),
    RMSE: ifAny(validation?.rmse, number),
  };
}
