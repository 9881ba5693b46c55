"""The kernel's outer loops: over queries, segments and windows."""

from typing import Any, NamedTuple

import numpy as np

from ir_lm.jit import Array, inline, kernel, step
from ir_lm.jit.machine import borrow, part
from ir_lm.ranking.gains import Curve, fixed
from ir_lm.ranking.topk.collector import LOWEST, Collector, collect, finish, new_collector, reset
from ir_lm.ranking.topk.ordering import append_ids
from ir_lm.ranking.topk.plan import (
    DocumentTables,
    Plan,
    Query,
    borrow_tables,
    make_plan,
    new_plan,
    shape_of,
)
from ir_lm.ranking.topk.window import (
    Scratch,
    Window,
    divide_terms,
    gather_candidates,
    new_scratch,
    prefetch_next,
    probe,
    rescore,
)
from ir_lm.storage.postings import Postings, borrow_postings

_USUAL_ID_BYTES = 16

CLOSED = LOWEST
"""The prior of a window in which no document may be returned."""


class Admission(NamedTuple):
    """Which of a segment's documents may be returned, and their priors. Either may be empty."""

    excluded: Array
    """A bit for each document."""
    priors: Array
    most_priors: Array
    """By window."""
    selective: Any
    """Whether so many are excluded that it pays to check before probing."""


@inline
def _borrow_admission(bundle: Array, segment: int) -> Admission:
    return Admission(
        borrow(bundle, 4 * segment, np.uint8),
        borrow(bundle, 4 * segment + 1, np.int64),
        borrow(bundle, 4 * segment + 2, np.int64),
        borrow(bundle, 4 * segment + 3, np.bool_)[0],
    )


@inline
def _admit(admission: Admission, scratch: Scratch, count: Any, base: Any) -> Any:
    places, sums, kept = scratch.places, scratch.sums, 0
    for at in range(count):
        place = places[at]
        places[np.uint64(kept)], sums[np.uint64(kept)] = place, sums[at]
        kept += ~admission.excluded[np.uint64(base + place >> 3)] >> (place & 7) & 1
    return kept


@inline
def _add_own_parts(
    tables: DocumentTables,
    admission: Admission,
    query: Query,
    window: Window,
    scratch: Scratch,
    count: Any,
    base: Any,
    threshold: Any,
    exact: bool,
) -> Any:
    """Add each candidate's baseline and prior, and keep those that reach the threshold.

    Gains that are only bounds are then dropped, to be found again.
    """
    places, sums, kept = scratch.places, scratch.sums, 0
    baseline = tables.most_baselines[window.number]
    if tables.least_baselines[window.number] == baseline and not len(admission.priors):
        # The need already held this baseline, so every candidate stays.
        own = fixed(query.length_weight * baseline)
        for at in range(count):
            sums[at] = sums[at] * exact + own
        return count
    for at in range(count):
        own = fixed(query.length_weight * tables.baselines[shape_of(tables, base + places[at])])
        if len(admission.priors):
            own += admission.priors[np.uint64(base + places[at])]
        total = sums[at] + own
        places[np.uint64(kept)], sums[np.uint64(kept)] = places[at], total if exact else own
        kept += total >= threshold
    return kept


@inline
def _keep_results(scratch: Scratch, count: Any, threshold: Any, skipped_place: Any) -> Any:
    places, sums, kept = scratch.places, scratch.sums, 0
    for at in range(count):
        place, total = places[at], sums[at]
        places[np.uint64(kept)], sums[np.uint64(kept)] = place, total
        kept += (total >= threshold) & (place != skipped_place)
    return kept


