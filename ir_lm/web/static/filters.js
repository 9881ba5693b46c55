// Values to click with their counts, a form for any other condition, and the filters in force.

import { SIGNS, clickedKey, exactly, inWords, parsed } from "./conditions.js";
import { checkbox, element, isolated, select } from "./dom.js";
import { whole } from "./format.js";
import { disclosure, narrow, state, withItem } from "./state.js";

const VALUES_AT_FIRST = 6;

/** The server's limit. */
const MOST_CONDITIONS = 10;

const isFull = () => state.where.length >= MOST_CONDITIONS;

export function filterPanel(keys, facets) {
  const counted = Object.entries(facets).filter(([, values]) => values.length);
  return element(
    "aside",
    { id: "filters", "aria-label": "Filters" },
    counted.map(([key, values]) => category(key, values)),
    counted.length ? disclosure("condition", "Another filter", form(keys)) : form(keys),
  );
}

function category(key, values) {
  const boxes = values.map(({ value, count }) => valueBox(key, String(value), count));
  const isShown = (box, at) => at < VALUES_AT_FIRST || box.control.checked;
  const rest = boxes.filter((box, at) => !isShown(box, at));
  return element(
    "fieldset",
    {},
    element("legend", {}, isolated(key)),
    boxes.filter(isShown),
    rest.length > 0 && disclosure(`values:${encodeURIComponent(key)}`, `${rest.length} more`, rest),
  );
}

function valueBox(key, value, count) {
  const isThis = (condition) =>
    condition === exactly(key, value) ||
    (clickedKey(condition) === key && parsed(condition).value === value);
  const changed = (checked) => {
    const others = state.where.filter((condition) => !isThis(condition));
    narrow({ where: withItem(others, exactly(key, value), checked) });
  };
  const label = [isolated(value || "(empty)"), " ", element("span.count.quiet", {}, whole(count))];
  const box = checkbox(`value:${exactly(key, value)}`, state.where.some(isThis), changed, label);
  box.control.disabled = isFull() && !box.control.checked;
  return box;
}

function form(keys) {
  const names = keys.map(({ name }) => [name, name]);
  const key = select({ "aria-label": "Key" }, names);
  const sign = select({ "aria-label": "Comparison" }, Object.entries(SIGNS));
  const value = element("input", {
    id: "filter-value",
    type: "text",
    "aria-label": "Value",
    autocapitalize: "off",
    required: true,
  });
  const submit = (event) => {
    event.preventDefault();
    // The space keeps a value that starts with = from joining the sign.
    const condition = `${key.value}${sign.value} ${value.value.trim()}`;
    narrow({ where: withItem(state.where, condition, true) });
  };
  const button = element("button", { id: "add-filter", disabled: isFull() }, "Add");
  return element("form.condition", { submit }, key, sign, value, button);
}

export function activeFilters() {
  if (!state.where.length) return null;
  const keepOnly = (where) => narrow({ where }, { focused: "summary:0" });
  const chipFor = (condition) =>
    chip(inWords(condition), () => keepOnly(withItem(state.where, condition, false)));
  return element(
    "div.chips",
    { role: "group", "aria-label": "Filters in force" },
    state.where.map(chipFor),
    element("button.link", { click: () => keepOnly([]) }, "Clear filters"),
    isFull() && element("span.quiet", {}, `A search can have at most ${MOST_CONDITIONS} filters.`),
  );
}

/** A button that removes what it names. */
export function chip(text, click) {
  return element("button.chip", { "aria-label": `Remove ${text}`, click }, isolated(text), " ×");
}
