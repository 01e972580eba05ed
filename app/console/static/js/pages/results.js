// Why a model can be trusted: its score against the baseline, its certificate, and the evidence.

import { element, notify, onClick, view } from "../dom.js";
import { download } from "../files.js";
import { memberInView } from "../members.js";
import { isNoBetter } from "../metrics.js";
import { cutPanel } from "../parts/cut.js";
import { evidencePanels } from "../parts/evidence.js";
import { facts, warnings } from "../parts/figures.js";
import { targetTable } from "../parts/target-table.js";
import { certificateCard, scoreCard } from "../parts/verdicts.js";
import { inPageTerms } from "../terms.js";
import { count, counted, fixed, hasGamma, kernelName, number, percent, recipeName, TASKS } from "../words.js";
import { trainAgain } from "./dataset.js";

const NO_BETTER = "This model does not beat its baseline";

export function resultsTab(whole, { go, signal }) {
  const model = memberInView(whole);
  const { request, choices = [] } = model;
  const caution = isNoBetter(model)
    ? (model.warnings.find((text) => text.startsWith(NO_BETTER)) ??
      `${NO_BETTER} by more than luck. Check the columns.`)
    : null;
  const page = view("results", {
    verdicts: [scoreCard(model), certificateCard(model)],
    warnings: warnings(
      model.warnings.filter((text) => text !== caution),
      "To change a setting or a column, press “Train again with other settings”, below.",
    ),
    choices: choices.map((text) => element("li", {}, text)),
    panels: [cutPanel(model, { go, signal }), ...evidencePanels(model, signal)],
    reason: model.task_reason,
    details: facts(details(model)),
    request: JSON.stringify(whole.request, null, 2),
  });
  notify(page.caution, caution && inPageTerms(caution));
  page.recipe.hidden = !choices.length;
  page.heldOut.hidden = page.heldOutNote.hidden = !model.metrics.validation;
  onClick(page.heldOut, page.error, () =>
    download(`/models/${model.id}/validation`, `${model.name}-held-out`),
  );
  page.again.hidden = !request.dataset_id; // it was trained in Python
  page.again.onclick = () => trainAgain(go, whole.request);
  if (whole.targets) page.root.prepend(...targetTable(whole, model));
  return page.root;
}

function details({ task, params, split, metrics: { validation }, ...model }) {
  const ifAny = (value, spell) => (value == null ? null : spell(value));
  return {
    Task: TASKS[task],
    "Trained on": counted(model.training_rows, "row"),
    "Support vectors": count(model.support_vectors),
    "Held out": split && (split.time ? `The latest by ${split.time}` : `Whole groups of ${split.group}`),
    Fitted: recipeName(model.request),
    Kernel: kernelName(params),
    C: ifAny(params.C, number),
    Gamma: hasGamma(params) ? number(params.gamma) : null,
    Epsilon: ifAny(params.epsilon, number),
    Nu: ifAny(params.nu, number),
    Accuracy: ifAny(validation?.accuracy, percent),
    "Balanced accuracy": ifAny(validation?.balanced_accuracy, percent),
    "ROC AUC": ifAny(validation?.roc_auc, fixed),
    "Log loss": ifAny(validation?.log_loss, fixed),
    "R²": ifAny(validation?.r2, fixed),
    RMSE: ifAny(validation?.rmse, number),
  };
}
