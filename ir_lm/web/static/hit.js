// One result, and the panels that open under it.

import { problem } from "./api.js";
import { element, fill, highlighted, isolated } from "./dom.js";
import { fixed, spelt } from "./format.js";
import { languageModel } from "./language-model.js";
import { markControls } from "./marks.js";
import { hasQuery, isOpen, link, setOpen, state } from "./state.js";
import { shareScales } from "./table.js";
import { why } from "./why.js";

const FACTS_SHOWN = 3;
const FACT_CHARACTERS = 40;

/** `list` has the `answer` that holds the hit, its `column`, and any other column's `rivalRanks`. */
export async function hitItem(hit, list) {
  const { column, rivalRanks } = list;
  const panels = [
    hasQuery() && panel("why", "Why this score", why, hit, list),
    panel("model", "Language model", languageModel, hit, list),
  ].filter(Boolean);
  await Promise.all(panels.map((it) => it.loaded));
  return element(
    "li.hit",
    {},
    element(
      "div.heading",
      {},
      element("span.rank.quiet", {}, hit.rank),
      element("h3", {}, title(hit, column)),
      rivalRanks && movement(hit.rank, rivalRanks.get(hit.id)),
      hasQuery() && element("span.score.technical", {}, fixed(hit.score)),
    ),
    facts(hit),
    hit.snippet
      ? element("p.snippet", { dir: "auto" }, highlighted(hit.snippet, hit.highlights))
      : null,
    element(
      "div.actions",
      {},
      panels.map((it) => it.button),
      markControls(hit, `mark:${column}:${hit.rank}`),
    ),
    panels.map((it) => it.body),
  );
}

/** A minimal index has no text to open. */
function title(hit, column) {
  const doc = hit.document_id ?? hit.id;
  const attributes = { id: `title:${column}:${hit.rank}` };
  const text = isolated(hit.title || doc);
  if (!("snippet" in hit)) return element("span", { ...attributes, tabindex: -1 }, text);
  return link({ doc, passage: hit.passage_id ?? "" }, attributes, text);
}

/** The id, the value that is sorted by, and a few short values that do not repeat the id. */
function facts({ id, document_id = id, title, metadata = {} }) {
  const sortKey = state.sort.replace(/^-/, "");
  const inWords = ([key, value]) => `${key}: ${spelt(value)}`;
  const entries = Object.entries(metadata);
  const sorted = entries.filter(([key]) => key === sortKey).map(inWords);
  const isNews = ([, value]) => !String(value).startsWith(`${document_id}.`) && value !== id;
  const short = entries
    .filter(isNews)
    .map(inWords)
    .filter((fact) => fact.length <= FACT_CHARACTERS);
  const shown = [...new Set([...short.slice(0, FACTS_SHOWN), ...sorted])];
  if (id !== (title || document_id)) shown.unshift(id);
  return element(
    "p.facts.quiet",
    {},
    shown.map((fact, at) => [at > 0 && " · ", isolated(fact)]),
  );
}

function movement(rank, rival) {
  if (rival === undefined) return element("span.move.only", {}, "only here");
  if (rival === rank) return null;
  const label = `The other ranking has it at ${rival}`;
  const [kind, arrow] = rival > rank ? ["up", "▲"] : ["down", "▼"];
  const attributes = { role: "img", title: label, "aria-label": label };
  return element(`span.move.${kind}`, attributes, `${arrow} ${Math.abs(rival - rank)}`);
}

function panel(name, label, load, hit, { answer, column }) {
  const key = `${name}:${column + 1}:${hit.id}`;
  const side = state.sides[column];
  const body = element(`div.panel.${name}`, { role: "group", "aria-label": label });
  const button = element(`button.link.${name}`, { id: `open:${key}`, click: toggle }, label);

  async function toggle() {
    setOpen(key, body.hidden);
    await show();
    shareScales();
  }

  async function show() {
    body.hidden = !isOpen(key);
    button.setAttribute("aria-expanded", String(!body.hidden));
    fill(body, !body.hidden && element("p.quiet", {}, "Loading…"));
    if (!body.hidden) fill(body, await load(hit, side, { answer, key }).catch(problem));
  }

  return { button, body, loaded: show() };
}
