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
from ir_lm.analysis.languages import ENGLISH_STEMMERS
from ir_lm.ranking.box.compiler import SearchBox
from ir_lm.ranking.correction.context import log_lifts
from ir_lm.ranking.correction.lexicon import SpellingLexicon
from ir_lm.ranking.correction.slips import ANY_LETTER, OMISSION
from ir_lm.ranking.correction.typed import Mend, Slot, mended, slots_of
from ir_lm.ranking.query.queries import Operators
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.strings import Strings

MAX_CHARACTERS = 1000
"""A longer query was pasted rather than typed, and gets no correction."""

_GUESSES = 6
"""How many other words are weighed in context, at most."""

_MOST_LIFT = 7.0
"""A guess whose merit is further than this below the best is not weighed in context."""

_BENEFIT_OF_DOUBT = 3.5
"""What a word that the collection has is granted, since a false offer annoys more than none."""

_SKEW = 1.2
"""Queries keep to common words more than documents do, so probabilities are raised to this."""

_COST_OF_NEW_FORM = 4.0
"""How much less likely than its whole term a form is that no document has."""

_COST_OF_SECOND_SLIP = 3.0
"""Beside its own. So many words lie two slips away that a common one is often there by chance."""

_NEAR_MISS = 8.0
_NEAR_MISS_OF_FORM = 1.5
"""How far behind a guess may be, and yet be offered. A form of a known term at least finds it."""

_COST_OF_LOST_SPACE = OMISSION + 4.0
"""More than that of a lost letter, since many a right word is made of two others."""

_COST_OF_NEW_WORD = 4.0
"""With that of its letters, the cost of a word that is right although no document has it."""

# In letters. Shorter words have too many neighbours to choose among.
_SHORTEST_DOUBTED = 3
_SHORTEST_WITH_TWO_SLIPS = 6
_SHORTEST_HALF = 2

_SHARE_OF_QUERY_WORD = 1e-3
"""The least probability of a stop word or a question word, which documents have too seldom."""

_USUAL_ENDING = 0.1
"""The share of like words that must take an ending, for it to be no slip."""

_LEXICONS = WeakKeyDictionary[Snapshot, SpellingLexicon]()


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
    mends = _Corrector(snapshot, analyzer, query, slots).mends()
    return mended(query, mends, analyzer.language) if mends else None


