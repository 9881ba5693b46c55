"""Requiring every word of a query, which `match="all"` asks for. It is as if each had a `+`."""

from collections.abc import Sequence
from dataclasses import replace

from ir_lm.analysis import GAP
from ir_lm.errors import ParameterError
from ir_lm.ranking.operators.matcher import Matcher
from ir_lm.ranking.operators.nodes import AllOf, Pattern, Word, without_gaps, words_in
from ir_lm.ranking.operators.words import spellings_of
from ir_lm.ranking.query.queries import Query
from ir_lm.ranking.query.reader import QueryReader
from ir_lm.ranking.query.reading import Reading
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.storage.segment.positions import POSITIONS

_MATCHES = ("any", "all")


def needs_all_words(match: object) -> bool:
    """What a value of the option `match` asks for."""
    if match is not None and match not in _MATCHES:
        raise ParameterError.unknown("match", match, _MATCHES)
    return match == "all"


def kept_words_of(reading: Reading) -> Sequence[Pattern]:
    """A pattern for each word that is not left out. A joined form matches in either spelling."""
    words = [
        word if reading.is_part(place) else word._replace(term=reading.positions[place])
        for place, word in enumerate(reading.words)
    ]
    return without_gaps(spellings_of(words))


def with_all_words(function: ScoringFunction, query: Query, reader: QueryReader) -> ScoringFunction:
    """The function of a query without operators, finding only the documents with all its words."""
    if function.joined and isinstance(query, str):
        patterns = kept_words_of(reader.reading_of(reader.words(query)))
    else:
        patterns = [Word(term) for term in function.asked if term != GAP]
    return requiring(function, patterns)


def requiring(function: ScoringFunction, patterns: Sequence[Pattern]) -> ScoringFunction:
    """The function, finding only the documents that have each of these patterns."""
    if not patterns:
        return function
    snapshot = function.scorer.snapshot
    required = AllOf(tuple(dict.fromkeys(patterns)))
    matcher = Matcher(snapshot, function.scanner, words_in(required))
    if snapshot.has(POSITIONS):
        addresses = matcher.matches(required).addresses
    else:
        # The parts of a joined form can then be anywhere.
        addresses = matcher.with_words_of(required)
    return replace(function, document_filter=function.document_filter.only(addresses))
