// A place to drop or choose a file. If the file cannot be read, the user can say how to read it.

import { action, fill, view } from "../dom.js";
import { readingForm } from "./reading.js";

/** `use(file, fields)` sends the file on. `take(file, fields)` acts as if the user had dropped one. */
export function fileDrop(prompt, use) {
  const drop = view("file-drop", { prompt });
  let file, reading;

  const attempt = action(drop.retry, drop.error, async () => {
    fill(drop.status, `Reading ${file.name}…`);
    try {
      await use(file, reading.fields());
      drop.help.hidden = true;
    } catch (error) {
      drop.help.hidden = error.status !== 422;
      // A problem names, in backticks, the field that would settle it.
      const named = [...reading.form.elements].find(({ name }) => error.message.includes(`\`${name}\``));
      drop.help.open ||= Boolean(named);
      named?.focus();
      throw error;
    } finally {
      fill(drop.status, null);
    }
  });

  function take(chosen, fields) {
    if (!chosen || drop.retry.ariaBusy) return;
    [file, reading] = [chosen, readingForm(fields)];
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
