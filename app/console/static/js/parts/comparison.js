// How a version fared against the one that was live, when it was to go live only if better.

import { element } from "../dom.js";
import { spelledMetric } from "../metrics.js";
import { inPageTerms } from "../terms.js";
import { count, quoted } from "../words.js";
import { badge, panel, table } from "./figures.js";

export function comparisonBadge({ comparison }) {
  if (!comparison) return null;
  const { better, scores, live_version: version } = comparison;
  if (better) return badge(`Better than version ${version}`, "good");
  if (!scores.length) return badge(`Not comparable with version ${version}`);
  if (scores.some(({ high }) => high < 0)) return badge(`Worse than version ${version}`, "bad");
  return badge(`No better than version ${version}`);
}

export function comparisonPanel({ comparison }) {
  if (!comparison) return null;
  const { better, reason, scores, live_version: version } = comparison;
  const rows = scores.map((score) => {
    const { name, spell } = spelledMetric(score.metric);
    const signed = (value) => `${value > 0 ? "+" : ""}${spell(value)}`;
    return [
      score.target === null ? name : `${name} of ${quoted(score.target)}`,
      `${spell(score.new)} for this one`,
      `${spell(score.live)} for version ${version}`,
      `${signed(score.difference)} (${signed(score.low)} to ${signed(score.high)})`,
      `${count(score.rows)} rows`,
    ];
  });
  const headings = ["Score", "New", "Then live", "Difference, with its 95% range", "Measured on"];
  return panel(
    `Compared with version ${version}`,
    "That one was live when this was trained. Both are scored on rows that neither had learned from.",
    [
      element("p", { className: `notice ${better ? "good" : "warn"}` }, inPageTerms(reason)),
      rows.length > 0 && table("Comparison", headings, rows, { className: "records" }),
    ],
  );
}
