// The panel "Why this score". Its rows are in the query's order, and add up to its total.

import { ask } from "./api.js";
import { element, isolated, refill } from "./dom.js";
import { brief, counted, fixed, probability, shortModel, signed, whole } from "./format.js";
import { disclosure, isOpen, searchPairs, setOpen } from "./state.js";
import { shareScales, signedBar, table } from "./table.js";

/** The kinds of row that only repeat the votes. */
const OF_VOTES = ["rescaling", "encoder"];

const VOTERS = { words: "The words", encoder: "The encoder" };

export async function why(hit, side, { answer, key }) {
  const explained = await ask("explain", [...searchPairs(side), ["id", hit.id]]);
  const { votes, notes } = explained;
  const rows = explained.rows
    .filter((row) => !OF_VOTES.includes(row.kind))
    .map((row) => withGain(row, answer));
  return [
    votes.length > 0 && votesTable(explained),
    rows.length > 0 && wordsPart(rows, explained, key),
    !votes.length && notes.map((text) => element("p.quiet", {}, `Note: ${text}.`)),
    disclosure(`working-${key}`, "The working", element("pre", {}, working(explained).join("\n"))),
  ];
}

/** A row's gain is what it adds beyond what it would for a document with nothing special. */
function withGain(row, { parameters, documents }) {
  const contribution = row.contribution ?? -Infinity;
  let usual = 0;
  if (row.background) usual = row.weight * Math.log(row.background);
  if (row.kind === "prior") usual = parameters["prior.weight"] * Math.log(1 / documents);
  return { ...row, contribution, gain: contribution - usual };
}

function sumOf(rows, label) {
  const sum = (name) => rows.reduce((total, row) => total + row[name], 0);
  return { label, contribution: sum("contribution"), gain: sum("gain") };
}

function votesTable({ votes, score }) {
  const columns = [
    ["Source", ({ name }) => VOTERS[name] ?? name],
    ["Own score", (it) => (it.score === undefined ? "" : fixed(it.score)), "wide"],
    ["", (it) => it.name in VOTERS && signedBar(it.vote, "vote"), "picture"],
    ["Gave", (it) => signed(it.vote), "figure"],
  ];
  const about = "The encoder’s own score is a cosine. Each score is put on a common scale.";
  return [element("p", {}, about), table(columns, votes, { name: "Total", vote: score })];
}

function wordsPart(rows, { model, length, votes }, key) {
  const total = sumOf(rows, "Total");
  const isLikelihood = rows.some((row) => row.probability != null);
  const unit = isLikelihood ? "gain" : model;
  const columns = [
    ["Term", (row) => row.label ?? termOf(row)],
    ["Count", (row) => (row.count == null ? "" : whole(row.count)), "count"],
    isLikelihood && ["p(w|d)", (row) => probability(row.probability), "wide spare"],
    isLikelihood && ["p(w|C)", (row) => probability(row.background), "wide spare"],
    ["", (row) => row !== total && signedBar(row.gain, unit), "picture"],
    isLikelihood && ["Gain", (row) => signed(row.gain), "figure"],
    ["Score", (row) => fixed(row.contribution), "figure"],
  ];
  const about = [
    votes.length ? "The words’ own score" : "The score",
    ` is by ${shortModel(model)}, for a text of ${counted(length, "word")}. `,
    isLikelihood && "A gain above 0 means likelier here than in the collection as a whole.",
  ];
  return [element("p", {}, about), withExpansionFolded(columns, rows, total, `feedback-${key}`)];
}

/** The many words that feedback added are one row, until it is opened. */
function withExpansionFolded(columns, rows, total, key) {
  const added = rows.filter((row) => row.kind === "expansion");
  const others = rows.filter((row) => row.kind !== "expansion");
  const holder = element("div");
  const click = () => {
    setOpen(key, !isOpen(key));
    draw();
    shareScales();
  };
  function draw() {
    const attributes = { id: `open:${key}`, "aria-expanded": String(isOpen(key)), click };
    const button = element(
      "button.link",
      attributes,
      `${counted(added.length, "word")} from feedback`,
    );
    const folded = isOpen(key) ? added : [sumOf(added, button)];
    const shown = added.length ? [...others, ...folded] : others;
    refill(holder, table(columns, shown, total), added.length > 0 && isOpen(key) && button);
  }
  draw();
  return holder;
}

function termOf({ term, kind, weight }) {
  const notes = [
    !["word", "expansion"].includes(kind) && kind,
    weight != null && weight !== 1 && `×${brief(weight)}`,
  ];
  return [isolated(term), " ", element("small.quiet", {}, notes.filter(Boolean).join(" "))];
}

/** The formula, and then the same with each word's numbers in it. */
function working({ formula, quantities, rows, likelihood_working }) {
  const values = Object.entries(quantities).map(([name, value]) => `${name} = ${value}`);
  return [
    formula && `${formula}\nwhere ${values.join(", ")}\n`,
    ...rows.map((row) => row.working && `${row.term}: ${row.working}`),
    likelihood_working && `\n${likelihood_working}`,
  ].filter(Boolean);
}
