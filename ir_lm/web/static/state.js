// Everything that the page shows is in its address, under the API's own names where it has them.
// The second ranking is `vs`, and its parameters are `vs.mu` and so on.

import { element } from "./dom.js";
import { enterNewPlace } from "./place.js";

export const PAGE_SIZE = 10;
export const MOST_SHOWN = 1000;

const TEXTS = ["q", "sort", "doc", "passage"];
const SWITCHES = ["operators", "passages"];
const LISTS = ["where", "relevant", "like", "mark", "open"];

/**
 * Beside the names above, it has `k`, the number of results shown, and `sides`, which holds one or
 * two rankings. Each is a `model` as it is spelt, or "" for the server's own, and its `parameters`.
 */
export const state = {};

/** What the index is and can do: `info` and `menu`, as the server gives them. */
export const index = {};

/** It sends "change" when the page must be drawn again, with a `detail` that says how. */
export const changes = new EventTarget();

export function readState() {
  const given = new URLSearchParams(location.search);
  for (const name of TEXTS) state[name] = given.get(name) ?? "";
  for (const name of SWITCHES) state[name] = ["true", "1"].includes(given.get(name));
  for (const name of LISTS) state[name] = [...new Set(given.getAll(name))];
  const k = parseInt(given.get("k"));
  state.k = k > 0 ? Math.min(k, MOST_SHOWN) : PAGE_SIZE;

  const model = [given.get("model"), given.get("preset")].filter(Boolean).join("+");
  state.sides = [{ model, parameters: parametersAmong(given, "") }];
  if (given.get("vs")) {
    state.sides.push({ model: given.get("vs"), parameters: parametersAmong(given, "vs.") });
  }
}

/** A stage's name may be left off its parameter's, as in `terms` for `rm3.terms`. */
export const isNameOf = (parameter, written) => `.${parameter.name}`.endsWith(`.${written}`);

/** Any other name, such as one that a mail program added to the link, is not ours. */
function parametersAmong(given, prefix) {
  const known = index.menu.flatMap((choice) => choice.parameters);
  const pairs = [...given]
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, value]) => [name.slice(prefix.length), value])
    .filter(([name]) => known.some((parameter) => isNameOf(parameter, name)));
  return Object.fromEntries(pairs);
}

function addressOf(shown) {
  const [first, second] = shown.sides;
  const asSecond = ([name, value]) => [name === "model" ? "vs" : `vs.${name}`, value];
  const pairs = [
    ...[...TEXTS, ...SWITCHES].map((name) => [name, shown[name]]),
    ["k", shown.k !== PAGE_SIZE && shown.k],
    ...rankingPairs(first),
    ...(second ? rankingPairs(second).map(asSecond) : []),
    ...LISTS.flatMap((name) => shown[name].map((value) => [name, value])),
  ];
  const search = String(new URLSearchParams(pairs.filter(([, value]) => value)));
  return location.pathname + (search && `?${search}`);
}

/** Change the address only, for what is already on the page. */
export function note(changed) {
  Object.assign(state, changed);
  history.replaceState(history.state, "", addressOf(state));
}

/** Change the page, without a new step for Back. */
export function adjust(changed, how = {}) {
  note(changed);
  changes.dispatchEvent(new CustomEvent("change", { detail: how }));
}

/** Change the page, so that Back undoes it. */
export function go(changed, how = {}) {
  const address = addressOf({ ...state, ...changed });
  if (address !== location.pathname + location.search) enterNewPlace(address);
  adjust(changed, how);
}

/** Go to other results, which start again from their first page. */
export const narrow = (changed, how) => go({ ...changed, k: PAGE_SIZE }, how);

/** What a new query changes. It keeps the filters, the order and the rankings. */
export function newQuery(q) {
  const changed = { q, doc: "", passage: "" };
  if (q === state.q) return changed;
  // The name of what is open under one result has its id, after two colons.
  const open = state.open.filter((name) => name.split(":").length < 3);
  return { ...changed, k: PAGE_SIZE, relevant: [], like: [], mark: [], open };
}

/** A true link, which can also be opened in another tab. */
export function link(changed, attributes, ...children) {
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changed, { top: true });
  };
  const href = addressOf({ ...state, ...changed });
  return element("a", { href, click, ...attributes }, children);
}

export const withItem = (list, item, isIn) => [
  ...list.filter((other) => other !== item),
  ...(isIn ? [item] : []),
];

export const isOpen = (name) => state.open.includes(name);

export const setOpen = (name, open) => note({ open: withItem(state.open, name, open) });

/** A `details` that stays open or closed when the page is drawn again. */
export function disclosure(name, summary, ...children) {
  // Its own event "toggle" comes late, and also comes when it is made open.
  const click = () => setOpen(name, !made.open);
  const heading = element("summary", { id: `open:${name}`, click }, summary);
  const made = element("details", { open: isOpen(name) }, heading, children);
  return made;
}

export const hasQuery = () => Boolean(state.q.trim() || state.like.length || state.relevant.length);

export const isByDocument = () => "passage_words" in index.info && !state.passages;

export function rankingPairs({ model, parameters }) {
  return [...(model ? [["model", model]] : []), ...Object.entries(parameters)];
}

/** What the server needs in order to rank as one side does. */
export function searchPairs(side, where = state.where) {
  return [
    ["q", state.q],
    ["operators", state.operators || "lenient"],
    ["by_document", isByDocument()],
    ...where.map((condition) => ["where", condition]),
    ...["relevant", "like"].flatMap((name) => state[name].map((id) => [name, id])),
    ...rankingPairs(side),
  ];
}
