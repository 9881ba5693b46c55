"""From a bag of words to its best order, by any method and any search.

An *item* is what the user typed between spaces, and its *unit* is the numbers of its words. Most
units are one word. That of `well-known` is two, which stay together, and that of `—` is none.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Int64Array
from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.jit.workers import Workers
from ir_lm.language.grammar.model import MAX_GRAMMAR_BAG, Grammar
from ir_lm.language.model import LanguageModel
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.ordering import figures
from ir_lm.language.ordering.automaton import Automaton, BestPath, combine_columns
from ir_lm.language.ordering.beam import beam_search
from ir_lm.language.ordering.chart import chart_search
from ir_lm.language.ordering.trie_automaton import ngram_automaton
from ir_lm.language.text.inputs import TextOrPath, Texts, each_text, one_text
from ir_lm.language.text.tokens import END, MARKERS, MAX_BAG_WORDS, START, UNKNOWN, check_bag_size
from ir_lm.language.text.vocabulary import ModelVocabulary
from ir_lm.parameters import checked
from ir_lm.records import Text
from ir_lm.strings import Strings

DEFAULT_BEAM = 512
MAX_BEAM = 100_000
SEARCHES = ("beam", "astar", "best-first")

# The weights of two parts of the mixture, chosen on the Penn Treebank's validation split. Each
# model of classes carries its own.
_NGRAM_WEIGHT = 0.4
_MERIT_WEIGHT = 0.25

_BETWEEN_SPACES = re.compile(r"[^\s\0]+", re.ASCII)

Unit = tuple[int, ...]

OrderingMethod = Callable[[NgramModel, Int64Array, Int64Array], list[Automaton]]
"""Given a bag's distinct words and their counts, the automata whose gains add up to its score."""


@dataclass(frozen=True)
class Ordering:
    """The order that was found for a bag."""

    words: tuple[str, ...]
    """The words as they were typed, in that order."""
    score: float
    """What the method gives the order. Higher is better."""
    proven: bool
    """Whether no other order scores higher by this method."""
    hypotheses: int
    """How many partial orders the search made."""

    @property
    def text(self) -> str:
        """The words, with spaces between them."""
        return " ".join(self.words)


def _by_ngrams(model: NgramModel, words: Int64Array, counts: Int64Array) -> list[Automaton]:
    return [ngram_automaton(model.trie, np.maximum(words, UNKNOWN), counts)]


def _by_variable_length(
    model: NgramModel, words: Int64Array, counts: Int64Array
) -> list[Automaton]:
    return [figures.variable_automaton(model, np.maximum(words, UNKNOWN), counts)]


def _by_kays_figure(model: NgramModel, words: Int64Array, counts: Int64Array) -> list[Automaton]:
    # An unknown word stays ABSENT here: it is in no corpus string, even if `<unk>` is.
    return [figures.kay_automaton(model.corpus, words, counts)]


def _by_mixture(model: NgramModel, words: Int64Array, counts: Int64Array) -> list[Automaton]:
    words = np.maximum(words, UNKNOWN)
    parts = [
        (ngram_automaton(model.trie, words, counts), _NGRAM_WEIGHT),
        (figures.pair_merit_automaton(model.corpus, words), _MERIT_WEIGHT),
    ]
    for class_of, trie, weight in model.class_models:
        parts.append((ngram_automaton(trie, class_of[words], counts), weight))
    for automaton, weight in parts:
        np.multiply(automaton.gain, weight, out=automaton.gain)
    return [automaton for automaton, _ in parts]


METHODS: dict[str, OrderingMethod] = {
    "mixture": _by_mixture,
    "ngram": _by_ngrams,
    "variable": _by_variable_length,
    "kay": _by_kays_figure,
}


def methods_of(model: LanguageModel) -> list[str]:
    """The methods that a model can order by, its default first."""
    if isinstance(model, NgramModel):
        return list(METHODS) if model.suffix_index else ["ngram"]
    if isinstance(model, Grammar):
        return ["grammar"]
    raise ParameterError("a unigram model scores every order alike; use an n-gram model")


def bag_limit(model: LanguageModel) -> int:
    """The most words that a model can order."""
    return MAX_GRAMMAR_BAG if isinstance(model, Grammar) else MAX_BAG_WORDS


