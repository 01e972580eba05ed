// The first page: take a file, or the example.

import { call, get } from "../api.js";
import { fill, onClick, view } from "../dom.js";
import { upload } from "../files.js";
import { fileDrop } from "../parts/file-drop.js";
import { modelTable } from "./lists.js";

export async function startPage({ go }) {
  const { items: latest } = await get("/models?limit=5");
  const drop = fileDrop("Drop your file here", async (file, fields) => {
    const dataset = await upload(file, fields);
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
