// One ranking's controls, made from the server's menu.

import { checkbox, element, refill, select } from "./dom.js";
import { asSide, choiceNamed, choicesOf, isOn, turned } from "./ranking.js";
import { scoreAlike } from "./search.js";
import { setting } from "./setting.js";
import { disclosure } from "./state.js";

export class Controls {
  /** `changed` is called after `this.ranking` is altered, with whether the user is still typing. */
  constructor(ranking, column, label, changed) {
    this.ranking = ranking;
    this.column = column;
    this.changed = changed;
    this.element = element("div.controls.side", { role: "group", "aria-label": label });
    this.draw();
  }

  choose(ranking) {
    this.ranking = ranking;
    this.draw();
    this.changed(false);
  }

  /** Show the values that the server estimated. */
  showResolved(values) {
    for (const { name, showValue } of this.settings) {
      if (typeof values[name] === "number") showValue(values[name]);
    }
  }

  /** Search without each stage in turn, and flag those that make no difference. */
  flagIdleStages(signal) {
    for (const [stage, flag] of this.flags) {
      const without = turned(this.ranking, choiceNamed(stage), false);
      scoreAlike([this.ranking, without].map(asSide), signal).then(
        (isIdle) => (flag.hidden = !isIdle),
        () => (flag.hidden = true),
      );
    }
  }

  draw() {
    const { model, stages } = this.ranking;
    this.settings = [];
    this.flags = [];
    const change = ({ target }) => this.choose({ ...this.ranking, model: target.value });
    const models = choicesOf("model").map(({ name }) => [name, name]);
    refill(
      this.element,
      row(
        "Model",
        select({ id: `model:${this.column}`, "aria-label": "Model", change }, models, model),
      ),
      element("p.quiet", {}, choiceNamed(model)?.description),
      this.settingsOf(model),
      row("Presets", choicesOf("preset").map(this.toggle, this)),
      row("Stages", choicesOf("stage").map(this.toggle, this)),
      stages.length > 0 && element("ol.running", {}, stages.map(this.runningStage, this)),
      disclosure(`glossary:${this.column}`, "What each stage does", glossary()),
    );
  }

  toggle(choice) {
    const changed = (on) => this.choose(turned(this.ranking, choice, on));
    const id = `stage:${this.column}:${choice.name}`;
    const label = checkbox(id, isOn(this.ranking, choice), changed, choice.name);
    label.className = "toggle";
    return label;
  }

  runningStage(name) {
    const flag = element("span.idle", { hidden: true }, "no effect on these results");
    this.flags.push([name, flag]);
    const about = element("span.quiet", {}, choiceNamed(name).description);
    const summary = [element("strong", {}, name), " ", flag, " ", about];
    const key = `parameters-${name}:${this.column}`;
    return element("li", {}, disclosure(key, summary, this.settingsOf(name)));
  }

  settingsOf(part) {
    const made = (choiceNamed(part)?.parameters ?? []).map((declared) =>
      setting(declared, this.ranking.parameters[declared.name], (value, isTyping) => {
        const parameters = { ...this.ranking.parameters, [declared.name]: value };
        if (value === "") delete parameters[declared.name];
        this.ranking = { ...this.ranking, parameters };
        this.changed(isTyping);
      }),
    );
    this.settings.push(...made);
    return element(
      "div.settings",
      {},
      made.map((it) => it.element),
    );
  }
}

function row(heading, content) {
  return element("div.row", {}, element("span.quiet", {}, heading), element("div", {}, content));
}

function glossary() {
  const entry = ({ name, description }) => [
    element("dt", {}, name),
    element("dd.quiet", {}, description),
  ];
  return element("dl.glossary", {}, [...choicesOf("preset"), ...choicesOf("stage")].map(entry));
}
