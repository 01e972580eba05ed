// How far live traffic, or a file, is from the rows that a model learned from.

import { call, get, send, sendForm } from "../api.js";
import { element, fill, notify, view } from "../dom.js";
import { badge, bars, note, warnings } from "../parts/figures.js";
import { fileDrop } from "../parts/file-drop.js";
import { count, counted, moment, percent, quoted } from "../words.js";

const FEWEST_IN_VIEW = 6;
const MOST_IN_VIEW = 20;

export async function driftTab(model) {
  const page = view("drift");

  async function showTraffic() {
    const hours = page.period.value;
    notify(page.error, null);
    try {
      const drift = await get(`/models/${model.id}/drift?hours=${hours}`);
      if (hours !== page.period.value) return;
      const since = `since ${moment(drift.since)}`;
      fill(page.traffic, drift.rows ? report(drift, since) : note(`It has predicted no rows ${since}.`));
    } catch (error) {
      const isOld = error.code === "retrain_needed";
      page.checking.hidden = page.period.disabled = isOld;
      fill(page.traffic, isOld && note("An earlier release trained this model. Train it again to see drift."));
      notify(page.error, isOld ? null : error.message);
    }
  }

  const drop = fileDrop("Drop the rows to check here", "scoring", async (file, fields) => {
    fill(page.file, null);
    const { id } = await (await sendForm("/datasets", { ...fields, file })).json();
    try {
      const drift = await send("POST", `/models/${model.id}/drift`, { dataset_id: id });
      fill(page.file, report(drift, `of ${file.name}`));
    } finally {
      await call("DELETE", `/datasets/${id}`);
    }
  });
  fill(page.drop, drop.root);
  page.period.onchange = showTraffic;
  await showTraffic();
  return page.root;
}

function report({ rows, columns, predictions, targets, warnings: texts }, whence) {
  const drifted = columns.filter((column) => column.drifted).length;
  const outputs = targets
    ? Object.entries(targets).map(([name, shift]) => ({ ...shift, name: `Predictions of ${quoted(name)}` }))
    : [{ ...predictions, name: "The predictions" }];
  const measured = outputs.filter(({ distance }) => distance !== null);
  const items = columns.toSorted((a, b) => b.drifted - a.drifted || b.distance - a.distance).map(item);
  const shown = items.splice(0, Math.min(Math.max(drifted, FEWEST_IN_VIEW), MOST_IN_VIEW));
  const box = view("drift-report", {
    verdict: [
      `In ${counted(rows, "row")} ${whence}, `,
      drifted ? `${count(drifted)} of ${counted(columns.length, "column")}` : "no column",
      drifted > 1 ? " have drifted." : " has drifted.",
      measured.length > 0 && ` The predictions have ${predictions.drifted ? "" : "not "}drifted.`,
    ],
    warnings: warnings(texts),
    first: [...measured.map(item), ...shown],
    count: counted(items.length, "more column"),
    rest: items,
  });
  box.verdict.classList.add(drifted || predictions.drifted ? "warn" : "good");
  box.more.hidden = !items.length;
  return box.root;
}

function item({ name, distance, drifted, change }) {
  const label = [name, " ", drifted && badge("Drifted", "bad")];
  const bar = bars([{ label, value: distance.toFixed(2), share: distance, faint: !drifted }]).firstElementChild;
  if (change) {
    const shares = `${percent(change.expected)} of the rows in training, ${percent(change.observed)} now`;
    bar.append(element("small", { className: "soft" }, `${change.bin}: ${shares}`));
  }
  return bar;
}
