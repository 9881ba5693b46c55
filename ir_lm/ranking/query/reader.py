"""From a query, in any of its forms, to the terms that are searched for.

Most texts need no decision: their function words are dropped, and the rest are counted. The reader
remembers the terms of each piece of text between spaces, so such a text costs a look-up for each
piece. Any other goes through the rules of `function_words.py`, and becomes a `Reading`.
"""

import re
import unicodedata
from collections.abc import Collection, Container, Mapping, Sequence
from functools import cached_property
from itertools import compress, repeat
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import GAP, Analyzer, TypedWord
from ir_lm.analysis.forms import spaced_pieces
from ir_lm.analysis.function_words import (
    QueryWord,
    Roles,
    keeps_function_word,
    kept_words,
    may_be_kept,
    quoted_if_abbreviation,
    roles_in,
)
from ir_lm.analysis.pieces import UNUSUAL, PieceAnalyzer
from ir_lm.analysis.terms import Term, spare_term
from ir_lm.ranking.query.queries import (
    MAX_CHARACTERS,
    Query,
    analyse,
    check_length,
    check_word_counts,
)
from ir_lm.ranking.query.reading import LONGEST_TYPED, Collocation, OmittedWords, Reading
from ir_lm.storage.reader.phrases import find_phrase
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.strings import Strings

_QUOTATION_MARKS = '"“”„«»`'
_MARK_SET = frozenset(_QUOTATION_MARKS)
# A mark after a digit means inches, and opens nothing.
_QUOTATION = re.compile(
    rf"(?<!\d)[{_QUOTATION_MARKS}]([^{_QUOTATION_MARKS}]*+)[{_QUOTATION_MARKS}]"
)
_ENDINGS = (".", "?", "!", ":", ";")
_IN_ABBREVIATIONS = "&/"
_BARE_WORD = re.compile(r"([A-Za-z0-9]+)(?:([.?!:;])|,?)")

_QUICK_CHARACTERS = 2000
"""A text of so many characters cannot have too many words, whatever they expand to."""

_MOST_CACHED_CHARACTERS = 1_000_000
"""Enough for the words of many thousands of queries, in a few tens of megabytes."""

# Markers among a piece's terms. No text gives a term that has either.
_NEEDS_READING = "\2"
_MAY_BE_KEPT = "\3"


class ReadQuery(NamedTuple):
    """All that a scoring function needs to know of a query without operators."""

    positions: list[str]
    """The terms in order, with `GAP` for each word that is dropped."""
    weights: dict[str, float]
    collocations: Sequence[Collocation] = ()
    joined: tuple[str, ...] = ()
    """The terms of its joined forms."""


class ReadBatch(NamedTuple):
    """All that the top-k kernel's way needs to know of some queries."""

    terms: list[str]
    """Each query's terms, each ended by NUL. A term weighs as much as it is repeated."""
    weights: dict[int, dict[str, float]]
    """For the few queries that are not merely counted, by number: the weight of each term."""
    collocations: dict[int, Sequence[Collocation]]
    """Those of the still fewer queries that have any."""

    def all_weights(self) -> list[dict[str, float]]:
        """The weight of each term of every query."""
        return [
            self.weights.get(number) or _counts(_positions(terms))
            for number, terms in enumerate(self.terms)
        ]


class _Pieces:
    """What each piece of text that was met lately gives."""

    def __init__(self) -> None:
        self.terms: dict[str, str] = {}
        """The term at each position, ended by NUL, with gaps for function words, and markers."""
        self.words: dict[str, tuple[QueryWord, ...]] = {}
        """Those of an ordinary piece are made only when needed, which most never are."""
        self.characters = 0


