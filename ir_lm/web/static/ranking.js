// A ranking taken apart: its `model`, its `stages` in order, and the `parameters` that were set.

import { ask } from "./api.js";
import { index, isNameOf, rankingPairs } from "./state.js";

export const PLAIN = { model: "auto", stages: [], parameters: {} };

export const choiceNamed = (name) => index.menu.find((choice) => choice.name === name);

export const choicesOf = (kind) => index.menu.filter((choice) => choice.kind === kind);

const declaredBy = ({ model, stages }) =>
  [model, ...stages].flatMap((name) => choiceNamed(name)?.parameters ?? []);

export const nameOf = ({ model, stages }) => [model, ...stages].join(" + ");

/** The server reads the spelling. The parameters may be wrong, and must still reach their boxes. */
export async function takeApart(side, signal) {
  const spelling = rankingPairs({ model: side.model, parameters: {} });
  const read = await ask("ranking", spelling, signal).catch(() => PLAIN);
  const parameters = {};
  for (const declared of declaredBy(read)) {
    const written = Object.keys(side.parameters).find((name) => isNameOf(declared, name));
    const value = side.parameters[written] ?? read.parameters[declared.name];
    if (value != null && value !== declared.default) parameters[declared.name] = String(value);
  }
  return { model: read.model, stages: read.stages.filter(choiceNamed), parameters };
}

/** The side that spells a ranking, without the parameters of parts that it has lost. */
export function asSide(ranking) {
  const names = declaredBy(ranking).map((declared) => declared.name);
  const kept = Object.entries(ranking.parameters).filter(([name]) => names.includes(name));
  const model = [ranking.model, ...ranking.stages].join("+");
  return { model, parameters: Object.fromEntries(kept) };
}

/** A preset is no more than its stages, so no stage can run twice or unseen. */
const stagesOf = ({ kind, name, stages }) =>
  kind === "preset" ? stages.filter(choiceNamed) : [name];

export const isOn = (ranking, choice) =>
  stagesOf(choice).every((stage) => ranking.stages.includes(stage));

/** A stage is added at the end, and a preset takes the place of all the stages. */
export function turned(ranking, choice, on) {
  const own = stagesOf(choice);
  const others = ranking.stages.filter((stage) => !own.includes(stage));
  if (!on) return { ...ranking, stages: others };
  return { ...ranking, stages: choice.kind === "preset" ? own : [...others, ...own] };
}
