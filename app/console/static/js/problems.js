// The service's refusals, each in words that name a step on the page.

import { controlsIn, inPageTerms } from "./terms.js";

const NOT_LIVE =
  "Untick “Make it live” and train. You can then make the new version live under “Versions and export”.";
const FEWER = "Untick some columns, or train on a file with fewer rows.";

// By code, what to say in place of the service's text.
const WORDS = {
  dataset_not_found:
    "This data was deleted, or was never on this service. Choose other data under “Data”, or upload the file again.",
  job_not_found: "This job was deleted, or was never on this service. “Jobs” lists those that there are.",
  model_not_found:
    "This model was deleted, or was never on this service. “Models” lists those that there are.",
  no_features: "No column is left to learn from. Tick at least one under “Columns”.",
  no_validation:
    "This service does not have the model’s held-out rows. An imported model or a saved cut comes without them.",
  dataset_in_use:
    "A job still needs this data. Wait for it to end, or open it under “Jobs” and press “Cancel”.",
  retrain_needed:
    "This model lacks what that needs, as those of earlier releases do. Press “Train again with other settings” on its first tab.",
  job_unfinished: "The job has not ended. Press “Cancel” first.",
  model_is_live: "This version is live. First press “Make live” on another one, or delete the others.",
  queue_full: "Too many jobs are waiting. Try again later, or cancel some under “Jobs”.",
  out_of_memory: `Training ran out of memory. ${FEWER}`,
  worker_died: `Training was cut off each time that it ran, most likely for lack of memory. ${FEWER}`,
};

// By code, the step that follows the service's first sentence, which has the facts.
const STEPS = {
  one_class: "Choose another column to predict, or “Nothing: find unusual rows” in the same menu.",
  constant_target: "Choose another column to predict.",
  unsupported_task: "Set “Task” to “Automatic”, or change the column’s type to “Number”.",
  datasets_differ: "Untick that column, or untick “Also train on” to use this file alone.",
  features_differ: NOT_LIVE,
  predictions_differ: NOT_LIVE,
};

/** A failure that the user can act on. `controls` names those that could settle it. */
export class Problem extends Error {
  /** From the service's problem, or from words of the page's own, which have no `code`. */
  constructor({ status = 0, code, detail = "" }) {
    const controls = code ? controlsIn(detail) : [];
    // A split can also leave one class, and another target is no cure for that.
    const step = !controls.includes("validation") && STEPS[code];
    const fact = code ? inPageTerms(detail, 1) : detail;
    super(WORDS[code] ?? (step ? `${fact} ${step}` : code ? inPageTerms(detail) : detail));
    Object.assign(this, {
      status,
      code,
      fact,
      controls: code === "one_class" && step ? ["target"] : controls,
    });
  }

  /** Whether asking again is of no use. A proxy answers with any status while the service is away. */
  get isFinal() {
    return this.status === 401 || (Boolean(this.code) && this.status < 429);
  }
}
