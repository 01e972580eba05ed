// Predictions from a model: for a whole file, and for one row.

import { send, sendFile } from "../api.js";
import { action, element, fill, view } from "../dom.js";
import { save, uploads } from "../files.js";
import { bars, note, warnings } from "../parts/figures.js";
import { fileDrop } from "../parts/file-drop.js";
import { rowFields } from "../parts/row-form.js";
import { snippets } from "../parts/snippets.js";
import { number, percent } from "../words.js";

const MOST_PROBABILITIES = 5;

export function predictTab(model) {
  const page = view("predict");
  offerFile(page, model);
  offerRow(page, model);
  return page.root;
}

function offerFile(page, model) {
  const drop = fileDrop("Drop the rows to predict here", async (file, fields) => {
    page.done.hidden = true;
    fill(page.fileWarnings, null);
    const response = await sendFile(`/models/${model.id}/predictions`, file, fields);
    const [predictions, name] = [await response.blob(), `${file.name.replace(/\.\w+$/, "")}-predictions.csv`];
    page.saveAgain.onclick = () => save(predictions, name);
    save(predictions, name);
    page.done.hidden = false;
    const key = model.task === "novelty" && " A prediction of -1 marks an unusual row.";
    fill(page.doneText, [`Done. ${name} is in your downloads.`, key]);
    fill(page.fileWarnings, warnings(JSON.parse(response.headers.get("Pnpe-Warnings") ?? "[]")));
  });
  fill(page.drop, drop.root);

  // The training file often has the very rows whose answer is missing.
  const held = uploads.get(model.request.dataset_id);
  page.held.hidden = !held;
  fill(page.useHeld, held && `predict the rows of ${held.file.name}`);
  page.useHeld.onclick = () => drop.take(held.file, held.fields);
}

function offerRow(page, model) {
  const { fields, row } = rowFields(model);
  const reference = model.live ? model.name : `${model.name}@${model.version}`;
  const showSnippets = () => fill(page.snippets, snippets(reference, row()));
  fill(page.fields, fields);
  fill(
    page.naming,
    model.live ? "By name, these ask whichever version is live." : "These ask this very version.",
  );
  page.advice.hidden = !model.feature_summaries.length;
  page.form.oninput = () => {
    fill(page.answer, null); // it was for another row
    showSnippets();
  };
  page.form.onsubmit = action(page.submit, page.error, async () => {
    const answer = await send("POST", "/predict", { model: model.id, rows: [row()] });
    fill(page.answer, [...explainAnswer(model, answer), warnings(answer.warnings)]);
    page.answer.scrollIntoView({ block: "nearest" });
  });
  showSnippets();
}

function explainAnswer(
  { task, classes, request, metrics },
  { predictions: [prediction], scores, probabilities },
) {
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
  const chances = probabilities?.[0].map((share, place) => ({
    label: String(classes[place]),
    value: percent(share),
    share,
    faint: classes[place] !== prediction,
  }));
  const likeliest = chances?.sort((a, b) => b.share - a.share).slice(0, MOST_PROBABILITIES);
  return [headline(`${request.target}:`, String(prediction)), likeliest && bars(likeliest)];
}
