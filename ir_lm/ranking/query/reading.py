"""What a query's words come to: their weights, which of them go together, and which are dropped.

On an index that holds every word, "the Wi-Fi in Down syndrome clinics" is read as

    positions      _ wi fi _ down syndrom clinic
    weights        wifi ¾, wi ½, fi ½, down 1, syndrom 1, clinic 1
    collocations   down syndrom
    dropped        the, in
"""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ir_lm.analysis import GAP
from ir_lm.analysis.function_words import MOST_KEYWORDS, QueryWord

# The odds that a collocation was meant as one. With more, a document that has it outranks others
# even if it lacks the query's other words.
_QUOTED_ODDS = 100.0
_NEIGHBOUR_ODDS = 0.1
_NEIGHBOUR_ODDS_IN_LONG_QUERY = 0.001
"""There the pair is only one of the things asked about, and must not outweigh the rest."""

_JOINED_ODDS = 10.0
"""In a short query, these lift a document that has the whole form above short ones with a part."""

_JOINED_WEIGHT = 0.75
"""Above the half that any one part may have. More would slight documents that part the word."""

_FURTHEST_NEIGHBOUR = 2
"""How many places away a neighbour may be, as in "symptoms of Down"."""

LONGEST_TYPED = 50
"""A query of more words is a pasted text. Its collocations would cost much and tell little."""


class Collocation(NamedTuple):
    """Some adjacent words of a query, or their joined form, scored as a whole too."""

    start: int
    """Its first position in the query."""
    terms: tuple[str, ...]
    """With `GAP` for a word that was dropped, which any word matches."""
    odds: float

    @property
    def stop(self) -> int:
        """The position after its last."""
        return self.start + len(self.terms)

    def __str__(self) -> str:
        return " ".join(term or "_" for term in self.terms)


class OmittedWords(NamedTuple):
    """The words of a query that are not scored, as they were typed."""

    common: tuple[str, ...] = ()
    """Function words and stop words."""
    unknown: tuple[str, ...] = ()
    """Words and phrases that no document has, and symbols that no index holds."""

    @property
    def words(self) -> tuple[str, ...]:
        """Those of both kinds."""
        return (*self.common, *self.unknown)


