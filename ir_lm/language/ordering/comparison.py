"""Kay's test of a language model: how well it restores the order of real sentences."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.language.model import LanguageModel
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.ordering.orderer import Orderer, bag_limit, methods_of
from ir_lm.language.text.sentences import Splitter
from ir_lm.language.text.tokens import MARKERS, START
from ir_lm.parameters import checked


@dataclass(frozen=True)
class Restoration:
    model: str
    method: str
    bleu: float
    """Over the corpus, on the words as they are, from 0 to 100."""
    exact: int
    proven: int
    sentences: int
    speed: float
    """Sentences a second, on one thread."""


def compare_models(
    models: Mapping[str, LanguageModel],
    lines: Iterable[str],
    methods: Sequence[str] = (),
    *,
    every: int = 1,
    beam: int | None = None,
) -> list[Restoration]:
    """Each named model's result by each of the methods that it has; by default, all of them."""
    every = checked("every", every, 1, 10**9, whole=True)
    offered = [(name, method) for name, model in models.items() for method in methods_of(model)]
    valid = dict.fromkeys(method for _, method in offered)
    for method in methods:
        if method not in valid:
            raise ParameterError.unknown("method for these models", method, valid)
    sentences = _sentences_for(list(models.values()), lines)[::every] if models else []
    if not sentences:
        raise InputError("there are no sentences to restore")
    return [
        _restore(name, Orderer(models[name], method, beam=beam), sentences)
        for name, method in offered
        if method in (methods or valid)
    ]


def _restore(name: str, orderer: Orderer, sentences: Sequence[str]) -> Restoration:
    """An orderer sorts its words first, so it never sees the order that they came in."""
    orderer.order(min(sentences, key=len))  # Compiled code loads before the clock starts.
    began = time.perf_counter()
    orderings = list(orderer.order_many(sentences, threads=1))
    speed = len(sentences) / (time.perf_counter() - began)
    texts = [ordering.text for ordering in orderings]
    exact = sum(text == each for text, each in zip(texts, sentences, strict=True))
    proven = sum(ordering.proven for ordering in orderings)
    return Restoration(
        name, orderer.method, bleu(texts, sentences), exact, proven, len(sentences), speed
    )


def bleu(texts: Sequence[str], references: Sequence[str]) -> float:
    from sacrebleu.metrics.bleu import BLEU

    return float(BLEU(tokenize="none", force=True).corpus_score(texts, [references]).score)


def _sentences_for(models: Sequence[LanguageModel], lines: Iterable[str]) -> list[str]:
    """The sentences that every model can order, split as the first one splits them."""
    first, markers = models[0], MARKERS[START:]
    splitter = first.vocabulary.splitter if isinstance(first, NgramModel) else Splitter(True)
    limit = min(map(bag_limit, models))
    runs = (run for line in lines for run in groupby(splitter.words(line), markers.__contains__))
    sentences = [list(words) for is_break, words in runs if not is_break]
    if left_out := sum(len(words) > limit for words in sentences):
        notices.warning("leaving out %d sentences of over %d words", left_out, limit)
    return [" ".join(words) for words in sentences if len(words) <= limit]
