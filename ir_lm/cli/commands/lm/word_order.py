"""The `ir-lm lm` commands for phrases and word order."""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import EncodingOption, JsonOption, Repeated, expanded
from ir_lm.cli.options.language import Count, ModelArgument, TextArgument, lines_of, open_model
from ir_lm.cli.output import print_json, print_table
from ir_lm.display import printable
from ir_lm.errors import ParameterError, notices

BeamOption = Annotated[
    int | None,
    Parameter(help="Hypotheses kept at each length (512). Up to 8 words, all of them are."),
]


def phrases(
    model: ModelArgument,
    /,
    *,
    n: Count = 20,
    min_length: int = 2,
    min_count: int = 2,
    longest: bool = False,
    count: Repeated = (),
    bag: str | None = None,
    as_json: JsonOption = False,
) -> None:
    """List the training text's maximal repeated phrases, the most frequent first.

    Parameters
    ----------
    min_length
        The fewest words in a repeat.
    min_count
        The fewest occurrences of a repeat.
    longest
        List the longest first.
    count
        Instead, count this phrase and give Kay's figure of merit. Repeat it for more.
    bag
        Instead, list the maximal strings that these words can make.
    """
    from ir_lm.language.ngram.model import NgramModel

    loaded = open_model(model)
    if not isinstance(loaded, NgramModel):
        raise ParameterError("phrases come from a model made by `ir-lm lm train`")
    corpus = loaded.corpus
    rows: list[tuple[object, ...]]
    if count or bag is not None:
        header = ["phrase", "count", "sentences", "merit"]
        found = [*map(corpus.phrase, count), *corpus.maximal_strings(bag or "")]
        rows = [(*phrase, phrase.merit) for phrase in found]
    else:
        header = ["phrase", "count", "length"]
        rows = [*corpus.repeats(n, min_length=min_length, min_count=min_count, longest=longest)]
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table(header, rows)


def order(
    model: ModelArgument,
    bags: TextArgument,
    /,
    *,
    method: str | None = None,
    search: str = "beam",
    beam: BeamOption = None,
    threads: int | None = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Put each line's words in their best order.

    Parameters
    ----------
    method
        mixture (the default: words, word classes and Kay's figure together), ngram, variable, or
        kay for his figure alone.
    search
        beam; or Kay's agenda and chart, as astar or best-first.
    threads
        How many bags to order at once. By default, one for each core.
    """
    from ir_lm.language.ordering.orderer import Orderer

    orderer = Orderer(open_model(model), method, search=search, beam=beam)
    orderings = orderer.order_many(lines_of(bags, encoding), threads)
    if as_json:
        print_json([{"text": ordering.text, **asdict(ordering)} for ordering in orderings])
        return
    proven = 0
    total = 0
    for ordering in orderings:
        print(printable(ordering.text))
        proven += ordering.proven
        total += 1
    notices.info("%d of %d orders are proven best by the %s method", proven, total, orderer.method)


def compare(
    text: TextArgument,
    /,
    *models: Annotated[str, Parameter(required=True)],
    method: Repeated = (),
    every: int = 1,
    beam: BeamOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Compare models by how well they restore the word order of a text's sentences.

    Parameters
    ----------
    models
        Saved models, ARPA files or grammars.
    method
        Compare only by this method. Repeat it for more.
    every
        Take every so many sentences.
    """
    from ir_lm.language.ordering.comparison import compare_models

    models = expanded(models)
    loaded = {path: open_model(path) for path in models}
    lines = lines_of(text, encoding, loaded[models[0]])
    results = compare_models(loaded, lines, method, every=every, beam=beam)
    if as_json:
        print_json(results)
    else:
        header = ["model", "method", "BLEU", "exact", "proven", "sentences", "per second"]
        rows = [
            [
                result.model,
                result.method,
                f"{result.bleu:.2f}",
                result.exact,
                result.proven,
                result.sentences,
                f"{result.speed:.0f}",
            ]
            for result in results
        ]
        print_table(header, rows)
