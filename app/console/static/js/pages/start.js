// The first page: take a file, or the example.

import { call, get, sendForm } from "../api.js";
import { fill, onClick, view } from "../dom.js";
import { fileDrop } from "../parts/file-drop.js";
import { modelTable } from "./lists.js";

export async function startPage({ go }) {
  const { items: latest } = await get("/models?limit=5");
  const drop = fileDrop("Drop your file here", "upload", async (file, fields) => {
    const dataset = await (await sendForm("/datasets", { ...fields, file })).json();
    await go(`/console/datasets/${dataset.id}`);
  });
  const page = view("start", { drop: drop.root });
  onClick(page.example, drop.error, async () => {
    const example = await call("GET", "/console/iris.csv");
    await drop.take(new File([await example.blob()], "iris.csv"));
  });
  page.recent.hidden = !latest.length;
  fill(page.models, modelTable(latest));
  return page.root;
}
