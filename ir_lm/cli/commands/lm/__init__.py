"""`ir-lm lm`: the commands for language models."""

from collections.abc import Callable

from cyclopts import App

from ir_lm.cli.commands.lm.make import convert, train, unigram
from ir_lm.cli.commands.lm.use import info, parse, perplexity, predict, sample, score
from ir_lm.cli.commands.lm.word_order import compare, order, phrases

_IN_ORDER_OF_HELP: list[Callable[..., None]] = [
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

app = App(name="lm", help="Train and use language models, list phrases, and order bags of words.")
for _order, _command in enumerate(_IN_ORDER_OF_HELP):
    app.command(_command, sort_key=_order)
