// The values of the training form's controls, and the request that they stand for.

import { targetsOf } from "../members.js";
import { automaticTask, canBeTarget, classesOf, guessTarget } from "./targets.js";

// A plain model's probabilities take several more fits, which on a larger file the user should choose to wait for.
const MOST_ROWS_FOR_PROBABILITIES = 20_000;
const USUAL_NU = "5"; // in percent, as the automatic recipe has it
const ARFF_WEIGHTS = "instance_weight";

// How a field of the request is read into a control, and written from one that is not empty.
const tidy = (number) => Number(number.toPrecision(12));
const TEXT = { read: String, write: (text) => text.trim() || undefined };
const NUMBER = { read: String, write: Number };
const NUMBER_OR_WORD = { read: String, write: (text) => Number(text) || text.trim() };
const PERCENT = { read: (share) => String(tidy(100 * share) || 0), write: (text) => tidy(text / 100) };
const SPLIT = {
  read: ({ time, group }) => (time ? `time:${time}` : `group:${group}`),
  write: (text) => Object.fromEntries([text.split(/:(.*)/s)]),
};

const always = () => true;
const byHand = (values) => values.recipe === "plain";
const hasTarget = (values) => values.task !== "novelty";
const isClasses = (values) => values.tasks.includes("classification");
const hasKernel = (values, ...kernels) => byHand(values) && kernels.includes(values.kernel);
const isSearched = (values) => hasTarget(values) && values.search;
const takesNu = (values) => byHand(values) && hasTarget(values) && !values.search;
const hasNu = (values) => takesNu(values) && values.support_share;
const hasCut = (values) => isClasses(values) && values.classes === 2 && !values.also.length;
const canCut = (values) => hasCut(values) && (!byHand(values) || values.probability);

// These controls have no fields of their own: together they give `threshold` as an aim.
const AIM = { isAim: true };

const field = (kind, applies = always) => ({ ...kind, applies });
const param = (kind, applies = always) => ({ ...kind, applies, isParam: true });

// By the name of a control and of its field. A kernel in the request makes the service choose the plain recipe.
const SETTINGS = {
  name: field(TEXT),
  weight: field(TEXT),
  validation: field(PERCENT, (values) => !values.test),
  split: field(SPLIT, (values) => !values.test && values.validation !== "0"),
  positive_class: field(TEXT, hasCut),
  threshold: field(PERCENT, (values) => canCut(values) && !values.aim),
  aim: field(AIM, canCut),
  aim_share: field(AIM, (values) => canCut(values) && values.aim && values.aim !== "costs"),
  aim_cost: field(AIM, (values) => canCut(values) && values.aim === "costs"),
  tol: param(NUMBER),
  max_seconds: param(NUMBER),
  search: field({ read: Boolean, write: () => "auto" }, (values) => byHand(values) && hasTarget(values)),
  scale: field(TEXT, byHand),
  kernel: param(TEXT, byHand),
  C: param(NUMBER, (values) => takesNu(values) && !(isClasses(values) && hasNu(values))),
  gamma: param(
    NUMBER_OR_WORD,
    (values) => hasKernel(values, "rbf", "laplacian", "poly", "sigmoid") && !isSearched(values),
  ),
  degree: param(NUMBER, (values) => hasKernel(values, "poly")),
  coef0: param(NUMBER, (values) => hasKernel(values, "poly", "sigmoid")),
  epsilon: param(NUMBER, (values) => byHand(values) && values.tasks.includes("regression") && !hasNu(values)),
  nu: param(PERCENT, (values) => !hasTarget(values)),
  support_share: { ...param(PERCENT, takesNu), key: "nu" }, // with a target, it means something else
  max_vectors: param(NUMBER, (values) => !hasNu(values)),
  cell_rows: param(NUMBER),
  probability: param({ read: Boolean, write: Boolean }, (values) => byHand(values) && isClasses(values)),
  class_weight: param(
    { read: (weights) => weights === "balanced", write: () => "balanced" },
    (values) => byHand(values) && isClasses(values),
  ),
};

/** The column that the service takes as the row weights unless it is ignored. */
export const ownWeights = ({ read_as: { format }, columns }) =>
  format === "arff" && columns.some(({ name }) => name === ARFF_WEIGHTS) ? ARFF_WEIGHTS : "";

/** The column that the service takes as the labels for novelty detection unless another is named. */
export function ownLabels({ read_as: { format }, columns }) {
  const last = format === "libsvm" ? columns[0] : columns.at(-1);
  return format === "libsvm" || (format === "arff" && last.type === "categorical") ? last.name : "";
}

/** What each control shows: the user's own setting, else that of the earlier request, else the default. */
export function valuesOf(dataset, { earlier, settings }) {
  const values = {
    ...Object.fromEntries(Object.keys(SETTINGS).map((name) => [name, ""])),
    target: guessTarget(dataset.columns.filter(canBeTarget), dataset.read_as.format)?.name ?? "",
    also: [], // more targets
    labels: ownLabels(dataset),
    task: "",
    recipe: "auto",
    weight: ownWeights(dataset),
    kernel: "rbf",
    scale: "auto",
    nu: USUAL_NU,
    probability: dataset.rows <= MOST_ROWS_FOR_PROBABILITIES,
    promote: false,
    if_better: false,
  };
  return { ...values, ...(earlier && valuesOfRequest(earlier, dataset)), ...settings };
}

