// The row under the query: the order, meaning, passages, and the buttons that open the two panels.

import { byId, checkbox, element, refill, select } from "./dom.js";
import { choiceNamed, isOn, nameOf, turned } from "./ranking.js";
import { controls } from "./rankings-panel.js";
import { index, isOpen, narrow, setOpen, state } from "./state.js";

/** `openedRanking` is called when the ranking's controls come into view. */
export function showToolbar(keys, openedRanking) {
  const [first] = controls;
  const semantic = choiceNamed("semantic");
  const useMeaning = (on) => first.choose(turned(first.ranking, semantic, on));
  const listPassages = (passages) => narrow({ passages, mark: [] });
  const ranking = ["Ranking", element("span.quiet", {}, `: ${nameOf(first.ranking)}`)];
  refill(
    byId("toolbar"),
    semantic && checkbox("meaning", isOn(first.ranking, semantic), useMeaning, "Search by meaning"),
    "passage_words" in index.info &&
      checkbox("passages", state.passages, listPassages, "Every passage"),
    keys.length > 0 && [sortMenu(keys), opener("filters", "Filters")],
    opener("ranking", ranking, openedRanking),
  );
  showPanels();
}

function sortMenu(keys) {
  const orders = new Map([["", "Best match"]]);
  for (const { name } of keys) {
    orders.set(name, `${name}, ascending`);
    orders.set(`-${name}`, `${name}, descending`);
  }
  if (!orders.has(state.sort)) orders.set(state.sort, state.sort);
  const change = ({ target }) => narrow({ sort: target.value });
  return select({ id: "sort", "aria-label": "Sort by", change }, [...orders], state.sort);
}

function opener(name, label, opened = () => {}) {
  const click = () => {
    setOpen(name, !isOpen(name));
    showPanels();
    opened();
  };
  return element("button.opener", { id: `open-${name}`, click }, label);
}

function showPanels() {
  for (const name of ["filters", "ranking"]) {
    byId(`open-${name}`)?.setAttribute("aria-expanded", String(isOpen(name)));
    document.body.classList.toggle(`showing-${name}`, isOpen(name));
  }
  byId("controls").hidden = !isOpen("ranking");
}
