// A name's versions side by side, which of them is live, and the exports of this one.

import { call, get, send } from "../api.js";
import { element, fill, link, onClick, view } from "../dom.js";
import { download } from "../files.js";
import { badge, table } from "../parts/figures.js";
import { count, moment, number, purpose, quoted, shortScore } from "../words.js";

const MOST_VERSIONS = 1000;

const FACTS = {
  "Held-out score": shortScore,
  Purpose: (model) => purpose(model.request),
  Certificate: ({ certificate }) =>
    `${certificate.converged ? "Gap" : "Stopped early, gap"} ${number(certificate.gap, 2)}`,
  Kernel: ({ params }) => params.kernel,
  C: ({ params }) => number(params.C),
  Gamma: ({ params }) => number(params.kernel === "linear" ? null : params.gamma),
  Columns: (model) => count(model.features.length),
  Rows: (model) => count(model.training_rows),
  "Support vectors": (model) => count(model.support_vectors),
  Warnings: (model) => count(model.warnings.length),
  Trained: (model) => moment(model.created_at),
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
  const rows = Object.entries({ Status: liveControl, ...FACTS }).map(([name, fact]) => [
    name,
    ...versions.map(fact),
  ]);
  fill(page.table, table("Versions", ["", ...headings], rows, { className: "unbroken" }));

  for (const button of page.exports.querySelectorAll("button")) {
    const path = `/models/${model.id}/export?format=${button.value}`;
    onClick(button, page.exportError, () => download(path, `${model.name}-v${model.version}`));
  }
  onClick(page.remove, page.exportError, async () => {
    if (!confirm(`Delete version ${model.version} of ${quoted(model.name)} for good?`)) return;
    await call("DELETE", `/models/${model.id}`);
    await go("/console/models", {}, { replace: true });
  });
  return page.root;
}

/** Whether the version went live. */
async function makeLive(name, version) {
  const path = `/models/${encodeURIComponent(name)}/live`;
  try {
    return await send("PUT", path, { version });
  } catch (error) {
    if (error.code !== "features_differ") throw error;
    const risk =
      "This version takes other columns than the live one, so programs that send rows may have to change.";
    return confirm(`${risk} Make it live anyway?`) && send("PUT", path, { version, force: true });
  }
}