class QueryReader:
    """Reads queries for one snapshot, which tells it the joined forms. Threads may share it."""

    def __init__(self, analyzer: Analyzer, snapshot: Snapshot) -> None:
        self.analyzer = analyzer
        self._snapshot = snapshot
        self._roles = roles_in(analyzer.language)
        self._pieces = _Pieces()

    @cached_property
    def function_terms(self) -> Terms | None:
        """The terms of the function words that the index holds, if it holds any."""
        terms = sorted(self.analyzer.function_terms)
        found = self._snapshot.look_up(Strings.of(terms))
        return found.take(found.df.nonzero()[0]) if found.df.any() else None

    @cached_property
    def _piece_analyzer(self) -> PieceAnalyzer:
        """What analyses the pieces that no rule about function words is concerned with."""
        function_words = self.analyzer.function_words
        if not function_words:
            return PieceAnalyzer(self.analyzer, frozenset(), "")
        marks = _QUOTATION_MARKS + _IN_ABBREVIATIONS
        return PieceAnalyzer(self.analyzer, function_words | self._roles.cues, marks)

    def read(self, query: Query) -> ReadQuery:
        """Read one query. Tokens and weighted words are all kept, since the user chose each."""
        terms = self.terms_to_count(query)
        if not terms:
            return self._read_in_full(query)
        positions = _positions(terms)
        return ReadQuery(positions, _counts(positions))

    def terms_to_count(self, query: Query) -> str:
        """A query's terms as in `ReadBatch`, or none if counting them would not do."""
        if self.analyzer.tokenizer_name:
            return ""
        pieces = _quick_pieces(query)
        known = self._pieces
        new = [piece for piece in pieces if piece not in known.terms]
        if new:
            self._learn_terms(new, known)
        return self._unless_needs_reading("".join([known.terms[it] for it in pieces]), pieces)

    def _read_in_full(self, query: Query) -> ReadQuery:
        """Read a query without the short cut of counting, which does not serve for all."""
        if not isinstance(query, str) or self.analyzer.tokenizer_name:
            return ReadQuery(*analyse(self.analyzer, [query])[0])
        reading = self.reading_of(self.words(query))
        weights = reading.weights()
        check_word_counts(reading.positions, weights)
        joined = tuple(word.joined.term for word in reading.words if word.joined)
        return ReadQuery(reading.positions, weights, reading.collocations, joined)

    def read_many(self, queries: Sequence[Query]) -> ReadBatch:
        """What `read` gives for each query, faster."""
        if self.analyzer.tokenizer_name or not any(map(isinstance, queries, repeat(str))):
            weights = [query.weights for query in analyse(self.analyzer, queries)]
            return ReadBatch(list(map(_checked_terms, weights)), dict(enumerate(weights)), {})
        spaced = list(map(_quick_pieces, queries))
        counted = self._marked_terms_of(spaced)
        if self.analyzer.function_words or _NEEDS_READING in "".join(counted):
            counted = list(map(self._unless_needs_reading, counted, spaced))
        batch = ReadBatch(counted, {}, {})
        if all(batch.terms):
            return batch
        uncounted = [number for number, terms in enumerate(batch.terms) if not terms]
        self._recall_words([spaced[number] for number in uncounted])
        for number in uncounted:
            read = self._read_in_full(queries[number])
            batch.terms[number] = _checked_terms(read.weights)
            batch.weights[number] = read.weights
            if read.collocations:
                batch.collocations[number] = read.collocations
        return batch

    def words(self, text: str) -> list[QueryWord]:
        """A text's words, one for each position."""
        if self.analyzer.tokenizer_name:
            return [QueryWord(token, token) for token in self.analyzer.positions(text)]
        known = self._pieces.words
        if text in known and _MARK_SET.isdisjoint(text):
            # The query language asks for one word at a time.
            return list(known[text])
        check_length(len(text), MAX_CHARACTERS, "characters")
        # The stretches are outside and inside quotation marks in turn.
        stretches = _QUOTATION.split(text) if self.analyzer.function_words else [text]
        spaced = list(map(spaced_pieces, stretches))
        words_of = self._recall_words(spaced)
        by_stretch = [[word for piece in pieces for word in words_of[piece]] for pieces in spaced]
        is_pasted = sum(map(len, by_stretch)) > LONGEST_TYPED
        words = []
        for number, found in enumerate(by_stretch):
            if number % 2 and not is_pasted and not self._is_absent_phrase(found):
                words += [word._replace(quotation=number) for word in found]
            else:
                words += found
        return words

    def simple_phrases(self, texts: Sequence[str]) -> list[list[str]]:
        """The terms of each text in order, or none if a joined form gives it other spellings."""
        if self.analyzer.tokenizer_name:
            return self.analyzer.positions_of_many(texts)
        spaced = list(map(spaced_pieces, texts))
        counted = self._marked_terms_of(spaced)
        phrases = list(map(_positions, counted))
        # A phrase keeps its function words, for which those terms have gaps.
        has_function_words = bool(self.analyzer.function_words)
        for number, terms in enumerate(counted):
            has_gap = has_function_words and GAP in phrases[number]
            if has_gap or _NEEDS_READING in terms or _MAY_BE_KEPT in terms:
                words = self._words_of(spaced[number])
                is_simple = not any(word.joined for word in words)
                phrases[number] = [word.term for word in words] if is_simple else []
        return phrases

    def reading_of(self, words: Sequence[QueryWord]) -> Reading:
        """Decide which of these words are kept."""
        return Reading(words, kept_words(words, self._roles))

    def left_out(self, query: Query, unknown: Collection[str]) -> OmittedWords:
        """The words of a query that are not scored, given its terms that no document has."""
        if isinstance(query, str) and not self.analyzer.tokenizer_name:
            common, absent = self._left_out_of_text(query, frozenset(unknown))
            return OmittedWords(common, (*absent, *self._symbols_in(query)))
        if isinstance(query, Mapping):
            words = [word for key in query if query[key] for word in self._words_of_key(key)]
            return Reading(words, [True] * len(words)).left_out(frozenset(unknown))
        typed = {}
        if isinstance(query, str) and unknown:
            found = self.analyzer.find(query, frozenset(unknown))
            typed = {term: query[start:end] for start, end, term in found}
        return OmittedWords((), tuple(dict.fromkeys(typed.get(term, term) for term in unknown)))

    def _left_out_of_text(self, text: str, unknown: frozenset[str]) -> OmittedWords:
        if unknown or not self.terms_to_count(text):
            return self.reading_of(self.words(text)).left_out(unknown)
        # A text that is only counted drops every function word, which takes no rules to tell.
        words = self._words_of(spaced_pieces(text))
        dropped = [word.typed for word in words if word.is_function_word or word.term == GAP]
        return OmittedWords(tuple(dict.fromkeys(dropped)))

    def _is_absent_phrase(self, words: list[QueryWord]) -> bool:
        """Whether a quotation has function words, and no document has it. They are then noise."""
        has_function_words = any(word.is_function_word for word in words)
        if len(words) < 2 or not has_function_words or not self._snapshot.has(POSITIONS):
            return False
        terms = self._snapshot.look_up(Strings.of([word.term for word in words]))
        addresses, _ = find_phrase(self._snapshot, terms, np.arange(len(words)))
        return not len(addresses)

    def _symbols_in(self, text: str) -> list[str]:
        """The pieces of a text that hold a symbol, such as € or an emoji, and give no word."""
        pieces = [piece for piece in spaced_pieces(text) if not piece.isalnum()]
        words_of = self._recall_words([pieces])
        return [
            piece
            for piece in dict.fromkeys(pieces)
            if not words_of[piece] and any(unicodedata.category(sign)[0] == "S" for sign in piece)
        ]

    def _words_of_key(self, key: str) -> list[QueryWord]:
        if isinstance(key, Term):
            return [QueryWord(key, term) for term in spare_term(key)]
        return [word._replace(joined=None, quotation=0) for word in self.words(key)]

    def _marked_terms_of(self, spaced: Sequence[list[str]]) -> list[str]:
        """For the pieces of each text, their terms and markers end to end."""
        terms_of = self._recall(spaced).terms.__getitem__
        return ["".join(map(terms_of, pieces)) for pieces in spaced]

    def _unless_needs_reading(self, terms: str, pieces: list[str]) -> str:
        """A text's terms without their markers, or none if counting them would not do."""
        if _NEEDS_READING in terms:
            return ""
        if not self.analyzer.function_words:
            return terms
        may_keep = _MAY_BE_KEPT in terms
        if may_keep:
            terms = terms.replace(_MAY_BE_KEPT, "")
        if not terms.strip("\0"):
            return ""
        # A last letter may be a label, and beside one other word any function word may be kept.
        if terms.endswith("\0\0"):
            may_keep |= len(pieces[-1]) == 1 or not pieces[-1].isalpha() or terms.count("\0") == 2
        elif terms[0] == "\0":
            may_keep |= terms.count("\0") == 2
        is_kept = may_keep and keeps_function_word(self._words_of(pieces), self._roles)
        return "" if is_kept else terms

    def _words_of(self, pieces: list[str]) -> list[QueryWord]:
        words_of = self._recall_words([pieces])
        return [word for piece in pieces for word in words_of[piece]]

    def _recall(self, spaced: Sequence[list[str]]) -> _Pieces:
        """The terms of these pieces, and more. Those that are new are analysed in one call."""
        known = self._pieces
        new = set().union(*spaced).difference(known.terms)
        if new:
            self._learn_terms(list(new), known)
        return known

    def _learn_terms(self, pieces: list[str], known: _Pieces) -> None:
        """Remember the terms of any pieces, and the words of those that are unusual."""
        terms = self._piece_analyzer.terms(pieces)
        found = zip(pieces, terms, strict=True)
        if UNUSUAL in "".join(terms):
            ordinary = {piece: own for piece, own in found if UNUSUAL not in own}
            self._learn([piece for piece in pieces if piece not in ordinary], known)
            known.terms.update(ordinary)
        else:
            known.terms.update(found)
        known.characters += len("".join(pieces))
        # A full cache is replaced, never emptied, since its readers may not have finished.
        if known.characters > _MOST_CACHED_CHARACTERS:
            self._pieces = _Pieces()

    def _recall_words(self, spaced: Sequence[list[str]]) -> Mapping[str, tuple[QueryWord, ...]]:
        """The words of these pieces, and more."""
        known = self._recall(spaced)
        others = []
        for piece in set().union(*spaced).difference(known.words):
            if bare := _BARE_WORD.fullmatch(piece):
                term = known.terms[piece][:-1]
                known.words[piece] = (QueryWord(bare[1], term, False, False, None, bare[2] or ""),)
            else:
                others.append(piece)
        if others:
            self._learn(others, known)
        return known.words

    def _learn(self, pieces: list[str], known: _Pieces) -> None:
        """Remember the words of any pieces, and then their terms."""
        analysed = self.analyzer.typed_words_of_many(pieces)
        joined = [word.joined.term for words in analysed for word in words if word.joined]
        df = self._snapshot.look_up(Strings.of(joined)).df.tolist() if joined else []
        known_joined = set(compress(joined, df))
        for piece, typed_words in zip(pieces, analysed, strict=True):
            words = _query_words(piece, typed_words, known_joined, self._roles)
            if self.analyzer.function_words:
                words = quoted_if_abbreviation(piece, words)
            known.words[piece] = words
            known.terms[piece] = self._marked_terms(piece, words)

    def _marked_terms(self, piece: str, words: tuple[QueryWord, ...]) -> str:
        """A piece's terms, with gaps for function words, and markers if counting may not do."""
        has_rules = bool(self.analyzer.function_words)
        if has_rules and not _MARK_SET.isdisjoint(piece):
            return _NEEDS_READING
        terms = []
        for word in words:
            if word.joined or word.quotation:
                return _NEEDS_READING
            terms += [GAP if word.is_function_word else word.term, "\0"]
            # Most questions have "a" or "i". So the marker is on the few words that they go with.
            is_lone_letter = len(piece) == 1 and piece.islower()
            is_cue = has_rules and word.typed.lower() in self._roles.cues
            if is_cue or (word.may_be_kept and not is_lone_letter):
                terms.append(_MAY_BE_KEPT)
        return "".join(terms)


