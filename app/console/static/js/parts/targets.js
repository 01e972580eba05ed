// What a column would be as a target, and which one the user most likely wants.

import { counted, listed, number } from "../words.js";

const MOST_WHOLE_CLASSES = 20;
const TARGET_NAME = /(^|[ _.-])(target|label|class|outcome|result|response)$|^y$/i;
const TIME_NAME = /(^|[ _.-])(year|month|week|day|date|time|timestamp)$/i;

/** The rule by which the service chooses for `task: "auto"`. */
export function automaticTask({ type, integers, distinct }) {
  return type === "numeric" && (integers === false || distinct > MOST_WHOLE_CLASSES)
    ? "regression"
    : "classification";
}

/** People name the target as one, or put it at one end of the table, usually the last. */
export function guessTarget(columns, format) {
  if (format === "arff") return columns.at(-1);
  const fit = columns.filter(
    ({ name, type, identifier, distinct }) =>
      ["numeric", "categorical"].includes(type) && !identifier && distinct > 1 && !TIME_NAME.test(name),
  );
  const named = fit.findLast(({ name }) => TARGET_NAME.test(name));
  if (named || fit.at(-1) === columns.at(-1)) return named ?? fit.at(-1);
  return fit[0]?.distinct <= MOST_WHOLE_CLASSES ? fit[0] : (fit.at(-1) ?? columns.at(-1));
}

export function describePlan(column, task) {
  if (task === "novelty")
    return "The model will learn what ordinary rows look like, and flag those that stand out.";
  if (task === "regression") {
    const range =
      column.min === null ? "" : ` In this file it runs from ${number(column.min)} to ${number(column.max)}.`;
    return `The model will predict a number.${range}`;
  }
  const values = column.top.map(({ value }) => value);
  const examples = values.length ? `: ${listed(values, column.distinct)}` : "";
  return `The model will choose among ${counted(column.distinct, "answer")}${examples}.`;
}
