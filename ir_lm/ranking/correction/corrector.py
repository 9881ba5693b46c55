"""Choosing among the guesses for each word of a query, by the words around it.

Stray and misplaced spaces are settled first. Then come the words that the collection lacks, so that
they can be context for the rest.
"""

from functools import partial

from ir_lm.analysis import Analyzer
from ir_lm.ranking.box.search_box import SearchBox
from ir_lm.ranking.correction.context import log_lifts
from ir_lm.ranking.correction.guesses import MOST_LIFT, Guess, Guesser
from ir_lm.ranking.correction.slips import ANY_LETTER, SWAP
from ir_lm.ranking.correction.typed import Mend, Slot, mended, slots_of, spaced_pairs
from ir_lm.ranking.query.queries import Operators
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.strings import Strings

MAX_CHARACTERS = 1000
"""A longer query was pasted rather than typed, and gets no correction."""

_NEAR_MISS = 8.0
_NEAR_MISS_OF_FORM = 1.5
"""How far behind a guess may be, and yet be offered. A form of a known term at least finds it."""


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


class _Corrector:
    """Works on one query."""

    def __init__(self, snapshot: Snapshot, analyzer: Analyzer, query: str, slots: list[Slot]):
        self._guesser = snapshot.memo.recall(Guesser, (), partial(Guesser, snapshot, analyzer))
        self._snapshot = snapshot
        self._analyzer = analyzer
        self._query = query
        self._slots = slots
        self._counts = self._guesser.lexicon.counts([slot.word for slot in slots])
        self._term_counts = snapshot.look_up(Strings.of([slot.term for slot in slots])).cf.tolist()
        self._guesses: dict[int, list[Guess]] = {}
        """Those of each slot that may yet change."""
        self._terms: list[tuple[str, ...]] = [(slot.term,) for slot in slots]
        """The terms of each slot's best guess so far."""
        for place, (_, _, term, word) in enumerate(slots):
            if word:
                count = self._counts[place]
                guesses = self._guesser.guesses(word, term, count, self._term_counts[place])
                self._guesses[place] = guesses
                if not count:
                    self._terms[place] = max(guesses).terms

    def mends(self) -> list[Mend]:
        """The changes that make the likeliest query."""
        mends = self._mend_spaces()
        near_misses = []
        for place in sorted(self._guesses, key=lambda place: (self._counts[place], place)):
            start, end, _, _ = self._slots[place]
            best, *others = self._ranked(place, place + 1, self._guesses[place])
            self._terms[place] = best.terms
            if best.words:
                mends.append(Mend(start, end, best.words))
            elif others and not self._counts[place]:
                allowance = _NEAR_MISS_OF_FORM if self._term_counts[place] else _NEAR_MISS
                margin = others[0].merit + allowance - best.merit
                if margin > 0:
                    near_misses.append((margin, Mend(start, end, others[0].words)))
        # A doubtful mend would spoil a sure one, but is better than no offer for an unknown word.
        if near_misses and not mends:
            _, likeliest = max(near_misses)
            mends = [likeliest]
        as_spelt = self._guesser.as_spelt
        return [mend._replace(words=tuple(map(as_spelt, mend.words))) for mend in mends]

    def _mend_spaces(self) -> list[Mend]:
        """Settle each two neighbours that are likelier with their space taken out or moved."""
        pairs = spaced_pairs(self._query, self._slots)
        joined_counts = self._guesser.lexicon.counts(["".join(pair) for pair in pairs.values()])
        mends: list[Mend] = []
        for (first, (left, right)), joined_count in zip(pairs.items(), joined_counts, strict=True):
            open_places = self._guesses.keys() & {first, first + 1}
            has_unknown = not all(self._counts[place] for place in open_places)
            # The second of two that have been settled has no terms of its own.
            if not (self._terms[first] and open_places and (has_unknown or joined_count)):
                continue
            best = self._respaced(first, left, right, may_move=has_unknown)
            if best:
                mends.append(Mend(self._slots[first].start, self._slots[first + 1].end, best.words))
                self._terms[first : first + 2] = [best.terms, ()]
                for place in open_places:
                    del self._guesses[place]
        return mends

    def _respaced(self, first: int, left: str, right: str, *, may_move: bool) -> Guess | None:
        """The guess for a slot and the next together, if it beats their own."""
        others = self._guesser.of_phrases([(left + right,)], ANY_LETTER)
        if may_move:
            moved = [(left + right[0], right[1:]), (left[:-1], left[-1] + right)]
            others += self._guesser.of_phrases(moved, SWAP)
        if not others:
            return None
        apart = Guess(
            self._merit_alone(first, left) + self._merit_alone(first + 1, right),
            words=(),
            terms=self._terms[first] + self._terms[first + 1],
        )
        best, *_ = self._ranked(first, first + 2, [apart, *others])
        return best if best.words else None

    def _merit_alone(self, place: int, typed: str) -> float:
        if place in self._guesses:
            return max(self._guesses[place]).merit
        return self._guesser.merit_as_typed(typed)

    def _ranked(self, start: int, stop: int, guesses: list[Guess]) -> list[Guess]:
        """The guesses for some slots that stand a chance, with their lifts added, best first."""
        least = max(guesses).merit - MOST_LIFT
        guesses = sorted((guess for guess in guesses if guess.merit >= least), reverse=True)
        if len({guess.terms for guess in guesses}) == 1:
            return guesses
        lifts = log_lifts(
            self._snapshot,
            self._analyzer.function_terms,
            [term for terms in self._terms[:start] for term in terms],
            [guess.terms for guess in guesses],
            [term for terms in self._terms[stop:] for term in terms],
        )
        pairs = zip(guesses, lifts.tolist(), strict=True)
        return sorted((one._replace(merit=one.merit + lift) for one, lift in pairs), reverse=True)
