// The lists of models, datasets and jobs.

import { get, sendFile } from "../api.js";
import { fill, link, onClick, view } from "../dom.js";
import { chooseFile } from "../files.js";
import { badge, table } from "../parts/figures.js";
import { counted, moment, purpose, shortScore } from "../words.js";

const RECORDS = { className: "records" };
const STATUSES = {
  queued: ["Waiting"],
  running: ["Running", "warn"],
  succeeded: ["Finished", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled"],
};

export async function modelsPage({ go }) {
  const page = await list("models", "Models", "A model appears here once you have trained one.", modelTable);
  page.importer.hidden = false;
  onClick(page.importer, page.error, async () => {
    const file = await chooseFile();
    if (file) await go(`/console/models/${(await (await sendFile("/models", file)).json()).id}`);
  });
  return page.root;
}

export async function datasetsPage() {
  return (await list("datasets", "Data", "Each file that you upload is kept here.", datasetTable)).root;
}

export async function jobsPage() {
  return (await list("jobs", "Jobs", "Each time you train, a job appears here.", jobTable)).root;
}

export function modelTable(models) {
  const row = (model) => [
    link(`/console/models/${model.id}`, model.name),
    badge(`v${model.version}${model.live ? " · live" : ""}`, model.live ? "good" : ""),
    purpose(model.request),
    [shortScore(model), " ", !model.certificate.converged && badge("Stopped early", "warn")],
    moment(model.created_at),
  ];
  return table(
    "Models",
    ["Name", "Version", "Purpose", "Held-out score", "Trained"],
    models.map(row),
    RECORDS,
  );
}

function datasetTable(datasets) {
  const row = (dataset) => [
    link(`/console/datasets/${dataset.id}`, dataset.name),
    `${counted(dataset.rows, "row")}, ${counted(dataset.column_count, "column")}`,
    moment(dataset.created_at),
  ];
  return table("Datasets", ["Name", "Size", "Uploaded"], datasets.map(row), RECORDS);
}

function jobTable(jobs) {
  const row = (job) => [
    link(`/console/jobs/${job.id}`, job.request.name),
    badge(...STATUSES[job.status]),
    purpose(job.request),
    moment(job.created_at),
  ];
  return table("Jobs", ["Model", "Status", "Purpose", "Submitted"], jobs.map(row), RECORDS);
}

async function list(kind, title, advice, tabulate) {
  const page = view("list", { title, advice });
  const items = [];
  let cursor = "";

  async function loadMore() {
    const next = await get(`/${kind}?cursor=${cursor}`);
    items.push(...next.items);
    cursor = next.next_cursor;
    fill(page.items, tabulate(items));
    page.items.hidden = !items.length;
    page.empty.hidden = items.length > 0;
    page.more.hidden = cursor === null;
  }

  await loadMore();
  onClick(page.more, page.error, loadMore);
  return page;
}
