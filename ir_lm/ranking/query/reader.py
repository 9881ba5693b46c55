"""From a query, in any of its forms, to the terms that are searched for.

Most texts need no decision: their function words are dropped, and the rest are counted. The reader
remembers what each piece of text between spaces gives, so such a text costs a look-up for each
piece. Any other goes through the rules of `function_words.py`, and becomes a `Reading`.
"""

import re
import unicodedata
from collections.abc import Collection, Container, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, repeat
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

_QUICK_CHARACTERS = 2000
"""A text of so many characters cannot have too many words, whatever they expand to."""

_MOST_CACHED_CHARACTERS = 1_000_000
"""Enough for the words of many thousands of queries, in a few tens of megabytes."""

# Markers among a piece's terms. No term has a NUL.
_NEEDS_READING = "\0read"
_MAY_BE_KEPT = "\0function word"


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

    weights: list[dict[str, float]]
    collocations: dict[int, Sequence[Collocation]]
    """Those of the few queries that have any, by the query's number."""


class _WordsOfPieces(dict[str, tuple[QueryWord, ...]]):
    """The words of each piece. A bare word's is made when asked for, which most never are."""

    def __init__(self, terms: Mapping[str, tuple[str, ...]]) -> None:
        self._terms = terms

    def __missing__(self, piece: str) -> tuple[QueryWord, ...]:
        (term,) = self._terms[piece]
        typed = piece.removesuffix("?")
        self[piece] = (QueryWord(typed, term, ending=piece[len(typed) :]),)
        return self[piece]


class _Pieces:
    """What each piece of text that was met lately gives."""

    def __init__(self) -> None:
        self.terms: dict[str, tuple[str, ...]] = {}
        """With markers. It is filled last, so `words` can give whatever is here."""
        self.words = _WordsOfPieces(self.terms)
        self.characters = 0


