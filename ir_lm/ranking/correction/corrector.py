"""Choosing what each word of a query was meant to be.

Each word has *guesses*: itself, the words a slip or two away, and those that a lost or stray space
would give. A guess's *merit* is log P(guess) - the cost of its slips, and its lift beside the other
words is added to that. The words that the collection lacks are settled first, so that they can be
context for the rest.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ir_lm.analysis import Analyzer
from ir_lm.analysis.accents import without_accents
from ir_lm.analysis.function_words import roles_in
from ir_lm.ranking.box.compiler import SearchBox
from ir_lm.ranking.correction.context import log_lifts
from ir_lm.ranking.correction.lexicon import Lexicon
from ir_lm.ranking.correction.slips import ANY_LETTER, OMISSION
from ir_lm.ranking.correction.typed import Mend, Slot, mended, slots_of
from ir_lm.ranking.query.queries import Operators
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.speller import Speller
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.strings import Strings

MAX_CHARACTERS = 1000
"""A longer query was pasted rather than typed, and gets no correction."""

_GUESSES = 6
"""How many other words are weighed in context, at most."""

_MOST_LIFT = 7.0
"""A guess whose merit is further than this below the best is not weighed in context."""

_BENEFIT_OF_DOUBT = 2.0
"""What a word that the collection has is granted, since a false offer annoys more than none."""

_COST_OF_A_LETTER = 2.8
_COST_OF_NEW_WORD = 6.0
"""With that of each letter, the cost of a word that is right although no document has it."""

_SHORTEST_WITH_TWO_SLIPS = 6
_SHORTEST_HALF = 2

_SHARE_OF_QUERY_WORD = 1e-3
"""The least probability of a stop word or a question word, which documents have too seldom."""

_USUAL_ENDING = 0.1
"""The share of like words that must take an ending, for it to be no slip."""

_LEXICONS = WeakKeyDictionary[Snapshot, Lexicon]()


class _Guess(NamedTuple):
    """What one slot may have been meant to be."""

    merit: float
    words: tuple[str, ...]
    """Empty if it is the typed word itself."""
    terms: tuple[str, ...]


def correct(query: str, box: SearchBox, operators: Operators) -> str | None:
    """The query with its misspelt words mended, or None if it seems right as it is."""
    snapshot = box.snapshot
    analyzer = box.reader.analyzer
    has_words = not analyzer.tokenizer_name and (
        snapshot.has(SPELLINGS) or analyzer.stemmer == "none"
    )
    if len(query) > MAX_CHARACTERS or not (has_words and snapshot.statistics.tokens):
        return None
    slots = slots_of(query, box, operators)
    if not any(slot.word for slot in slots):
        return None
    mends = list(_Corrector(snapshot, analyzer, query, slots).mends())
    return mended(query, mends, analyzer.language) if mends else None


def _lexicon_of(snapshot: Snapshot, analyzer: Analyzer) -> Lexicon:
    if snapshot not in _LEXICONS:
        asking = sorted(roles_in(analyzer.language).question_words & analyzer.function_words)
        df = snapshot.look_up(Strings.of(analyzer.reducer.terms(asking))).df
        held = [word for word, documents in zip(asking, df, strict=True) if documents]
        least = math.ceil(_SHARE_OF_QUERY_WORD * snapshot.statistics.tokens)
        _LEXICONS[snapshot] = Lexicon(snapshot, dict.fromkeys([*held, *analyzer.stopwords], least))
    return _LEXICONS[snapshot]


class _Corrector:
    """Works on one query."""

    def __init__(self, snapshot: Snapshot, analyzer: Analyzer, query: str, slots: list[Slot]):
        self._snapshot = snapshot
        self._analyzer = analyzer
        self._lexicon = _lexicon_of(snapshot, analyzer)
        self._log_tokens = math.log(snapshot.statistics.tokens)
        self._query = query
        self._slots = slots
        self._counts = self._lexicon.counts([slot.word for slot in slots])
        self._has_term = snapshot.look_up(Strings.of([slot.term for slot in slots])).df > 0
        self._terms: list[tuple[str, ...]] = [(slot.term,) for slot in slots]
        """The terms of each slot's best guess so far."""

    def mends(self) -> Iterator[Mend]:
        """The changes that make the likeliest query."""
        places = {place for place, slot in enumerate(self._slots) if slot.word}
        unknown = sorted(place for place in places if not self._counts[place])
        for place in unknown:
            if place in places:
                yield from self._joined(place, places)
        guesses = {place: self._guesses(place) for place in places}
        for place in places.intersection(unknown):
            self._terms[place] = max(guesses[place]).terms
        for place in sorted(places, key=lambda place: (self._counts[place], place)):
            best = self._best(place, guesses[place])
            self._terms[place] = best.terms
            if best.words:
                yield Mend(self._slots[place].start, self._slots[place].end, best.words)

    def _best(self, place: int, guesses: list[_Guess]) -> _Guess:
        least = max(guesses).merit - _MOST_LIFT
        guesses = [guess for guess in guesses if guess.merit >= least]
        if len({guess.terms for guess in guesses}) == 1:
            return max(guesses)
        lifts = log_lifts(
            self._snapshot,
            self._analyzer.function_terms,
            [term for terms in self._terms[:place] for term in terms],
            [guess.terms for guess in guesses],
            [term for terms in self._terms[place + 1 :] for term in terms],
        )
        pairs = zip(guesses, lifts.tolist(), strict=True)
        return max(guess._replace(merit=guess.merit + lift) for guess, lift in pairs)

    def _guesses(self, place: int) -> list[_Guess]:
        _, _, term, word = self._slots[place]
        count = self._counts[place]
        if not count and self._has_term[place] and self._is_another_form(word, term):
            count = 1
        if count:
            merit = self._log_probability(count) + _BENEFIT_OF_DOUBT
            # No rarer word could make up for its slip.
            least_count = math.ceil(count * math.exp(OMISSION - _MOST_LIFT + _BENEFIT_OF_DOUBT))
            others = self._near(word, 1, least_count)
            # Another form of the same word would find the same documents.
            others = [guess for guess in others if guess.terms != (term,)]
        else:
            merit = -_COST_OF_NEW_WORD - _COST_OF_A_LETTER * len(word)
            others = self._near(word, 1, 1)
            if len(word) >= _SHORTEST_WITH_TWO_SLIPS:
                least = max([merit, *(guess.merit for guess in others)]) - _MOST_LIFT / 2
                least_count = math.ceil(math.exp(least + 2 * OMISSION + self._log_tokens))
                others = list({*others, *self._near(word, 2, least_count)})
            others += self._parted(word)
        return [_Guess(merit, (), (term,)), *sorted(others, reverse=True)[:_GUESSES]]

    def _near(self, word: str, slips: int, least_count: int) -> list[_Guess]:
        if least_count > self._snapshot.statistics.tokens:
            return []
        found = self._lexicon.near(word, slips, least_count, _GUESSES)
        terms = self._analyzer.reducer.terms([near.word for near in found]) if found else []
        return [
            _Guess(self._log_probability(near.occurrences) - near.cost, (near.word,), (term,))
            for near, term in zip(found, terms, strict=True)
        ]

    def _parted(self, word: str) -> list[_Guess]:
        """The pairs of words that give this one if the space between them is lost."""
        cuts = range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1)
        counts = self._lexicon.counts([half for cut in cuts for half in (word[:cut], word[cut:])])
        guesses = []
        for cut, first, second in zip(cuts, counts[::2], counts[1::2], strict=True):
            if first and second:
                halves = [word[:cut], word[cut:]]
                merit = self._log_probability(first) + self._log_probability(second) - OMISSION
                terms = self._analyzer.reducer.terms(halves)
                guesses.append(_Guess(merit, tuple(halves), tuple(terms)))
        return guesses

    def _joined(self, place: int, open_places: set[int]) -> Iterator[Mend]:
        """Join an unknown word to a neighbour, if the two are likelier one word that a space cut.

        Their places are then taken from those that are open.
        """
        for first in (place - 1, place):
            if not 0 <= first < len(self._slots) - 1:
                continue
            left, right = self._slots[first : first + 2]
            typed = self._query[left.start : right.end].lower().split(" ")
            word = "".join(typed)
            is_free = all(self._terms[first : first + 2])
            if not (is_free and len(typed) == 2 and word.isalpha()):
                continue
            count, *halves = self._lexicon.counts([word, *typed])
            if not count:
                continue
            # Apart, the unknown half needs a slip of its own.
            other = halves[first == place]
            apart = self._log_probability(other) if other else 0.0
            apart += max(self._guesses(place)).merit
            if self._log_probability(count) - ANY_LETTER > apart:
                self._terms[first] = tuple(self._analyzer.reducer.terms([word]))
                self._terms[first + 1] = ()
                open_places -= {first, first + 1}
                yield Mend(left.start, right.end, (word,))
                return

    def _is_another_form(self, word: str, term: str) -> bool:
        """Whether a word that only shares a term with the collection's is likelier right than not.

        `walruses` is, beside `walrus`, as many words that end in -s have a form in -ses too. But
        few that end in -se have one in -s, so `increas` is not.
        """
        (usual,) = Speller(self._snapshot).spell([term])
        word, usual = without_accents([word, usual], self._analyzer.language)
        if word == usual or not usual.isalpha():
            return True
        # The endings start with the last letter that the two share.
        shared = max(
            size for size in range(len(word)) if not size or usual.startswith(word[: size + 1])
        )
        common = self._lexicon.common_words
        alike = [other for other in common if other.endswith(usual[shared:])]
        changed = [other.removesuffix(usual[shared:]) + word[shared:] for other in alike]
        counts = self._lexicon.counts(changed)
        taking = sum(
            50 * count >= common[other] for other, count in zip(alike, counts, strict=True)
        )
        return (taking + 1) / (len(alike) + 1) >= _USUAL_ENDING

    def _log_probability(self, count: int) -> float:
        return math.log(count) - self._log_tokens
