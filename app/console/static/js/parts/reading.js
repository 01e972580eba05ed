// The form that says how to read a file.

import { element, fill, view } from "../dom.js";
import { quoted } from "../words.js";

const LAYOUT = ["skip_rows", "header", "units_row", "skip_footer", "names", "decimal", "date_order"];
// What was worked out under one setting says nothing under another.
const OUTDATES = {
  format: ["sheet", "delimiter", "quote", ...LAYOUT],
  sheet: LAYOUT,
  delimiter: LAYOUT,
  skip_rows: ["header", "units_row"],
  header: ["units_row"],
};
// What the reader takes as no value among words, unless marks are given.
const USUAL_MARKS = ["?", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "\\N"];
// Among numbers these mean no value in any case. Among words they may be a region or a category.
const ALSO_WORDS = ["NA", "None", "none"];

/**
 * `purpose` is "upload", "scoring", or the dataset to read again, whose reading the form then starts from. The
 * user's changes go into `edits`, and `fields()` gives the form as the fields of an upload.
 */
export function readingForm(purpose, edits = {}) {
  const parts = view("reading");
  const dataset = purpose.read_as && purpose;
  const before = dataset ? valuesOf(dataset) : {};
  const marks = dataset ? marksOf(dataset) : [];
  // An upload's marks would replace those that the reader finds, so they are added once it has.
  if (purpose === "upload") parts.missing.remove();
  else parts.types.remove();
  const controls = [...parts.form.querySelectorAll("[name]")];
  const changed = () =>
    controls.map(({ name }) => name).filter((name) => name in edits && edits[name] !== (before[name] ?? ""));
  const dropped = () => edits.dropped ?? [];

  function show() {
    const outdated = changed().flatMap((name) => OUTDATES[name] ?? []);
    for (const control of controls) {
      const value =
        edits[control.name] ?? (outdated.includes(control.name) ? "" : (before[control.name] ?? ""));
      if (control.value !== value) control.value = value;
    }
    const format = parts.form.elements.format.value;
    for (const label of parts.form.querySelectorAll("[data-formats]")) {
      label.hidden = label.control.disabled =
        Boolean(format) && !label.dataset.formats.split(" ").includes(format);
    }
  }

  function fields() {
    const {
      missing = "",
      types,
      ...given
    } = Object.fromEntries([...new FormData(parts.form)].filter(([, value]) => value));
    if (types) given.types = JSON.stringify(Object.fromEntries(cellsOf(types).map((name) => [name, "text"])));
    // A mark that is a value in some column was not given, and leaving the reader to it keeps both meanings.
    const wasGiven = dataset?.read_as.missing.length && !dataset.read_as.missing.some(isValueIn(dataset));
    if (missing || dropped().length || wasGiven || edits.hasMarks) {
      const kept = marks.filter((mark) => !dropped().includes(mark));
      const isOtherTable = changed().some((name) => OUTDATES[name]?.includes("names"));
      const usual = isOtherTable ? USUAL_MARKS.filter((mark) => !dropped().includes(mark)) : [];
      given.missing = JSON.stringify([...new Set([...kept, ...usual, ...cellsOf(missing)])]);
    }
    return given;
  }

  const boxes = marks.map((value) =>
    element("input", { type: "checkbox", value, checked: !dropped().includes(value) }),
  );
  fill(
    parts.markList,
    boxes.map((box) => element("label", { className: "tick" }, [box, box.value])),
  );
  parts.marks.hidden = !marks.length;
  parts.form.addEventListener("input", ({ target: control }) => {
    if (control.name) edits[control.name] = control.value;
    edits.dropped = boxes.filter((box) => !box.checked).map((box) => box.value);
    show();
  });
  show();
  return { form: parts.form, fields, isChanged: () => changed().length + dropped().length > 0 };
}

/** How a dataset was read, as the controls' values. */
function valuesOf({ read_as: { missing, guessed, ...readAs }, columns }) {
  const decimals = new Set(columns.map(({ decimal }) => decimal).filter(Boolean));
  const values = {
    ...readAs,
    ...Object.fromEntries(guessed.map((name) => [name, null])),
    delimiter: { "\t": "tab", " ": "space" }[readAs.delimiter] ?? readAs.delimiter,
    decimal: decimals.size > 1 ? null : readAs.decimal,
    names: readAs.names && asRow(readAs.names),
  };
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value ?? "")]));
}

const wordColumns = ({ columns }) => columns.filter(({ type }) => type === "categorical" || type === "text");
const isValueIn = (dataset) => (mark) =>
  wordColumns(dataset).some(({ top }) => top.some(({ value }) => value === mark));

/** The marks to give again. Given ones hold in every column, so none is among them that may be a word somewhere. */
function marksOf(dataset) {
  const words = wordColumns(dataset);
  const mayBeUnlisted = (mark) =>
    ALSO_WORDS.includes(mark) &&
    words.some(({ top, distinct }) => top.length < distinct) &&
    !words.some((column) => column.missing_marks.includes(mark));
  return dataset.read_as.missing.filter((mark) => !isValueIn(dataset)(mark) && !mayBeUnlisted(mark));
}

const asRow = (cells) =>
  cells.map((cell) => (/[,"]|^\[/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)).join(", ");

/** The cells of one row of CSV, which is how people type a list. */
export const cellsOf = (row) =>
  [...row.matchAll(/(?:^|,)\s*(?:"((?:[^"]|"")*)"|([^,]*))/g)]
    .map(([, wrapped, bare]) => wrapped?.replaceAll('""', '"') ?? bare.trim())
    .filter(Boolean);

export function describeReading({ read_as: readAs, columns }) {
  const { format, compression, encoding, delimiter, sheet, header, decimal, date_order: order } = readAs;
  const separator = { ",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces" }[delimiter] ?? delimiter;
  const facts = [
    `Read as ${format.toUpperCase()}`,
    compression && `packed with ${compression}`,
    encoding !== "utf-8" && `in ${encoding}`,
    sheet && `from sheet ${sheet}`,
    separator && `separated by ${separator}`,
    header !== null && (header ? "with a header" : "without a header"),
    decimal === "," && "with decimal commas",
    order && `with dates ${order.replace("_", " ")}`,
  ];
  const marks = [...new Set([...readAs.missing, ...columns.flatMap((column) => column.missing_marks)])];
  const gaps = marks.length ? ` Missing values are marked ${marks.map(quoted).join(", ")}.` : "";
  return `${facts.filter(Boolean).join(", ")}.${gaps}`;
}
