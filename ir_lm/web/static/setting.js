// The box for one parameter, with a slider if it has values that are worth tuning.

import { element, select } from "./dom.js";
import { brief } from "./format.js";

const GREEK = { mu: "μ", lambda: "λ", delta: "δ", alpha: "α" };

/**
 * `changed(text, isTyping)` gets what the box holds, right or wrong, for the server to judge.
 * The result has the `element`, and `showValue` for the value that the server used.
 */
export function setting({ name, choices, grid, default: usual }, value, changed) {
  const box = choices.length ? menu() : textBox();
  const slider = grid.length > 0 && stops();
  const own = name.split(".").at(-1);
  const label = element("span", {}, GREEK[own] ? `${GREEK[own]} (${own})` : own);

  function menu() {
    const change = () => changed(box.value, false);
    const options = choices.map((choice) => [choice, choice]);
    return select({ "aria-label": name, change }, options, value ?? usual);
  }

  // A box for numbers would hand over "" for whatever it cannot read, and so mean the default.
  function textBox() {
    return element("input", {
      type: "text",
      value,
      placeholder: usual ?? (grid.length ? "auto" : "none"),
      "aria-label": name,
      autocapitalize: "off",
      spellcheck: "false",
      input: () => changed(box.value.trim(), true),
    });
  }

  function stops() {
    const input = () => {
      box.value = grid[slider.value];
      changed(box.value, false);
    };
    const attributes = { type: "range", max: grid.length - 1, "aria-label": `${name} slider` };
    return element("input", { ...attributes, input });
  }

  function showValue(used) {
    if (!slider) return;
    const distances = grid.map((stop) => Math.abs(stop - used));
    slider.value = distances.indexOf(Math.min(...distances));
    slider.setAttribute("aria-valuetext", brief(used));
    if (usual === null && box.value === "") box.placeholder = `≈ ${brief(used)}`;
  }

  const start = Number(value ?? usual ?? NaN);
  if (Number.isFinite(start)) showValue(start);
  return { name, showValue, element: element("label.setting", {}, label, box, slider) };
}
