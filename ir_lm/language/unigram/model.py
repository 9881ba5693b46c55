"""A distribution over single words: of a text, a document, some documents or a collection."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain, repeat
from typing import Self

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.analysis.stemmer import StoredTerms
from ir_lm.analysis.terms import plain_terms, spare_term
from ir_lm.arrays import BoolArray, Float64Array, Int64Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.language.model import LanguageModel, Prediction, TextScores, checked_count
from ir_lm.language.model_file import ModelContents
from ir_lm.language.selection import draw, largest
from ir_lm.language.text.inputs import Texts, in_batches
from ir_lm.language.text.tokens import MARKERS, UNKNOWN
from ir_lm.language.unigram.background import Background, CountedBackground, Lexicon
from ir_lm.parameters import declarations
from ir_lm.records import Text
from ir_lm.smoothing import BUILT_IN, MODELS, Auto, DocumentSizes, Model, Smoothing
from ir_lm.smoothing.limits import checked_values
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Lookup, Strings

_UNKNOWN_TERM = MARKERS[UNKNOWN]

_FEWEST_CONTENDERS = 16


class UnigramModel(LanguageModel):
    """A probability p(w|θ) for each word: term counts, smoothed with a background collection.

    Make one with `train` or `topics`, or with an index's `document_model` or `collection_model`.
    A model without counts is the background itself.

    An index's model leaves a word that the background lacks out of a text, as a search leaves it
    out of a query. A trained model has an `open_vocabulary`, and counts the word as `<unk>`.

    Examples
    --------
    >>> from ir_lm import UnigramModel
    >>> topics = UnigramModel.topics({"mining": "mining text for patterns", "food": "rice soup"})
    >>> max(topics, key=lambda name: topics[name].logprob("text patterns"))
    'mining'
    """

    kind = "unigram"

    def __init__(
        self,
        counts: Mapping[str, int],
        smoothing: Model,
        analyzer: Analyzer,
        background: Background,
        *,
        open_vocabulary: bool = False,
    ) -> None:
        if not isinstance(smoothing, Model):
            raise ParameterError(
                f"the smoothing must be a model, such as Dirichlet(mu=100), not {smoothing!r:.60}"
            )
        resolved = smoothing.pinned().resolve(background.statistics)
        if not isinstance(resolved, Smoothing):
            raise ParameterError(f"{smoothing.name} is no language model; choose a smoothed one")
        if not background.statistics.tokens:
            raise InputError("the collection holds no words to make a model of")
        self.counts = counts
        self.smoothing = resolved
        self.analyzer = analyzer
        self.background = background
        self.open_vocabulary = open_vocabulary
        self._sizes = DocumentSizes(np.array(sum(counts.values())), np.array(len(counts)))

    @classmethod
    def train(
        cls,
        texts: Texts,
        smoothing: Model | None = None,
        *,
        collection: Texts = (),
        analyzer: Analyzer | None = None,
    ) -> "UnigramModel":
        """Estimate a model from some texts.

        Parameters
        ----------
        texts
            Strings, lists of words, or the `Path` of a text file, a collection or an index.
        smoothing
            A smoothing method, such as `Dirichlet(mu=100)`. By default, `Auto()`.
        collection
            More texts for the background, which always holds `texts` and one `<unk>`.
        analyzer
            How to turn text into terms. By default, every word is kept and none is stemmed.

        Returns
        -------
        UnigramModel
            The model of all the texts taken as one.
        """
        analyzer = analyzer or _analyzer_of_every_word()
        topic = _count_terms(texts, analyzer)
        others = _count_terms(collection, analyzer)
        return cls._with_one_background([topic], others, smoothing, analyzer)[0]

    @classmethod
    def topics(
        cls,
        texts: Mapping[str, Texts],
        smoothing: Model | None = None,
        *,
        analyzer: Analyzer | None = None,
    ) -> dict[str, "UnigramModel"]:
        """Estimate a model of each topic. They share a background, so their scores compare.

        Parameters
        ----------
        texts
            The texts of each topic, under its name.
        smoothing, analyzer
            As for `train`.

        Returns
        -------
        dict
            The model of each topic, under its name.
        """
        analyzer = analyzer or _analyzer_of_every_word()
        topics = [_count_terms(topic_texts, analyzer) for topic_texts in texts.values()]
        models = cls._with_one_background(topics, [], smoothing, analyzer)
        return dict(zip(texts, models, strict=True))

    @classmethod
    def _with_one_background(
        cls,
        topics: list[list[Counter[str]]],
        others: list[Counter[str]],
        smoothing: Model | None,
        analyzer: Analyzer,
    ) -> list["UnigramModel"]:
        """A model of each topic's documents, smoothed with all the topics and the others."""
        totals = [_added_up(documents) for documents in topics]
        if not all(totals):
            raise InputError("the text holds no words to train on")
        background = CountedBackground.of(chain(*topics, others, [{_UNKNOWN_TERM: 1}]))
        smoothing = smoothing or Auto()
        return [
            cls(counts, smoothing, analyzer, background, open_vocabulary=True) for counts in totals
        ]

    def __repr__(self) -> str:
        return f"UnigramModel({self._sizes.length} words, {self.smoothing})"

    def describe(self) -> dict[str, object]:
        """Say what the model is.

        Returns
        -------
        dict
            Its `kind`, its `smoothing`, the background's `vocabulary` and its own `words`.
        """
        return {
            "kind": self.kind,
            "smoothing": str(self.smoothing),
            "vocabulary": self.background.statistics.vocabulary,
            "words": int(self._sizes.length),
        }

    def prob(self, word: str) -> float:
        """Give the probability of one word.

        Parameters
        ----------
        word
            A word, which is analysed as in a query, or one that `top` listed, which is not.

        Returns
        -------
        float
            p(w|θ). A stop word has 0.
        """
        terms = self.analyzer.terms_named_by(spare_term(word))
        if len(terms) > 1:
            raise ParameterError(f"{word!r} is {len(terms)} terms; use logprob for a text")
        return float(self.term_probabilities(terms).sum())

    def term_probabilities(self, terms: Sequence[str]) -> Float64Array:
        """Give the probabilities of many terms.

        Parameters
        ----------
        terms
            Terms as `top` lists them. They are not analysed again.

        Returns
        -------
        numpy.ndarray
            p(w|θ) of each.
        """
        probabilities, _ = self._look_up(plain_terms(terms))
        return probabilities

    def top(self, n: int = 10) -> list[Prediction]:
        """List the likeliest words. Each stands for a term, which is its `stem`.

        Parameters
        ----------
        n
            How many to list.

        Returns
        -------
        list of Prediction
            Pairs of a word and its probability, best first.
        """
        return self.predict("", n)

    def distinctive(self, n: int = 10) -> list[tuple[str, float]]:
        """List the words that set this model apart from the collection.

        Parameters
        ----------
        n
            How many to list.

        Returns
        -------
        list of tuple
            Pairs of a word and p(w|θ) · log(p(w|θ) / p(w|C)), which is its part of the
            Kullback-Leibler divergence, highest first.
        """
        terms = sorted(self.counts)
        in_model = self.term_probabilities(terms)
        _, cf = self.background.frequencies(terms)
        in_collection = cf / self.background.statistics.tokens
        divergence = in_model * np.log(in_model / in_collection)
        # Rounding must not make a term stand out.
        divergence[np.isclose(in_model, in_collection, rtol=1e-12, atol=0)] = 0
        best = largest(divergence, checked_count(n))
        words = self.background.spell([terms[number] for number in best])
        return list(zip(words, divergence[best].tolist(), strict=True))

    # Scoring.

    def _look_up(self, terms: Sequence[str]) -> tuple[Float64Array, BoolArray]:
        """The probability of each term, and whether the background lacks it."""
        with_unknown = [*terms, _UNKNOWN_TERM]
        df, cf = self.background.frequencies(with_unknown)
        counts = np.array([self.counts.get(term, 0) for term in with_unknown])
        probabilities = self._smoothed(counts, df, cf)
        is_unknown = cf == 0
        probabilities[is_unknown] = probabilities[-1] if self.open_vocabulary else 0.0
        return probabilities[:-1], is_unknown[:-1]

    def _smoothed(
        self, counts: Int64Array | Float64Array, df: Int64Array, cf: Int64Array
    ) -> Float64Array:
        statistics = self.background.statistics
        background = self.smoothing.background_probability(df, cf, statistics)
        probabilities = self.smoothing.probability(counts, self._sizes, background, statistics)
        return checked_values(self.smoothing, "probability", probabilities, len(counts))

    def _score(self, texts: list[Text]) -> TextScores:
        analysed = _terms_of_each(texts, self.analyzer)
        lengths = np.array([len(terms) for terms in analysed])

        # Each distinct term is looked up once.
        numbers: dict[str, int] = {}
        tokens = [numbers.setdefault(term, len(numbers)) for term in chain(*analysed)]
        probabilities, is_unknown = self._look_up(list(numbers))

        # From here on, an array has an entry for each token.
        probabilities = probabilities[tokens]
        is_unknown = is_unknown[tokens]
        is_scored = ~is_unknown | self.open_vocabulary
        text_of = np.repeat(np.arange(len(texts)), lengths)
        with np.errstate(divide="ignore"):
            logprobs = np.log(probabilities)

        def sum_of_each(chosen: BoolArray) -> Float64Array:
            return np.bincount(text_of[chosen], logprobs[chosen], len(texts)).astype(np.float64)

        unknown = np.bincount(text_of[is_unknown], minlength=len(texts))
        return TextScores(
            logprob=sum_of_each(is_scored),
            words=lengths,
            unknown=unknown,
            predicted=np.bincount(text_of[is_scored], minlength=len(texts)),
            known_logprob=sum_of_each(~is_unknown),
            known_predicted=lengths - unknown,
        )

    # Listing and sampling.

    @cached_property
    def _distribution(self) -> tuple[Strings, Float64Array]:
        """Every term and its probability."""
        terms, df, cf = self.background.lexicon()
        counted = Lookup.of(terms).find(Strings.of(list(self.counts)))
        counts = np.zeros(len(terms))
        counts[counted] = list(self.counts.values())
        return terms, self._smoothed(counts, df, cf)

    def _contenders(self, n: int) -> tuple[Strings, Float64Array] | None:
        """A part of the distribution that surely has the n likeliest terms, if one is found.

        A term that the model has not counted is the likelier the commoner it is. So the contenders
        are those that it has counted and the commonest, once the n-th of them beats any other.
        """
        # A user's smoothing might prefer rare words.
        if type(self.smoothing) not in BUILT_IN:
            return None
        # Few different sizes are asked for, so that the background can remember its answers.
        size = _FEWEST_CONTENDERS << (2 * n // _FEWEST_CONTENDERS).bit_length()
        while commonest := self.background.commonest(size):
            terms = sorted({*commonest.terms, *self.counts})
            df, cf = self.background.frequencies(terms)
            counts = np.array([*map(self.counts.get, terms, repeat(0)), 0])
            smoothed = self._smoothed(
                counts, np.append(df, commonest.most_df), np.append(cf, commonest.most_cf)
            )
            probabilities = np.where(df > 0, smoothed[:-1], 0)
            of_any_other = smoothed[-1]
            if of_any_other == 0 or np.count_nonzero(probabilities > of_any_other) >= n:
                return Strings.of(terms), probabilities
            size *= 8
        return None

    def _predict(self, context: Text, n: int) -> list[Prediction]:
        terms, probabilities = self._contenders(n) or self._distribution
        best = largest(probabilities, n)
        words = self.background.spell(terms.take(best).tolist())
        return list(map(Prediction, words, probabilities[best].tolist()))

    def _sample(self, n: int, random: np.random.Generator) -> list[str]:
        terms, probabilities = self._distribution
        drawn = draw(probabilities, random, n)
        # Each term is made once, however often it was drawn.
        distinct = np.flatnonzero(np.bincount(drawn))
        spelt = np.empty(len(terms), object)
        spelt[distinct] = np.array(self.background.spell(terms.take(distinct).tolist()), object)
        return list(spelt[drawn])

    # Files.

    def _contents(self) -> ModelContents:
        method = type(self.smoothing)
        # A subclass may inherit a known name, and would come back as the class that owns it.
        if MODELS.get(method.name) is not method:
            raise ParameterError(
                f"a saved model holds no code, so it cannot have {method.__name__} as its"
                " smoothing; choose one of ir-lm's own methods"
            )
        parameters = {
            declared.attribute: getattr(self.smoothing, declared.attribute)
            for declared in declarations(method)
        }
        terms, df, cf = self.background.lexicon()
        arrays = {**Lookup.of(terms).arrays("terms"), "df": df, "cf": cf}
        words = Strings.of(self.background.spell(terms.tolist()))
        if words.to_bytes() != terms.to_bytes():
            arrays["words"] = np.frombuffer(words.to_bytes(), np.uint8)
        # The smoothing's parameters are fixed by now, so the histograms are not needed.
        totals = {
            name: value
            for name, value in asdict(self.background.statistics).items()
            if not isinstance(value, np.ndarray)
        }
        settings = {
            "model": self.kind,
            "counts": dict(self.counts),
            "smoothing": self.smoothing.name,
            "parameters": parameters,
            "analyzer": self.analyzer.settings(),
            "statistics": totals,
            "open_vocabulary": self.open_vocabulary,
        }
        return ModelContents(arrays, settings)

    @classmethod
    def restore(cls, file: ArrayFile) -> Self:
        """The model in an opened file, for `load_model`."""
        settings = file.settings
        terms = Lookup.stored(file, "terms").strings
        counted = Lexicon(terms, file.read("df", np.int64), file.read("cf", np.int64))
        words = Strings.from_bytes(file["words"].tobytes()) if "words" in file else None
        return cls(
            settings["counts"],
            MODELS[settings["smoothing"]](**settings["parameters"]),
            Analyzer.from_settings(settings["analyzer"], None, StoredTerms(lambda: [terms])),
            CountedBackground(counted, Statistics(**settings["statistics"]), words),
            open_vocabulary=settings["open_vocabulary"],
        )


def _analyzer_of_every_word() -> Analyzer:
    return Analyzer.create(stopwords="none", stemmer="none", splitting="plain")


def _terms_of_each(texts: list[Text], analyzer: Analyzer) -> list[list[str]]:
    by_position = analyzer.positions_of_many(list(map(spare_term, texts)))
    # A stop word leaves an empty string at its position.
    return [list(filter(None, terms)) for terms in by_position]


def _count_terms(texts: Texts, analyzer: Analyzer) -> list[Counter[str]]:
    """The term counts of each text."""
    counts: list[Counter[str]] = []
    for batch in in_batches(texts):
        counts.extend(map(Counter, _terms_of_each(batch, analyzer)))
    return counts


def _added_up(documents: list[Counter[str]]) -> Counter[str]:
    total = Counter[str]()
    for counts in documents:
        total.update(counts)
    return total
