"""From a bag of words to its best order, by any method and any search."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Array
from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.jit.workers import Workers
from ir_lm.language.grammar.model import MAX_GRAMMAR_BAG, Grammar
from ir_lm.language.model import LanguageModel
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.ngram.variable import VariableLengthModel
from ir_lm.language.ordering import figures
from ir_lm.language.ordering.automaton import Automaton, Found, combine_columns, ngram_automaton
from ir_lm.language.ordering.beam import beam_search
from ir_lm.language.ordering.chart import chart_search
from ir_lm.language.text.inputs import TextOrPath, Texts, each_text, one_text
from ir_lm.language.text.tokens import END, MARKERS, MAX_BAG_WORDS, START, UNKNOWN, check_bag_size
from ir_lm.parameters import checked
from ir_lm.records import Text
from ir_lm.strings import Strings

_ITEM = re.compile(r"[^\s\0]+", re.ASCII)
DEFAULT_BEAM = 512
MAX_BEAM = 100_000
SEARCHES = ("beam", "astar", "best-first")

# Chosen on the Penn Treebank's validation split.
_WORD_WEIGHT, _MERIT_WEIGHT = 0.4, 0.25


@dataclass(frozen=True)
class Ordering:
    words: tuple[str, ...]
    score: float
    proven: bool
    """Whether no other order scores higher by this method."""
    hypotheses: int
    """How many partial orders the search made."""

    @property
    def text(self) -> str:
        return " ".join(self.words)


def _ngram(model: NgramModel, words: Array, counts: Array) -> list[Automaton]:
    return [ngram_automaton(model.trie, np.maximum(words, UNKNOWN), counts)]


def _variable(model: NgramModel, words: Array, counts: Array) -> list[Automaton]:
    variable = VariableLengthModel.over(model)
    return [figures.variable_automaton(variable, np.maximum(words, UNKNOWN), counts)]


def _kay(model: NgramModel, words: Array, counts: Array) -> list[Automaton]:
    return [figures.kay_automaton(model.corpus, words, counts)]


def _mixture(model: NgramModel, words: Array, counts: Array) -> list[Automaton]:
    words = np.maximum(words, UNKNOWN)
    automata = [
        *_ngram(model, words, counts),
        figures.pair_merit_automaton(model.corpus, words),
        *(ngram_automaton(trie, class_of[words], counts) for class_of, trie, _ in model.classes),
    ]
    weights = _WORD_WEIGHT, _MERIT_WEIGHT, *(each.weight for each in model.classes)
    for each, weight in zip(automata, weights, strict=True):
        np.multiply(each.gain, weight, out=each.gain)
    return automata


Method = Callable[[NgramModel, Array, Array], list[Automaton]]
METHODS: dict[str, Method] = {
    "mixture": _mixture,
    "ngram": _ngram,
    "variable": _variable,
    "kay": _kay,
}


def methods_of(model: LanguageModel) -> list[str]:
    """The methods that a model can order by, its default first."""
    if isinstance(model, NgramModel):
        return list(METHODS) if model.indexed else ["ngram"]
    if isinstance(model, Grammar):
        return ["grammar"]
    raise ParameterError("a unigram model scores every order alike; use an n-gram model")


def bag_limit(model: LanguageModel) -> int:
    return MAX_GRAMMAR_BAG if isinstance(model, Grammar) else MAX_BAG_WORDS


class Orderer:
    """Orders bags. Words come back as they were typed, and their first order does not matter."""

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
            method = "ngram" if search != "beam" and "ngram" in available else available[0]
        if method not in available:
            raise ParameterError.unknown("method for this model", method, available)
        if search not in SEARCHES:
            raise ParameterError.unknown("search", search, SEARCHES)
        if search != "beam" and method in ("mixture", "grammar"):
            raise ParameterError(f"{search} search needs the method kay, ngram or variable")
        self.model, self.method, self.search = model, method, search
        self.beam = checked(
            "the beam", DEFAULT_BEAM if beam is None else beam, 1, MAX_BEAM, whole=True
        )

    def order_many(self, bags: Texts, threads: int | None = None) -> Iterator[Ordering]:
        """Each bag's order in turn. A bag that is too large stops it before any is ordered."""
        texts = list(each_text(bags))
        limit = bag_limit(self.model)
        for line, bag in enumerate(texts, start=1):
            try:
                check_bag_size(len(split_bag(bag)), limit)
            except InputError as error:
                raise InputError(f"line {line}: {error}") from None
        with Workers(threads) as workers, progress.task("Ordering", len(texts)) as advance:
            for ordering in workers.map(self._order, texts):
                yield ordering
                advance(1)

    def order(self, bag: TextOrPath) -> Ordering:
        """The best order that the search finds for the words of one bag."""
        return self._order(one_text(bag))

    def _order(self, bag: Text) -> Ordering:
        items = sorted(split_bag(bag))
        check_bag_size(len(items))
        if isinstance(self.model, Grammar):
            words, score = self.model.best_order(items)
            return Ordering(tuple(words), score, True, 2 ** len(items) - 1)
        assert isinstance(self.model, NgramModel)
        spellings = _group_by_words(self.model, items, as_typed=isinstance(bag, str))
        wordless = spellings.pop((), [])
        if not spellings:
            return Ordering(tuple(wordless), 0.0, True, 0)
        found = self._search(self.model, list(spellings), np.array([*map(len, spellings.values())]))
        remaining = [iter(each) for each in spellings.values()]
        ordered = [*(next(remaining[column]) for column in found.path), *wordless]
        ordered.sort(key=MARKERS[START].__ne__)
        return Ordering(tuple(ordered), found.score, found.proven, found.hypotheses)

    def _search(self, model: NgramModel, units: list[tuple[int, ...]], counts: Array) -> Found:
        """A unit is the words of one item, such as the two of "well-known". They stay together."""
        every = np.repeat([*chain(*units)], np.repeat(counts, [*map(len, units)]))
        check_bag_size(len(every))
        words, stock = np.unique(every, return_counts=True)
        automata = METHODS[self.method](model, words, stock)
        simple = units == [(word,) for word in words.tolist()]
        if not simple:
            sequences = [np.searchsorted(words, unit).tolist() for unit in units]
            automata = [combine_columns(each, sequences) for each in automata]
        if self.search != "beam":
            seeded = simple and model.indexed
            seeds = figures.attested_strings(model.corpus, words, stock) if seeded else []
            if found := chart_search(automata[0], counts, seeds, bounded=self.search == "astar"):
                return found
            notices.warning("%s search reached its limit on a bag; using the beam", self.search)
        return beam_search(automata, counts, self.beam)


def split_bag(bag: Text) -> Sequence[str]:
    return _ITEM.findall(bag) if isinstance(bag, str) else bag


def _group_by_words(
    model: NgramModel, items: list[str], *, as_typed: bool
) -> dict[tuple[int, ...], list[str]]:
    """The items that the model cannot tell apart, under their word numbers in ascending order."""
    splitter = model.vocabulary.splitter
    spaced = [splitter.spaced(item if as_typed else [item]) for item in items]
    words = [_ITEM.findall(each) for each in spaced]
    numbers = iter(model.vocabulary.lookup.find(Strings.of([*chain(*words)])).tolist())
    groups: dict[tuple[int, ...], list[str]] = {}
    for item, own in zip(items, words, strict=True):
        unit = tuple(number for number in islice(numbers, len(own)) if number not in (START, END))
        groups.setdefault(unit, []).append(item)
    return dict(sorted(groups.items()))
