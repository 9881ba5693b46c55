// What a search found: the filters, and a column of results for each ranking.

import { problem } from "./api.js";
import { element, isolated } from "./dom.js";
import { activeFilters, filterPanel } from "./filters.js";
import { counted, sentence, whole } from "./format.js";
import { hitItem } from "./hit.js";
import { feedbackChips } from "./marks.js";
import { nameOf } from "./ranking.js";
import { controls, sideLabel } from "./rankings-panel.js";
import { isSearching } from "./search.js";
import { MOST_SHOWN, PAGE_SIZE, adjust, disclosure, link, newQuery, state } from "./state.js";

const EXPANSION_NAMED = 5;

/** It is ready once any panels that are open under the results have loaded. */
export async function foundView({ keys, answers }) {
  const { facets = {} } = answers[0];
  const hasCounts = Object.values(facets).some((values) => values.length);
  const columns = isSearching()
    ? element("div.sides", {}, await Promise.all(answers.map(column)))
    : welcome(answers[0], keys);
  return element(
    hasCounts && answers.length === 1 ? "div.with-sidebar" : "div",
    {},
    keys.length > 0 && [skipLink(), filterPanel(keys, facets)],
    element("div.listing", {}, activeFilters(), feedbackChips(), columns, moreButton(answers)),
  );
}

export function totalInWords({ total }) {
  return total ? counted(total, state.passages ? "passage" : "result") : "No results";
}

function skipLink() {
  const click = () => document.querySelector(".listing [tabindex]")?.focus();
  return element("button.link.skip", { click }, "Skip to the results");
}

function welcome({ error, documents }, keys) {
  if (error) return problem(error);
  const invitation = documents
    ? [
        "Search the collection",
        keys.length > 0 && [", or ", link({ sort: "id" }, {}, "browse it")],
        ".",
      ]
    : "The index has no documents yet. Any that are added can be searched here at once.";
  return element("p.quiet", { id: "welcome", tabindex: -1 }, invitation);
}

async function column(answer, at, answers) {
  const content = answer.error
    ? problem(answer.error)
    : await list(answer, at, answers[1 - at]?.hits);
  return element("section.column.side", { "aria-label": sideLabel(at) }, content);
}

async function list(answer, column, rivals) {
  const { hits, notice, correction, expansion } = answer;
  const rivalRanks = rivals && new Map(rivals.map((hit) => [hit.id, hit.rank]));
  const items = await Promise.all(hits.map((hit) => hitItem(hit, { answer, column, rivalRanks })));
  const shared = rivals && hits.filter((hit) => rivalRanks.has(hit.id)).length;
  return [
    element(
      "div.summary",
      {},
      element("h2", { id: `summary:${column}`, tabindex: -1 }, totalInWords(answer)),
      controls.length > 1 && element("strong.ranking", {}, nameOf(controls[column].ranking)),
      rivals && element("span.quiet", {}, `${shared} of the first ${hits.length} in both`),
      element("span.quiet.technical", {}, `${answer.milliseconds.toFixed(1)} ms`),
    ),
    correction &&
      element(
        "p.correction",
        {},
        "Did you mean ",
        link(newQuery(correction), {}, isolated(correction)),
        "?",
      ),
    notice && element("p.notice.quiet", {}, `${sentence(notice)}.`),
    expansion.length > 0 && expansionWords(expansion, column),
    element("ol.hits", { role: "list" }, items),
  ];
}

function expansionWords(expansion, column) {
  const named = expansion.slice(0, EXPANSION_NAMED).map(([word]) => word);
  if (expansion.length > EXPANSION_NAMED) named.push("…");
  const summary = `Expanded with ${counted(expansion.length, "word")}: ${named.join(", ")}`;
  const chip = ([word, share]) =>
    element("span.chip", {}, isolated(word), " ", element("small.quiet", {}, share.toFixed(3)));
  const words = element("div.chips", {}, expansion.map(chip));
  return element("div.expansion", {}, disclosure(`expansion:${column}`, summary, words));
}

function moreButton(answers) {
  const total = Math.max(...answers.map((answer) => answer.total ?? 0));
  if (!isSearching() || total <= state.k) return null;
  const shown = `${whole(state.k)} of ${whole(total)}`;
  if (state.k >= MOST_SHOWN) {
    return element("p.more.quiet", {}, `These are the first ${shown}. Add a word or a filter.`);
  }
  const firstNew = `title:0:${state.k + 1}`;
  const k = Math.min(state.k + PAGE_SIZE, MOST_SHOWN);
  const click = () => adjust({ k }, { more: true, focused: firstNew });
  const button = element("button", { id: "more", click }, "More results");
  return element("p.more", {}, button, element("span.quiet", {}, shown));
}
