// Fetching all that a page of results needs.

import { ask } from "./api.js";
import { clickedKey } from "./conditions.js";
import { hasQuery, index, searchPairs, state } from "./state.js";

const MOST_CATEGORIES = 8;
const VALUES_COUNTED = 50;

export const isSearching = () => hasQuery() || state.where.length > 0 || state.sort !== "";

/** The index's `keys`, and for each side the server's `answers`: its results, or an `error`. */
export async function search(signal) {
  // Asked each time, since a commit may have brought new keys.
  const keys = await ask("keys", [], signal);
  const categories = keys
    .filter((key) => key.is_category)
    .slice(0, MOST_CATEGORIES)
    .map((key) => key.name);
  const answers = state.sides.map((side, column) =>
    (column ? firstHits(side, [], signal) : firstSide(categories, signal)).catch((error) => ({
      error,
    })),
  );
  return { keys, answers: await Promise.all(answers) };
}

/** The same results, lengthened to `state.k`. */
export async function searchOn({ keys, answers }, signal) {
  const lengthened = answers.map(async (answer, column) => {
    if (answer.error) return answer;
    const { hits } = answer;
    const page = [
      ["offset", hits.length],
      ["k", state.k - hits.length],
    ];
    const further = await ask("search", [...listPairs(state.sides[column]), ...page], signal);
    // A commit in between may have pushed a result down to the next page.
    const shown = new Set(hits.map((hit) => hit.id));
    return { ...answer, hits: [...hits, ...further.filter((hit) => !shown.has(hit.id))] };
  });
  return { keys, answers: await Promise.all(lengthened) };
}

/** Whether two rankings give the first results the same scores. */
export async function scoreAlike(sides, signal) {
  const [first, second] = await Promise.all(
    sides.map((side) => ask("search", searchPairs(side), signal)),
  );
  const isAlike = (hit, at) => Math.abs(hit.score - second[at].score) < 1e-6;
  return first.length > 0 && first.length === second.length && first.every(isAlike);
}

const listPairs = (side) => [...searchPairs(side), ...(state.sort ? [["sort", state.sort]] : [])];

const facetPairs = (keys) => [
  ...keys.map((key) => ["facet", key]),
  ["facet_values", VALUES_COUNTED],
];

function firstHits(side, further, signal) {
  return ask("results", [...listPairs(side), ["k", state.k], ["total", true], ...further], signal);
}

/** Only the first side is counted by its values, and offers another query. */
async function firstSide(categories, signal) {
  const [side] = state.sides;
  const clicked = categories.filter((key) => state.where.some((it) => clickedKey(it) === key));
  const further = [...facetPairs(categories), ["correction", !state.operators]];
  const [answer, ...otherCounts] = await Promise.all([
    firstHits(side, further, signal),
    ...clicked.map((key) => countsWithout(key, signal)),
  ]);
  Object.assign(answer.facets, ...otherCounts);
  if (!answer.total) answer.correction ??= await completion(answer, signal);
  return answer;
}

/** A key's counts ignore its own filter, so that its other values are still there to click. */
async function countsWithout(key, signal) {
  const where = state.where.filter((condition) => clickedKey(condition) !== key);
  const pairs = [...searchPairs(state.sides[0], where), ["k", 1], ...facetPairs([key])];
  return (await ask("results", pairs, signal)).facets;
}

/** A word that the collection lacks may be the start of one that it has. */
async function completion({ left_out }, signal) {
  if (!left_out.length || state.operators || index.info.minimal) return null;
  const [best] = await ask("suggest", [["q", state.q.trim()]], signal).catch(() => []);
  return best === state.q.trim() ? null : best;
}