class Orderer:
    """Puts bags of words in the order that a model likes best.

    Words come back as they were typed, and the order in which they were given does not matter.

    Parameters
    ----------
    model
        An n-gram model or a grammar.
    method
        What an order's score is: `mixture`, `ngram`, `variable` or `kay`, or for a grammar
        `grammar`. The default is `mixture` where the model and the search allow it.
    search
        `beam`, or Kay's agenda and chart as `astar` or `best-first`. Those two are exact, but slow.
    beam
        How many hypotheses the beam keeps of each length. By default, 512.

    Examples
    --------
    >>> from ir_lm import NgramModel, Orderer
    >>> model = NgramModel.train(["the cat sat down", "a dog sat up"], smoothing="jm")
    >>> Orderer(model).order("down dog sat a").text
    'a dog sat down'
    """

    def __init__(
        self,
        model: LanguageModel,
        method: str | None = None,
        *,
        search: str = "beam",
        beam: int | None = None,
    ) -> None:
        available = methods_of(model)
        if method is None:
            # The chart takes a single automaton, and so cannot search a mixture.
            method = "ngram" if search != "beam" and "ngram" in available else available[0]
        if method not in available:
            raise ParameterError.unknown("method for this model", method, available)
        if search not in SEARCHES:
            raise ParameterError.unknown("search", search, SEARCHES)
        if search != "beam" and method in ("mixture", "grammar"):
            raise ParameterError(f"{search} search needs the method kay, ngram or variable")
        if beam is None:
            beam = DEFAULT_BEAM
        self.model = model
        self.method = method
        self.search = search
        self.beam = checked("the beam", beam, 1, MAX_BEAM, whole=True)

    def order(self, bag: TextOrPath) -> Ordering:
        """Order one bag.

        Parameters
        ----------
        bag
            A string, a list of words, or the `Path` of a file that is taken as one bag.

        Returns
        -------
        Ordering
            The best order that the search finds, with its score.
        """
        return self._order(one_text(bag))

    def order_many(self, bags: Texts, threads: int | None = None) -> Iterator[Ordering]:
        """Order many bags, several at once.

        Parameters
        ----------
        bags
            The bags, or the `Path` of a file with one on each line. If any is too large, none is
            ordered.
        threads
            How many to order at once. By default, one for each core.

        Yields
        ------
        Ordering
            Each bag's order in turn.
        """
        texts = list(each_text(bags))
        limit = bag_limit(self.model)
        for line, bag in enumerate(texts, start=1):
            try:
                check_bag_size(len(_items_of(bag)), limit)
            except InputError as error:
                raise InputError(f"line {line}: {error}") from None
        with Workers(threads) as workers, progress.task("Ordering", len(texts)) as advance:
            for ordering in workers.map(self._order, texts):
                yield ordering
                advance(1)

    def _order(self, bag: Text) -> Ordering:
        # Sorting hides the given order, which would otherwise decide ties.
        items = sorted(_items_of(bag))
        check_bag_size(len(items))
        if isinstance(self.model, Grammar):
            words, score = self.model.best_order(items)
            subsets = 2 ** len(items) - 1
            return Ordering(tuple(words), score, proven=True, hypotheses=subsets)
        assert isinstance(self.model, NgramModel)

        items_by_unit = _group_by_unit(self.model.vocabulary, items, isinstance(bag, str))
        wordless = items_by_unit.pop((), [])
        if not items_by_unit:
            return Ordering(tuple(wordless), 0.0, proven=True, hypotheses=0)
        unit_counts = np.array([len(alike) for alike in items_by_unit.values()])
        best = self._search(self.model, list(items_by_unit), unit_counts)

        items_by_column = [iter(alike) for alike in items_by_unit.values()]
        ordered = [next(items_by_column[column]) for column in best.columns]
        # Items without a word go last, except that a start marker goes first.
        starts = [item for item in wordless if item == MARKERS[START]]
        others = [item for item in wordless if item != MARKERS[START]]
        return Ordering((*starts, *ordered, *others), best.score, best.proven, best.hypotheses)

    def _search(self, model: NgramModel, units: list[Unit], unit_counts: Int64Array) -> BestPath:
        """The best path through the method's automata, with a column for each unit."""
        every_word: list[int] = []
        for unit, count in zip(units, unit_counts.tolist(), strict=True):
            every_word += unit * count
        check_bag_size(len(every_word))
        words, word_counts = np.unique(every_word, return_counts=True)
        automata = METHODS[self.method](model, words, word_counts)

        units_are_words = units == [(word,) for word in words.tolist()]
        if not units_are_words:
            sequences = [np.searchsorted(words, unit).tolist() for unit in units]
            automata = [combine_columns(automaton, sequences) for automaton in automata]

        if self.search != "beam":
            seeds = []
            if units_are_words and model.suffix_index:
                seeds = figures.attested_columns(model.corpus, words, word_counts)
            best = chart_search(automata[0], unit_counts, seeds, astar=self.search == "astar")
            if best is not None:
                return best
            notices.warning("%s search reached its limit on a bag; using the beam", self.search)
        return beam_search(automata, unit_counts, self.beam)


def _items_of(bag: Text) -> Sequence[str]:
    return _BETWEEN_SPACES.findall(bag) if isinstance(bag, str) else bag


def _group_by_unit(
    vocabulary: ModelVocabulary, items: list[str], from_string: bool
) -> dict[Unit, list[str]]:
    """The items that the model cannot tell apart, under their units in ascending order.

    An item `from_string` is folded and cut as any text is. One from a list is taken as it is.
    """
    words_by_item = []
    for item in items:
        spaced = vocabulary.splitter.spaced(item if from_string else [item])
        words_by_item.append(_BETWEEN_SPACES.findall(spaced))
    all_words = Strings.of(list(chain.from_iterable(words_by_item)))
    numbers = iter(vocabulary.lookup.find(all_words).tolist())

    groups: dict[Unit, list[str]] = {}
    for item, words in zip(items, words_by_item, strict=True):
        unit = tuple(number for number in islice(numbers, len(words)) if number not in (START, END))
        groups.setdefault(unit, []).append(item)
    return dict(sorted(groups.items()))
