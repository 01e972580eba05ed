// Files on the user's own machine: choosing and saving them.

import { call } from "./api.js";
import { element } from "./dom.js";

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
