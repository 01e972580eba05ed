// Why one row got its prediction: a bar for each column, to the side that it pushes the score.

import { send } from "../api.js";
import { element } from "../dom.js";
import { answerOf, membersOf } from "../members.js";
import { clipped, number, quoted } from "../words.js";
import { bars, note } from "./figures.js";

const MOST_COLUMNS = 8;
const LONGEST_CELL = 30;

/** Asked for apart from the prediction, which is quicker, and which every model can give. */
export async function reasons(model, row, signal) {
  try {
    const asked = { model: model.id, rows: [row], explain: MOST_COLUMNS };
    const answer = await send("POST", "/predict", asked, signal);
    const figures = membersOf(model).map((member) => {
      const { explanations, predictions } = answerOf(member, answer);
      const why = figure(member, row, explanations[0], predictions[0]);
      if (!model.targets) return why;
      why.firstElementChild.remove(); // the summary is its heading
      return element("details", {}, [element("summary", {}, `Why, for ${quoted(member.target)}`), why]);
    });
    return element("div", { className: "stack" }, figures);
  } catch (error) {
    if (error.status === undefined) throw error;
    return note(error.message);
  }
}

function figure(model, row, { base, contributions, rest }, prediction) {
  const named = ([name, value]) => {
    const cell = String(row[name] ?? "");
    return [cell ? `${name}: ${clipped(cell, LONGEST_CELL)}` : name, value];
  };
  // An object lists keys that are numbers first, whatever their order was.
  const all = Object.entries(contributions)
    .sort(([, a], [, b]) => Math.abs(b) - Math.abs(a))
    .map(named);
  if (rest) all.push(["All the others", rest]);
  const longest = Math.max(...all.map(([, value]) => Math.abs(value)));
  // All have the decimals that give the largest three digits.
  const unit = 10 ** (Math.floor(Math.log10(longest || 1)) - 2);
  const spell = (value) => number(Math.round(value / unit) * unit, 6);
  const signed = (value) => `${value >= unit / 2 ? "+" : ""}${spell(value)}`;
  const total = all.reduce((sum, [, value]) => sum + value, base);
  const [quantity, direction] = meaning(model, prediction);
  return element("section", { className: "stack", ariaLabel: "Why" }, [
    element("h3", {}, "Why"),
    note(`The ${quantity} is ${spell(base)} for an average row, and ${spell(total)} for this one. ${direction}`),
    bars(
      all.map(([label, value]) => ({ label, value: signed(value), share: value / longest })),
      { signed: true },
    ),
  ]);
}

function meaning({ task, classes }, prediction) {
  if (task === "regression") return ["prediction", "Each column adds this much to it."];
  if (task === "novelty") return ["score", "Bars to the left make the row more unusual."];
  const [against, towards] = classes.map((label) => quoted(String(label)));
  return classes.length === 2
    ? ["score", `Bars to the right speak for ${towards}, and those to the left for ${against}.`]
    : [`score for ${quoted(String(prediction))}`, "Bars to the right speak for that answer."];
}
