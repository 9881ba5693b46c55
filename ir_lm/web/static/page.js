// The page: the form writes the state, and the state is drawn as one or two columns of results.

import { ask } from "./api.js";
import { Controls } from "./controls.js";
import { byId, counted, element, fill, problem } from "./dom.js";
import { resultList } from "./results.js";
import { hasQuery, modelPairs, queryPairs, readState, writeState } from "./state.js";
import { offerSuggestions } from "./suggestions.js";

const SETTLING_MILLISECONDS = 60;

const marked = new Set();
let state, menu, columns, request, settling;

function restore() {
  state = readState();
  byId("query").value = state.q;
  byId("k").value = state.k;
  byId("where").value = state.where.join("; ");
  byId("operators").checked = state.operators;
  byId("compare").checked = state.sides.length > 1;
  layOut();
  search();
}

function layOut() {
  const labels = state.sides.length > 1 ? ["First model", "Second model"] : ["Model"];
  columns = state.sides.map((side, at) => ({
    controls: new Controls(menu, side, labels[at], adjusted),
    results: element("div.results"),
  }));
  const section = ({ controls, results }, at) =>
    element(
      "section.column",
      { "aria-label": labels[at] },
      element("h2.unseen", {}, labels[at]),
      controls.element,
      results,
    );
  fill(byId("columns"), columns.map(section));
  document.body.classList.toggle("comparing", columns.length > 1);
}

/** A dragged slider fires at every stop, and browsers limit how often the address may change. */
function adjusted() {
  request?.abort();
  clearTimeout(settling);
  settling = setTimeout(() => {
    writeState(state, { remember: false });
    search();
  }, SETTLING_MILLISECONDS);
}

function go(changes) {
  Object.assign(state, changes);
  writeState(state, { remember: true });
  search();
}

async function search() {
  request?.abort();
  const { signal } = (request = new AbortController());
  document.title = state.q ? `${state.q} · ir-lm` : "ir-lm";
  showFeedback();
  showMarked();
  byId("welcome").hidden = hasQuery(state);
  byId("columns").setAttribute("aria-busy", String(hasQuery(state)));
  if (!hasQuery(state)) return columns.forEach((column) => fill(column.results));

  const shared = [...queryPairs(state), ...(state.k ? [["k", state.k]] : [])];
  const answers = await Promise.allSettled(
    state.sides.map((side) => ask("results", [...shared, ...modelPairs(side)], signal)),
  );
  if (signal.aborted) return;
  const opened = () => writeState(state, { remember: false });
  answers.forEach(({ value, reason }, column) => {
    const { controls, results } = columns[column];
    if (!value) return fill(results, problem(reason));
    const rivals = answers[1 - column]?.value?.hits;
    fill(results, resultList(value, { state, column, rivals, marked, mark, opened }));
    controls.showResolved(value.parameters);
    showSize(value.documents);
  });
  byId("columns").setAttribute("aria-busy", "false");
  byId("status").textContent = answers
    .flatMap(({ value }) => (value ? counted(value.hits.length, "result") : []))
    .join(", and ");
}

function showSize(documents) {
  byId("collection").textContent = counted(documents, "document");
}

function showFeedback() {
  const kind = state.like.length ? "like" : "relevant";
  const chip = (id) => {
    const click = () => {
      go({ [kind]: state[kind].filter((it) => it !== id) });
      byId("columns").querySelector("select").focus();
    };
    return element(
      "button.chip",
      { "aria-label": `Remove ${id}`, click },
      element("bdi", {}, id),
      " ×",
    );
  };
  byId("feedback").hidden = !state[kind].length;
  fill(
    byId("feedback"),
    element("span", {}, kind === "like" ? "More like" : "Refined with"),
    state[kind].map(chip),
  );
}

function mark(id, on) {
  marked[on ? "add" : "delete"](id);
  showMarked();
}

function showMarked() {
  for (const box of document.querySelectorAll("input.mark")) box.checked = marked.has(box.value);
  byId("marked").hidden = !marked.size;
  byId("marked-count").textContent = `${marked.size} marked`;
  byId("refine").hidden = !state.q.trim();
}

function useMarked(kind, q) {
  const ids = [...new Set([...state[kind], ...marked])];
  marked.clear();
  byId("query").value = q;
  go({ q, like: [], relevant: [], [kind]: ids, open: [] });
  byId("feedback").querySelector("button").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function submitted(event) {
  event.preventDefault();
  const q = byId("query").value;
  if (q !== state.q) {
    marked.clear();
    Object.assign(state, { like: [], relevant: [], open: [] });
  }
  const where = byId("where")
    .value.split(";")
    .map((it) => it.trim())
    .filter(Boolean);
  go({ q, where, k: byId("k").value, operators: byId("operators").checked });
}

function compared({ target }) {
  const [first] = state.sides;
  const other = menu.find((it) => it.kind === "model" && !first.model.startsWith(it.name));
  state.sides = target.checked ? [first, { model: other.name, parameters: {} }] : [first];
  layOut();
  go({});
}

function listen(info) {
  const form = byId("search");
  form.addEventListener("submit", submitted);
  for (const id of ["operators", "where", "k"])
    byId(id).addEventListener("change", () => form.requestSubmit());
  byId("compare").addEventListener("change", compared);
  byId("like").addEventListener("click", () => useMarked("like", ""));
  byId("refine").addEventListener("click", () => useMarked("relevant", state.q));
  byId("unmark").addEventListener("click", () => {
    document.querySelector("input.mark:checked")?.focus();
    marked.clear();
    showMarked();
  });
  addEventListener("popstate", restore);
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=checkbox], [type=range]), select");
    if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    byId("query").focus();
    byId("query").select();
  });
  offerSuggestions(
    byId("query"),
    byId("suggestions"),
    () => !info.minimal && !byId("operators").checked,
  );
}

async function start() {
  let info;
  [info, menu] = await Promise.all([ask("info"), ask("models")]);
  showSize(info.documents);
  byId("filter").hidden = !info.metadata_keys.length;
  byId("filter").title =
    `Conditions such as key=value or key>=3, joined by semicolons. Keys: ${info.metadata_keys.join(", ")}`;
  byId("where").placeholder = `${info.metadata_keys[0]}=…`;
  listen(info);
  // Keep what was typed while the page loaded.
  const typed = byId("query").value;
  restore();
  byId("query").value ||= typed;
}

start().catch((error) => fill(byId("columns"), problem(error)));
