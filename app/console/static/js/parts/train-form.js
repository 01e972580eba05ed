// The form that makes a training request: one question, and the rest folded away.

import { fill, view } from "../dom.js";
import { automaticTask, describePlan, guessTarget } from "./targets.js";

const NUMBER_PARAMS = ["C", "degree", "coef0", "epsilon", "tol", "max_seconds"];
// Probabilities take several more fits, which on a larger file the user should choose to wait for.
const MOST_ROWS_FOR_PROBABILITIES = 20_000;

/** `earlier` is a request to start from. `request()` gives the one that the form stands for now. */
export function trainForm(dataset, earlier) {
  const parts = view("train-form");
  const controls = parts.form.elements;
  const columns = dataset.columns.filter((column) => !column.sparse);
  const target = () => columns.find((column) => column.name === controls.target.value);
  const task = () => (target() ? controls.task.value || automaticTask(target()) : "novelty");

  addChoices(parts, columns);
  controls.target.value = guessTarget(columns, dataset.read_as.format)?.name ?? "";
  controls.probability.checked = dataset.rows <= MOST_ROWS_FOR_PROBABILITIES;
  if (earlier) restore(controls, earlier, columns);

  function showWhatApplies() {
    for (const label of parts.form.querySelectorAll("[data-tasks], [data-kernels]")) {
      const { tasks = task(), kernels = controls.kernel.value, searched } = label.dataset;
      const isSearched = searched !== undefined && controls.search.checked && task() !== "novelty";
      const applies = tasks.includes(task()) && kernels.includes(controls.kernel.value) && !isSearched;
      label.hidden = label.control.disabled = !applies;
    }
    const plan = describePlan(target(), task());
    if (parts.plan.textContent !== plan) fill(parts.plan, plan); // or a screen reader would repeat it
  }
  parts.form.addEventListener("change", showWhatApplies);
  // The browser cannot point at a wrong value that is folded away.
  parts.advanced.addEventListener("invalid", () => (parts.advanced.open = true), true);
  showWhatApplies();
  return { ...parts, request: () => requestOf(parts.form) };
}

function addChoices({ target, weight, split }, columns) {
  for (const { name, type, distinct } of columns) {
    target.add(new Option(name, name));
    if (type === "numeric") weight.add(new Option(`By ${name}`, name));
    if (distinct < 2) continue;
    if (type === "numeric" || type === "datetime")
      split.add(new Option(`The latest by ${name}`, `time:${name}`));
    if (type !== "datetime") split.add(new Option(`Whole groups of ${name}`, `group:${name}`));
  }
  target.add(new Option("Nothing: find unusual rows", ""));
}

/** Hidden and empty controls are left out, so that the service's defaults apply. */
function requestOf(form) {
  const given = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
  const [splitKind, splitColumn] = given.split?.split(/:(.*)/s) ?? [];
  const numbers = NUMBER_PARAMS.filter((name) => name in given).map((name) => [name, Number(given[name])]);
  return {
    target: given.target,
    task: given.target ? given.task : "novelty",
    name: given.name?.trim(),
    search: given.search && "auto",
    scale: given.scale,
    weight: given.weight,
    validation: given.validation && given.validation / 100,
    split: given.split && { [splitKind]: splitColumn },
    promote: "promote" in given,
    params: {
      ...Object.fromEntries(numbers),
      kernel: given.kernel,
      gamma: Number(given.gamma) || given.gamma,
      nu: given.nu && given.nu / 100,
      probability: "probability" in given,
      class_weight: given.balanced && "balanced",
    },
  };
}

function restore(controls, { params, ...request }, columns) {
  const target = columns.find((column) => column.name === request.target);
  const isAutomatic = !target || request.task === automaticTask(target);
  const [splitKind, splitColumn] = Object.entries(request.split ?? {}).find(([, column]) => column) ?? [];
  const inPercent = (share) => share && Number((100 * share).toPrecision(12));
  const values = {
    ...params,
    ...request,
    target: request.task === "novelty" ? "" : request.target,
    task: isAutomatic ? "" : request.task,
    split: splitKind && `${splitKind}:${splitColumn}`,
    validation: request.test_dataset_id ? null : inPercent(request.validation),
    nu: inPercent(params.nu),
    balanced: params.class_weight === "balanced",
  };
  for (const control of controls) {
    const value = values[control.name];
    const isOffered = !control.options || [...control.options].some((option) => option.value === value);
    if (control.type === "checkbox") control.checked = Boolean(value);
    else if (value != null && isOffered) control.value = value;
  }
}
