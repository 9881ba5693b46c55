// The panel "Language model": the words that set a document apart.

import { ask } from "./api.js";
import { element, isolated } from "./dom.js";
import { counted, percent, probability, shortModel, whole } from "./format.js";
import { rankingPairs } from "./state.js";
import { table } from "./table.js";

export async function languageModel(hit, side) {
  const model = await ask("language-model", [
    ...rankingPairs(side),
    ["id", hit.passage_id ?? hit.id],
  ]);
  const about = [
    `${counted(model.length, "word")}, ${whole(model.distinct_terms)} different. `,
    `Under ${shortModel(model.model)}, smoothing gives ${percent(model.collection_share)} of the`,
    " probability. ",
  ];
  if (!model.terms.length) {
    return element("p", {}, about, "So no word is likelier here than in the collection.");
  }
  return [
    element("p", {}, about, "These words set the document apart most."),
    termsTable(model.terms.toSorted((a, b) => b.probability - a.probability)),
    element(
      "p.legend.quiet",
      {},
      element("span", {}, element("span.bar.smoothed"), "from smoothing"),
      element("span", {}, element("span.bar"), "from the document"),
    ),
  ];
}

function termsTable(terms) {
  const part = (kind, share) =>
    element(kind, { style: { width: percent(share / terms[0].probability) } });
  const bar = (term) =>
    element(
      "div.track",
      {
        role: "img",
        "aria-label": `${percent(term.from_collection / term.probability)} from smoothing`,
      },
      part("span.bar.smoothed", term.from_collection),
      part("span.bar", term.probability - term.from_collection),
    );
  const columns = [
    ["Word", (term) => isolated(term.term)],
    ["Count", (term) => whole(term.count), "count"],
    ["", bar, "picture"],
    ["p(w|d)", (term) => probability(term.probability), "wide"],
  ];
  return table(columns, terms);
}
