// The small pieces that pages are made of: cards, tables, bars, lists of facts and warnings.

import { element, fill, notify, view } from "../dom.js";
import { controlsIn, inPageTerms } from "../terms.js";

const WARNINGS_IN_VIEW = 4;

export const panel = (title, caption, body) => view("panel", { title, caption, body }).root.firstElementChild;

export const badge = (text, tone = "") => element("span", { className: `badge ${tone}` }, text);

export const note = (text) => element("p", { className: "soft" }, text);

/** A cell is any content, or a finished <td>. The first of each row is its heading, unless `sideHeadings` is off. */
export function table(label, headings, rows, { className = "", sideHeadings = true } = {}) {
  const cell = (content, place) => {
    if (content instanceof HTMLTableCellElement) return content;
    return place === 0 && sideHeadings
      ? element("th", { scope: "row" }, content)
      : element("td", {}, content);
  };
  const heading = (content) => (content ? element("th", { scope: "col" }, content) : element("td"));
  const head = element("thead", {}, element("tr", {}, headings.map(heading)));
  const body = element(
    "tbody",
    {},
    rows.map((row) => element("tr", {}, row.map(cell))),
  );
  // The keyboard can only scroll what it can reach.
  const frame = { className: `scroll ${className}`, tabIndex: 0, role: "group", ariaLabel: label };
  return element("div", frame, element("table", {}, [head, body]));
}

/** A cell of a heat map. `heat` is from 0 to 1. */
export function heatCell(text, heat, properties) {
  const cell = element("td", properties, text);
  cell.style.setProperty("--heat", heat);
  return cell;
}

/** From `{label, value, share, faint}`: the text at each end, and the length from 0 to 1, or if `signed` from -1. */
export function bars(items, { signed = false } = {}) {
  const bar = ({ label, value, share, faint = false }) => {
    const item = view("bar", { label, value });
    item.fill.style.width = `${signed ? 50 * Math.abs(share || 0) : 100 * Math.max(share || 0, 0)}%`;
    item.fill.classList.toggle("negative", share < 0);
    item.root.firstElementChild.classList.toggle("faint", faint);
    return item.root;
  };
  return element("ul", { className: signed ? "bars signed" : "bars" }, items.map(bar));
}

/** From an object of values by name. Those that are null are left out. */
export function facts(values) {
  const fact = ([name, value]) => element("div", {}, [element("dt", {}, name), element("dd", {}, value)]);
  const known = Object.entries(values).filter(([, value]) => value != null);
  return element("dl", { className: "facts" }, known.map(fact));
}

/** `where` says where the controls are that the warnings name, if they name any. */
export function warnings(texts, where = null) {
  if (!texts.length) return null;
  const items = texts.map((text) => element("li", {}, inPageTerms(text)));
  const box = view("warnings", { first: items.splice(0, WARNINGS_IN_VIEW) });
  fill(box.rest, items);
  fill(box.count, `${items.length} more`);
  box.more.hidden = !items.length;
  notify(box.where, texts.some((text) => controlsIn(text).length) ? where : null);
  return box.root;
}
