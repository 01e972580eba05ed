// A name's versions side by side, which of them is live, and the exports of this one.

import { call, get, send } from "../api.js";
import { element, fill, link, onClick, view } from "../dom.js";
import { download } from "../files.js";
import { membersOf, targetsOf } from "../members.js";
import { cutOf, isNoBetter, scoresOf, shortScore } from "../metrics.js";
import { comparisonBadge, comparisonPanel } from "../parts/comparison.js";
import { badge, table } from "../parts/figures.js";
import { verdictOf } from "../parts/verdicts.js";
import {
  clipped,
  count,
  hasGamma,
  kernelName,
  listed,
  moment,
  number,
  percent,
  purpose,
  quoted,
  recipeName,
} from "../words.js";

const MOST_VERSIONS = 1000;

const FACTS = {
  Comparison: comparisonBadge,
  "Held-out score": (model) => [
    shortScore(model),
    " ",
    isNoBetter(model) && badge("Does not beat baseline", "bad"),
  ],
  "Its 95% range": (model) => scoresOf(model)[0]?.range,
  "Held-out rows": ({ metrics }) => metrics.validation && count(metrics.validation.rows),
  Purpose: (model) => purpose(model.request),
  Classes: ({ task, classes }) =>
    task === "classification" &&
    classes
      .slice(0, 3)
      .map((label) => clipped(String(label), 20))
      .join(", ") + (classes.length > 3 ? " and more" : ""),
  Probabilities: ({ task, params }) => task === "classification" && (params.probability ? "Yes" : "No"),
  Threshold: (model) => {
    const cut = cutOf(model);
    return cut
      ? `${quoted(cut.label)} from ${percent(cut.probability)}`
      : model.task === "classification" && "None";
  },
  Proof: ({ certificate }) => `${verdictOf(certificate)[0]}, gap ${number(certificate.gap, 2)}`,
  Fitted: ({ request }) => recipeName(request),
  Kernel: ({ params }) => kernelName(params),
  C: ({ params }) => params.C && number(params.C),
  Gamma: ({ params }) => hasGamma(params) && number(params.gamma),
  Data: ({ datasets }) => listed(datasets.map(({ name }) => name)),
  "Input columns": (model) => count(model.feature_count),
  Rows: (model) => count(model.training_rows),
  "Support vectors": (model) => count(model.support_vectors),
  Warnings: (model) => count(model.warnings.length),
  Trained: (model) => moment(model.created_at),
};

const OF_ONE_TARGET = ["Classes", "Probabilities", "Threshold", "Kernel", "C", "Gamma"];

const factOf = (model, name, fact) => !(model.targets && OF_ONE_TARGET.includes(name)) && fact(model);

const scoreFor = (name) => (model) => {
  const member = membersOf(model).find(({ request }) => request.target === name);
  return member && shortScore(member);
};

export async function versionsTab(model, { go }) {
  const { items: versions } = await get(
    `/models?${new URLSearchParams({ name: model.name, limit: MOST_VERSIONS })}`,
  );
  const page = view("versions");

  function liveControl({ live, version }) {
    if (live) return badge("Live", "good");
    const button = element("button", { ariaLabel: `Make live: version ${version}` }, "Make live");
    onClick(button, page.error, async () => {
      if (await makeLive(model.name, version)) await go(location.pathname);
    });
    return button;
  }

  const headings = versions.map(({ id, version }) =>
    link(`/console/models/${id}`, `Version ${version}${id === model.id ? " (this one)" : ""}`),
  );
  const scores = targetsOf(model.request).map((name) => [quoted(clipped(name, 20)), scoreFor(name)]);
  const rows = [["Status", liveControl], ...(model.targets ? scores : []), ...Object.entries(FACTS)]
    .map(([name, fact]) => [name, ...versions.map((version) => factOf(version, name, fact) || "–")])
    .filter(([, ...cells]) => cells.some((cell) => cell !== "–"));
  fill(page.table, table("Versions", ["", ...headings], rows, { className: "unbroken" }));
  if (model.comparison) page.root.prepend(comparisonPanel(model));

  for (const button of page.exports.querySelectorAll("button")) {
    onClick(button, page.exportError, () => {
      const target = model.targets && button.value !== "pnpe" && page.target.value;
      const query = new URLSearchParams({ format: button.value, ...(target && { target }) });
      const name = [model.name, `v${model.version}`, target].filter(Boolean).join("-");
      return download(`/models/${model.id}/export?${query}`, name);
    });
  }
  page.target.closest("label").hidden = !model.targets;
  page.target.append(...targetsOf(model.request).map((name) => new Option(name, name)));
  onClick(page.remove, page.exportError, async () => {
    if (!confirm(`Delete version ${model.version} of ${quoted(model.name)} for good?`)) return;
    await call("DELETE", `/models/${model.id}`);
    await go("/console/models", { replace: true });
  });
  return page.root;
}

/** Whether the version went live. */
async function makeLive(name, version) {
  const path = `/models/${encodeURIComponent(name)}/live`;
  try {
    return await send("PUT", path, { version });
  } catch (error) {
    if (!["features_differ", "predictions_differ"].includes(error.code)) throw error;
    const risk = `${error.fact} Programs that use it may have to change.`;
    return confirm(`${risk} Make it live anyway?`) && send("PUT", path, { version, force: true });
  }
}
