"""`ir-lm lm`: its list of subcommands."""

from collections.abc import Callable

from cyclopts import App

from ir_lm.cli.commands.lm.order import compare, order, phrases
from ir_lm.cli.commands.lm.score import info, parse, perplexity, predict, sample, score
from ir_lm.cli.commands.lm.train import convert, train, unigram

app = App(name="lm", help="Train and use language models, list phrases, and order bags of words.")
_COMMANDS: list[Callable[..., None]] = [
    train,
    perplexity,
    score,
    predict,
    sample,
    phrases,
    order,
    compare,
    unigram,
    parse,
    convert,
    info,
]
for _place, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_place)
