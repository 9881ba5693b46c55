// Completions under the query box, as an ARIA combobox.

import { ask } from "./api.js";
import { element, fill } from "./dom.js";

const PAUSE_MILLISECONDS = 120;
const PATIENCE_MILLISECONDS = 3000;
const LONGEST_COMPLETED = 200;
const STEPS = { ArrowDown: 1, ArrowUp: -1 };

/** `wanted()` says whether to suggest at all just now. */
export function offerSuggestions(input, list, wanted) {
  let offered = [];
  /** The place of the one that is selected. -1 is the text as typed. */
  let active = -1;
  let timer = 0;
  /** For the text as it stands: its `keys` that wait for the list, and whether that `isAsked`. */
  let pending = null;

  function show(suggestions, chosen = -1) {
    offered = suggestions;
    active = chosen;
    const option = (text, at) => {
      const selection = { id: `suggestion-${at}`, "aria-selected": String(at === active) };
      return element(
        "li",
        { role: "option", dir: "auto", ...selection, click: () => take(text) },
        text,
      );
    };
    fill(list, offered.map(option));
    list.hidden = !offered.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `suggestion-${active}`);
  }

  function close() {
    clearTimeout(timer);
    pending = null;
    show([]);
  }

  function take(text) {
    input.value = text;
    input.form.requestSubmit();
  }

  async function fetchSuggestions() {
    const own = pending;
    if (own.isAsked) return;
    own.isAsked = true;
    const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS);
    const found = await ask("suggest", [["q", input.value]], signal).catch(() => []);
    if (pending !== own) return;
    pending = null;
    show(found.filter((text) => text !== input.value.trim()));
    own.keys.forEach(press);
  }

  function press(key) {
    const places = offered.length + 1;
    if (key === "Enter") take(offered[active] ?? input.value);
    else show(offered, ((active + 1 + STEPS[key] + places) % places) - 1);
  }

  input.addEventListener("input", () => {
    const stillFitting = offered.filter((text) => text.startsWith(input.value));
    close();
    if (!wanted() || !input.value.trim() || input.value.length > LONGEST_COMPLETED) return;
    show(stillFitting);
    pending = { keys: [], isAsked: false };
    timer = setTimeout(fetchSuggestions, PAUSE_MILLISECONDS);
  });
  input.addEventListener("keydown", (event) => {
    const { key } = event;
    const isChoosing = active >= 0 || pending?.keys.length > 0;
    if (event.isComposing || (list.hidden && !pending)) return;
    if (key === "Escape") close();
    else if (!(key in STEPS || (key === "Enter" && isChoosing))) return;
    else if (!pending) press(key);
    else {
      // A quick typist means the list for what was typed, so the key waits for that.
      pending.keys.push(key);
      clearTimeout(timer);
      fetchSuggestions();
    }
    event.preventDefault();
  });
  input.addEventListener("blur", close);
  input.form.addEventListener("submit", close);
  // Or the input would lose the focus, and close the list, before the click lands.
  list.addEventListener("mousedown", (event) => event.preventDefault());
}
