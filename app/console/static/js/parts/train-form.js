// The form that makes a training request: one question, and the rest folded away.

import { element, fill, notify, view } from "../dom.js";
import { NO_TARGET_SETTINGS } from "../training/draft.js";
import { inEffect, ownLabels, valuesOf } from "../training/settings.js";
import { canBeTarget, classesOf, describePlan, describeSeveral } from "../training/targets.js";
import { listed } from "../words.js";

const IN_VIEW = ["target", "also", "nu", "labels", "joined", "test"];

/**
 * Writes the user's changes into `draft.settings`, then calls `onChange`. `show()` draws the draft.
 * `others` has the names of the earlier request's `joined` and `test` datasets.
 */
export function trainForm(dataset, draft, others, onChange) {
  const parts = view("train-form", { joinedNames: listed(others.joined), testName: others.test });
  const controls = [...parts.form.querySelectorAll("label [name]")];
  const candidates = dataset.columns.filter(canBeTarget);
  let classes = null;

  function show() {
    const [values, effective] = [valuesOf(dataset, draft), inEffect(dataset, draft)];
    showClasses(effective.column ? classesOf(effective.column) : []);
    const special = { task: effective.column && !effective.also.length, joined: others.joined.length, test: others.test };
    for (const control of controls) {
      const applies = control.name in special ? special[control.name] : control.name in effective;
      control.closest("label").hidden = control.disabled = !applies;
      showValue(control, values[control.name]);
    }
    // Or the cut could be taken for the other class's.
    parts.positive.required = Boolean(draft.settings.threshold || draft.settings.aim);
    parts.byHand.hidden = values.recipe !== "plain";
    parts.automatic.hidden = !parts.byHand.hidden;
    showOthers(effective);
    const plan = effective.also.length
      ? describeSeveral([effective.target, ...effective.also])
      : describePlan(effective.column, effective.task);
    if (parts.plan.textContent !== plan) fill(parts.plan, plan); // or a screen reader would repeat it
  }

  /** A table may have thousands of columns, so their boxes are made only when they are wanted. */
  function showOthers({ column, also }) {
    parts.several.hidden = !column || candidates.length < 3;
    if (parts.several.open && !parts.also.elements.length) fill(parts.also, candidates.map(otherBox));
    for (const box of parts.also.elements) {
      box.checked = also.includes(box.value);
      box.closest("label").hidden = box.value === column?.name;
    }
  }

  function showClasses(labels) {
    if (String(labels) === classes) return;
    classes = String(labels);
    fill(parts.positive, [parts.positive.options[0], ...labels.map((label) => new Option(label, label))]);
  }

  addChoices(parts, dataset);
  parts.form.oninput = ({ target: control }) => {
    if (control.name === "target") Object.assign(draft.settings, NO_TARGET_SETTINGS);
    draft.settings[control.name] = valueOf(control);
    notify(parts.error, null); // it was for other settings
    onChange();
  };
  parts.several.open = valuesOf(dataset, draft).also.length > 0;
  parts.several.ontoggle = show;
  parts.kept.hidden = !draft.earlier;
  // No setting is in force out of sight.
  parts.advanced.open =
    Boolean(draft.earlier) ||
    Object.entries(draft.settings).some(([name, value]) => value && !IN_VIEW.includes(name));
  // The browser cannot point at a wrong value that is folded away.
  parts.advanced.addEventListener("invalid", () => (parts.advanced.open = true), true);
  return { ...parts, show };
}

const otherBox = ({ name }) =>
  element("label", { className: "tick" }, [
    element("input", { type: "checkbox", name: "also", value: name }),
    element("span", {}, name),
  ]);

function valueOf(control) {
  if (control.name === "also") return new FormData(control.form).getAll("also");
  return control.type === "checkbox" ? control.checked : control.value;
}

function showValue(control, value) {
  if (control.type === "checkbox") control.checked = Boolean(value);
  else if (control.value !== value) {
    // An earlier request may have what the menu does not offer.
    if (control.options && ![...control.options].some((option) => option.value === value))
      control.add(new Option(value, value));
    control.value = value;
  }
}

function addChoices({ target, labels, weight, split }, dataset) {
  if (ownLabels(dataset)) labels.options[0].remove();
  for (const { name, type, distinct, top } of dataset.columns.filter(canBeTarget)) {
    target.add(new Option(name, name));
    if (top.length) labels.add(new Option(name, name));
    if (type === "numeric") weight.add(new Option(`By ${name}`, name));
    if (distinct < 2) continue;
    if (type === "numeric" || type === "datetime")
      split.add(new Option(`The latest by ${name}`, `time:${name}`));
    split.add(new Option(`Whole groups of ${name}`, `group:${name}`));
  }
  target.add(new Option("Nothing: find unusual rows", ""));
}
