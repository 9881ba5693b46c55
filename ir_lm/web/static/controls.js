// One model's controls, made from the server's catalogue.

import { brief, element, fill } from "./dom.js";

const GREEK = { mu: "μ", lambda: "λ", delta: "δ", alpha: "α" };

export class Controls {
  /** `changed` is called after `side` is altered. */
  constructor(menu, side, label, changed) {
    Object.assign(this, { menu, side, changed, sliders: new Map() });
    const picker = element(
      "select",
      { "aria-label": label, change: () => this.choose(picker.value, this.stages) },
      menu.filter((it) => it.kind === "model").map((it) => element("option", {}, it.name)),
    );
    picker.value = this.model.name;
    this.about = element("p.about.quiet");
    this.settings = element("div");
    const stages = menu.filter((it) => it.kind !== "model").map((it) => this.stageToggle(it));
    this.element = element(
      "div.controls",
      {},
      element(
        "div.choice",
        {},
        picker,
        element("div.stages", { role: "group", "aria-label": "Stages" }, stages),
      ),
      this.about,
      this.settings,
    );
    this.showSettings();
  }

  get parts() {
    const names = this.side.model.toLowerCase().split(/[+ ]/);
    return names.flatMap((name) => this.menu.filter((it) => it.name === name));
  }

  get model() {
    return this.parts.find((it) => it.kind === "model") ?? this.menu[0];
  }

  get stages() {
    return this.parts.filter((it) => it.kind !== "model").map((it) => it.name);
  }

  /** By name, since a preset and a stage may have the same parameter. */
  get declared() {
    const all = [this.model, ...this.parts].flatMap((part) => part.parameters);
    return new Map(all.map((it) => [it.name, it]));
  }

  /** Show the values that the server estimated. */
  showResolved(values) {
    for (const [name, show] of this.sliders) if (values[name] != null) show(values[name]);
  }

  choose(model, stages) {
    this.side.model = [model, ...stages].join("+");
    const kept = Object.entries(this.side.parameters).filter(([name]) => this.declared.has(name));
    this.side.parameters = Object.fromEntries(kept);
    this.showSettings();
    this.changed();
  }

  set(name, value) {
    if (value === "") delete this.side.parameters[name];
    else this.side.parameters[name] = value;
    this.changed();
  }

  stageToggle({ name, description }) {
    const toggle = ({ target }) => {
      const others = this.stages.filter((it) => it !== name);
      this.choose(this.model.name, target.checked ? [...others, name] : others);
    };
    const box = element("input", {
      type: "checkbox",
      checked: this.stages.includes(name),
      change: toggle,
    });
    return element("label.toggle", { title: description }, box, name);
  }

  showSettings() {
    this.sliders.clear();
    this.about.textContent = this.model.description;
    const staged = [...this.declared.values()].filter((it) => it.name.includes("."));
    const open =
      this.settings.querySelector("details")?.open ??
      staged.some((it) => it.name in this.side.parameters);
    const list = (parameters) =>
      element(
        "div.settings",
        {},
        parameters.map((it) => this.setting(it)),
      );
    fill(
      this.settings,
      list(this.model.parameters),
      staged.length > 0 &&
        element(
          "details",
          { open },
          element("summary", {}, `Parameters of ${this.stages.join(", ")}`),
          list(staged),
        ),
    );
  }

  setting(parameter) {
    const { name } = parameter;
    const input = this.input(parameter);
    input.setAttribute("aria-label", name);
    input.addEventListener("change", () => this.set(name, input.value.trim()));
    const label = element("span", { title: name }, GREEK[name] ? `${GREEK[name]} (${name})` : name);
    return element(
      "label.setting",
      {},
      label,
      input,
      parameter.grid.length > 0 && this.slider(parameter, input),
    );
  }

  input({ name, choices, range, whole, default: usual }) {
    const value = this.side.parameters[name];
    if (choices.length) {
      const options = choices.map((it) =>
        element("option", { selected: it === (value ?? usual) }, it),
      );
      return element("select", {}, options);
    }
    if (!range)
      return element("input", { type: "text", value, placeholder: usual, spellcheck: "false" });
    const limits = whole ? { min: range[0], max: range[1] } : { step: "any" };
    return element("input", { type: "number", value, placeholder: usual, ...limits });
  }

  /** It stops at the values worth tuning over; the box beside it takes any. */
  slider({ name, grid, default: usual }, input) {
    const slider = element("input", {
      type: "range",
      max: grid.length - 1,
      "aria-label": `${name} slider`,
    });
    const show = (value) => {
      const distances = grid.map((stop) => Math.abs(stop - value));
      slider.value = distances.indexOf(Math.min(...distances));
      slider.setAttribute("aria-valuetext", brief(value));
      if (usual === null && input.value === "") input.placeholder = `≈ ${brief(value)}`;
    };
    slider.addEventListener("input", () => {
      input.value = grid[slider.value];
      this.set(name, input.value);
    });
    if (usual === null) input.placeholder = "auto";
    const start = Number(this.side.parameters[name] ?? usual ?? NaN);
    if (Number.isFinite(start)) show(start);
    this.sliders.set(name, show);
    return slider;
  }
}
