// How sure one prediction is: a range for a number, or the classes that cannot be ruled out.

import { element } from "../dom.js";
import { listed, number, percent, quoted } from "../words.js";

const LEVEL = 0.9;

/** The option to add to a request, if the model can meet it. */
export const intervalOption = ({ max_interval: most }) => (most >= LEVEL ? { interval: LEVEL } : {});

export function describeInterval({ task }, interval) {
  if (!interval) return null;
  const sure = percent(LEVEL);
  const sentence = (lead, fact, rest) => element("p", {}, [lead, element("strong", {}, fact), rest]);
  if (task === "regression") {
    const range = interval.map((end) => number(end)).join(" to ");
    return sentence("Likely range: ", range, `. Such ranges hold the truth for ${sure} of rows.`);
  }
  if (!interval.length) return sentence(`No class is likely enough to be ${sure} sure. `, "Check this row.");
  const labels = listed(interval.map((label) => quoted(label)));
  return sentence("Cannot be ruled out: ", labels, `. Such lists hold the truth for ${sure} of rows.`);
}
