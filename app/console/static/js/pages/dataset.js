// A dataset: see how it was read, correct that, and train on it.

import { call, get, Problem, send } from "../api.js";
import { action, fill, onClick, view } from "../dom.js";
import { chooseFile, discardIfUnused, upload, uploads } from "../files.js";
import { columnTable, previewTable } from "../parts/columns.js";
import { warnings } from "../parts/figures.js";
import { describeReading, readingForm } from "../parts/reading.js";
import { trainForm } from "../parts/train-form.js";
import { count, counted, quoted } from "../words.js";

const COLUMNS_IN_VIEW = 40;

/** Opens the dataset of an earlier request, with that request's settings in view. */
export function trainAgain(go, request) {
  return go(`/console/datasets/${[request.dataset_id].flat()[0]}`, { request, toChange: true });
}

/** `carried.request` is a training request to start from. */
export async function datasetPage({ id, go, carried }) {
  const dataset = await get(`/datasets/${id}`);
  const readAs = dataset.read_as;
  const isIndexed = readAs.format === "libsvm";
  const columns = dataset.columns.filter((column) => !(isIndexed && column.sparse));
  const held = uploads.get(id);
  const training = trainForm(dataset, carried.request);
  const reading = readingForm(held?.fields ?? readAs, readAs.format);
  const choices = {
    ignored: new Set(carried.request?.ignore),
    types: new Map(Object.entries(readAs.types)),
    fixed: isIndexed,
  };
  const page = view("dataset", {
    name: dataset.name,
    size: `${counted(dataset.rows, "row")} and ${counted(dataset.column_count, "column")}`,
    warnings: warnings(dataset.warnings),
    train: training.root,
    readAs: describeReading(readAs),
    preview: previewTable(columns),
    options: reading.form,
    showAll: `Show ${count(columns.length - COLUMNS_IN_VIEW)} more columns`,
    pendingText: `Your changes apply when the file is read again, or when you train.${
      held ? "" : ` You will be asked for ${dataset.name}.`
    }`,
  });
  const noteChange = () => (page.pending.hidden = false);
  let inView = COLUMNS_IN_VIEW;

  function showColumns() {
    choices.target = training.target.value;
    fill(page.columns, columnTable(columns.slice(0, inView), choices, noteChange));
    page.others.hidden = columns.length <= inView;
  }

  function request() {
    const names = columns.map((column) => column.name);
    const ignore = names.filter((name) => choices.ignored.has(name) && name !== choices.target);
    return { ...training.request(), ignore };
  }

  /** A dataset never changes, so a correction makes a new one. */
  async function readAgain() {
    const file = held?.file ?? (await chooseFile());
    if (file?.size !== dataset.size_bytes) {
      throw new Problem({
        status: 0,
        detail: `To apply your changes, choose the same file again: ${dataset.name}.`,
      });
    }
    const types = JSON.stringify(Object.fromEntries(choices.types));
    return upload(file, { ...reading.fields(), types, name: dataset.name });
  }

  training.form.onsubmit = action(training.submit, training.error, async () => {
    const source = page.pending.hidden ? dataset : await readAgain();
    const job = await send("POST", "/train", { ...request(), dataset_id: source.id }).catch((error) => {
      if (source !== dataset) discardIfUnused(source.id);
      throw error;
    });
    if (uploads.has(source.id)) uploads.get(source.id).trained = true;
    if (source !== dataset) {
      await discardIfUnused(id);
      if (location.pathname.endsWith(id)) history.replaceState(null, "", `/console/datasets/${source.id}`);
    }
    await go(`/console/jobs/${job.id}`, { justStarted: true });
  });
  onClick(page.apply, page.error, async () => {
    const corrected = await readAgain();
    await discardIfUnused(id);
    await go(`/console/datasets/${corrected.id}`, { request: request() }, { replace: true });
  });
  onClick(page.remove, page.error, async () => {
    if (!confirm(`Delete ${quoted(dataset.name)}? Models that were trained on it keep working.`)) return;
    await call("DELETE", `/datasets/${id}`);
    await go("/console/datasets", {}, { replace: true });
  });
  page.showAll.onclick = () => {
    inView = columns.length;
    showColumns();
  };
  if (isIndexed) fill(page.advice, "The model learns from all of the file’s numbered features.");
  training.advanced.open = Boolean(carried.toChange);
  reading.form.addEventListener("input", noteChange);
  reading.form.onsubmit = page.apply.onclick;
  training.target.onchange = showColumns;
  showColumns();
  return page.root;
}
