"""Recognising the two traps in the Cranfield collection, as it is distributed.

Its 225 queries are numbered 1, 2, 4, 8 … 365, while its judgements number them by position.
Its grades run from 1, a complete answer, to 4, of least interest.
"""

from collections.abc import Collection, Mapping

QUERIES = 225
LAST_NUMBER = 365
_FIRST_NUMBERS = [1, 2, 4, 8, 9]

GRADES = {1: 4, 2: 3, 3: 2, 4: 1, 5: 0, -1: 0}
"""Cleverdon's codes as grades that rise with relevance."""

_ENOUGH_QUERIES = 5


def sorted_numbers(ids: Collection[str]) -> list[int]:
    """The ids as ascending numbers, or nothing if any is not a number."""
    if all(text.isascii() and text.isdigit() and len(text) < 19 for text in ids):
        return sorted(map(int, ids))
    return []


def starts_with_original_numbers(ids: Collection[str]) -> bool:
    return sorted_numbers(ids)[: len(_FIRST_NUMBERS)] == _FIRST_NUMBERS


def has_original_numbers(ids: Collection[str]) -> bool:
    return (
        len(ids) == QUERIES
        and starts_with_original_numbers(ids)
        and max(map(int, ids)) == LAST_NUMBER
    )


def has_original_grades(qrels: Mapping[str, Mapping[str, int]]) -> bool:
    """Each of its queries was drawn from one paper, which alone has the code −1."""
    if len(qrels) < _ENOUGH_QUERIES or not sorted_numbers(qrels):
        return False
    codes = [list(judgements.values()) for judgements in qrels.values()]
    used = {code for query in codes for code in query}
    if not {1, 2, 3, 4} <= used <= GRADES.keys():
        return False
    return all(query.count(-1) + query.count(5) == 1 for query in codes)
