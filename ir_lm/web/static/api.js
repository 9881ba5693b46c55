// Asking the server, and showing why it did not answer.

import { element, highlighted } from "./dom.js";

/** `pairs` is a list of [name, value]. A refusal throws, with the server's message. */
export async function ask(path, pairs = [], signal = undefined) {
  let response;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(pairs)}`, { signal });
  } catch {
    throw new Error("The server cannot be reached. Is ir-lm serve still running?");
  }
  if (response.ok) return JSON.parse(await response.text(), keepingDigits);
  const refusal = await response.json().catch(() => ({}));
  const error = new Error(refusal.error ?? `The server answered with status ${response.status}.`);
  throw Object.assign(error, { position: refusal.position, query: new Map(pairs).get("q") });
}

/** An integer that a double would round, such as a long id among the metadata, stays as text. */
function keepingDigits(_, value, { source = "" } = {}) {
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value;
}

export function problem({ message, position, query }) {
  if (position == null) return element("p.problem", { role: "alert" }, message);
  // The message's other lines point at the place, which only works in a terminal.
  const [reason] = message.split("\n");
  const rest = Array.from(query).slice(position).join("");
  const length = Array.from(rest.match(/^[^\s()]*/)[0]).length || 1;
  const marked = highlighted(`${query} `, [[position, position + length]]);
  return element("p.problem", { role: "alert" }, reason, element("code", {}, marked));
}
