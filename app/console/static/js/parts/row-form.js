// The fields in which to type one row for a model.

import { element } from "../dom.js";
import { counted } from "../words.js";

const MIDNIGHT = /T00:00:00\+00:00$/;
const PLAIN_NUMBER = /^-?\d+(\.\d+)?$/;

/** Returns the `fields` to show, and `row()`, which gives their values as a row for POST /predict. */
export function rowFields(model) {
  const summaries = model.feature_summaries.filter((summary) => summary.used);
  // Without summaries, there are very many sparse features, or the model is from an early release.
  const dense = summaries.length
    ? summaries
    : Object.entries(model.columns).map(([name, type]) => ({ name, type }));
  const named = new Set(dense.map(({ name }) => name));
  const hasSparse = !summaries.length && model.features.some((name) => !named.has(name));
  const controls = dense.map(control);
  const fields = dense.map((summary, place) => field(summary, controls[place]));
  const sparse = hasSparse ? sparseField(model.features) : null;

  function row() {
    const cells = dense.map(({ name, type }, place) => [name, cell(controls[place].value, type)]);
    return Object.fromEntries([...(sparse?.cells() ?? []), ...cells]);
  }
  return { fields: [...fields, sparse?.field], row };
}

function control({ type, typical, min, max, width }) {
  if (type === "vector") {
    const placeholder = `${width ? counted(width, "number") : "Numbers"}, as in [0.12, -0.4, …]`;
    return element("textarea", { rows: 3, placeholder, spellcheck: false });
  }
  const value = typeof typical === "number" ? Number(typical.toPrecision(12)) : (typical ?? "");
  // A time keeps its zone, since one without is read in the zone of training.
  const isDay = type === "datetime" && [value, min, max].every((moment) => MIDNIGHT.test(moment));
  return element("input", { value: isDay ? value.replace(MIDNIGHT, "") : value });
}

/** Any value can be typed. A menu offers the known ones, of which a datalist would show only those like the text. */
function field({ name, type, levels = [] }, input) {
  const label = element("label", { className: type === "text" || type === "vector" ? "wide" : "" }, [
    name,
    input,
  ]);
  if (!levels.length) return label;
  const options = levels.map((level) => new Option(level, level));
  const menu = element("select", { ariaLabel: "Known values" }, options);
  menu.value = input.value;
  menu.oninput = () => (input.value = menu.value);
  input.oninput = () => (menu.value = input.value);
  return element("div", { className: "with-menu" }, [label, menu]);
}

/** Anything but plain numbers goes as text, for the service to read or to refuse. */
function cell(text, type) {
  if (!text.trim()) return null;
  if (type === "vector") {
    const numbers = text.match(/[^\s,[\]]+/g)?.map(Number);
    return numbers?.every(Number.isFinite) ? numbers : text;
  }
  return type === "numeric" && PLAIN_NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : text;
}

/** One box for all the sparse features, in the manner of LIBSVM text. */
function sparseField(features) {
  const box = element("textarea", { rows: 3, placeholder: `${features[0]}:0.5` });
  const given = () =>
    (box.value.match(/\S+/g) ?? []).map((pair) => {
      const [name, value = "1"] = pair.split(/:(?=[^:]*$)/);
      return [name, cell(value, "numeric")];
    });
  // Indices may be left out, and may be new. Named features may be neither.
  const isIndexed = features.every((name) => /^\d+$/.test(name));
  const zeros = isIndexed ? [] : features.map((name) => [name, 0]);
  box.oninput = () => {
    const [unknown] = given().find(([name]) => !isIndexed && !features.includes(name)) ?? [];
    box.setCustomValidity(unknown === undefined ? "" : `The model has no feature named ${unknown}.`);
  };
  const field = element("label", { className: "wide" }, ["Values that are not zero, as name:value", box]);
  return { field, cells: () => [...zeros, ...given()] };
}
