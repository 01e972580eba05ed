// A search's candidates as a heat map.

import { count, fixed, metricName, number } from "../words.js";
import { heatCell, note, panel, table } from "./figures.js";

/** From a model's search report or a job's search state. Only the former has a `best`. */
export function searchPanel({ candidates, metric, best, complete = true }) {
  const [down, across, ...others] = parametersByVariety(candidates);
  const valuesOf = (name) => [...new Set(candidates.map(({ params }) => params[name]))].sort(inOrder);
  const mostRows = Math.max(...candidates.map(({ rows }) => rows));
  const scores = candidates
    .map(({ score }) => score)
    .filter((score) => score !== null)
    .sort(inOrder);
  const isBest = ({ params }) => best && Object.keys(params).every((name) => params[name] === best[name]);

  function cell(row, column) {
    const here = candidates.filter(({ params }) => params[down] === row && params[across] === column);
    const shown =
      here.find(isBest) ?? here.sort((a, b) => (b.score ?? -Infinity) - (a.score ?? -Infinity))[0];
    if (!shown) return heatCell("", 0, { className: "untried" });
    if (shown.score === null) return heatCell("no score", 0);
    // By rank, since a few hopeless candidates would otherwise make all the rest look alike.
    const heat = ((scores.lastIndexOf(shown.score) + 1) / scores.length) ** 2;
    return heatCell(fixed(shown.score), heat, {
      className: isBest(shown) ? "best" : shown.rows < mostRows ? "rough" : "",
      title: `${number(shown.score)} ± ${number(shown.spread, 2)} on ${count(shown.rows)} rows`,
    });
  }

  const columns = valuesOf(across);
  const headings = columns.map((value) => (across ? `${across} ${number(value, 3)}` : "Score"));
  const rows = valuesOf(down).map((row) => [
    `${down} ${number(row, 3)}`,
    ...columns.map((to) => cell(row, to)),
  ]);
  const varied = others.filter((name) => valuesOf(name).length > 1);
  const legend = [
    best && "The outlined one was chosen.",
    candidates.some(({ rows }) => rows < mostRows) && "Those in italics were scored on a smaller sample.",
    varied.length > 0 && `Each cell shows its best ${varied.join(" and ")}.`,
    !complete && "Time ran out before the search ended.",
  ];
  const card = panel("Settings tried", `Cross-validated ${metricName(metric)}: higher is better.`, [
    table("Scores of the settings tried", ["", ...headings], rows, { className: "heat" }),
    note(legend.filter(Boolean).join(" ")),
  ]);
  card.classList.add("wide");
  return card;
}

/** The two parameters that vary most are the map's axes, in the order in which the search names them. */
function parametersByVariety(candidates) {
  const names = Object.keys(candidates[0].params);
  const variety = (name) => new Set(candidates.map(({ params }) => params[name])).size;
  const others = names.toSorted((a, b) => variety(b) - variety(a)).slice(2);
  return [...names.filter((name) => !others.includes(name)), ...others];
}

/** Numbers first, then words such as "scale". */
const inOrder = (a, b) => (typeof a === "string") - (typeof b === "string") || a - b || 0;
