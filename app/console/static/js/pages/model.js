// The heading and tabs that a model's pages share.

import { get } from "../api.js";
import { view } from "../dom.js";
import { moment, purpose } from "../words.js";
import { driftTab } from "./drift.js";
import { predictTab } from "./predict.js";
import { resultsTab } from "./results.js";
import { versionsTab } from "./versions.js";

const TABS = { results: resultsTab, predict: predictTab, drift: driftTab, versions: versionsTab };

export async function modelPage({ id, tab = "results", ...visit }) {
  const model = await get(`/models/${id}`);
  const page = view("model", {
    name: model.name,
    version: `Version ${model.version} · ${model.live ? "live" : "not live"}`,
    about: `${purpose(model.request)} · trained ${moment(model.created_at)}`,
  });
  const path = `/console/models/${model.id}`;
  page.version.classList.toggle("good", model.live);
  page.results.href = path;
  page.predict.href = page.use.href = `${path}/predict`;
  page.drift.href = `${path}/drift`;
  page.versions.href = `${path}/versions`;
  page[tab].ariaCurrent = "page";
  page.use.hidden = tab === "predict";
  page.root.append(await TABS[tab](model, visit));
  return page.root;
}
