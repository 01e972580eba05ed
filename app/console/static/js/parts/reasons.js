// Why one row got its prediction: a bar for each column, to the side that it pushes the score.

import { send } from "../api.js";
import { element } from "../dom.js";
import { answerOf, membersOf } from "../members.js";
import { clipped, number, quoted } from "../words.js";
import { bars, note } from "./figures.js";

const MOST_COLUMNS = 8;
const LONGEST_CELL = 30;

/** The `answer` to a request for one row, and `why`. A model that cannot explain still predicts. */
export async function predictWithReasons(model, asked, signal) {
  const ask = (options) => send("POST", "/predict", { ...asked, ...options }, signal);
  try {
    const answer = await ask({ explain: MOST_COLUMNS });
    return { answer, why: membersOf(model).map((member) => section(model, member, asked.rows[0], answer)) };
  } catch (error) {
    if (error.code !== "retrain_needed") throw error;
    const why = note("To see why, train this model again. It is from an earlier release.");
    return { answer: await ask(), why };
  }
}

function section(model, member, row, answer) {
  const { explanations, predictions } = answerOf(member, answer);
  const content = figure(member, row, explanations[0], predictions[0]);
  if (!model.targets) {
    return element("section", { className: "stack", ariaLabel: "Why" }, [element("h3", {}, "Why"), ...content]);
  }
  const summary = element("summary", {}, `Why, for ${quoted(member.target)}`);
  return element("details", {}, [summary, element("div", { className: "stack" }, content)]);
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
  const sum = `The ${quantity} is about ${spell(base)} for an average row, and ${spell(total)} for this one.`;
  const items = all.map(([label, value]) => ({ label, value: signed(value), share: value / longest }));
  return [note(`${sum} ${direction}`), bars(items, { signed: true })];
}

function meaning({ task, classes }, prediction) {
  if (task === "regression") return ["prediction", "Each column adds this much to it."];
  if (task === "novelty") return ["score", "Bars to the left make the row more unusual."];
  const [against, towards] = classes.map((label) => quoted(String(label)));
  return classes.length === 2
    ? ["score", `Bars to the right speak for ${towards}, and those to the left for ${against}.`]
    : [`score for ${quoted(String(prediction))}`, "Bars to the right speak for that answer."];
}
