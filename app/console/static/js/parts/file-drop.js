// A place to drop or choose a file. If the file cannot be read, the user can say how to read it.

import { action, fill, pointAt, view } from "../dom.js";
import { readingForm } from "./reading.js";

/**
 * `use(file, fields)` sends the file on, for the `purpose` "upload" or "scoring". It returns true if the user may
 * still want to correct the reading. `take(file)` acts as if the user had dropped one.
 */
export function fileDrop(prompt, purpose, use) {
  const drop = view("file-drop", { prompt });
  let file, reading;

  const attempt = action(drop.retry, drop.error, async () => {
    fill(drop.status, `Reading ${file.name}…`);
    try {
      drop.help.hidden = !(await use(file, reading.fields()));
    } catch (error) {
      // No setting helps a file that is damaged, or no table at all.
      const isHopeless = error.code === "unreadable_file" && !error.controls.length && !reading.isChanged();
      drop.help.hidden = error.status !== 422 || isHopeless;
      pointAt(reading.form, error.controls);
      throw error;
    } finally {
      fill(drop.status, null);
    }
  });

  function take(chosen) {
    if (!chosen || drop.retry.ariaBusy) return;
    [file, reading] = [chosen, readingForm(purpose)];
    fill(drop.options, reading.form);
    reading.form.onsubmit = attempt;
    drop.input.value = ""; // so that choosing the same file again counts as a change
    return attempt();
  }

  drop.retry.onclick = attempt;
  drop.input.onchange = () => take(drop.input.files[0]);
  drop.zone.ondragover = () => drop.zone.classList.add("over");
  drop.zone.ondragleave = () => drop.zone.classList.remove("over");
  drop.zone.ondrop = (event) => {
    drop.zone.classList.remove("over");
    take(event.dataTransfer.files[0]);
  };
  return { root: drop.root, error: drop.error, take };
}
