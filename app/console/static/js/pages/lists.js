// The lists of models, datasets and jobs.

import { get, sendForm } from "../api.js";
import { fill, link, notify, onClick, view } from "../dom.js";
import { chooseFile } from "../files.js";
import { isNoBetter, shortScore } from "../metrics.js";
import { badge, table } from "../parts/figures.js";
import { counted, moment, purpose } from "../words.js";

const PAGE_ITEMS = 50;
const MOST_ITEMS = 1000;
const REFRESH_MILLISECONDS = 2000;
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
    if (file) await go(`/console/models/${(await (await sendForm("/models", { file })).json()).id}`);
  });
  return page.root;
}

export async function datasetsPage() {
  return (await list("datasets", "Data", "Each file that you upload is kept here.", datasetTable)).root;
}

export async function jobsPage({ signal }) {
  const page = await list("jobs", "Jobs", "Each time you train, a job appears here.", jobTable);
  keepFresh(page, signal);
  return page.root;
}

async function keepFresh(page, signal) {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MILLISECONDS));
    if (signal.aborted) return;
    if (document.hidden) continue;
    try {
      await page.refresh();
      notify(page.error, null);
    } catch (error) {
      notify(
        page.error,
        error.isFinal ? error.message : "The service does not answer, so this list may be out of date.",
      );
      if (error.isFinal) return;
    }
  }
}

export function modelTable(models) {
  const row = (model) => [
    link(`/console/models/${model.id}`, model.name),
    badge(`v${model.version}${model.live ? " · live" : ""}`, model.live ? "good" : ""),
    purpose(model.request),
    [
      `${shortScore(model)} `,
      isNoBetter(model) && badge("Does not beat baseline", "bad"),
      !model.certificate.converged && badge("Stopped early", "warn"),
    ],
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
  const copies = Map.groupBy(datasets, ({ sha256 }) => sha256);
  const row = (dataset) => [
    [
      link(`/console/datasets/${dataset.id}`, dataset.name),
      " ",
      copies.get(dataset.sha256)[0] !== dataset && badge("Earlier reading"),
    ],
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
  let [items, cursor] = [[], ""];

  function show(next, earlier) {
    const [before, focused] = [page.items.textContent, page.items.querySelector("a:focus")?.pathname];
    [items, cursor] = [[...earlier, ...next.items], next.next_cursor];
    const fresh = tabulate(items);
    if (fresh.textContent !== before) {
      fill(page.items, fresh);
      if (focused) page.items.querySelector(`a[href="${focused}"]`)?.focus();
    }
    page.items.hidden = !items.length;
    page.empty.hidden = items.length > 0;
    page.more.hidden = cursor === null;
  }

  async function loadMore() {
    const earlier = items;
    show(await get(`/${kind}?limit=${PAGE_ITEMS}&cursor=${cursor}`), earlier);
  }

  async function refresh() {
    const shown = items;
    const next = await get(`/${kind}?limit=${Math.min(Math.max(shown.length, PAGE_ITEMS), MOST_ITEMS)}`);
    if (items === shown && shown.length <= MOST_ITEMS) show(next, []); // or older ones were loaded meanwhile
  }

  await loadMore();
  onClick(page.more, page.error, loadMore);
  return { ...page, refresh };
}