function valuesOfRequest(request, dataset) {
  const values = { weight: "" };
  for (const [name, { read, isParam, key = name }] of Object.entries(SETTINGS)) {
    const value = placesOf(request, isParam)
      .map((fields) => fields[key])
      .reduce((found, own) => found || (own ?? found));
    if (value != null) values[name] = read(value);
  }
  const [first, ...also] = targetsOf(request);
  const target = dataset.columns.find(({ name }) => name === first);
  const isNovelty = request.task === "novelty";
  delete values[isNovelty ? "support_share" : "nu"];
  const isAutomatic = !target || also.length > 0 || request.task === automaticTask(target, dataset);
  return {
    ...values,
    ...valuesOfAim(request.threshold),
    ...(request.test_dataset_id && { test: true, validation: "" }),
    ...(target && { [isNovelty ? "labels" : "target"]: target.name }),
    ...(isNovelty && { target: "" }),
    also,
    task: isNovelty || isAutomatic ? "" : request.task,
    recipe: request.recipe ?? "plain",
    joined: [request.dataset_id].flat().length > 1,
  };
}

function valuesOfAim(threshold) {
  const [[aim, goal] = []] = Object.entries(threshold ?? {}); // a number has none
  if (!aim) return {};
  return aim === "costs"
    ? { threshold: "", aim, aim_cost: String(tidy(goal.false_negative / goal.false_positive)) }
    : { threshold: "", aim, aim_share: PERCENT.read(goal) };
}

const aimOf = ({ aim, aim_share: share, aim_cost: cost }) => ({
  [aim]: aim === "costs" ? { false_positive: 1, false_negative: Number(cost) } : PERCENT.write(share),
});

/** Where a request may have a field or a parameter: its own, and then each of several targets'. */
const placesOf = (request, isParam) =>
  [request, ...Object.values(request.by_target ?? {})].map((fields) => (isParam ? (fields.params ?? {}) : fields));

/** The values of the controls that apply, with the `task` decided, and `column` for the target's profile. */
export function inEffect(dataset, draft) {
  const values = valuesOf(dataset, draft);
  const columnOf = (wanted) => {
    const found = dataset.columns.find(({ name }) => name === wanted);
    return found && { ...found, type: draft.types.get(found.name) ?? found.type };
  };
  const column = columnOf(values.target);
  const also = column ? values.also.filter((name) => name !== column.name && columnOf(name)) : [];
  const task = column ? (!also.length && values.task) || automaticTask(column, dataset) : "novelty";
  const tasks = [task, ...also.map((name) => automaticTask(columnOf(name), dataset))];
  const decided = { ...values, also, task, tasks, column, classes: column && classesOf(column).length };
  const unused = Object.keys(SETTINGS).filter((name) => !SETTINGS[name].applies(decided));
  for (const name of [...unused, column && "labels"]) delete decided[name];
  return decided;
}

/** An earlier request is changed only where a control was, so it keeps what the form cannot show. */
export function requestOf(dataset, draft, ignore) {
  const { earlier } = draft;
  const now = inEffect(dataset, draft);
  const before = earlier && inEffect(dataset, { earlier, settings: {}, types: new Map() });
  const problemOf = ({ target, also, task, recipe }) => JSON.stringify([[target, ...also].sort(), task, recipe]);
  const isSameProblem = before && problemOf(now) === problemOf(before);
  const isList = now.also.length > 0 || (isSameProblem && Array.isArray(earlier.target));
  const request = isSameProblem ? structuredClone(earlier) : forAnyProblem(earlier);
  if (!isSameProblem) request.task = now.column ? (!isList && valuesOf(dataset, draft).task) || undefined : "novelty";
  if (isSameProblem && before.test && !now.test) delete request.validation;

  for (const [name, { write, isParam, isAim, key = name }] of Object.entries(SETTINGS)) {
    const isOutdated = name === "search" && now.kernel !== before?.kernel; // a grid belongs to its kernel
    if (isSameProblem ? now[name] === before[name] && !isOutdated : !now[name]) continue;
    for (const fields of placesOf(request, isParam)) delete fields[key];
    if (!isAim) (isParam ? request.params : request)[key] = now[name] ? write(now[name]) : undefined;
    else if (!now.threshold) request.threshold = now.aim ? aimOf(now) : undefined;
  }
  // Unless the recipe is named, `nu` would choose the plain one too.
  if (!byHand(now) && !request.recipe && now.nu) {
    if (now.nu === USUAL_NU) delete request.params.nu;
    else request.recipe = "auto";
  }
  if (now.support_share) delete request.params.huber;
  if (now.probability === false) for (const params of placesOf(request, true)) delete params.decision;
  const others = now.joined ? earlier.dataset_id.slice(1) : [];
  return {
    ...request,
    dataset_id: others.length ? [dataset.id, ...others] : dataset.id,
    test_dataset_id: now.test ? earlier.test_dataset_id : undefined,
    target: isList ? [now.target, ...now.also] : now.target || now.labels || undefined,
    ignore,
    promote: now.if_better ? "if_better" : now.promote,
    from_model: undefined, // or the service would fill in again what the user has cleared
  };
}

/** What an earlier request has that no target, task or recipe depends on. */
function forAnyProblem(earlier) {
  const { memory_mb, n_jobs, random_state } = earlier?.params ?? {};
  return { seed: earlier?.seed, refit: earlier?.refit, params: { memory_mb, n_jobs, random_state } };
}
