// Marking results, and searching again from those that are marked.

import { ask } from "./api.js";
import { byId, checkbox, element, focus, refill } from "./dom.js";
import { chip } from "./filters.js";
import { isByDocument, narrow, newQuery, note, state, withItem } from "./state.js";

/** The server's limit. */
const MOST_MARKED = 50;

const titles = new Map();

const titleOf = (id) => titles.get(id) || id;

/** Learn the titles of the hits, and fetch those of any other documents that a chip will name. */
export async function learnTitles(hits, signal) {
  for (const hit of hits) titles.set(hit.id, hit.title);
  const fetchTitle = async (id) => {
    const pairs = Object.entries({ id, by_document: isByDocument() });
    const found = await ask("document", pairs, signal).catch(() => null);
    if (found) titles.set(id, [found.fields.title].flat().join(" "));
  };
  const named = [...state.mark, ...state.like, ...state.relevant];
  await Promise.all(named.filter((id) => !titles.has(id)).map(fetchTitle));
}

/** A result's box. Its buttons are seen only by the keyboard, which is far from the tray. */
export function markControls(hit, id) {
  const label = checkbox(id, state.mark.includes(hit.id), (on) => mark(hit.id, on), "Mark");
  label.control.value = hit.id;
  label.control.ariaLabel = `Mark ${titleOf(hit.id)}`;
  return element("span.marking", {}, label, searchButtons("button.link", "button.link"));
}

function mark(id, on) {
  const marked = withItem(state.mark, id, on);
  const isTooMany = new Set([...marked, ...state.like, ...state.relevant]).size > MOST_MARKED;
  if (on && isTooMany) return showMarks(`You can mark at most ${MOST_MARKED} documents.`);
  note({ mark: marked });
  showMarks();
}

/** Make the boxes and the tray agree with the state. */
export function showMarks(warning = null) {
  for (const box of document.querySelectorAll(".marking input")) {
    box.checked = state.mark.includes(box.value);
  }
  const keepOnly = (marked) => {
    note({ mark: marked });
    showMarks();
    focus(marked.length ? "unmark" : "summary:0");
  };
  const chipFor = (id) => chip(titleOf(id), () => keepOnly(withItem(state.mark, id, false)));
  byId("marked").hidden = !state.mark.length && !warning;
  refill(
    byId("marked"),
    warning && element("p.problem", { role: "alert" }, warning),
    element("strong", {}, `${state.mark.length} marked`),
    element("div.chips", {}, state.mark.map(chipFor)),
    searchButtons("button.primary", "button"),
    element("button", { id: "unmark", click: () => keepOnly([]) }, "Clear"),
  );
}

function searchButtons(first, second) {
  const refine = () => searchFromMarks("relevant", state.q);
  return [
    element(first, { click: () => searchFromMarks("like", "") }, "More like these"),
    state.q.trim() !== "" && element(second, { click: refine }, "Refine the query"),
  ];
}

function searchFromMarks(kind, q) {
  const ids = [...new Set([...state[kind], ...state.mark])];
  const changed = { ...newQuery(q), mark: [], like: [], relevant: [], [kind]: ids };
  narrow(changed, { top: true, focused: "summary:0" });
}

/** The documents that the results were found from. */
export function feedbackChips() {
  const kind = state.like.length ? "like" : "relevant";
  if (!state[kind].length) return null;
  const remove = (id) =>
    narrow({ [kind]: withItem(state[kind], id, false) }, { focused: "summary:0" });
  return element(
    "div.chips",
    { id: "feedback" },
    kind === "like" ? "More like" : "Refined with",
    state[kind].map((id) => chip(titleOf(id), () => remove(id))),
  );
}
