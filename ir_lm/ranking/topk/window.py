"""Finding the documents of one window whose gains can reach a needed sum.

Terms whose bounds together fall short of the need cannot make a result alone, so only the other,
essential terms give candidates. The rest are probed for those that survive, rarest first.
"""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.jit import Array, allocating, inline, step
from ir_lm.jit.machine import part
from ir_lm.ranking.gains import gain, gain_bound
from ir_lm.ranking.topk.plan import DocumentTables, Plan, Query
from ir_lm.storage.postings import Postings, count_in_span, first_at_least

_CODES = 256
_POSTINGS_PER_BINARY_SEARCH = 40


class Scratch(NamedTuple):
    places: Array
    """The surviving candidates."""
    sums: Array
    """Their gains so far."""
    accumulator: Array
    """By place. All zeros between uses."""
    codes: Array
    """By place: the count code of the term being probed. Valid at the survivors' places only."""
    gains: Array
    """For each term, its gain by count code."""
    gains_boost: Array
    """The boost that each term's gains were made for; negative if they are only bounds."""
    gains_filled: Array
    essential: Array
    probed: Array


@allocating
def new_scratch(terms: int, window_size: int) -> Scratch:
    # One spare candidate, because filters write an entry before they know if it is kept.
    return Scratch(
        np.empty(window_size + 1, np.uint16),
        np.empty(window_size + 1, np.int64),
        np.zeros(window_size, np.int64),
        np.empty(window_size, np.uint8),
        np.empty(terms * _CODES, np.int64),
        np.empty(terms, np.float64),
        np.empty(terms, np.int64),
        np.empty(terms, np.int64),
        np.empty(terms, np.int64),
    )


class Window(NamedTuple):
    number: Any
    boost: float
    """The largest of its documents' boosts."""
    flat: bool
    """Whether they all have that boost, so that a gain depends on the count alone."""


@inline
def _cell(plan: Plan, term: Any, window: Window) -> Any:
    return np.uint64(term * plan.stride + window.number)


@inline
def _span(plan: Plan, cell: Any) -> tuple[Any, Any]:
    return np.int64(plan.firsts[cell]), np.int64(plan.firsts[cell + np.uint64(1)])


@inline
def _place(index: Postings, posting: Any) -> Any:
    return np.uint64(posting) >> np.uint64(index.count_bits)


@inline
def _code(index: Postings, posting: Any) -> Any:
    return np.uint64(posting & index.escape)


@inline
def _read_term(
    index: Postings, plan: Plan, query: Query, window: Window, scratch: Scratch, term: Any
) -> tuple[Array, Array]:
    """A term's postings, and its gain by count code.

    The gains are bounds, but exact in a flat window for every code except the escape.
    """
    cell, term = _cell(plan, term, window), np.uint64(term)
    start = np.int64(term) * (index.escape + 1)
    gains: Array = part(scratch.gains, start, start + index.escape + 1)
    key, wanted = (
        window.boost if window.flat else -window.boost,
        min(plan.peaks[cell] + 1, index.escape),
    )
    filled = scratch.gains_filled[term] if scratch.gains_boost[term] == key else 1
    if filled < wanted:
        weight, rarity = query.weights[term], query.rarities[term]
        for count in range(filled, wanted):
            if window.flat:
                gains[count] = gain(query.curve, count, weight, rarity, window.boost)
            else:
                gains[count] = gain_bound(query.curve, count, weight, rarity, window.boost)
        scratch.gains_boost[term], scratch.gains_filled[term] = key, wanted
    gains[0], gains[np.uint64(index.escape)] = 0, plan.bounds[cell]
    first, stop = _span(plan, cell)
    return part(index.postings, first, stop), gains


