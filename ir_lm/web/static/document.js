// The document behind a title, with the query's words marked.

import { ask } from "./api.js";
import { byId, element, highlighted, isolated } from "./dom.js";
import { counted, spelt, whole } from "./format.js";
import { adjust, go, index, isOpen, searchPairs, state } from "./state.js";

/** A browser takes seconds to lay out much more. */
const CHARACTERS_AT_FIRST = 1_000_000;

/** Its `title`, the `content` to show, and `shown`, to call when it has been opened afresh. */
export async function documentView(signal) {
  const wanted = { id: state.doc, by_document: "passage_words" in index.info };
  const search = searchPairs(state.sides[0]).filter(([name]) => name !== "by_document");
  const [{ metadata }, { title, ...fields }, passage] = await Promise.all([
    ask("document", Object.entries(wanted), signal),
    ask("highlight", [...search, ...Object.entries(wanted)], signal),
    state.passage && ask("document", [["id", state.passage]], signal),
  ]);

  const facts = [
    ["id", state.doc],
    ...Object.entries(metadata).filter(([, it]) => it !== state.doc),
  ];
  const fact = ([key, value]) =>
    element("div", {}, element("dt.quiet", {}, key), element("dd", { dir: "auto" }, spelt(value)));
  const texts = Object.entries(fields).map(([name, field], _, all) => [
    all.length > 1 && element("h3.quiet", {}, name),
    element(
      "p.text",
      { dir: "auto" },
      passage ? withPassage(field, passage.fields[name]) : beginning(field),
    ),
  ]);
  const body = element("div", {}, texts.length ? texts : element("p.quiet", {}, "It has no text."));
  const heading = title ? highlighted(title.text, title.highlights) : isolated(state.doc);
  return {
    title: title?.text ?? state.doc,
    content: [
      element("nav", { "aria-label": "Document" }, backButton(), stepper(body)),
      element("h2", { id: "document-title", tabindex: -1, dir: "auto" }, heading),
      element("dl.metadata", {}, facts.map(fact)),
      body,
    ],
    shown() {
      byId("document-title").focus({ preventScroll: true });
      byId("passage")?.scrollIntoView({ block: "nearest" });
    },
  };
}

/** The field's text. If it is very long, a button stands for the rest. */
function beginning({ text, highlights }) {
  const key = `whole::${state.doc}`;
  if (text.length <= CHARACTERS_AT_FIRST || isOpen(key)) return highlighted(text, highlights);
  const start = text.slice(0, CHARACTERS_AT_FIRST);
  const length = Array.from(start).length;
  const click = () => adjust({ open: [...state.open, key] });
  const inside = highlights.filter(([, end]) => end <= length);
  return [highlighted(start, inside), "… ", element("button", { click }, "Show the rest")];
}

/** The field's text, with the passage that was found shaded in it. */
function withPassage({ text, highlights }, passage) {
  const at = passage && passage !== text ? text.indexOf(passage) : -1;
  if (at < 0) return highlighted(text, highlights);
  const characters = Array.from(text);
  const between = (start, end) => {
    const inside = highlights.filter(([left, right]) => left >= start && right <= end);
    const shifted = inside.map(([left, right]) => [left - start, right - start]);
    return highlighted(characters.slice(start, end).join(""), shifted);
  };
  const start = Array.from(text.slice(0, at)).length;
  const end = start + Array.from(passage).length;
  const shaded = element("span", { id: "passage" }, between(start, end));
  return [between(0, start), shaded, between(end, Infinity)];
}

/** The results keep their place if Back leads to them. It does not in a tab of its own. */
export function backButton() {
  const click = () => (history.state?.cameFrom ? history.back() : go({ doc: "", passage: "" }));
  return element("button.link", { click }, "← Results");
}

/** Buttons that go from match to match. */
function stepper(body) {
  const marks = [...body.querySelectorAll("mark")];
  if (!marks.length) return null;
  const label = element(
    "span.quiet",
    { role: "status" },
    counted(marks.length, "match", "matches"),
  );
  let current = -1;
  const step = (by) => {
    marks[current]?.classList.remove("current");
    current =
      current < 0 && by < 0 ? marks.length - 1 : (current + by + marks.length) % marks.length;
    marks[current].classList.add("current");
    marks[current].scrollIntoView({ block: "center" });
    label.textContent = `${whole(current + 1)} of ${whole(marks.length)}`;
  };
  return [
    label,
    element("button", { "aria-label": "Previous match", click: () => step(-1) }, "↑"),
    element("button", { "aria-label": "Next match", click: () => step(1) }, "↓"),
  ];
}
