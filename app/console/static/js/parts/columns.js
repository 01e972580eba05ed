// A dataset's columns: what each holds, its type, and whether to learn from it.

import { element, fill } from "../dom.js";
import { usesOf, wantedType } from "../training/draft.js";
import { clipped, count, counted, listed, number } from "../words.js";
import { badge, note, table } from "./figures.js";

const TYPES = {
  numeric: "Number",
  categorical: "Category",
  datetime: "Date",
  text: "Free text",
  vector: "Vector",
};
const ROLES = {
  target: ["To predict", "good"],
  labels: ["Labels to check by", "good"],
  weight: ["Row weights", "good"],
  identifier: ["Looks like an id", "warn"],
  constant: ["Never varies", "warn"],
};
const MOST_PREVIEW_COLUMNS = 30;
const LONGEST_PREVIEW = 40;

/** The first `most` columns. Writes changes into `draft`, then calls `onChange`. `show()` draws the draft. */
export function columnTable(dataset, most, draft, onChange) {
  const isIndexed = dataset.read_as.format === "libsvm";
  const rows = dataset.columns.slice(0, most).map((column) => {
    const box = element("input", { type: "checkbox" });
    box.onchange = () => {
      draft.ticks.set(column.name, box.checked);
      onChange();
    };
    const role = element("span");
    const cells = [
      element("label", { className: "tick" }, [box, element("span", {}, column.name)]),
      column.sparse || isIndexed ? TYPES[column.type] : typeMenu(column, draft, onChange),
      describeValues(column),
      [column.missing > 0 && `${count(column.missing)} missing `, role],
    ];
    return { box, role, cells };
  });

  function show() {
    const uses = usesOf(dataset, draft);
    rows.forEach(({ box, role }, place) => {
      Object.assign(box, { checked: uses[place].use, disabled: uses[place].fixed });
      fill(role, uses[place].role && badge(...ROLES[uses[place].role]));
    });
  }
  const cells = rows.map((row) => row.cells);
  return {
    root: table("Columns", ["Column", "Type", "Values", "Notes"], cells, { className: "records" }),
    show,
  };
}

export function previewTable(columns) {
  const known = columns.filter((column) => column.preview.length);
  const shown = known.slice(0, MOST_PREVIEW_COLUMNS);
  const rows = shown[0]?.preview.map((_, row) =>
    shown.map(({ preview }) => clipped(preview[row], LONGEST_PREVIEW)),
  );
  const names = shown.map((column) => column.name);
  return [
    rows && table("The first rows", names, rows, { className: "unbroken", sideHeadings: false }),
    known.length > shown.length &&
      note(`These are the first ${shown.length} of ${count(known.length)} columns.`),
  ];
}

function typeMenu(column, draft, onChange) {
  const [{ name, identifier }, { types, ticks }] = [column, draft];
  const options = Object.entries(TYPES).map(([value, text]) => new Option(text, value));
  const menu = element("select", { ariaLabel: `Type of ${name}` }, options);
  menu.value = wantedType(column, draft);
  menu.onchange = () => {
    types.set(name, menu.value);
    if (identifier && !ticks.has(name)) ticks.set(name, false); // with a type, the service would take it in
    onChange();
  };
  return menu;
}

function describeValues({ type, min, max, top, distinct, width }) {
  const commonest = top.map(({ value }) => value);
  if (type === "categorical") return listed(commonest, distinct, 3);
  if (min === null) return counted(distinct, "different value");
  if (type === "datetime") return `${min.slice(0, 10)} to ${max?.slice(0, 10)}`;
  if (type === "vector")
    return `${counted(width, "number")} each, from ${number(min, 3)} to ${number(max, 3)}`;
  return `${number(min, 6)} to ${number(max, 6)}`;
}
