// Completions under the query box, as an ARIA combobox.

import { ask } from "./api.js";
import { element, fill } from "./dom.js";

const PAUSE_MILLISECONDS = 120;
const LONGEST_COMPLETED = 200;

/** `wanted()` says whether to suggest at all just now. */
export function offerSuggestions(input, list, wanted) {
  let [offered, active, timer, request] = [[], -1, 0, null];

  function show(suggestions, chosen = -1) {
    [offered, active] = [suggestions, chosen];
    const option = (text, at) =>
      element(
        "li",
        {
          id: `suggestion-${at}`,
          role: "option",
          dir: "auto",
          "aria-selected": String(at === active),
          click: () => take(text),
        },
        text,
      );
    fill(list, offered.map(option));
    list.hidden = !offered.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `suggestion-${active}`);
  }

  function cancel() {
    clearTimeout(timer);
    request?.abort();
  }

  function close() {
    cancel();
    show([]);
  }

  function take(text) {
    input.value = text;
    input.form.requestSubmit();
  }

  async function fetchSuggestions() {
    const { signal } = (request = new AbortController());
    const found = await ask("suggest", [["q", input.value]], signal).catch(() => []);
    if (!signal.aborted) show(found.filter((text) => text !== input.value.trim()));
  }

  input.addEventListener("input", () => {
    if (!wanted() || !input.value.trim() || input.value.length > LONGEST_COMPLETED) return close();
    cancel();
    show(offered);
    timer = setTimeout(fetchSuggestions, PAUSE_MILLISECONDS);
  });
  input.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    // The cycle passes through -1, which is the text as typed.
    const places = offered.length + 1;
    if (step) show(offered, ((active + 1 + step + places) % places) - 1);
    else if (event.key === "Enter" && active >= 0) take(offered[active]);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  });
  input.addEventListener("blur", close);
  input.form.addEventListener("submit", close);
  // Or the input would lose the focus, and close the list, before the click lands.
  list.addEventListener("mousedown", (event) => event.preventDefault());
}
