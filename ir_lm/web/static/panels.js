// What opens under a result: why it scored as it did, its language model, and its text.

import { ask } from "./api.js";
import { brief, counted, element, fixed, percent, probability } from "./dom.js";
import { modelPairs, queryPairs } from "./state.js";

const ROWS_AT_FIRST = 12;
const CHARACTERS_AT_FIRST = 20_000;

export const PANELS = [
  { name: "why", label: "Why this score", load: why },
  { name: "model", label: "Language model", load: languageModel },
  { name: "text", label: "Text", load: text, needsText: true },
];

async function why(id, state, side) {
  const explained = await ask("explain", [...queryPairs(state), ...modelPairs(side), ["id", id]]);
  const rows = explained.rows.map((row) => ({ ...row, lift: lift(row) }));
  const isLikelihood = rows.some((row) => row.probability != null);
  const least = rows.reduce((it, row) => Math.min(it, row.lift), 0);
  const span = rows.reduce((it, row) => Math.max(it, row.lift), 0) - least || 1;
  const total = rows.reduce((sum, row) => sum + row.lift, 0);
  const bar = ({ lift }) =>
    element(
      "div.track",
      { role: "img", "aria-label": signed(lift), title: signed(lift) },
      element("span.axis", { style: { left: percent(-least / span) } }),
      element(lift < 0 ? "span.bar.loss" : "span.bar", {
        style: {
          marginLeft: percent((Math.min(lift, 0) - least) / span),
          width: percent(Math.abs(lift) / span),
        },
      }),
    );
  const columns = [
    ["Term", termOf],
    [isLikelihood ? "Against the collection" : "Share", bar, "picture"],
    ["Count", (row) => row.count ?? ""],
    isLikelihood && ["p(w|d)", (row) => probability(row.probability), "spare"],
    isLikelihood && ["p(w|C)", (row) => probability(row.background), "spare"],
    ["Score", (row) => fixed(row.contribution)],
  ];
  const summary = isLikelihood
    ? `The collection’s own model gives this query ${fixed(explained.score - total)}. This document of ` +
      `${counted(explained.length, "word")} moves it by ${signed(total)}, to ${fixed(explained.score)}.`
    : `The terms add up to ${fixed(explained.score)}, in a document of ${counted(explained.length, "word")}.`;
  return [
    element("p", {}, summary),
    table(
      columns,
      rows.sort((a, b) => Math.abs(b.lift) - Math.abs(a.lift)),
    ),
    isLikelihood &&
      legend(["bar", "likelier here than in the collection"], ["bar.loss", "less likely"]),
  ];
}

/** What a row adds to the score, beyond what it would add under the collection's model. */
function lift(row) {
  return row.background
    ? row.contribution - row.weight * Math.log(row.background)
    : row.contribution;
}

function termOf({ term, kind, weight }) {
  const notes = [kind !== "word" && kind, weight != null && weight !== 1 && `×${brief(weight)}`];
  return [
    element("bdi", {}, term),
    " ",
    element("small.quiet", {}, notes.filter(Boolean).join(" ")),
  ];
}

const signed = (value) => (value >= 0 ? "+" : "") + fixed(value);

async function languageModel(id, state, side) {
  const parameters = modelPairs(side).filter(([name]) => name === "model" || !name.includes("."));
  let borrowed = false;
  const model = await ask("language-model", [...parameters, ["id", id]]).catch(() => {
    // BM25 has none. Any other failure comes again, and is shown.
    borrowed = true;
    return ask("language-model", [["id", id]]);
  });
  const most = Math.max(...model.terms.map((it) => it.probability));
  const bar = (term) =>
    element(
      "div.track",
      {
        role: "img",
        "aria-label": `${percent(term.from_collection / term.probability)} from the collection`,
      },
      element("span.bar.smoothed", { style: { width: percent(term.from_collection / most) } }),
      element("span.bar", {
        style: { width: percent((term.probability - term.from_collection) / most) },
      }),
    );
  const columns = [
    ["Term", (it) => element("bdi", {}, it.term)],
    ["Probability", bar, "picture"],
    ["Count", (it) => it.count],
    ["p(w|d)", (it) => probability(it.probability)],
  ];
  return [
    element(
      "p",
      {},
      borrowed && "The chosen ranking has no language model, so this is the default. ",
      `${counted(model.length, "word")}, ${model.distinct_terms.toLocaleString("en")} different. `,
      `Under ${shortModel(model.model)}, ${percent(model.collection_share)} of the probability comes from the `,
      "collection. These terms set the document apart most.",
    ),
    table(
      columns,
      model.terms.sort((a, b) => b.probability - a.probability),
    ),
    legend(["bar", "from the document"], ["bar.smoothed", "from smoothing"]),
  ];
}

export const shortModel = (name) =>
  name.replace(/=(\d+\.\d{5,})/g, (_, it) => `=${Number(Number(it).toPrecision(4))}`);

async function text(id) {
  const { fields, metadata } = await ask("document", [["id", id]]);
  const entries = [
    ...Object.entries(fields).map(([name, value]) => [name, [value].flat().join(" ")]),
    ...Object.entries(metadata).map(([name, value]) => [name, spelt(value)]),
  ];
  const pairs = entries.map(([name, value]) => {
    const shown = element("dd", { dir: "auto" }, value.slice(0, CHARACTERS_AT_FIRST));
    if (value.length > CHARACTERS_AT_FIRST) {
      shown.append(
        "… ",
        expander(
          `Show all ${counted(value.length, "character")}`,
          shown,
          () => (shown.textContent = value),
        ),
      );
    }
    return [element("dt.quiet", {}, name), shown];
  });
  return pairs.length ? element("dl", {}, pairs) : element("p", {}, "The document is empty.");
}

export const spelt = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** A column is its heading, a function from a row to its cell, and perhaps a class. */
function table(optionalColumns, rows) {
  const columns = optionalColumns.filter(Boolean);
  const line = (row) =>
    element(
      "tr",
      {},
      columns.map(([, cell, kind], at) =>
        element(at ? "td" : "th", { class: kind, scope: !at && "row" }, cell(row)),
      ),
    );
  const headings = columns.map(([heading, , kind]) =>
    element("th", { scope: "col", class: kind }, heading),
  );
  const body = element("tbody", {}, rows.slice(0, ROWS_AT_FIRST).map(line));
  const rest = rows.slice(ROWS_AT_FIRST);
  return [
    element("table", {}, element("thead", {}, element("tr", {}, headings)), body),
    rest.length > 0 &&
      expander(`Show ${rest.length} more`, body, () => body.append(...rest.map(line))),
  ];
}

/** A button that goes once it is used, and leaves the focus on what it opened. */
function expander(label, opened, expand) {
  const click = ({ target }) => {
    target.remove();
    expand();
    opened.tabIndex = -1;
    opened.focus({ preventScroll: true });
  };
  return element("button.link", { click }, label);
}

function legend(...keys) {
  return element(
    "p.legend.quiet",
    {},
    keys.map(([kind, label]) => element("span", {}, element(`span.${kind}`), label)),
  );
}
