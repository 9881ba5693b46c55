"""Kay's test of a language model: how well it restores the order of real sentences."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.language.model import LanguageModel
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.ordering.orderer import Orderer, bag_limit, methods_of
from ir_lm.language.text.sentences import Splitter
from ir_lm.language.text.tokens import END, MARKERS, START
from ir_lm.parameters import checked


@dataclass(frozen=True)
class Restoration:
    """How well one model restored the sentences by one method."""

    model: str
    method: str
    bleu: float
    """Over the corpus, on the words as they are, from 0 to 100."""
    exact: int
    """How many sentences came back just as they were."""
    proven: int
    """How many orders were proven best by the method."""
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
    """Each named model's result by each of the `methods` that it has, or by all that it has.

    With `every` above 1, only every so many sentences of the lines are taken.
    """
    every = checked("every", every, 1, 10**9, whole=True)
    trials = [(name, method) for name, model in models.items() for method in methods_of(model)]
    available = dict.fromkeys(method for _, method in trials)
    for method in methods:
        if method not in available:
            raise ParameterError.unknown("method for these models", method, available)
    if methods:
        trials = [(name, method) for name, method in trials if method in methods]

    sentences = _sentences_for(list(models.values()), lines)[::every] if models else []
    if not sentences:
        raise InputError("there are no sentences to restore")
    return [
        _restore(name, Orderer(models[name], method, beam=beam), sentences)
        for name, method in trials
    ]


def bleu(texts: Sequence[str], references: Sequence[str]) -> float:
    """Corpus BLEU (Papineni and others, 2002) from 0 to 100, with no further tokenizing."""
    from sacrebleu.metrics.bleu import BLEU

    return float(BLEU(tokenize="none", force=True).corpus_score(texts, [references]).score)


def _restore(name: str, orderer: Orderer, sentences: Sequence[str]) -> Restoration:
    """Order the sentences. They need no shuffling, because an orderer sorts its words first."""
    orderer.order(min(sentences, key=len))  # Compiled code loads before the clock starts.
    began = time.perf_counter()
    orderings = list(orderer.order_many(sentences, threads=1))
    seconds = time.perf_counter() - began
    texts = [ordering.text for ordering in orderings]
    return Restoration(
        model=name,
        method=orderer.method,
        bleu=bleu(texts, sentences),
        exact=sum(text == sentence for text, sentence in zip(texts, sentences, strict=True)),
        proven=sum(ordering.proven for ordering in orderings),
        sentences=len(sentences),
        speed=len(sentences) / seconds,
    )


def _sentences_for(models: Sequence[LanguageModel], lines: Iterable[str]) -> list[str]:
    """The sentences that every model can order, split as the first one splits them."""
    first = models[0]
    splitter = Splitter(pretokenized=True)
    if isinstance(first, NgramModel):
        splitter = first.vocabulary.splitter
    sentences = list(_split_sentences(splitter, lines))
    limit = min(map(bag_limit, models))
    kept = [" ".join(words) for words in sentences if len(words) <= limit]
    left_out = len(sentences) - len(kept)
    if left_out:
        notices.warning("leaving out %d sentences of over %d words", left_out, limit)
    return kept


def _split_sentences(splitter: Splitter, lines: Iterable[str]) -> Iterator[list[str]]:
    breaks = (MARKERS[START], MARKERS[END])
    for line in lines:
        for is_break, words in groupby(splitter.words(line), lambda word: word in breaks):
            if not is_break:
                yield list(words)