@inline
def divide_terms(
    index: Postings, plan: Plan, present: Any, window: Window, need: Any, scratch: Scratch
) -> tuple[Any, Any, Any, bool]:
    """Returns how many terms are essential and how many probed, the sum of the latter's bounds,
    and whether the sums will be exact."""
    essential = probed = spare = 0
    exact = window.flat
    # With many terms, a fuller use of the slack lets too many candidates through.
    allowance = need if present <= 3 else need - (need >> 2) if present <= 8 else need >> 1
    for at in range(present):
        term = plan.order[at]
        cell = _cell(plan, term, window)
        bound = plan.bounds[cell]
        exact &= plan.peaks[cell] < index.escape
        skippable = spare + bound < allowance
        scratch.essential[np.uint64(essential)] = scratch.probed[np.uint64(probed)] = term
        essential += (bound > 0) & ~skippable
        probed += (bound > 0) & skippable
        spare += bound * skippable
    return essential, probed, spare, exact


@inline
def gather_candidates(
    index: Postings,
    plan: Plan,
    query: Query,
    window: Window,
    scratch: Scratch,
    essential: Any,
    need: Any,
) -> Any:
    """List the documents whose essential gains reach the need. Returns how many."""
    places, sums, accumulator, count = scratch.places, scratch.sums, scratch.accumulator, 0
    for at in range(essential):
        postings, gains = _read_term(index, plan, query, window, scratch, scratch.essential[at])
        if essential == 1:
            for each in range(len(postings)):
                total = gains[_code(index, postings[each])]
                places[np.uint64(count)], sums[np.uint64(count)] = (
                    _place(index, postings[each]),
                    total,
                )
                count += total >= need
            return count
        for each in range(len(postings)):
            place = _place(index, postings[each])
            accumulator[place] = (accumulator[place] | 1) + gains[_code(index, postings[each])]
    need = max(need, 0)
    for at in range(essential):
        start, stop = _span(plan, _cell(plan, scratch.essential[at], window))
        postings = part(index.postings, start, stop)
        for each in range(len(postings)):
            place = _place(index, postings[each])
            total = accumulator[place] - 1
            accumulator[place] = 0
            places[np.uint64(count)], sums[np.uint64(count)] = place, total
            count += total >= need
    return count


@inline
def _find_codes(index: Postings, postings: Array, scratch: Scratch, count: Any) -> None:
    places, codes = scratch.places, scratch.codes
    if count * _POSTINGS_PER_BINARY_SEARCH < len(postings):
        for at in range(count):
            wanted = np.int64(places[at]) << index.count_bits
            found = postings[np.uint64(first_at_least(postings, 0, len(postings) - 1, wanted))]
            codes[places[at]] = _code(index, found) if _place(index, found) == places[at] else 0
        return
    for at in range(count):
        codes[places[at]] = 0
    for each in range(len(postings)):
        codes[_place(index, postings[each])] = _code(index, postings[each])


@inline
def probe(
    index: Postings,
    plan: Plan,
    query: Query,
    window: Window,
    scratch: Scratch,
    term: Any,
    count: Any,
    need: Any,
) -> Any:
    """Add one more term's gains, and keep the candidates that reach the need."""
    places, sums, kept = scratch.places, scratch.sums, 0
    postings, gains = _read_term(index, plan, query, window, scratch, term)
    _find_codes(index, postings, scratch, count)
    for at in range(count):
        total = sums[at] + gains[scratch.codes[places[at]]]
        places[np.uint64(kept)], sums[np.uint64(kept)] = places[at], total
        kept += total >= need
    return kept


@step
def rescore(
    index: Postings,
    plan: Plan,
    query: Query,
    window: Window,
    scratch: Scratch,
    tables: DocumentTables,
    present: Any,
    count: Any,
) -> None:
    """Add the exact gains to the candidates' sums, where the tables gave only bounds."""
    base = window.number << index.place_bits
    for at in range(present):
        term = plan.order[at]
        cell = _cell(plan, term, window)
        if plan.peaks[cell] == 0:
            continue
        start, stop = _span(plan, cell)
        _find_codes(index, part(index.postings, start, stop), scratch, count)
        weight, rarity = query.weights[term], query.rarities[term]
        for candidate in range(count):
            place = scratch.places[candidate]
            occurrences = np.int64(scratch.codes[place])
            if occurrences == index.escape:
                occurrences = count_in_span(index, start, stop, np.int64(place))
            if occurrences:
                boost = tables.boosts[tables.document_shapes[np.uint64(base + place)]]
                scratch.sums[candidate] += gain(query.curve, occurrences, weight, rarity, boost)
