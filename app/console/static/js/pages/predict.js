// Predictions from a model: for a whole file, and for one row.

import { call, sendForm } from "../api.js";
import { action, element, fill, notify, onClick, view } from "../dom.js";
import { save } from "../files.js";
import { answerOf, membersOf } from "../members.js";
import { cutOf, explainCut } from "../metrics.js";
import { bars, note, warnings } from "../parts/figures.js";
import { fileDrop } from "../parts/file-drop.js";
import { describeInterval, intervalOption } from "../parts/interval.js";
import { predictWithReasons } from "../parts/reasons.js";
import { rowFields } from "../parts/row-form.js";
import { snippets } from "../parts/snippets.js";
import { controlsIn } from "../terms.js";
import { count, number, percent } from "../words.js";

const MOST_PROBABILITIES = 5;
const REASONS_IN_A_FILE = 3;

export function predictTab(model) {
  const page = view("predict");
  offerFile(page, model);
  offerRow(page, model);
  return page.root;
}

function offerFile(page, model) {
  /** Returns whether a warning names a setting of the reading. */
  async function predict(fileName, asking) {
    page.done.hidden = true;
    fill(page.fileWarnings, null);
    const response = await asking;
    const [predictions, name] = [await response.blob(), `${fileName.replace(/\.\w+$/, "")}-predictions.csv`];
    page.saveAgain.onclick = () => save(predictions, name);
    save(predictions, name);
    page.done.hidden = false;
    const key = model.task === "novelty" && " A prediction of -1 marks an unusual row.";
    const cut = cutOf(model);
    fill(page.doneText, [`Done. ${name} is in your downloads.`, key, cut && ` ${explainCut(cut)}`]);
    const texts = JSON.parse(response.headers.get("Pnpe-Warnings") ?? "[]");
    fill(page.fileWarnings, warnings(texts, "See “Say how to read this file”, above."));
    return texts.some((text) => controlsIn(text).length);
  }

  const asked = () => ({
    ...(page.withIntervals.checked && intervalOption(model)),
    ...(page.withReasons.checked && { explain: REASONS_IN_A_FILE }),
  });
  page.withIntervals.parentElement.hidden = !intervalOption(model).interval;
  const drop = fileDrop("Drop the rows to predict here", "scoring", (file, fields) =>
    predict(file.name, sendForm(`/models/${model.id}/predictions`, { ...fields, ...asked(), file })),
  );
  fill(page.drop, drop.root);

  // The training file often has the very rows whose answer is missing.
  const [stored] = model.datasets;
  page.stored.hidden = !stored;
  fill(page.useStored, stored && `predict the rows of ${stored.name}`);
  onClick(page.useStored, drop.error, () => {
    const query = new URLSearchParams({ model: model.id, ...asked() });
    return predict(stored.name, call("POST", `/datasets/${stored.id}/predictions?${query}`));
  });
}

function offerRow(page, model) {
  const { fields, row } = rowFields(model);
  const reference = model.live ? model.name : `${model.name}@${model.version}`;
  const showSnippets = () => fill(page.snippets, snippets(reference, row(), Boolean(model.targets)));
  const members = membersOf(model);
  let asking = null;
  fill(page.fields, fields);
  fill(
    page.naming,
    model.live ? "By name, these ask whichever version is live." : "These ask this very version.",
  );
  page.advice.hidden = !model.feature_summaries.length;
  page.form.oninput = () => {
    // What is shown, or still on its way, is for another row.
    asking?.abort();
    fill(page.answer, null);
    fill(page.reasons, null);
    notify(page.error, null);
    showSnippets();
  };
  page.form.onsubmit = action(page.submit, page.error, async () => {
    const { signal } = (asking = new AbortController());
    const asked = { model: model.id, rows: [row()], ...intervalOption(model) };
    const { answer, why } = await predictWithReasons(model, asked, signal);
    signal.throwIfAborted();
    const answers = members.flatMap((member) => {
      const own = answerOf(member, answer);
      return [...explainAnswer(member, own), describeInterval(member, own.intervals?.[0])];
    });
    fill(page.answer, [...answers, warnings(answer.warnings)]);
    fill(page.reasons, why);
    page.answer.scrollIntoView({ block: "nearest" });
  });
  showSnippets();
}

function explainAnswer(model, { predictions: [prediction], scores, probabilities }) {
  const { task, request, metrics } = model;
  const headline = (lead, text) =>
    element("p", {}, [`${lead} `, element("strong", { className: "answer" }, text)]);
  if (task === "novelty") {
    const verdict = headline("This row is", prediction === 1 ? "ordinary" : "unusual");
    return [verdict, note(`Its score is ${number(scores[0])}. Below zero is unusual.`)];
  }
  if (task === "regression") {
    const error =
      metrics.validation &&
      note(`On held-out rows it was off by ${number(metrics.validation.mae)} on average.`);
    return [headline(`${request.target}:`, number(prediction)), error];
  }
  return [
    headline(`${request.target}:`, String(prediction)),
    ...(probabilities ? chances(model, prediction, probabilities[0]) : []),
  ];
}

/** The likeliest classes, and why the answer is not the first of them if it is not. */
function chances(model, prediction, shares) {
  const all = model.classes
    .map((label, place) => ({
      label: String(label),
      value: percent(shares[place]),
      share: shares[place],
      faint: label !== prediction,
    }))
    .sort((a, b) => b.share - a.share);
  const shown = all.filter(({ faint }, place) => place < MOST_PROBABILITIES || !faint);
  const cut = cutOf(model);
  const close =
    "This is a close call. The answer follows the model’s score, from which the probabilities can differ a little.";
  return [
    bars(shown),
    shown.length < all.length && note(`The other ${count(all.length - shown.length)} are less likely.`),
    cut ? note(explainCut(cut)) : all[0].faint && note(close),
  ];
}