@step
def _search_segment(
    segment: int,
    index: Postings,
    tables: DocumentTables,
    admission: Admission,
    query: Query,
    plan: Plan,
    present: Any,
    scratch: Scratch,
    collector: Collector,
) -> None:
    for term in range(len(query.weights)):
        scratch.gains_boost[term] = np.nan
    for number in range(index.windows):
        threshold, most_prior = collector.state[0].threshold, admission.most_priors[number]
        if most_prior == CLOSED:
            continue
        # No document here has a larger baseline or prior, so its gains must make up the rest.
        need = threshold - fixed(query.length_weight * tables.most_baselines[number]) - most_prior
        if plan.window_bounds[number] < max(need, 1):
            continue
        prefetch_next(index, plan, present, number)
        boost, base = tables.most_boosts[number], number << index.place_bits
        window = Window(number, boost, tables.least_boosts[number] == boost)
        essential, probed, spare, exact = divide_terms(index, plan, present, window, need, scratch)
        count = gather_candidates(index, plan, query, window, scratch, essential, need - spare)
        if admission.selective:
            count = _admit(admission, scratch, count, base)
        while probed and count:
            probed -= 1
            term = scratch.probed[probed]
            spare -= plan.bounds[term * plan.stride + number]
            count = probe(index, plan, query, window, scratch, term, count, need - spare)
        if count == 0:
            continue
        if len(admission.excluded) and not admission.selective:
            count = _admit(admission, scratch, count, base)
        count = _add_own_parts(
            tables, admission, query, window, scratch, count, base, threshold, exact
        )
        if count and not exact:
            rescore(index, plan, query, window, scratch, tables, present, count)
        base += segment << 32
        count = _keep_results(scratch, count, threshold, query.skipped - base)
        collect(collector, scratch.sums, scratch.places, count, base)


@kernel
def search_batch(
    postings: Array,
    ids: Array,
    tables: Array,
    admissions: Array,
    discount: float,
    saturates: bool,
    starts: Array,
    numbers: Array,
    weights: Array,
    rarities: Array,
    length_weights: Array,
    skipped: Array,
    k: int,
) -> tuple[Array, Array, Array, Array, Array]:
    """Each query's results, as the arrays of `Found`.

    The first four are bundles over the segments. Query i has the terms `starts[i]:starts[i + 1]`;
    `numbers` has a row of them for each segment.
    """
    queries, most_terms, most_windows, window_size = len(starts) - 1, 0, 0, 0
    for number in range(queries):
        most_terms = max(most_terms, starts[number + 1] - starts[number])
    for segment in range(len(numbers)):
        index = borrow_postings(postings, segment)
        most_windows = max(most_windows, index.windows)
        window_size = max(window_size, 1 << index.place_bits)
    plan, scratch = new_plan(most_terms, most_windows), new_scratch(most_terms, window_size)
    collector = new_collector(k, window_size + 1, ids)
    scores, addresses = np.empty(queries * k, np.int64), np.empty(queries * k, np.int64)
    result_starts, id_starts = np.zeros(queries + 1, np.int64), np.zeros(queries + 1, np.int64)
    packed = np.empty(queries * k * _USUAL_ID_BYTES, np.uint8)
    for number in range(queries):
        first, stop = starts[number], starts[number + 1]
        query = Query(
            Curve(discount, saturates),
            part(weights, first, stop),
            part(rarities, first, stop),
            length_weights[number],
            skipped[number],
        )
        reset(collector)
        for segment in range(len(numbers)):
            index, own_tables = borrow_postings(postings, segment), borrow_tables(tables, segment)
            own_numbers = part(numbers[segment], first, stop)
            present = make_plan(index, own_tables.most_boosts, query, own_numbers, plan)
            admission = _borrow_admission(admissions, segment)
            _search_segment(
                segment, index, own_tables, admission, query, plan, present, scratch, collector
            )
        written, count = result_starts[number], finish(collector)
        for at in range(count):
            scores[written + at], addresses[written + at] = (
                collector.scores[at],
                collector.addresses[at],
            )
        result_starts[number + 1] = written + count
        # Now, while sorting has left the ids in the cache.
        found = part(addresses, written, written + count)
        packed, id_starts[number + 1] = append_ids(ids, found, packed, id_starts[number])
    return scores, addresses, result_starts, packed, id_starts
