// The live charts of a fit: primal and dual closing in on each other, and the gap between them.

import { fill } from "../dom.js";
import { count, number } from "../words.js";
import { chart, guide, line } from "./charts.js";
import { note, panel } from "./figures.js";

const SMALLEST_GAP = 1e-16; // a log scale cannot show 0

export function convergenceCharts(signal, tolerance) {
  const time = { title: "Seconds" };
  const marked = { pointRadius: 2 };
  const objectives = chart(
    signal,
    "The primal and dual objectives over time",
    [line("Primal: this model", [], 0, marked), line("Dual: the best possible", [], 1, marked)],
    time,
    { title: "Objective" },
  );
  const gap = chart(
    signal,
    "The relative gap over time, on a log scale",
    [line("Gap", [], 0, { ...marked, clip: false }), guide("Tolerance", [])],
    time,
    { title: "Relative gap", type: "logarithmic", afterBuildTicks: keepPowersOfTen },
  );
  const which = note("");

  /** Draws the phase that is under way or, once the job has ended, any. Returns whether there is anything to see. */
  function show(reports, ended) {
    // Calibration solves other problems, on parts of the rows.
    const solved = reports.filter(({ gap, stage }) => gap !== null && stage !== "calibration");
    const curve = longestCurve(ended ? solved : solved.filter((each) => fitOf(each) === fitOf(solved.at(-1))));
    if (!curve.length) return false;
    const over = (value) => curve.map((report) => ({ x: report.elapsed, y: value(report) }));
    const { primal, dual, problems, stage } = curve.at(-1);
    // The first primal values can be a thousand times the last, and would flatten all that follows.
    const ceiling = primal + 2 * Math.max(Math.abs(primal), Math.abs(dual));
    objectives.drawn.options.scales.y.max = curve.some((report) => report.primal > ceiling)
      ? ceiling
      : undefined;
    redraw(
      objectives,
      over((report) => report.primal),
      over((report) => report.dual),
    );
    const gaps = over((report) => Math.max(report.gap, SMALLEST_GAP));
    const powers = [tolerance, ...gaps.map(({ y }) => y)].map(Math.log10);
    const [lowest, highest] = [Math.ceil(Math.min(...powers)) - 1, Math.floor(Math.max(...powers)) + 1];
    Object.assign(gap.drawn.options.scales.y, { min: 10 ** lowest, max: 10 ** highest });
    redraw(
      gap,
      gaps,
      over(() => tolerance),
    );
    const parts =
      stage === "cells"
        ? `These are sums over the ${count(problems)} cells, as each is fitted.`
        : `The fit has ${count(problems)} parts, and this is the longest.`;
    fill(which, problems > 1 && parts);
    return true;
  }

  const panels = [
    panel("Closing in", "The optimum lies between the lines, which jump as rows join.", [
      objectives.frame,
      which,
    ]),
    panel("The gap", `Training ends when the gap on all rows is below ${number(tolerance)}.`, gap.frame),
  ];
  return { panels, show };
}

function redraw({ drawn }, ...series) {
  series.forEach((points, place) => (drawn.data.datasets[place].data = points));
  drawn.update();
}

const fitOf = ({ target, phase }) => `${target?.number} ${phase}`;
const partOf = ({ stage, problem }) => (stage === "cells" ? stage : problem);

/** A fit may solve many problems side by side, as for each pair of classes. Cells report their sum. */
function longestCurve(reports) {
  const curves = Map.groupBy(reports, (report) => `${fitOf(report)} ${partOf(report)}`);
  return [...curves.values()].reduce(
    (longest, curve) => (curve.length > longest.length ? curve : longest),
    [],
  );
}

function keepPowersOfTen(scale) {
  scale.ticks = scale.ticks.filter(({ value }) => value.toExponential(1).startsWith("1.0"));
}
