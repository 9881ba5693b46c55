"""A distribution over single words: of a text, a document, some documents or a collection."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.analysis.terms import Term, spare_term
from ir_lm.arrays import Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.language.model import (
    LanguageModel,
    Prediction,
    Scores,
    checked_count,
    draw,
    in_batches,
    largest,
)
from ir_lm.language.text.tokens import MARKERS, UNKNOWN
from ir_lm.language.unigram.background import Background, CountedBackground
from ir_lm.records import Text
from ir_lm.smoothing import Auto, DocumentSizes, Model, Smoothing
from ir_lm.smoothing.limits import checked_values
from ir_lm.strings import Lookup, Strings


class UnigramModel(LanguageModel):
    """p(w|θ) from term counts, smoothed with a background. No counts give the background itself.

    A word that the background lacks is left out of a text, as a search leaves it out of a query.
    With `open_vocabulary` it counts as `<unk>` instead.
    """

    def __init__(
        self,
        counts: Mapping[str, int],
        smoothing: Model,
        analyzer: Analyzer,
        background: Background,
        *,
        open_vocabulary: bool = False,
    ) -> None:
        resolved = smoothing.pinned().resolve(background.statistics)
        if not isinstance(resolved, Smoothing):
            raise ParameterError(f"{smoothing.name} is no language model; choose a smoothed one")
        if not background.statistics.tokens:
            raise InputError("the collection holds no words to make a model of")
        self.counts, self.smoothing, self.analyzer = counts, resolved, analyzer
        self.background, self.open_vocabulary = background, open_vocabulary
        self._sizes = DocumentSizes(np.array(sum(counts.values())), np.array(len(counts)))

    @classmethod
    def train(
        cls,
        texts: Iterable[Text],
        smoothing: Model | None = None,
        *,
        collection: Iterable[Text] = (),
        analyzer: Analyzer | None = None,
    ) -> "UnigramModel":
        """A model of the texts, smoothed with themselves, the `collection` and one `<unk>`."""
        analyzer = analyzer or _every_word()
        own = _count_each(texts, analyzer)
        return cls._sharing([own], _count_each(collection, analyzer), smoothing, analyzer)[0]

    @classmethod
    def topics(
        cls,
        texts: Mapping[str, Iterable[Text]],
        smoothing: Model | None = None,
        *,
        analyzer: Analyzer | None = None,
    ) -> dict[str, "UnigramModel"]:
        """A model of each topic's texts. They share a background, so their P(D|θ) compare."""
        analyzer = analyzer or _every_word()
        counted = [_count_each(each, analyzer) for each in texts.values()]
        return dict(zip(texts, cls._sharing(counted, [], smoothing, analyzer), strict=True))

    @classmethod
    def _sharing(
        cls,
        topics: list[list[Counter[str]]],
        others: list[Counter[str]],
        smoothing: Model | None,
        analyzer: Analyzer,
    ) -> list["UnigramModel"]:
        totals = [Counter[str]() for _ in topics]
        for total, documents in zip(totals, topics, strict=True):
            for counts in documents:
                total.update(counts)
        if not all(totals):
            raise InputError("the text holds no words to train on")
        background = CountedBackground.of(chain(*topics, others, [{MARKERS[UNKNOWN]: 1}]))
        smoothing = smoothing or Auto()
        return [cls(each, smoothing, analyzer, background, open_vocabulary=True) for each in totals]

    def __repr__(self) -> str:
        return f"UnigramModel({self._sizes.length} words, {self.smoothing})"

    def describe(self) -> dict[str, Any]:
        return {
            "kind": "unigram",
            "smoothing": str(self.smoothing),
            "vocabulary": self.background.statistics.vocabulary,
            "words": int(self._sizes.length),
        }

    def prob(self, word: str) -> float:
        """p(w|θ) of a word, analysed as in a query, or of a `Term` as it is. A stop word has 0."""
        terms = self.analyzer.terms(spare_term(word))
        if len(terms) > 1:
            raise ParameterError(f"{word!r} is {len(terms)} terms; use logprob for a text")
        return float(self.term_probabilities(terms).sum())

    def term_probabilities(self, terms: Sequence[str]) -> Array:
        """p(w|θ) of terms as `top` lists them, without analysing them again."""
        return self._look_up(terms)[0]

    def top(self, n: int = 10) -> list[Prediction]:
        """The likeliest terms, best first."""
        return self.predict("", n)

    def distinctive(self, n: int = 10) -> list[tuple[str, float]]:
        """The terms that set this model apart from the collection, by p · log(p / p(w|C))."""
        terms = sorted(self.counts)
        own = self.term_probabilities(terms)
        common = self.background.frequencies(terms)[1] / self.background.statistics.tokens
        divergence = own * np.log(own / common)
        divergence[np.isclose(own, common, rtol=1e-12, atol=0)] = 0
        return [
            (Term(terms[i]), float(divergence[i])) for i in largest(divergence, checked_count(n))
        ]

    def _look_up(self, terms: Sequence[str]) -> tuple[Array, Array]:
        """The probability of each term, and whether the background lacks it."""
        asked = [*terms, MARKERS[UNKNOWN]]
        df, cf = self.background.frequencies(asked)
        counts = np.array([self.counts.get(term, 0) for term in asked])
        probabilities, unknown = self._smoothed(counts, df, cf), cf == 0
        probabilities[unknown] = probabilities[-1] if self.open_vocabulary else 0.0
        return probabilities[:-1], unknown[:-1]

    def _smoothed(self, counts: Array, df: Array, cf: Array) -> Array:
        statistics = self.background.statistics
        background = self.smoothing.background_probability(df, cf, statistics)
        probabilities = self.smoothing.probability(counts, self._sizes, background, statistics)
        return checked_values(self.smoothing, "probability", probabilities, len(counts))

    def _score(self, texts: list[Text]) -> Scores:
        analysed = [[*filter(None, each)] for each in _positions(texts, self.analyzer)]
        numbers: dict[str, int] = {}
        tokens = [numbers.setdefault(term, len(numbers)) for term in chain(*analysed)]
        probabilities, unknown = (column[tokens] for column in self._look_up(list(numbers)))
        words = np.array([len(terms) for terms in analysed])
        text_of = np.repeat(np.arange(len(texts)), words)
        scored = ~unknown | self.open_vocabulary
        with np.errstate(divide="ignore"):
            logprob = np.bincount(text_of[scored], np.log(probabilities[scored]), len(texts))
        counts = (np.bincount(text_of[which], minlength=len(texts)) for which in (unknown, scored))
        return Scores(logprob.astype(float), words, *counts)

    @cached_property
    def _distribution(self) -> tuple[Strings, Array]:
        """Every term and its probability."""
        terms, df, cf = self.background.lexicon()
        places = Lookup.of(terms).find(Strings.of(list(self.counts)))
        counts = np.zeros(len(terms))
        counts[places] = list(self.counts.values())
        return terms, self._smoothed(counts, df, cf)

    def _predict(self, context: Text, n: int) -> list[Prediction]:
        terms, probabilities = self._distribution
        best = largest(probabilities, n)
        listed = map(Term, terms.take(best).tolist())
        return list(map(Prediction, listed, probabilities[best].tolist()))

    def _sample(self, n: int, random: np.random.Generator) -> list[str]:
        terms, probabilities = self._distribution
        drawn = draw(probabilities, random, n)
        # Each term is made once, however often it was drawn.
        distinct = np.flatnonzero(np.bincount(drawn))
        made = np.empty(len(terms), object)
        made[distinct] = np.array(list(map(Term, terms.take(distinct).tolist())), object)
        return list(made[drawn])


def _every_word() -> Analyzer:
    return Analyzer.create(stopwords="none", stemmer="none")


def _positions(texts: list[Text], analyzer: Analyzer) -> list[list[str]]:
    return analyzer.positions_of_many(list(map(spare_term, texts)))


def _count_each(texts: Iterable[Text], analyzer: Analyzer) -> list[Counter[str]]:
    batches = (_positions(batch, analyzer) for batch in in_batches(texts))
    return [Counter(filter(None, terms)) for batch in batches for terms in batch]