def _lexicon_of(snapshot: Snapshot, analyzer: Analyzer) -> SpellingLexicon:
    if snapshot not in _LEXICONS:
        question_words = roles_in(analyzer.language).question_words & analyzer.function_words
        asking = list(filter(str.isalpha, question_words))
        df = snapshot.look_up(Strings.of(analyzer.reducer.terms(asking))).df
        held = [word for word, documents in zip(asking, df, strict=True) if documents]
        least = math.ceil(_SHARE_OF_QUERY_WORD * snapshot.statistics.tokens)
        _LEXICONS[snapshot] = SpellingLexicon(
            snapshot, dict.fromkeys([*held, *analyzer.stopwords], least)
        )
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
        self._term_counts = snapshot.look_up(Strings.of([slot.term for slot in slots])).cf.tolist()
        self._terms: list[tuple[str, ...]] = [(slot.term,) for slot in slots]
        """The terms of each slot's best guess so far."""

    def mends(self) -> list[Mend]:
        """The changes that make the likeliest query."""
        places = {place for place, slot in enumerate(self._slots) if slot.word}
        unknown = sorted(place for place in places if not self._counts[place])
        mends: list[Mend] = []
        for place in unknown:
            if place in places:
                mends += self._joined(place, places)
        guesses = {place: self._guesses(place) for place in places}
        for place in places.intersection(unknown):
            self._terms[place] = max(guesses[place]).terms
        near_misses = []
        for place in sorted(places, key=lambda place: (self._counts[place], place)):
            start, end, _, _ = self._slots[place]
            best, *others = self._ranked(place, guesses[place])
            self._terms[place] = best.terms
            if best.words:
                mends.append(Mend(start, end, best.words))
            elif others and not self._counts[place]:
                allowance = _NEAR_MISS_OF_FORM if self._term_counts[place] else _NEAR_MISS
                margin = others[0].merit + allowance - best.merit
                if margin > 0:
                    near_misses.append((margin, Mend(start, end, others[0].words)))
        # A doubtful mend would spoil a sure one, but is better than no offer for an unknown word.
        mends = mends or [mend for _, mend in sorted(near_misses)[-1:]]
        return [mend._replace(words=tuple(map(self._as_spelt, mend.words))) for mend in mends]

    def _as_spelt(self, word: str) -> str:
        """The word with its accents, if the index lists it without them only to find it by."""
        reducer = self._analyzer.reducer
        if self._analyzer.stemmer in ENGLISH_STEMMERS:
            return word
        (count,) = self._lexicon.counts([word])
        others = [near.word for near in self._lexicon.near(word, 2, count, _GUESSES)]
        variants = reducer.variants(others, reducer.terms(others))
        return next((others[place] for place in variants if variants[place].word == word), word)

    def _ranked(self, place: int, guesses: list[_Guess]) -> list[_Guess]:
        """The guesses that stand a chance, with their lifts in their merits, the best first."""
        least = max(guesses).merit - _MOST_LIFT
        guesses = sorted((guess for guess in guesses if guess.merit >= least), reverse=True)
        if len({guess.terms for guess in guesses}) == 1:
            return guesses
        lifts = log_lifts(
            self._snapshot,
            self._analyzer.function_terms,
            [term for terms in self._terms[:place] for term in terms],
            [guess.terms for guess in guesses],
            [term for terms in self._terms[place + 1 :] for term in terms],
        )
        pairs = zip(guesses, lifts.tolist(), strict=True)
        return sorted((one._replace(merit=one.merit + lift) for one, lift in pairs), reverse=True)

    def _guesses(self, place: int) -> list[_Guess]:
        _, _, term, word = self._slots[place]
        if self._counts[place]:
            merit, others = self._guesses_for_known(word, term, self._counts[place])
        elif self._term_counts[place]:
            merit, others = self._guesses_for_form(word, term, self._term_counts[place])
        else:
            merit, others = self._guesses_for_unknown(word)
        return [_Guess(merit, (), (term,)), *sorted(others, reverse=True)[:_GUESSES]]

    def _guesses_for_known(self, word: str, term: str, count: int) -> tuple[float, list[_Guess]]:
        """The merit of a word that the collection has, and the other guesses."""
        merit = self._merit(count) + _BENEFIT_OF_DOUBT
        others = self._near(word, 1, merit - _MOST_LIFT) if len(word) >= _SHORTEST_DOUBTED else []
        # Another form of the same word would find the same documents.
        return merit, [guess for guess in others if guess.terms != (term,)]

    def _guesses_for_form(self, word: str, term: str, count: int) -> tuple[float, list[_Guess]]:
        """The same for a word that no document has, though its term occurs so often."""
        others = self._near(word, 1, -math.inf)
        kin = [guess.words[0] for guess in others if guess.terms == (term,)]
        merit = self._merit_as_new(word)
        if kin and not any(self._is_usual_form(word, other) for other in kin):
            return merit, others
        merit = max(merit, self._merit(count) - _COST_OF_NEW_FORM)
        return merit, [guess for guess in others if guess.terms != (term,)]

    def _guesses_for_unknown(self, word: str) -> tuple[float, list[_Guess]]:
        """The same for a word that finds nothing."""
        merit = self._merit_as_new(word)
        others = self._near(word, 1, -math.inf)
        least = max([merit, *(guess.merit for guess in others)]) - _MOST_LIFT / 2
        if len(word) >= _SHORTEST_WITH_TWO_SLIPS:
            at_one_slip = {guess.words for guess in others}
            for guess in self._near(word, 2, least + _COST_OF_SECOND_SLIP):
                if guess.words not in at_one_slip:
                    others.append(guess._replace(merit=guess.merit - _COST_OF_SECOND_SLIP))
        return merit, others + self._parted(word)

    def _near(self, word: str, slips: int, least_merit: float) -> list[_Guess]:
        """The words within so many slips that are common enough to have some merit."""
        least_share = (least_merit + slips * OMISSION) / _SKEW
        if least_share > 0:
            return []
        least_count = max(int(math.exp(least_share + self._log_tokens)), 1)
        found = self._lexicon.near(word, slips, least_count, _GUESSES)
        terms = self._analyzer.reducer.terms([near.word for near in found]) if found else []
        return [
            _Guess(self._merit(near.occurrences) - near.cost, (near.word,), (term,))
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
                merit = self._merit(first) + self._merit(second) - _COST_OF_LOST_SPACE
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
            apart = self._merit(other) if other else 0.0
            apart += max(self._guesses(place)).merit
            if self._merit(count) - ANY_LETTER > apart:
                self._terms[first] = tuple(self._analyzer.reducer.terms([word]))
                self._terms[first + 1] = ()
                open_places -= {first, first + 1}
                yield Mend(left.start, right.end, (word,))
                return

    def _is_usual_form(self, word: str, known: str) -> bool:
        """Whether a word differs from a known one of the same term as words of the language do.

        `walruses` does from `walrus`, as many words that end in -s have a form in -ses too. But few
        that end in -se have one in -s, so `increas` does not from `increase`.
        """
        if len(set(without_accents([word, known], self._analyzer.language))) == 1:
            return True
        if word[-2:] == known[-2:]:
            # They differ inside, where no ending does.
            return False
        # The endings start with the last letter that the two share.
        shared = sum(known.startswith(word[:size]) for size in range(2, len(word) + 1))
        return self._lexicon.share_taking(known[shared:], word[shared:]) >= _USUAL_ENDING

    def _merit(self, count: int) -> float:
        """That of a word which occurs so often."""
        return _SKEW * (math.log(count) - self._log_tokens)

    def _merit_as_new(self, word: str) -> float:
        return -_SKEW * self._lexicon.cost_of_letters(word) - _COST_OF_NEW_WORD
