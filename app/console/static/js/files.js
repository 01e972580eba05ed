// Files on the user's own machine: choosing, uploading and saving them.

import { call, sendFile } from "./api.js";
import { element } from "./dom.js";

// By dataset id, `{file, fields, trained}` for what was uploaded since the last reload. The service does not give a
// dataset's bytes back, so reading it again or predicting its rows takes the user's file.
export const uploads = new Map();

export async function upload(file, fields = {}) {
  const dataset = await (await sendFile("/datasets", file, fields)).json();
  uploads.set(dataset.id, { file, fields, trained: false });
  return dataset;
}

/** Deletes an upload that a correction has replaced, unless it was trained on. At worst it stays listed. */
export async function discardIfUnused(id) {
  if (uploads.get(id)?.trained === false) await call("DELETE", `/datasets/${id}`).catch(() => {});
}

/** The file that the user picks, or null. */
export function chooseFile() {
  return new Promise((resolve) => {
    const input = element("input", { type: "file" });
    input.onchange = input.oncancel = () => resolve(input.files[0] ?? null);
    input.click();
  });
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Saves an answer as `stem`, with the extension that the service gave it. A plain link could not send the key. */
export async function download(path, stem) {
  const response = await call("GET", path);
  const [, extension = ""] = /(\.\w+)"?$/.exec(response.headers.get("Content-Disposition")) ?? [];
  save(await response.blob(), stem + extension);
}
