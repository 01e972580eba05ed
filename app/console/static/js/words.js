// Numbers and terms, as the pages spell them.

// The pages are in English, and so are their numbers, whatever the browser's language.
const spell = (value, options) =>
  value == null ? "–" : value.toLocaleString("en", { signDisplay: "negative", ...options });

export const count = (value) => spell(value);
export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

/** For scores, which are mostly below 1 and line up in a column. */
export const fixed = (value) =>
  Math.abs(value) < 10 ? spell(value, { minimumFractionDigits: 3, maximumFractionDigits: 3 }) : number(value);

/** A share that is not quite 0 or 1 is never shown as one of them. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "< 0.1%";
  if (share < 1 && share > 0.999) return "> 99.9%";
  return spell(share, { style: "percent", maximumFractionDigits: 1 });
}

/** A few significant digits, but every digit before the point. Text stays as it is. */
export function number(value, digits = 4) {
  if (typeof value === "string") return value;
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return Number(value.toPrecision(2)).toExponential();
  const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return spell(value, { ...rounding, useGrouping: "min2" }); // four digits may be a year
}

export const moment = (iso) =>
  new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const quoted = (text) => `“${text}”`;
export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function listed(texts, total = texts.length, most = 5) {
  const shown = texts.slice(0, most).map((text) => clipped(text, 40));
  return shown.join(", ") + (total > shown.length ? ` and ${count(total - shown.length)} more` : "");
}

/** From a scikit-learn scorer's name. */
export const metricName = (scorer) =>
  ({ r2: "R²", roc_auc: "ROC AUC" })[scorer] ?? scorer.replace(/^neg_/, "negative ").replaceAll("_", " ");

export const TASKS = {
  classification: "Classification",
  regression: "Regression",
  novelty: "Novelty detection",
};

/** What a model, or the request for one, is for. */
export function purpose({ task, target }) {
  if (task === "novelty") return "Finds unusual rows";
  if (!Array.isArray(target)) return `Predicts ${quoted(target)}`;
  return `Predicts ${listed(target.map((name) => quoted(clipped(name, 38))), target.length, 3)}`;
}

const KERNELS = {
  composite: "Learned",
  rbf: "RBF",
  laplacian: "Laplacian",
  tanimoto: "Tanimoto",
  linear: "Linear",
  sigmoid: "Sigmoid",
};

export const kernelName = ({ kernel, degree }) => KERNELS[kernel] ?? `Polynomial, degree ${degree}`;
export const hasGamma = ({ kernel }) => !["linear", "tanimoto", "composite"].includes(kernel);
export const recipeName = ({ recipe }) => (recipe === "auto" ? "Automatically" : "By hand");
