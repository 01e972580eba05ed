// The curl and Python lines that ask for a prediction.

import { fill, view } from "../dom.js";
import { storedKey } from "../key.js";

/** The key itself is never shown: the lines read it from the environment. */
export function snippets(model, row, isByTarget) {
  const url = `${location.origin}/predict`;
  return [
    snippet("curl", curl(url, model, row)),
    snippet("Python, with pnpe", pythonClient(model, row, isByTarget)),
    snippet("Python, without pnpe", python(url, model, row)),
  ];
}

/** JSON in which nothing is invisible, or can act on the terminal that it is pasted into. */
const json = (value) =>
  JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** An object with a line for each cell. A JSON string, number or list of numbers is a Python one too, but null is not. */
function rowLines(row, nothing, indent) {
  const cell = ([name, value]) => `${indent}${json(name)}: ${value === null ? nothing : json(value)}`;
  return `{\n${Object.entries(row).map(cell).join(",\n")}\n}`;
}

function curl(url, model, row) {
  const parts = [
    `curl ${shellQuoted(url)}`,
    storedKey() && '-H "Authorization: Bearer $PNPE_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${shellQuoted(`{"model": ${json(model)}, "rows": [${rowLines(row, "null", "    ")}]}`)}`,
  ];
  return parts.filter(Boolean).join(" \\\n  ");
}

function pythonClient(model, row, isByTarget) {
  const lines = [
    storedKey() ? "import os\nimport pnpe\n" : "import pnpe\n",
    `client = pnpe.Client(${json(location.origin)}${storedKey() ? ', os.environ["PNPE_API_KEY"]' : ""})`,
    `row = ${rowLines(row, "None", "    ")}`,
    `print(client.predict(${json(model)}, [row])${isByTarget ? "" : "[0]"})`,
  ];
  return lines.join("\n");
}

function python(url, model, row) {
  const lines = [
    storedKey() ? "import os\nimport httpx\n" : "import httpx\n",
    `row = ${rowLines(row, "None", "    ")}`,
    "answer = httpx.post(",
    `    ${json(url)},`,
    `    json={"model": ${json(model)}, "rows": [row]},`,
    storedKey() && '    headers={"Authorization": "Bearer " + os.environ["PNPE_API_KEY"]},',
    ")",
    "print(answer.json())",
  ];
  return lines.filter(Boolean).join("\n");
}

function snippet(title, code) {
  const parts = view("snippet", { title, code });
  // Browsers offer the clipboard only on HTTPS and on this machine. Selecting the text works anywhere.
  parts.copy.onclick = async () => {
    getSelection().selectAllChildren(parts.code);
    await navigator.clipboard?.writeText(code);
    fill(parts.copy, navigator.clipboard ? "Copied" : "Selected");
  };
  return parts.root;
}
