// The tables of the panels, and their bars.

import { element } from "./dom.js";
import { percent } from "./format.js";

/** A column is its heading, a function from a row to its cell, and a class. False is no column. */
export function table(optionalColumns, rows, total = null) {
  const columns = optionalColumns.filter(Boolean);
  const headings = columns.map(([heading, , kind]) =>
    element("th", { scope: "col", class: kind }, heading),
  );
  const line = (row) => {
    const cell = ([, content, kind], at) =>
      element(at ? "td" : "th", { class: kind, scope: !at && "row" }, content(row));
    return element("tr", {}, columns.map(cell));
  };
  return element(
    "table",
    {},
    element("thead", {}, element("tr", {}, headings)),
    element("tbody", {}, rows.map(line)),
    total && element("tfoot", {}, line(total)),
  );
}

/** A bar from 0 to the value. It gets its size from `shareScales`. */
export function signedBar(value, unit) {
  if (!Number.isFinite(value)) return null;
  const bar = element(value < 0 ? "span.bar.loss" : "span.bar");
  return element(
    "div.track",
    { "data-value": value, "data-unit": unit },
    element("span.axis"),
    bar,
  );
}

/** Draw all the bars that have one unit to one scale, so that results can be compared by eye. */
export function shareScales() {
  const tracks = [...document.querySelectorAll(".track[data-unit]")];
  for (const unit of new Set(tracks.map((track) => track.dataset.unit))) {
    const alike = tracks.filter((track) => track.dataset.unit === unit);
    const values = alike.map((track) => Number(track.dataset.value));
    const least = Math.min(0, ...values);
    const span = Math.max(0, ...values) - least || 1;
    alike.forEach(({ children: [axis, bar] }, at) => {
      axis.style.left = percent(-least / span);
      bar.style.marginLeft = percent((Math.min(values[at], 0) - least) / span);
      bar.style.width = percent(Math.abs(values[at]) / span);
    });
  }
}
