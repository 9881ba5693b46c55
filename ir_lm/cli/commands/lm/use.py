"""The `ir-lm lm` commands that ask a model about text."""

import math
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import EncodingOption, JsonOption
from ir_lm.cli.options.language import (
    Count,
    ModelArgument,
    TextArgument,
    VariableOption,
    lines_of,
    open_model,
)
from ir_lm.cli.output import print_json, print_lines, print_table
from ir_lm.display import printable
from ir_lm.errors import ParameterError, notices


def perplexity(
    model: ModelArgument,
    text: TextArgument,
    /,
    *,
    variable_length: VariableOption = False,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Measure how well a model predicts a text, and how many of its words are unknown."""
    scorer = open_model(model, variable_length)
    fit = scorer.measure(lines_of(text, encoding, scorer))
    if as_json:
        print_json(asdict(fit))
    else:
        unknown = f"{fit.unknown:,} of {fit.words:,} words unknown ({fit.unknown_rate:.2%})"
        print(f"perplexity {fit.perplexity:.2f}; {unknown}")


def score(
    model: ModelArgument,
    text: TextArgument,
    /,
    *,
    log10: Annotated[bool, Parameter(name="--log10")] = False,
    variable_length: VariableOption = False,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Print the natural log probability of each line, or of each document of a collection.

    Parameters
    ----------
    log10
        Use base 10, as KenLM and ARPA files do.
    """
    scorer = open_model(model, variable_length)
    scores = scorer.scores(lines_of(text, encoding, scorer, lone_word=True))
    logprobs = (scores.logprob / (math.log(10) if log10 else 1)).tolist()
    if as_json:
        names = ("log10prob" if log10 else "logprob", "words", "unknown")
        rows = zip(logprobs, scores.words.tolist(), scores.unknown.tolist(), strict=True)
        print_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        print("".join(f"{logprob:.6f}\n" for logprob in logprobs), end="")


def predict(
    model: ModelArgument,
    context: str = "",
    /,
    *,
    n: Count = 10,
    variable_length: VariableOption = False,
    as_json: JsonOption = False,
) -> None:
    """List the likeliest next words.

    Parameters
    ----------
    context
        The opening words of a sentence.
    """
    predictions = open_model(model, variable_length).predict(context, n)
    if not predictions:
        notices.warning("no sentence of the model opens with these words")
    if as_json:
        print_json(dict(predictions))
    else:
        rows = [(word, f"{probability:.6f}") for word, probability in predictions]
        print_table(["word", "probability"], rows)


def sample(
    model: ModelArgument,
    /,
    *,
    n: Count = 10,
    seed: int | None = None,
    variable_length: VariableOption = False,
) -> None:
    """Generate sentences, or words from a unigram model.

    Parameters
    ----------
    seed
        The same seed gives the same text.
    """
    print_lines(open_model(model, variable_length).sample(n, seed))


def parse(
    grammar: ModelArgument,
    text: TextArgument,
    /,
    *,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Print each line's likeliest tree under a grammar, after its natural log probability."""
    from ir_lm.language.grammar.model import Grammar

    model = open_model(grammar)
    if not isinstance(model, Grammar):
        raise ParameterError(f"{grammar} is not a grammar")
    # A line that the grammar cannot make has no parse, and a probability of 0.
    parses = (model.parse(line.split()) for line in lines_of(text, encoding, lone_word=True))
    if as_json:
        print_json(
            [{"tree": str(best.tree), "logprob": best.logprob} if best else None for best in parses]
        )
    else:
        for best in parses:
            print(f"{best.logprob:.6f}\t{printable(str(best.tree))}" if best else "-inf")


def info(model: ModelArgument, /, *, as_json: JsonOption = False) -> None:
    """Say what kind of model this is, and how large."""
    facts = open_model(model).describe()
    if as_json:
        print_json(facts)
    else:
        print_lines(f"{name}: {value}" for name, value in facts.items())
