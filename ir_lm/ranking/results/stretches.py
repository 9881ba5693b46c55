"""Choosing the stretch of each text that best shows its matches, for a page of texts at once.

The texts lie end to end. A *match* is a row of its start, its end and its term's number, and the
matches are sorted. The best of a text are those within the width whose different terms weigh the
most. Ties go to the greater number of matches, and then to the earlier ones.
"""

from inspect import unwrap
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array, UInt32Array
from ir_lm.jit import is_worth_loading, kernel, portable

OPENING = "… "
"""What stands before a stretch that is not its text's start. Highlights allow for it."""

_OPENING_SIZE = len(OPENING)
_SPACE = ord(" ")


class ChosenStretch(NamedTuple):
    """The part of one text that is shown, counted from the text's start."""

    start: int
    end: int
    weight: int
    """That of the different terms among its best matches."""
    matches: int
    last_highlight: int
    """How many highlights it has, together with the stretches before it."""


def choose_stretches(
    text: str, spans: list[int], matches: list[int], weights: Int64Array, width: int
) -> tuple[list[ChosenStretch], list[tuple[int, int]]]:
    """A stretch for each start and end in `spans`, and all their highlights. The lists are flat."""
    characters = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    choose = _choose if is_worth_loading(_choose, len(text)) else unwrap(_choose)
    stretches, highlights = choose(
        characters, np.array(spans, np.int64), np.array(matches, np.int64), weights, width
    )
    edges = iter(highlights.tolist())
    return list(map(ChosenStretch._make, stretches.tolist())), list(zip(edges, edges, strict=True))


@portable
def _best_matches(
    matches: Int64Array, first: int, stop: int, weights: Int64Array, counts: Int64Array, width: int
) -> tuple[int, int, int]:
    """The first and last of the best among some matches, and their weight.

    `counts` has a zero for each term, before and after.
    """
    weight = 0
    oldest = first
    best = (first, first, weight)
    for newest in range(first, stop):
        term = matches[newest, 2]
        weight += weights[term] * (counts[term] == 0)
        counts[term] += 1
        while oldest < newest and matches[newest, 1] - matches[oldest, 0] > width:
            leaving = matches[oldest, 2]
            counts[leaving] -= 1
            weight -= weights[leaving] * (counts[leaving] == 0)
            oldest += 1
        if weight > best[2] or (weight == best[2] and newest - oldest > best[1] - best[0]):
            best = (oldest, newest, weight)
    for match in range(oldest, stop):
        counts[matches[match, 2]] = 0
    return best


@portable
def _round_matches(
    characters: UInt32Array, text: tuple[int, int], matched: tuple[int, int], width: int
) -> tuple[int, int]:
    """Where a text's stretch starts and ends: round the matches, and between words if it can."""
    text_start, text_end = text
    matches_start, matches_end = matched
    start = text_start
    if matches_end > text_start + width:
        # A third of the spare width goes before the matches, and the rest after them.
        spare = max(width - (matches_end - matches_start), 0)
        start = max(min(matches_start - spare // 3, text_end - width), text_start)
    if start > text_start:
        for place in range(start - 1, matches_start):
            if characters[place] == _SPACE:
                start = place + 1
                break
    end = min(start + width, text_end)
    if end < text_end:
        # At most a quarter of the width is given up for this.
        for place in range(end, max(matches_end, end - width // 4) - 1, -1):
            if characters[place] == _SPACE:
                return start, place
    return start, end


@kernel
def _choose(
    characters: UInt32Array,
    spans: Int64Array,
    flat_matches: Int64Array,
    weights: Int64Array,
    width: int,
) -> tuple[Int64Array, Int64Array]:
    """A row of `ChosenStretch` for each text, and the start and end of each highlight."""
    matches = flat_matches.reshape(-1, 3)
    stretches = np.empty((len(spans) // 2, 5), np.int64)
    edges = np.empty(2 * len(matches), np.int64)
    counts = np.zeros(len(weights), np.int64)
    written = 0
    stop = 0
    for row in range(len(stretches)):
        text = (spans[2 * row], spans[2 * row + 1])
        first = stop
        while stop < len(matches) and matches[stop, 0] < text[1]:
            stop += 1
        # A fifth of the width is kept for the words round the matches.
        oldest, newest, weight = _best_matches(
            matches, first, stop, weights, counts, width * 4 // 5
        )
        matched = (matches[oldest, 0], matches[newest, 1]) if first < stop else (text[0], text[0])
        start, end = _round_matches(characters, text, matched, width)

        shift = _OPENING_SIZE * (start > text[0]) - start
        first_edge = written
        for match in range(first, stop):
            if start <= matches[match, 0] < end:
                left = matches[match, 0] + shift
                right = min(matches[match, 1], end) + shift
                # Matches that touch or overlap, as pairs of Chinese characters do, become one.
                if written > first_edge and left <= edges[written - 1]:
                    edges[written - 1] = max(right, edges[written - 1])
                else:
                    edges[written] = left
                    edges[written + 1] = right
                    written += 2
        stretches[row, 0] = start - text[0]
        stretches[row, 1] = end - text[0]
        stretches[row, 2] = weight
        stretches[row, 3] = newest - oldest + (first < stop)
        stretches[row, 4] = written // 2
    return stretches, edges[:written]