def _positions(terms: str) -> list[str]:
    """Terms that are each ended by NUL, as a list."""
    return terms.split("\0")[:-1]


def _counts(positions: list[str]) -> dict[str, float]:
    """How often each term occurs."""
    counts: dict[str, float] = {}
    for term in filter(None, positions):
        counts[term] = counts.get(term, 0) + 1
    return counts


def _checked_terms(weights: dict[str, float]) -> str:
    """Some terms, each ended by NUL. A token that no index could hold is refused."""
    terms = "\0".join([*weights, ""])
    if not terms.isascii() or terms.count("\0") != len(weights):
        Strings.of(list(weights))
    return terms


def _quick_pieces(query: Query) -> list[str]:
    """The pieces of a text, or none if it is too long to be merely counted, or is no text."""
    return spaced_pieces(query) if type(query) is str and len(query) <= _QUICK_CHARACTERS else []


def _query_words(
    piece: str, typed_words: list[TypedWord], known_joined: Container[str], roles: Roles
) -> tuple[QueryWord, ...]:
    """The words of a piece. A joined form that no document has is forgotten."""
    words = []
    for start, end, term, is_function_word, joined in typed_words:
        known = joined if joined and joined.term in known_joined else None
        typed = piece[start:end]
        is_candidate = is_function_word and may_be_kept(typed, roles)
        words.append(QueryWord(typed, term, is_function_word, is_candidate, known))
    if words and piece.endswith(_ENDINGS):
        words[-1] = words[-1]._replace(ending=piece[-1])
    return tuple(words)