class QueryReader:
    """Reads queries for one snapshot, which tells it the joined forms. Threads may share it."""

    def __init__(self, analyzer: Analyzer, snapshot: Snapshot) -> None:
        self.analyzer = analyzer
        self._snapshot = snapshot
        self._roles = roles_in(analyzer.language)
        self._special_words = analyzer.function_words | self._roles.cues
        self._pieces = _Pieces()

    @cached_property
    def function_terms(self) -> Terms | None:
        """The terms of the function words that the index holds, if it holds any."""
        terms = sorted(self.analyzer.function_terms)
        found = self._snapshot.look_up(Strings.of(terms))
        return found.take(found.df.nonzero()[0]) if found.df.any() else None

    def read(self, query: Query) -> ReadQuery:
        """Read one query. Tokens and weighted words are all kept, since the user chose each."""
        if not self.analyzer.tokenizer_name and (pieces := _quick_pieces(query)):
            known = self._recall([pieces])
            if counts := self._counted(pieces, known):
                terms = chain.from_iterable(map(known.terms.__getitem__, pieces))
                return ReadQuery([term for term in terms if term != _MAY_BE_KEPT], counts)
        return self._read_in_full(query)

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
            return ReadBatch([query.weights for query in analyse(self.analyzer, queries)], {})
        spaced = list(map(_quick_pieces, queries))
        try:
            counted = list(map(self._counted, spaced, repeat(self._pieces)))
        except KeyError:
            counted = list(map(self._counted, spaced, repeat(self._recall(spaced))))
        batch = ReadBatch(counted, {})
        for number, counts in enumerate(counted):
            if not counts:
                read = self._read_in_full(queries[number])
                counts.update(read.weights)
                if read.collocations:
                    batch.collocations[number] = read.collocations
        return batch

    def words(self, text: str) -> list[QueryWord]:
        """A text's words, one for each position."""
        if self.analyzer.tokenizer_name:
            return [QueryWord(token, token) for token in self.analyzer.positions(text)]
        known = self._pieces
        if text in known.terms and _MARK_SET.isdisjoint(text):
            # The query language asks for one word at a time.
            return list(known.words[text])
        check_length(len(text), MAX_CHARACTERS, "characters")
        # The stretches are outside and inside quotation marks in turn.
        stretches = _QUOTATION.split(text) if self.analyzer.function_words else [text]
        spaced = list(map(spaced_pieces, stretches))
        words_of = self._recall(spaced).words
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
        words_of = self._recall(spaced).words
        phrases = []
        for pieces in spaced:
            words = [word for piece in pieces for word in words_of[piece]]
            is_simple = not any(word.joined for word in words)
            phrases.append([word.term for word in words] if is_simple else [])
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
        pieces = _quick_pieces(text)
        known = self._recall([pieces])
        if unknown or not self._counted(pieces, known):
            return self.reading_of(self.words(text)).left_out(unknown)
        # A text that is only counted drops every function word, which takes no rules to tell.
        words = [word for piece in pieces for word in known.words[piece]]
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
        words_of = self._recall([pieces]).words
        return [
            piece
            for piece in dict.fromkeys(pieces)
            if not words_of[piece] and any(unicodedata.category(sign)[0] == "S" for sign in piece)
        ]

    def _words_of_key(self, key: str) -> list[QueryWord]:
        if isinstance(key, Term):
            return [QueryWord(key, term) for term in spare_term(key)]
        return [word._replace(joined=None, quotation=0) for word in self.words(key)]

    def _counted(self, pieces: list[str], known: _Pieces) -> dict[str, float]:
        """The counts of a text's terms without its function words, or none if it must be read.

        Raises `KeyError` at a piece that is not yet known.
        """
        terms_of = known.terms
        counts: dict[str, float] = {}
        for piece in pieces:
            for term in terms_of[piece]:
                counts[term] = counts.get(term, 0) + 1
        may_keep = counts.pop(_MAY_BE_KEPT, 0)
        dropped = counts.pop(GAP, 0)
        if not counts or _NEEDS_READING in counts:
            return {}
        last = -1
        while not terms_of[pieces[last]]:  # Such a piece is punctuation.
            last -= 1
        # A last letter may be a label, and beside one other word any function word may be kept.
        if may_keep or (dropped and (len(pieces[last]) == 1 or dropped == len(counts) == 1)):
            words = [word for piece in pieces for word in known.words[piece]]
            if keeps_function_word(words, self._roles):
                return {}
        return counts

    def _recall(self, spaced: Sequence[list[str]]) -> _Pieces:
        """What these pieces give, and more. Those that are new are analysed in one call."""
        # A full cache is replaced, never emptied, since another thread may be reading it.
        if self._pieces.characters > _MOST_CACHED_CHARACTERS:
            self._pieces = _Pieces()
        known = self._pieces
        new = set().union(*spaced).difference(known.terms)
        if new:
            bare = self._bare_words_among(new)
            self._learn_bare_words(bare, known)
            self._learn(list(new.difference(bare)), known)
            known.characters += sum(map(len, new))
        return known

    def _bare_words_among(self, pieces: set[str]) -> dict[str, str]:
        """The word of each piece that needs only stemming, with or without a question mark."""
        bare = {}
        for piece in pieces:
            word = piece.removesuffix("?").lower()
            # Turkish has its own small letter for I.
            is_plain = piece.isascii() and word.isalnum() and "I" not in piece
            if is_plain and word not in self._special_words:
                bare[piece] = word
        return bare

    def _learn_bare_words(self, words: dict[str, str], known: _Pieces) -> None:
        terms = self.analyzer.reducer.terms(list(words.values()))
        known.terms.update({piece: (term,) for piece, term in zip(words, terms, strict=True)})

    def _learn(self, pieces: list[str], known: _Pieces) -> None:
        if not pieces:
            return
        analysed = self.analyzer.typed_words_of_many(pieces)
        joined = [word.joined.term for words in analysed for word in words if word.joined]
        df = self._snapshot.look_up(Strings.of(joined)).df.tolist() if joined else []
        known_joined = set(compress(joined, df))
        for piece, typed_words in zip(pieces, analysed, strict=True):
            words = _query_words(piece, typed_words, known_joined, self._roles)
            if self.analyzer.function_words:
                words = quoted_if_abbreviation(piece, words)
            known.words[piece] = words
            known.terms[piece] = self._terms_to_count(piece, words)

    def _terms_to_count(self, piece: str, words: tuple[QueryWord, ...]) -> tuple[str, ...]:
        """A piece's terms, with gaps for function words, and markers if counting may not do."""
        if self.analyzer.function_words and not _MARK_SET.isdisjoint(piece):
            return (_NEEDS_READING,)
        terms = []
        for word in words:
            if word.joined or word.quotation:
                return (_NEEDS_READING,)
            terms.append(GAP if word.is_function_word else word.term)
            # Most questions have "a" or "i". So the marker is on the few words that they go with.
            is_lone_letter = len(piece) == 1 and (piece.islower() or piece == "I")
            is_cue = word.typed.lower() in self._roles.cues
            if is_cue or (word.may_be_kept and not is_lone_letter):
                terms.append(_MAY_BE_KEPT)
        return tuple(terms)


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
