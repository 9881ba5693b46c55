"""`ir-lm lm`: its list of subcommands."""

from cyclopts import App

app = App(name="lm", help="Train and use language models, list phrases, and order bags of words.")

_COMMANDS = {
    "lm_making": ["train", "unigram", "convert"],
    "lm_scoring": ["perplexity", "score", "predict", "sample", "parse", "info"],
    "lm_ordering": ["phrases", "order", "compare"],
}
for _module, _names in _COMMANDS.items():
    for _name in _names:
        app.command(f"ir_lm.cli.{_module}:{_name}", name=_name)
