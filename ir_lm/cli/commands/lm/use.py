"""The `ir-lm lm` commands that ask a model about text."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import EncodingOption, Flag, JsonOption
from ir_lm.cli.options.language import (
    Count,
    ModelArgument,
    NoEndOption,
    NoStartOption,
    TextArgument,
    VariableOption,
    lines_of,
    open_model,
)
from ir_lm.cli.output import print_json, print_lines, print_table
from ir_lm.display import printable
from ir_lm.errors import ParameterError, notices

if TYPE_CHECKING:
    from ir_lm.language.model import LanguageModel
    from ir_lm.language.ngram.word_scores import WordScore


def perplexity(
    model: ModelArgument,
    text: TextArgument,
    /,
    *,
    no_start: NoStartOption = False,
    no_end: NoEndOption = False,
    variable_length: VariableOption = False,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Measure how well a model predicts a text, and how many of its words are unknown."""
    scorer = open_model(model, variable_length)
    fit = scorer.measure(lines_of(text, encoding, scorer), start=not no_start, end=not no_end)
    if as_json:
        print_json(asdict(fit))
    else:
        unknown = f"{fit.unknown:,} of {fit.words:,} words unknown ({fit.unknown_rate:.2%})"
        print(f"perplexity {fit.perplexity:.2f}; {unknown}")
        if fit.known_perplexity != fit.perplexity and not math.isnan(fit.known_perplexity):
            print(f"perplexity without unknown words and <unk> {fit.known_perplexity:.2f}")


def score(
    model: ModelArgument,
    text: TextArgument,
    /,
    *,
    log10: Annotated[bool, Parameter(name="--log10")] = False,
    words: Flag = False,
    no_start: NoStartOption = False,
    no_end: NoEndOption = False,
    variable_length: VariableOption = False,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Print the natural log probability of each line, or of each document of a collection.

    Parameters
    ----------
    log10
        Use base 10, as KenLM and ARPA files do.
    words
        Print a line for each word: its score, and the length of the n-gram that was used.
    """
    scorer = open_model(model, variable_length)
    texts = lines_of(text, encoding, scorer, lone_word=True)
    markers = {"start": not no_start, "end": not no_end}
    score_name = "log10prob" if log10 else "logprob"
    unit = math.log(10) if log10 else 1
    if words:
        _print_word_scores(scorer, texts, markers, score_name, unit, as_json)
        return
    scores = scorer.scores(texts, **markers)
    logprobs = (scores.logprob / unit).tolist()
    if as_json:
        names = (score_name, "words", "unknown")
        rows = zip(logprobs, scores.words.tolist(), scores.unknown.tolist(), strict=True)
        print_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        print("".join(f"{logprob:.6f}\n" for logprob in logprobs), end="")


def _print_word_scores(
    scorer: "LanguageModel",
    texts: Iterable[str],
    markers: Mapping[str, bool],
    score_name: str,
    unit: float,
    as_json: bool,
) -> None:
    """Print tab-separated lines with a blank one after each text, or a list for each in JSON."""
    from ir_lm.language.ngram.model import NgramModel

    if not isinstance(scorer, NgramModel):
        raise ParameterError("--words needs an n-gram model")
    names = ("word", score_name, "length", "unknown")
    by_text = []
    for text in texts:
        # The space keeps a line from being taken for a file's name.
        scores = scorer.word_scores(text + " ", **markers)
        rows = [score._replace(logprob=score.logprob / unit) for score in scores]
        if as_json:
            by_text.append([dict(zip(names, row, strict=True)) for row in rows])
        else:
            print("".join(map(_word_line, rows)))
    if as_json:
        print_json(by_text)


def _word_line(score: "WordScore") -> str:
    remark = "\tunknown" if score.unknown else ""
    return f"{score.logprob:.6f}\t{score.length}\t{printable(score.word)}{remark}\n"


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
    prefix: str = "",
    variable_length: VariableOption = False,
) -> None:
    """Generate sentences, or words from a unigram model.

    Parameters
    ----------
    seed
        The same seed gives the same text.
    prefix
        The words that open each sentence.
    """
    print_lines(open_model(model, variable_length).sample(n, seed, prefix))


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