class Reading:
    """The terms that some words of a query stand for, given which of the words are kept."""

    def __init__(self, words: Sequence[QueryWord], kept: Sequence[bool]) -> None:
        self.words = words
        self.positions = [
            word.term if is_kept else GAP for word, is_kept in zip(words, kept, strict=True)
        ]
        """The terms in order, with `GAP` for each word that is dropped."""
        phrases = self._find_phrases()

        # The weight of each word that is only a part of a joined form.
        self._shares: dict[int, float] = {}
        for place, word in enumerate(words):
            if word.joined:
                parts = range(place, place + word.joined.parts)
                self._shares.update(dict.fromkeys(parts, 1 / max(len(parts), 2)))
        self._parts = set(self._shares)
        for phrase in phrases if self._shares else ():
            for place in range(phrase.start, phrase.stop):
                self._shares.pop(place, None)

        self.collocations = sorted(phrases + self._whole_forms(), key=attrgetter("stop"))
        """In the order of their ends."""

    def scored_at(self, place: int) -> list[tuple[str, float]]:
        """The terms that the word at a place adds to the query, with their weights.

        The parts of a joined form share one word's weight, and the form has more than any of them.
        So a document that has the whole, however it is spelt, gains more than one with only a part.
        """
        scored = []
        joined = self.words[place].joined
        if joined:
            scored.append((joined.term, _JOINED_WEIGHT))
        if self.positions[place] != GAP:
            scored.append((self.positions[place], self._shares.get(place, 1.0)))
        return scored

    def weights(self) -> dict[str, float]:
        """The total weight of each term."""
        weights: dict[str, float] = {}
        for place, term in enumerate(self.positions):
            if place in self._parts:
                for scored, weight in self.scored_at(place):
                    weights[scored] = weights.get(scored, 0) + weight
            elif term != GAP:
                weights[term] = weights.get(term, 0) + 1
        return weights

    def is_part(self, place: int) -> bool:
        """Whether a word is searched for within a joined form, and so is never left out."""
        return place in self._parts

    def left_out(self, unknown: Container[str]) -> OmittedWords:
        """The words that are dropped, and those that give one of the unknown terms."""
        common = []
        absent = []
        for place, (word, term) in enumerate(zip(self.words, self.positions, strict=True)):
            if self.is_part(place):
                continue
            if term == GAP:
                common.append(word.typed)
            elif term in unknown:
                absent.append(word.typed)
        return OmittedWords(tuple(dict.fromkeys(common)), tuple(dict.fromkeys(absent)))

    def _whole_forms(self) -> list[Collocation]:
        """The joined forms of a short query, each as a collocation of its one term."""
        if not self._parts:
            return []
        forms = [(place, word.joined) for place, word in enumerate(self.words) if word.joined]
        others = len(self.words) - len(self._parts)
        if len(forms) + others > MOST_KEYWORDS:
            return []
        odds = _JOINED_ODDS if len(forms) + others > 1 else _QUOTED_ODDS
        return [Collocation(place, (joined.term,), odds) for place, joined in forms]

    def _find_phrases(self) -> list[Collocation]:
        """The quotations, and the function words that are kept, with their neighbours."""
        words = self.words
        if len(words) > LONGEST_TYPED:
            return []
        if all(word.is_function_word for word in words):
            return self._collocations_at([(0, len(words), _QUOTED_ODDS)])
        spans = []
        kinds = [
            (word.quotation, not word.quotation and word.is_function_word and term != GAP)
            for word, term in zip(words, self.positions, strict=True)
        ]
        if not any(map(any, kinds)):
            return []
        is_long = sum(not word.is_function_word for word in words) > MOST_KEYWORDS
        odds = _NEIGHBOUR_ODDS_IN_LONG_QUERY if is_long else _NEIGHBOUR_ODDS
        # Each group is one quotation, a run of function words that are kept, or neither.
        for (quotation, is_kept), group in groupby(range(len(words)), kinds.__getitem__):
            places = list(group)
            start = places[0]
            stop = places[-1] + 1
            if quotation and len(places) > 1:
                spans.append((start, stop, _QUOTED_ODDS))
            elif is_kept or (quotation and words[start].is_function_word):
                for span in self._with_neighbours(start, stop):
                    # Where it is the whole query, there are no other words for it to outweigh.
                    spans.append((*span, _QUOTED_ODDS if span == (0, len(words)) else odds))
        return self._collocations_at(spans)

    def _with_neighbours(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The spans that a run of kept function words makes: alone, and with its neighbours."""
        yield start, stop
        is_letter = stop - start == 1 and len(self.words[start].typed) == 1
        for distance in range(1, _FURTHEST_NEIGHBOUR + 1):
            has_left = self._can_join(start - distance, start)
            has_right = self._can_join(stop - 1, stop - 1 + distance)
            if has_left:
                yield start - distance, stop
            # A letter belongs to the word before it: "vitamin a", and not "a deficiency".
            if has_right and not (has_left and is_letter):
                yield start, stop + distance
            if has_left or has_right:
                return

    def _can_join(self, first: int, last: int) -> bool:
        """Whether the words at both places are kept, and are in one sentence."""
        if first < 0 or last >= len(self.words):
            return False
        are_kept = GAP not in (self.positions[first], self.positions[last])
        return are_kept and not any(word.ending for word in self.words[first:last])

    def _collocations_at(self, spans: list[tuple[int, int, float]]) -> list[Collocation]:
        return [
            Collocation(start, tuple(self.positions[start:stop]), odds)
            for start, stop, odds in dict.fromkeys(spans)
            if stop - start > 1
        ]
