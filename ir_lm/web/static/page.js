// The page. Whatever the user does changes the state, and `show` then draws that state.
//
//   state, place                               the address, and the reader's place at each step
//   api, search                                asking the server
//   suggestions, toolbar                       what is round the query box
//   rankings-panel, controls, setting, ranking choosing a ranking
//   results, hit, filters, conditions, marks   what was found
//   why, language-model, table, document       what opens from a result
//   dom, format                                elements, and numbers as text

import { ask, problem } from "./api.js";
import { backButton, documentView } from "./document.js";
import { afterClick, byId, fill, focus, refill } from "./dom.js";
import { counted } from "./format.js";
import { learnTitles, showMarks } from "./marks.js";
import { arrive, leavePlace } from "./place.js";
import { showControls, showEffects } from "./rankings-panel.js";
import { foundView, totalInWords } from "./results.js";
import { isSearching, search, searchOn } from "./search.js";
import { changes, go, index, newQuery, readState, state } from "./state.js";
import { offerSuggestions } from "./suggestions.js";
import { shareScales } from "./table.js";
import { showToolbar } from "./toolbar.js";

const PATIENCE_MILLISECONDS = 3000;

let request = null;
let lastFound = null;
/** The query that the box was last given. Until that changes, the box is the user's. */
let queryShown = "";

/**
 * What is on the screen stays until all of its successor is ready, so that nothing jumps.
 * `how` may ask for `more` of the same results, for the `top`, and for an id to be `focused`.
 */
async function show(how = {}) {
  request?.abort();
  request = new AbortController();
  const { signal } = request;
  if (state.q !== queryShown) byId("query").value = state.q;
  queryShown = state.q;
  byId("hint").hidden = state.operators || index.info.minimal;
  document.body.ariaBusy = "true";

  const silence = new Error("The server has not answered yet. The page is still waiting for it.");
  const slow = setTimeout(() => showProblem(silence), PATIENCE_MILLISECONDS);
  signal.addEventListener("abort", () => clearTimeout(slow));
  const prepare = state.doc ? prepareDocument : prepareResults;
  const draw = await prepare(how, signal).catch((error) => () => showProblem(error));
  clearTimeout(slow);
  await afterClick();
  if (signal.aborted) return;

  if (how.top) scrollTo(0, 0);
  draw();
  arrive();
  if (how.focused) focus(how.focused);
  document.body.ariaBusy = "false";
}

/** Fetch and make the results, and return the function that puts them on the screen. */
async function prepareResults(how, signal) {
  const earlier = how.more && lastFound;
  if (!how.more) lastFound = null;
  const [found] = await Promise.all([
    earlier ? searchOn(earlier, signal) : search(signal),
    showControls(signal),
  ]);
  const answers = found.answers.filter((answer) => !answer.error);
  await learnTitles(
    answers.flatMap((answer) => answer.hits),
    signal,
  );
  await afterClick();
  const view = await foundView(found);
  if (answers.some((answer) => answer.documents !== index.info.documents)) await learnIndex();
  return () => {
    lastFound = found;
    showOnly("searching", view);
    showToolbar(found.keys, () => showEffects(found.answers, signal));
    showEffects(found.answers, signal);
    showMarks();
    shareScales();
    document.title = state.q ? `${state.q} · ir-lm` : "ir-lm";
    byId("status").textContent = isSearching() ? answers.map(totalInWords).join(", and ") : "";
  };
}

async function prepareDocument(how, signal) {
  const { title, content, shown } = await documentView(signal);
  return () => {
    showOnly("document", content);
    document.title = `${title} · ir-lm`;
    shown();
  };
}

function showProblem(error) {
  if (state.doc) showOnly("document", [backButton(), problem(error)]);
  else showOnly("searching", problem(error));
}

function showOnly(part, content) {
  byId("searching").hidden = part !== "searching";
  byId("document").hidden = part !== "document";
  refill(byId("found"), part === "searching" && content);
  refill(byId("document"), part === "document" && content);
}

async function learnIndex() {
  const [info, menu] = await Promise.all([ask("info"), ask("models")]);
  Object.assign(index, { info, menu });
  byId("collection").textContent = counted(info.whole_documents ?? info.documents, "document");
  byId("field-hint").hidden = info.fields.length < 2;
  byId("field-hint").textContent = `${info.fields[0]}:word`;
}

function listen() {
  const box = byId("query");
  byId("search").addEventListener("submit", (event) => {
    event.preventDefault();
    go(newQuery(box.value), { top: true });
  });
  changes.addEventListener("change", ({ detail }) => show(detail));
  addEventListener("popstate", () => {
    leavePlace();
    readState();
    queryShown = null;
    show();
  });
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox], [type=range]), select");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    box.focus();
    box.select();
  });
  offerSuggestions(box, byId("suggestions"), () => !index.info.minimal && !state.operators);
}

async function start() {
  if (!location.search) focus("query");
  await learnIndex();
  readState();
  listen();
  await show();
}

start().catch((error) => fill(byId("found"), problem(error)));
