// What a column would be as a target, and which one the user most likely wants.

import { counted, listed, number } from "../words.js";

const MOST_WHOLE_CLASSES = 20;
const TARGET_NAME = /(^|[ _.-])(target|label|class|outcome|result|response)$|^y$/i;
const TIME_NAME = /(^|[ _.-])(year|month|week|day|date|time|timestamp)$/i;
const ID_NAME = /^((.*[ .-])?(id|uuid|guid)|id[ .-].*|(row ?)?(index|no|nr|number|#)|row)$/;
const KIND_NAME = /^(.*[ .-])?(code|class|label|category|cluster)([ .-](index|idx|no|number))?$/;

/** The rule by which the service chooses for `task: "auto"`. */
export function automaticTask(
  { name, type, integers, distinct, missing },
  { rows, columns, read_as: { format } },
) {
  if (type !== "numeric") return "classification";
  if (integers === false) return "regression";
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase();
  // These formats call any target a label or a class.
  const isNamedByFormat = format === "libsvm" || (format === "arff" && name === columns.at(-1).name);
  const isKind = KIND_NAME.test(words) && 2 * distinct <= rows - missing && !isNamedByFormat;
  return distinct <= MOST_WHOLE_CLASSES || ID_NAME.test(words) || isKind ? "classification" : "regression";
}

/** The type that a model takes the column as. Whole numbers that name things are categories. */
export const typeOf = ({ type, codes }) => (codes ? "categorical" : type);

export const canBeTarget = ({ sparse, lists, type }) => !sparse && !lists && type !== "vector";

/** The labels, of which the service makes one where they differ only in case. Empty if they are too many. */
export function classesOf({ top, distinct }) {
  const spellings = Map.groupBy(top, ({ value }) => value.toLowerCase());
  return top.length < distinct ? [] : [...spellings.values()].map(([commonest]) => commonest.value);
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

export const describeSeveral = (names) =>
  `The model will predict ${names.length} columns, each without knowing the others: ${listed(names)}.`;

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
