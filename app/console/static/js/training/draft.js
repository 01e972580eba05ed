// What the user has chosen on a dataset's page. It is kept in the tab's history, and follows the columns when
// the file is read again.

import { inEffect, ownWeights, valuesOf } from "./settings.js";
import { typeOf } from "./targets.js";

/** `earlier` is a training request to start from. The rest holds only what the user has changed. */
export const newDraft = (earlier = null) => ({
  earlier,
  settings: {}, // by the name of a control of the training form
  reading: {}, // likewise, for the form that says how to read the file
  ticks: new Map(earlier?.ignore.map((name) => [name, false])),
  types: new Map(),
});

/** For each column: whether the model will `use` it, whether that is `fixed`, and any `role` that it has. */
export function usesOf(dataset, draft) {
  const { target, also, labels, weight, task, joined } = inEffect(dataset, draft);
  const [weights, isIndexed] = [ownWeights(dataset), dataset.read_as.format === "libsvm"];
  const never = (role) => ({ use: false, fixed: true, role });
  return dataset.columns.map(({ name, sparse, identifier, distinct, missing }) => {
    if (name === target || also.includes(name)) return never("target");
    if (name === labels) return never("labels");
    if (name === weight) return never("weight");
    if (name === weights) return never(null);
    // One value and some gaps, as in a column of ticks, is two values. Other files may have more.
    const isConstant = !sparse && !joined && distinct + (missing > 0) < 2;
    if (isConstant && !(task === "novelty" && distinct > 0)) return never("constant");
    const role = identifier ? "identifier" : isConstant ? "constant" : null;
    return { use: draft.ticks.get(name) ?? !identifier, fixed: isIndexed, role };
  });
}

/** The request's `ignore`. The service leaves out constants and identifiers by itself. */
export function ignoredBy(dataset, draft) {
  const { target, also, labels, weight, joined } = inEffect(dataset, draft);
  const names = new Set(dataset.columns.map(({ name }) => name));
  const unticked = [...draft.ticks.keys()].filter(
    (name) => !draft.ticks.get(name) && (joined || names.has(name)),
  );
  const unusedWeights = weight ? "" : ownWeights(dataset);
  const predicted = [target || labels, ...also];
  return [...new Set([...unticked, unusedWeights])].filter((name) => name && !predicted.includes(name));
}

export const wantedType = (column, { types }) => types.get(column.name) ?? typeOf(column);

/** The columns whose type has to be given anew. The service keeps an identifier only if its type is given. */
export function retyped(dataset, draft) {
  const uses = usesOf(dataset, draft);
  return dataset.columns.filter(
    (column, place) => wantedType(column, draft) !== typeOf(column) || (column.identifier && uses[place].use),
  );
}

/** By column name, the types that were given before and those that are to be. */
export function typesOf(dataset, draft) {
  const fold = (name) => name.toLowerCase().replaceAll("_", " "); // as the service matches them
  const declared = new Set(Object.keys(dataset.read_as.types).map(fold));
  const columns = [
    ...dataset.columns.filter(({ name }) => declared.has(fold(name))),
    ...retyped(dataset, draft),
  ];
  return new Map(columns.map((column) => [column.name, wantedType(column, draft)]));
}

/** The draft for `next`, another reading of the same file. */
export function follow(draft, dataset, next) {
  const [old, fresh] = [dataset, next].map(({ columns }) => columns.map(({ name }) => name));
  // The same table under other names is followed by position, and another table by name.
  const isSameTable = old.length === fresh.length && dataset.read_as.sheet === next.read_as.sheet;
  const known = new Set(fresh);
  const moves = new Map(
    old.map((name, place) => [name, isSameTable ? fresh[place] : known.has(name) && name]),
  );
  const moved = (name) => moves.get(name) ?? name; // false if it is gone
  const movedKeys = (map) =>
    new Map([...map].map(([name, value]) => [moved(name), value]).filter(([name]) => name));

  const { target, also, labels, weight, split } = valuesOf(dataset, draft);
  const [kind, splitColumn] = split.split(/:(.*)/s);
  const settings = {
    ...draft.settings,
    target: target && moved(target),
    also: also.map(moved).filter(Boolean),
    labels: moved(labels) || "",
    weight: moved(weight) || "",
    split: split && moved(splitColumn) ? `${kind}:${moved(splitColumn)}` : "",
  };
  if (settings.target === false) {
    delete settings.target;
    Object.assign(settings, NO_TARGET_SETTINGS);
  }
  return {
    ...draft,
    earlier: draft.earlier && { ...draft.earlier, ...movedTargets(draft.earlier, moved) },
    settings,
    reading: {},
    ticks: movedKeys(draft.ticks),
    types: movedKeys(typesOf(dataset, draft)),
  };
}

function movedTargets({ target, by_target: own }, moved) {
  if (!Array.isArray(target)) return { target: moved(target) || null };
  const kept = Object.entries(own ?? {}).map(([name, fields]) => [moved(name), fields]);
  return { target: target.map(moved).filter(Boolean), by_target: Object.fromEntries(kept.filter(([name]) => name)) };
}

/** What a new target starts with. */
export const NO_TARGET_SETTINGS = { task: "", positive_class: "", threshold: "", aim: "" };

/** Whether two readings, each with its draft, have the same part for each column in turn. */
export function isAlike(...readings) {
  const [first, second] = readings.map(([dataset, draft]) =>
    JSON.stringify([
      dataset.read_as.sheet,
      usesOf(dataset, draft).map(({ use, role }) => use || (role === "target" && role)),
    ]),
  );
  return first === second;
}
