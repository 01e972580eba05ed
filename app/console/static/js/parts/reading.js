// The form that says how to read a file.

import { view } from "../dom.js";

/** `fields()` gives the filled controls, as fields of an upload. Those that do not apply to the format are hidden. */
export function readingForm(given = {}, detectedFormat = null) {
  const { form } = view("reading");
  for (const control of form.elements) {
    const value = given[control.name] ?? "";
    control.value = Array.isArray(value) ? asRow(value) : value;
  }
  const showWhatApplies = () => {
    const format = form.elements.format.value || detectedFormat;
    for (const label of form.querySelectorAll("[data-formats]")) {
      label.hidden = label.control.disabled =
        Boolean(format) && !label.dataset.formats.split(" ").includes(format);
    }
  };
  form.addEventListener("input", showWhatApplies);
  showWhatApplies();
  const fields = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
  return { form, fields };
}

/** The API takes a list as one row of CSV, which is what people type, or as JSON. */
const asRow = (cells) =>
  cells.some((cell) => /^$|[,"[]/.test(cell)) ? JSON.stringify(cells) : cells.join(", ");

export function describeReading({ format, encoding, delimiter, sheet, header, decimal, missing, ...rest }) {
  const separator = { ",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces" }[delimiter] ?? delimiter;
  const facts = [
    `Read as ${format.toUpperCase()}`,
    rest.compression && `packed with ${rest.compression}`,
    encoding !== "utf-8" && `in ${encoding}`,
    sheet && `from sheet ${sheet}`,
    separator && `separated by ${separator}`,
    header !== null && (header ? "with a header" : "without a header"),
    decimal === "," && "with decimal commas",
    rest.date_order && `with dates ${rest.date_order.replace("_", " ")}`,
  ];
  const gaps = missing?.length ? ` Missing values are marked ${missing.join(", ")}.` : "";
  return `${facts.filter(Boolean).join(", ")}.${gaps}`;
}
