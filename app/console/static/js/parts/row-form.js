// The fields in which to type one row for a model.

import { element } from "../dom.js";

const MOST_LEVELS_IN_A_MENU = 19; // a longer list may be only the commonest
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
  const fields = dense.map(({ name, type }, place) =>
    element("label", { className: type === "text" ? "wide" : "" }, [name, ...controls[place]]),
  );
  const sparse = hasSparse ? sparseField(model.features) : null;

  function row() {
    const cells = dense.map(({ name, type }, place) => [name, cell(controls[place][0].value, type)]);
    return Object.fromEntries([...(sparse?.cells() ?? []), ...cells]);
  }
  return { fields: [...fields, sparse?.field], row };
}

/** The control for a feature, followed by its suggestions if it has any. */
function control({ type, typical, levels = [] }, place) {
  const options = levels.map((level) => new Option(level, level));
  if (type === "categorical" && levels.length > 0 && levels.length <= MOST_LEVELS_IN_A_MENU) {
    const menu = element("select", {}, [...options, new Option("(not known)", "")]);
    menu.value = levels.includes(typical) ? typical : levels[0];
    return [menu];
  }
  const value = typeof typical === "number" ? Number(typical.toPrecision(12)) : (typical ?? "");
  const input = element("input", { value: type === "datetime" ? value.replace(/T00:00:00.*/, "") : value });
  if (!levels.length) return [input];
  input.setAttribute("list", `levels-${place}`);
  return [input, element("datalist", { id: `levels-${place}` }, options)];
}

/** Anything but a plain number goes as text, for the service to read or to refuse. */
function cell(text, type) {
  if (!text.trim()) return null;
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
