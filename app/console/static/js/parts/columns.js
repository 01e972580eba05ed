// A dataset's columns: what each holds, its type, and whether to learn from it.

import { element } from "../dom.js";
import { count, counted, listed, number } from "../words.js";
import { badge, table } from "./figures.js";

const TYPES = { numeric: "Number", categorical: "Category", datetime: "Date", text: "Free text" };
const MOST_PREVIEW_COLUMNS = 30;

/** The user's changes go into `choices`: the set `ignored` of names, and the map `types` by name. */
export function columnTable(columns, choices, onRetype) {
  const row = (column) => [
    useBox(column, choices, onRetype),
    column.sparse || choices.fixed ? TYPES[column.type] : typeMenu(column, choices.types, onRetype),
    describeValues(column),
    [column.missing > 0 && `${count(column.missing)} missing `, remark(column, choices.target)],
  ];
  return table("Columns", ["Column", "Type", "Values", "Notes"], columns.map(row), { className: "records" });
}

export function previewTable(columns) {
  const shown = columns.filter((column) => column.preview.length).slice(0, MOST_PREVIEW_COLUMNS);
  const rows = shown[0]?.preview.map((_, row) => shown.map((column) => column.preview[row]));
  const names = shown.map((column) => column.name);
  return rows && table("The first rows", names, rows, { className: "unbroken", sideHeadings: false });
}

// One value and some gaps, as in a column of ticks, is two values.
const isConstant = ({ sparse, distinct, missing }) => !sparse && distinct + (missing > 0) < 2;

function useBox(column, { ignored, types, target, fixed }, onRetype) {
  const { name, type } = column;
  const isUnusable = name === target || isConstant(column);
  const isLeftOut = () => column.identifier && !types.has(name);
  const checked = !isUnusable && !isLeftOut() && !ignored.has(name);
  const box = element("input", { type: "checkbox", checked, disabled: isUnusable || fixed });
  box.onchange = () => {
    ignored[box.checked ? "delete" : "add"](name);
    if (box.checked && isLeftOut()) {
      types.set(name, type); // the service keeps an identifier whose type is given
      onRetype();
    }
  };
  return element("label", { className: "tick" }, [box, element("span", {}, name)]);
}

function typeMenu({ name, type }, types, onRetype) {
  const options = Object.entries(TYPES).map(([value, text]) => new Option(text, value));
  const menu = element("select", { ariaLabel: `Type of ${name}` }, options);
  menu.value = types.get(name) ?? type;
  menu.onchange = () => {
    types.set(name, menu.value);
    onRetype();
  };
  return menu;
}

function describeValues({ type, min, max, top, distinct }) {
  if (type === "categorical")
    return listed(
      top.map(({ value }) => value),
      distinct,
      3,
    );
  if (min === null) return counted(distinct, "different value");
  if (type === "datetime") return `${min.slice(0, 10)} to ${max?.slice(0, 10)}`;
  return `${number(min, 6)} to ${number(max, 6)}`;
}

function remark(column, target) {
  if (column.name === target) return badge("To predict", "good");
  if (column.identifier) return badge("Looks like an id", "warn");
  return isConstant(column) && badge("Never varies", "warn");
}
