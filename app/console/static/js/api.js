// Calls the service's public API.

import { askForKey, storedKey } from "./key.js";
import { Problem } from "./problems.js";

const SILENT = {
  detail:
    "The service does not answer. Check that pnpe is running and that any file is still there, then try again.",
};

/** The response, once it is a success. After a 401 it asks for the key and tries again. */
export async function call(method, path, { json, headers = {}, ...options } = {}) {
  if (json) {
    options.body = JSON.stringify(json);
    headers["Content-Type"] = "application/json";
  }
  for (;;) {
    const key = storedKey();
    // A header holds bytes, and the service compares the key's UTF-8.
    if (key) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}`;
    const response = await fetch(path, { method, headers, ...options }).catch(() => {
      options.signal?.throwIfAborted();
      throw new Problem(SILENT);
    });
    if (response.ok) return response;
    const problem = await problemOf(response);
    const wantsKey = problem.status === 401 || problem.code === "predict_only";
    if (!wantsKey) throw problem;
    if (storedKey() === key && !(await askForKey())) {
      throw new Problem({ status: 401, detail: "This service needs an API key. Try again to enter it." });
    }
  }
}

async function problemOf(response) {
  const { status } = response;
  if (response.headers.get("Content-Type") === "application/problem+json")
    return new Problem(await response.json());
  return new Problem({
    status,
    detail: `A server in front of pnpe answered with status ${status}. Try again.`,
  });
}

export const get = async (path) => (await call("GET", path)).json();
export const send = async (method, path, json, signal) => (await call(method, path, { json, signal })).json();

/** `fields` may hold a `file`. */
export function sendForm(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return call("POST", path, { body });
}

/** Null if it was deleted. */
export const find = (path) =>
  get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
