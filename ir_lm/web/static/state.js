// Everything that the page shows is in its address, under the API's own names.
// The second model is `vs`, and its parameters are `vs.mu` and so on.

const LISTS = ["where", "relevant", "like"];
const SHARED = ["q", "k", "operators", "open", ...LISTS];

export function readState() {
  const given = new URLSearchParams(location.search);
  const sides = [{ model: given.get("model") || "auto", parameters: {} }];
  if (given.get("vs")) sides.push({ model: given.get("vs"), parameters: {} });
  for (const [name, value] of given) {
    if ([...SHARED, "model", "vs"].includes(name)) continue;
    if (!name.startsWith("vs.")) sides[0].parameters[name] = value;
    else if (sides[1]) sides[1].parameters[name.slice("vs.".length)] = value;
  }
  return {
    q: given.get("q") ?? "",
    k: given.get("k") ?? "",
    operators: ["true", "1"].includes(given.get("operators")),
    ...Object.fromEntries([...LISTS, "open"].map((name) => [name, given.getAll(name)])),
    sides,
  };
}

export function writeState(state, { remember }) {
  const [first, second] = state.sides;
  const pairs = [
    ...queryPairs(state),
    ["k", state.k],
    ...modelPairs(first).filter(([name, value]) => name !== "model" || value !== "auto"),
    ...(second ? modelPairs(second) : []).map(([name, value]) => [
      name === "model" ? "vs" : `vs.${name}`,
      value,
    ]),
    ...state.open.map((panel) => ["open", panel]),
  ];
  const search = String(new URLSearchParams(pairs.filter(([, value]) => value !== "")));
  if (search === location.search.slice(1)) return;
  history[remember ? "pushState" : "replaceState"](
    null,
    "",
    search ? `?${search}` : location.pathname,
  );
}

export function queryPairs(state) {
  return [
    ["q", state.q],
    ...(state.operators ? [["operators", "true"]] : []),
    ...LISTS.flatMap((name) => state[name].map((value) => [name, value])),
  ];
}

export const modelPairs = (side) => [["model", side.model], ...Object.entries(side.parameters)];

export const hasQuery = (state) =>
  Boolean(state.q.trim() || state.like.length || state.relevant.length);
