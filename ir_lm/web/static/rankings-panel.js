// The panel behind the button Ranking: the controls of one ranking, or of two that are compared.

import { Controls } from "./controls.js";
import { byId, checkbox, element, refill } from "./dom.js";
import { PLAIN, asSide, choicesOf, nameOf, takeApart } from "./ranking.js";
import { adjust, go, hasQuery, isOpen, setOpen, state } from "./state.js";

const SLIDING_MILLISECONDS = 60;
const TYPING_MILLISECONDS = 400;
const ORDINALS = ["first", "second"];

/** The `Controls` of each side. */
export let controls = [];

/** The sides that the controls stand for. While those hold, the controls are left as they are. */
let sidesShown = null;
let lastSecondSide = null;
let settling = 0;

export const sideLabel = (column) =>
  state.sides.length > 1 ? `Results of the ${ORDINALS[column]} ranking` : "Results";

export async function showControls(signal) {
  if (JSON.stringify(state.sides) !== sidesShown) {
    clearTimeout(settling);
    const rankings = await Promise.all(state.sides.map((side) => takeApart(side, signal)));
    if (signal.aborted) return;
    sidesShown = JSON.stringify(state.sides);
    controls = rankings.map(
      (ranking, column) =>
        new Controls(ranking, column, `Controls of the ${ORDINALS[column]} ranking`, changed),
    );
    refill(
      byId("controls"),
      element("div.options", {}, options()),
      element(
        "div.sides",
        {},
        controls.map((it) => it.element),
      ),
    );
  }
  byId("operators").checked = state.operators;
  showTabs();
}

/** Let the controls show what the server made of them. */
export function showEffects(answers, signal) {
  answers.forEach(({ parameters }, column) => {
    if (!parameters) return;
    controls[column].showResolved(parameters);
    if (isOpen("ranking") && hasQuery()) controls[column].flagIdleStages(signal);
  });
}

/** A dragged slider fires at every stop, and browsers limit how often the address may change. */
function changed(isTyping) {
  clearTimeout(settling);
  const apply = () => {
    const sides = controls.map((it) => asSide(it.ranking));
    sidesShown = JSON.stringify(sides);
    adjust({ sides });
  };
  settling = setTimeout(apply, isTyping ? TYPING_MILLISECONDS : SLIDING_MILLISECONDS);
}

function options() {
  const readOperators = (operators) => go({ operators });
  const reset = () => go({ sides: [{ model: "", parameters: {} }] });
  return [
    checkbox("compare", state.sides.length > 1, compare, "Compare two rankings"),
    checkbox("operators", state.operators, readOperators, "Indri’s query language"),
    element("button.link", { id: "reset", click: reset }, "Reset"),
  ];
}

function compare(on) {
  const [first, second] = controls.map((it) => asSide(it.ranking));
  const other = choicesOf("model").find(({ name }) => name !== controls[0].ranking.model);
  lastSecondSide = second ?? lastSecondSide ?? asSide({ ...PLAIN, model: other.name });
  go({ sides: on ? [first, lastSecondSide] : [first] });
}

/** A narrow screen shows one of two sides at a time. */
function showTabs() {
  const shown = controls.length > 1 && isOpen("second") ? 1 : 0;
  const tab = ({ ranking }, column) => {
    const click = () => {
      setOpen("second", column === 1);
      showTabs();
    };
    const attributes = { id: `tab:${column}`, "aria-pressed": String(column === shown), click };
    return element("button", attributes, nameOf(ranking));
  };
  document.body.classList.toggle("comparing", controls.length > 1);
  document.body.classList.toggle("showing-second", shown === 1);
  byId("tabs").hidden = controls.length < 2;
  refill(byId("tabs"), controls.map(tab));
}
