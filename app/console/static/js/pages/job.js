// A job, live: what it is doing, how the fit converges, and how it ended.

import { call, find, get } from "../api.js";
import { fill, notify, onClick, view } from "../dom.js";
import { jobEvents } from "../events.js";
import { convergenceCharts } from "../parts/convergence.js";
import { searchPanel } from "../parts/search-map.js";
import { Problem } from "../problems.js";
import { count, counted, moment, number, purpose, quoted } from "../words.js";
import { trainAgain } from "./dataset.js";

const PHASES = {
  search: "Finding the best settings",
  validation: "Training a first model, to score it on held-out rows",
  final: "Training the model",
};
const ENDINGS = {
  succeeded: "The model is ready",
  failed: "Training failed",
  cancelled: "Training was cancelled",
};

export async function jobPage({ id, go, signal, carried }) {
  let job = await get(`/jobs/${id}`);
  const { request } = job;
  const isModelGone =
    job.status === "succeeded" && !(job.model_id && (await find(`/models/${job.model_id}`)));
  // Whoever watches a job end wants its model. Whoever comes back later wants the charts.
  const leadsToModel = carried.justStarted || !(job.status in ENDINGS);
  const charts = convergenceCharts(signal, request.params.tol);
  const page = view("job", {
    title: `Training “${request.name}”`,
    about: `${purpose(request)} · submitted ${moment(job.created_at)}`,
    charts: charts.panels,
  });
  let reports = [];
  let isLost = false;
  let frame = 0;

  function show() {
    const ended = job.status in ENDINGS;
    const progress = reports.at(-1) ?? job.progress;
    const [status, detail] = ended ? ending(job, isModelGone) : standing(job, progress, isLost);
    if (page.status.textContent !== status) fill(page.status, status); // or a screen reader would repeat it
    fill(page.detail, detail);
    page.bar.hidden = page.cancel.hidden = ended;
    page.ending.hidden = !ended;
    page.retrying.hidden = !ended || (job.status === "succeeded" && !isModelGone);
    page.model.hidden = !job.model_id || isModelGone;
    page.model.href = `/console/models/${job.model_id}`;
    if (isFillingGrid(progress) || progress?.stage === "kernel")
      page.bar.value = progress.problem / progress.problems;
    else if (isFittingCells(progress)) page.bar.value = (progress.problem + 1) / progress.problems;
    else page.bar.removeAttribute("value");
    if (job.error) notify(page.error, new Problem(job.error).message);
    if (progress?.search?.candidates.length) showSearch(progress.search);
    page.charts.hidden = !charts.show(reports, ended);
  }

  function showSearch(search) {
    const scrolled = page.search.querySelector(".scroll")?.scrollLeft ?? 0;
    fill(page.search, searchPanel(search)).querySelector(".scroll").scrollLeft = scrolled;
  }

  async function follow() {
    for await (const { event, data } of jobEvents(id, signal)) {
      isLost = event === "lost";
      if (event === "progress") reports.push(data);
      if (event === "end") job = data;
      if (event === "status") {
        reports = []; // a job that another worker takes over starts afresh
        if (!(job.status in ENDINGS)) job = { ...job, status: data.status, progress: null };
      }
      // A replay brings hundreds of events at once, and one drawing will do.
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => signal.aborted || show());
    }
    if (leadsToModel && job.model_id && !isModelGone) await go(`/console/models/${job.model_id}`);
  }

  onClick(page.cancel, page.error, () => call("POST", `/jobs/${id}/cancel`));
  onClick(page.remove, page.error, async () => {
    if (!confirm("Delete this job? Any model that it made stays.")) return;
    await call("DELETE", `/jobs/${id}`);
    await go("/console/jobs", { replace: true });
  });
  page.again.onclick = () => trainAgain(go, request);
  show();
  follow().catch((error) => {
    cancelAnimationFrame(frame);
    notify(page.error, error.message);
    fill(page.status, "This job cannot be followed");
    page.bar.hidden = page.cancel.hidden = page.detail.hidden = true;
  });
  return page.root;
}

/** Here, as in learning the kernel, the share of the work is known. A fit takes as many steps as it needs. */
const isFillingGrid = (progress) => progress?.phase === "search" && progress.problem < progress.problems;

const isFittingCells = (progress) => progress?.stage === "cells" && progress.gap !== null;

/** A heading and a line of detail for an unfinished job. */
function standing(job, progress, isLost) {
  if (isLost)
    return ["Waiting for the service", "It does not answer. The job is safe, and this page keeps trying."];
  if (job.status === "queued") {
    return [
      "Waiting for a worker",
      "Jobs run in turn. If no other job is running, start a worker: pnpe worker.",
    ];
  }
  if (!progress) return ["Preparing the columns", "You can leave this page. The job goes on."];
  const { phase, target } = progress;
  const which = target ? `${quoted(target.name)}, ${target.number} of ${target.of} · ` : "";
  return [PHASES[phase], `${which}${activity(progress)} · ${number(progress.elapsed, 2)}\u00a0s`];
}

function activity(progress) {
  const { stage, problem, problems, gap, support_vectors: vectors } = progress;
  if (isFillingGrid(progress)) return `${count(problem)} of ${count(problems)} tried`;
  if (stage === "search") return problem ? "Looking closer at the best" : "Starting";
  if (stage === "kernel") return `Learning how much each column counts, step ${problem} of ${problems}`;
  if (stage === "reading") return "Preparing the rows";
  if (stage === "trial") return "Trying a basis and cells on some of the rows";
  if (stage === "scoring") return "Scoring the model";
  if (isFittingCells(progress)) return `${count(problem + 1)} of ${counted(problems, "cell")} fitted`;
  if (stage === "cells") return "Grouping the rows into cells";
  if (stage === "calibration") return "Calibrating the probabilities";
  return `Gap ${number(gap, 2)} · ${counted(vectors, "support vector")}`;
}

function ending({ status, started_at: started, finished_at: finished }, isModelGone) {
  const seconds = number((new Date(finished) - new Date(started)) / 1000, 2);
  return [
    isModelGone ? "Its model was deleted" : ENDINGS[status],
    started ? `It ran for ${seconds} seconds.` : "It had not started.",
  ];
}
