// A dataset: see how it was read, correct that, and train on it.

import { call, find, get, send, sendForm } from "../api.js";
import { action, fill, notify, onClick, pointAt, view } from "../dom.js";
import { columnTable, previewTable } from "../parts/columns.js";
import { warnings } from "../parts/figures.js";
import { cellsOf, describeReading, readingForm } from "../parts/reading.js";
import { trainForm } from "../parts/train-form.js";
import { Problem } from "../problems.js";
import { follow, ignoredBy, isAlike, newDraft, retyped, typesOf, usesOf } from "../training/draft.js";
import { requestOf } from "../training/settings.js";
import { count, counted, quoted } from "../words.js";

const COLUMNS_IN_VIEW = 40;

const pathOf = (id) => `/console/datasets/${id}`;

/** Opens the dataset of an earlier request, with that request's settings in view. */
export const trainAgain = (go, request) =>
  go(pathOf([request.dataset_id].flat()[0]), { kept: newDraft(request) });

/** `carried.problem` says why this reading of the file was not trained on at once. */
export async function datasetPage({ id, go, kept, keep, carried }) {
  const draft = kept ?? newDraft();
  const [dataset, others] = await Promise.all([get(`/datasets/${id}`), otherDatasets(draft)]);
  const isIndexed = dataset.read_as.format === "libsvm";
  const named = dataset.columns.filter((column) => !(isIndexed && column.sparse));
  const training = trainForm(dataset, draft, others, changed);
  const reading = readingForm(dataset, draft.reading);
  const page = view("dataset", {
    name: dataset.name,
    size: `${counted(dataset.rows, "row")} and ${counted(dataset.column_count, "column")}`,
    warnings: warnings(
      [...others.warnings, ...dataset.warnings],
      "See “Columns” and “How the file was read”, below.",
    ),
    train: training.root,
    readAs: describeReading(dataset),
    preview: previewTable(named),
    options: reading.form,
    showAll: `Show ${count(named.length - COLUMNS_IN_VIEW)} more columns`,
  });
  const isPending = () => reading.isChanged() || retyped(dataset, draft).length > 0;
  let columns;

  function changed() {
    keep(draft);
    training.show();
    columns.show();
    page.pending.hidden = !isPending();
  }

  function showColumns(most) {
    columns = columnTable(dataset, Math.min(most, named.length), draft, changed);
    fill(page.columns, columns.root);
    page.others.hidden = named.length <= most;
    changed();
  }

  function point(error) {
    pointAt(reading.form, error.controls);
    pointAt(training.form, error.controls);
    throw error;
  }

  async function train(source, choices) {
    const job = await send("POST", "/train", requestOf(source, choices, ignoredBy(source, choices)));
    delete choices.settings.promote; // going live is decided anew each time
    delete choices.settings.if_better;
    keep(choices, pathOf(source.id));
    await go(`/console/jobs/${job.id}`, { carried: { justStarted: true } });
  }

  async function readAgainAndTrain() {
    const [source, choices] = await readAgain(dataset, draft, reading.fields()).catch(point);
    try {
      if (retyped(source, choices).length || !isAlike([dataset, draft], [source, choices])) {
        throw new Problem({
          detail: "Read this way, the file has other columns. Check them, then press “Train”.",
        });
      }
      await train(source, choices);
    } catch (problem) {
      await go(pathOf(source.id), { kept: choices, carried: { problem }, replace: true });
    }
  }

  training.form.onsubmit = action(training.submit, training.error, async () => {
    if (!reading.isChanged() && !usesOf(dataset, draft).some(({ use }) => use))
      throw new Problem({ code: "no_features" });
    await (isPending() ? readAgainAndTrain() : train(dataset, draft).catch(point));
  });
  onClick(page.apply, page.error, async () => {
    const [source, choices] = await readAgain(dataset, draft, reading.fields()).catch(point);
    await go(pathOf(source.id), { kept: choices, replace: true });
  });
  onClick(page.remove, page.error, async () => {
    const effects =
      "Models that were trained on it keep working, but their held-out rows lose their columns. " +
      "Any other reading of the same file stays under “Data”.";
    if (!confirm(`Delete ${quoted(dataset.name)}? ${effects}`)) return;
    await call("DELETE", `/datasets/${id}`);
    await go("/console/datasets", { replace: true });
  });
  page.showAll.onclick = () => showColumns(Infinity);
  if (isIndexed) fill(page.advice, "The model learns from all of the file’s numbered features.");
  page.reading.open = reading.isChanged();
  reading.form.addEventListener("input", changed);
  reading.form.onsubmit = page.apply.onclick;
  notify(training.error, carried.problem?.message);
  showColumns(COLUMNS_IN_VIEW);
  return page.root;
}

/** A dataset never changes, so a correction makes another from the same stored file. Returns it, and its draft. */
async function readAgain(dataset, draft, fields) {
  const read = async (types) => {
    const form = { ...fields, from_dataset: dataset.id, types: JSON.stringify(Object.fromEntries(types)) };
    return (await sendForm("/datasets", form)).json();
  };
  const names = cellsOf(fields.names ?? "");
  const renamed = (name) =>
    names.length === dataset.columns.length
      ? names[dataset.columns.findIndex((column) => column.name === name)]
      : name;
  const types = [...typesOf(dataset, draft)].map(([name, type]) => [renamed(name), type]);
  // Under another sheet or header the names are not known beforehand. The types then wait in the draft.
  const next = await read(types).catch((error) =>
    error.code === "unknown_column" ? read([]) : Promise.reject(error),
  );
  // With no marks left, nothing in the dataset shows that the user chose so.
  return [next, { ...follow(draft, dataset, next), reading: { hasMarks: "missing" in fields } }];
}

/** The names of an earlier request's `joined` and `test` datasets. Deleted ones leave the draft, with `warnings`. */
async function otherDatasets({ earlier }) {
  if (!earlier) return { joined: [], test: null, warnings: [] };
  const [first, ...rest] = [earlier.dataset_id].flat();
  const [test, ...found] = await Promise.all(
    [earlier.test_dataset_id, ...rest].map((id) => id && find(`/datasets/${id}`)),
  );
  const joined = found.filter(Boolean);
  const warnings = [];
  if (joined.length < rest.length) {
    earlier.dataset_id = [first, ...joined.map(({ id }) => id)];
    warnings.push("Other data that the earlier request trained on was deleted, so its rows are left out.");
  }
  if (earlier.test_dataset_id && !test) {
    Object.assign(earlier, { test_dataset_id: null, validation: undefined });
    warnings.push("The earlier request’s test data was deleted, so some of these rows are held out instead.");
  }
  return { joined: joined.map(({ name }) => name), test: test?.name, warnings };
}
