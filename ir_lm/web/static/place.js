// The reader's place at each step of the history: how far down, and what had the focus.
// The browser cannot restore it alone, since the results arrive after it has tried.

import { focus } from "./dom.js";

history.scrollRestoration = "manual";

/** The step that is on the screen, or null while another is on its way. */
let shownStep = null;

const newStep = () => `place:${Math.random()}`;

/** A browser may be set to refuse storage, and then only the place is lost. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

export function leavePlace() {
  if (!shownStep) return;
  const place = JSON.stringify({ top: scrollY, focused: document.activeElement.id });
  withStorage((storage) => storage.setItem(shownStep, place));
  shownStep = null;
}

export function enterNewPlace(address) {
  leavePlace();
  history.pushState({ step: newStep(), cameFrom: location.search }, "", address);
}

/** Call it once a step has been drawn. If the reader has been there before, it goes back there. */
export function arrive() {
  if (shownStep) return;
  if (!history.state) history.replaceState({ step: newStep() }, "");
  shownStep = history.state.step;
  const place = JSON.parse(withStorage((storage) => storage.getItem(shownStep)));
  if (!place) return;
  scrollTo(0, place.top);
  // A phone would cover the results with its keyboard.
  if (place.focused !== "query") focus(place.focused);
}

addEventListener("pagehide", leavePlace);
addEventListener("pageshow", ({ persisted }) => persisted && arrive());
