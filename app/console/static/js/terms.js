// The service's messages name the API's fields. This names the console's controls in their place.

import { quoted } from "./words.js";

const FORMS = ["reading", "train-form"].map((id) => document.getElementById(id).content);

// Advice that takes more than the name of a control.
const PHRASES = [
  [/add (it|them|the column) to `ignore`/g, "untick $1 under “Columns”"],
  [/those in `ignore`/g, "the unticked ones"],
  [/to keep one, set its type in the reading option `types`/g, "to keep one, tick it under “Columns”"],
  [/to keep it, set its type in `types`/g, "to keep it, choose its groups in `split`"],
  [/ \(if they will recur, give a test set\)/g, ""],
  [/ \(\0\d+\0 codec [^)]*\)/g, ""],
  [/choose a `threshold` or a `class_weight`/g, "train again with `threshold` or `class_weight`"],
  [/Set `threshold` for another/g, "For another, move the slider under “Choose a cut”"],
  [/To switch anyway, .*/g, "To switch anyway, press “Make live” under “Versions and export”."],
  [/`recipe` plain/g, "`recipe` set to plain"],
  [/ \(`types`\)/g, ""],
  [/set `types`/g, "change the column’s type"],
  [/`types` makes column (\S+) (\w+)/g, "Column $1 was given the type $2"],
  [/the (reading option|field|upload's) (?=`)/g, ""],
  [/set `task` to novelty/g, "choose “Nothing: find unusual rows” as what to predict"],
  [/`from_model`/g, "the earlier model"],
  [/`(params\.)?nu`/g, "the number of rows in 100 that count as unusual"],
  [/`target`/g, "the column to predict"],
  [/Its `warnings` say/g, "Its “Results” say"],
  [/\braise PNPE_\w+( and PNPE_\w+)?/g, "ask whoever runs the service to raise its limit"],
  [/`tol`=/g, "its tolerance of "],
];
const FIELD = /`(?:params\.)?(\w+)[\w.]*`((?: set)?(?: to)? [\w-]+(?: or \w+)?)?/g;
const API_TERM = /`|\b(GET|POST|PUT|DELETE) \//;
// The service quotes a user's own text as Python does, and that text must stay as it is.
const USERS_TEXT = /(?<![\w`])(['"])(?:\\.|(?!\1)[^\\])*\1(?!\w)/g;
const PLACEHOLDER = /\0(\d+)\0/g;

const controlNamed = (name) =>
  FORMS.map((form) => form.querySelector(`label [name="${name}"]`)).find(Boolean);

/** The names of the controls that a message speaks of. */
export const controlsIn = (message) =>
  [...masked(message).text.matchAll(FIELD)].map(([, name]) => name).filter(controlNamed);

/** Advice that cannot be followed in the console is left out, and so is all after `most` sentences. */
export function inPageTerms(message, most = Infinity) {
  const { text, hidden } = masked(message);
  const rephrased = PHRASES.reduce((sofar, phrase) => sofar.replace(...phrase), text);
  const [fact, ...advice] = rephrased
    .replace(FIELD, asControl)
    .split(/(?<=[.?]) (?=[A-Z“`]|the earlier model)/);
  return [fact.replaceAll("`", ""), ...advice.filter((sentence) => !API_TERM.test(sentence))]
    .slice(0, most)
    .map((sentence) => sentence.replace(/^the /, "The "))
    .join(" ")
    .replace(PLACEHOLDER, (_, place) => hidden[place]);
}

function masked(message) {
  const hidden = [];
  const text = message
    .replace(/(`\w+`(?: to)? )"(\w+)"/g, "$1$2")
    .replace(USERS_TEXT, (own) => `\0${hidden.push(own) - 1}\0`)
    .replace(/(?<![`.\w])(max_seconds|max_vectors|cell_rows|tol)\b(?!`)/g, "`$1`"); // the solver's messages have no backticks
  return { text, hidden };
}

/** A field becomes its control's label, and a value after it becomes the entry in that control's menu. */
function asControl(whole, name, values = "") {
  const control = controlNamed(name);
  if (!control) return whole;
  const texts = document.createNodeIterator(control.closest("label"), NodeFilter.SHOW_TEXT, (node) =>
    node.data.trim() ? NodeFilter.FILTER_ACCEPT : NodeFilter.FILTER_SKIP,
  );
  const entries = new Map([...(control.options ?? [])].map(({ value, text }) => [value, quoted(text)]));
  return (
    quoted(texts.nextNode().data.trim()) + values.replace(/[\w-]+/g, (word) => entries.get(word) ?? word)
  );
}
