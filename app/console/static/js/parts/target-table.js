// The targets of a model of several, each with its score and a link to its own results.

import { element, link } from "../dom.js";
import { membersOf } from "../members.js";
import { isNoBetter, scoresOf, shortScore } from "../metrics.js";
import { quoted } from "../words.js";
import { badge, panel, table } from "./figures.js";
import { verdictOf } from "./verdicts.js";

export function targetTable(model, inView) {
  const row = (member) => {
    const name = link(`${location.pathname}?${new URLSearchParams({ target: member.target })}`, member.target);
    name.ariaCurrent = member.target === inView.target ? "true" : null;
    const range = scoresOf(member)[0]?.range;
    return [
      name,
      [`${shortScore(member)} `, isNoBetter(member) && badge("Does not beat baseline", "bad")],
      range,
      badge(...verdictOf(member.certificate)),
    ];
  };
  const headings = ["Target", "Held-out score", "95% range", "Proof"];
  const targets = table("Targets", headings, membersOf(model).map(row), { className: "records" });
  return [
    panel("Its targets", "Each has a model of its own. Choose one to see its results below.", targets),
    element("h2", {}, `Results for ${quoted(inView.target)}`),
  ];
}
