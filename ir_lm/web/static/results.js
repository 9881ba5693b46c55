// One model's list of results.

import { counted, element, fill, fixed, problem } from "./dom.js";
import { PANELS, shortModel, spelt } from "./panels.js";

const FACTS_SHOWN = 3;
const FACT_CHARACTERS = 40;

/**
 * `view` holds the page's `state`, this `column`'s number, the `rivals` in the other column if any,
 * the set of `marked` ids, and the callbacks `mark(id, on)` and `opened()`.
 */
export function resultList(results, view) {
  const { hits, notice, expansion } = results;
  const ranks = view.rivals && new Map(view.rivals.map((hit) => [hit.id, hit.rank]));
  const facts = [
    counted(hits.length, "result"),
    ranks && `${hits.filter((hit) => ranks.has(hit.id)).length} in both`,
    `${results.milliseconds.toFixed(1)} ms`,
    [shortModel(results.model.split(" >> ")[0]), ...stageNames(results.parameters)].join(" + "),
  ];
  return [
    element("p.summary.quiet", { title: results.model }, facts.filter(Boolean).join(" · ")),
    notice && element("p.notice", {}, notice[0].toUpperCase() + notice.slice(1)),
    expansion.length > 0 && expansionTerms(expansion),
    hits.length
      ? element(
          "ol.hits",
          { role: "list" },
          hits.map((hit) => item(hit, ranks, view)),
        )
      : element("p.nothing", {}, "No document matches."),
  ];
}

function stageNames(parameters) {
  return new Set(Object.keys(parameters).flatMap((name) => name.split(".").slice(0, -1)));
}

function expansionTerms(expansion) {
  const term = ([word, share]) => [
    element("bdi.chip", {}, word, " ", element("small.quiet", {}, share.toFixed(3))),
    " ",
  ];
  const first = expansion
    .slice(0, 5)
    .map(([word]) => word)
    .join(", ");
  return element(
    "details.expansion",
    {},
    element(
      "summary",
      {},
      `Expanded with ${counted(expansion.length, "term")}: ${first}`,
      expansion.length > 5 && " …",
    ),
    element("p", {}, expansion.map(term)),
  );
}

function item(hit, ranks, view) {
  const facts = Object.entries(hit.metadata ?? {})
    .map(([key, value]) => `${key}: ${spelt(value)}`)
    .filter((fact) => fact.length <= FACT_CHARACTERS)
    .slice(0, FACTS_SHOWN);
  if (hit.title) facts.unshift(hit.id);
  const panels = PANELS.filter((it) => !it.needsText || "snippet" in hit).map((it) =>
    panel(it, hit, view),
  );
  const mark = element("input.mark", {
    type: "checkbox",
    value: hit.id,
    checked: view.marked.has(hit.id),
    "aria-label": `Mark ${hit.title || hit.id}`,
    change: () => view.mark(hit.id, mark.checked),
  });
  return element(
    "li.hit",
    {},
    element(
      "div.heading",
      {},
      element("span.rank.quiet", {}, hit.rank),
      element("h3", {}, element("bdi", {}, hit.title || hit.id)),
      ranks && movement(hit.rank, ranks.get(hit.id)),
      element("span.score", { title: `Score ${hit.score}` }, fixed(hit.score)),
    ),
    facts.length > 0 &&
      element(
        "p.facts.quiet",
        {},
        facts.map((fact, at) => [at > 0 && " · ", element("bdi", {}, fact)]),
      ),
    Boolean(hit.snippet) && element("p.snippet", { dir: "auto" }, highlighted(hit)),
    element(
      "div.actions",
      {},
      panels.map((it) => it.button),
      element("label", {}, mark, "Mark"),
    ),
    panels.map((it) => it.body),
  );
}

function movement(rank, rival) {
  if (rival === undefined)
    return element("span.move.only", { title: "Not among the other model’s results" }, "only here");
  if (rival === rank) return null;
  const label = `The other model ranks it ${rival}`;
  const [kind, arrow] = rival > rank ? ["up", "▲"] : ["down", "▼"];
  return element(
    `span.move.${kind}`,
    { role: "img", title: label, "aria-label": label },
    `${arrow} ${Math.abs(rival - rank)}`,
  );
}

function highlighted({ snippet, highlights }) {
  // The server counts code points, and a JavaScript string counts UTF-16 units.
  const characters = Array.from(snippet);
  const edges = [0, ...highlights.flat()];
  return edges.map((start, at) => {
    const piece = characters.slice(start, edges[at + 1]).join("");
    return at % 2 ? element("mark", {}, piece) : piece;
  });
}

function panel({ name, label, load }, hit, { state, column, opened }) {
  const key = `${name}:${column + 1}:${hit.id}`;
  const body = element(`div.panel.${name}`, { role: "group", "aria-label": label });
  const button = element("button.link", { click: toggle }, label);

  function toggle() {
    state.open = body.hidden ? [...state.open, key] : state.open.filter((it) => it !== key);
    opened();
    show();
  }

  async function show() {
    body.hidden = !state.open.includes(key);
    button.setAttribute("aria-expanded", String(!body.hidden));
    if (body.hidden) return;
    fill(body, element("p.quiet", {}, "Loading…"));
    fill(body, await load(hit.id, state, state.sides[column]).catch(problem));
  }

  show();
  return { button, body };
}
