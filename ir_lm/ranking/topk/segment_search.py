"""The loop over a segment's blocks, which skips a block or narrows it down to its results."""

from ir_lm.jit import inline, subroutine, unsigned
from ir_lm.ranking.topk.block import (
    DocumentBlock,
    Scratch,
    divide_terms,
    entry_of,
    gather_from_one_term,
    gather_from_terms,
    prefetch_next_block,
    probe,
)
from ir_lm.ranking.topk.collector import Collector, collect
from ir_lm.ranking.topk.exact_gains import add_exact_gains
from ir_lm.ranking.topk.gains import fixed
from ir_lm.ranking.topk.inputs import (
    FILTERED_OUT,
    DocumentTables,
    KernelQuery,
    SegmentFilter,
    row_of,
)
from ir_lm.ranking.topk.upper_bounds import UpperBounds, assured_score
from ir_lm.storage.addresses import NO_ADDRESS, address_of
from ir_lm.storage.segment.postings.layout import Postings

PASS_PERIOD = 8
"""A pass is a mask of this many bits. Bit i stands for the blocks numbered i modulo the period."""

_BLOCKS_PER_RANK = 4
"""A block vouches for one document, so with fewer of them a first threshold would be too low."""


@subroutine
def search_segment(
    segment: int,
    index: Postings,
    tables: DocumentTables,
    segment_filter: SegmentFilter,
    query: KernelQuery,
    bounds: UpperBounds,
    present: int,
    scratch: Scratch,
    collector: Collector,
    this_pass: int,
) -> None:
    """Give the collector each document, in the blocks of this pass, that reaches its threshold.

    `present` is how many of the query's terms the segment has.
    """
    # The gain tables that another query or segment left do not hold here.
    for term in range(len(query.weights)):
        scratch.table_sizes[term] = 0

    # Without a filter, the skip lists alone give a first threshold for a small k.
    floor = query.floor
    rank = collector.k + (query.skipped != NO_ADDRESS)
    is_filtered = len(segment_filter.excluded) + len(segment_filter.priors) > 0
    if rank * _BLOCKS_PER_RANK <= index.blocks and not is_filtered:
        floor = max(floor, assured_score(tables, query, bounds, present, rank))

    for number in range(index.blocks):
        prior_bound = segment_filter.max_priors[number]
        is_in_pass = (this_pass >> (number % PASS_PERIOD)) & 1
        if prior_bound == FILTERED_OUT or not is_in_pass:
            continue

        # A score is its matches' gains + |q| log α_d + a prior. The last two have upper bounds
        # in each block, so the gains must supply the rest of the threshold.
        threshold = max(collector.state[0].threshold, floor)
        baseline_bound = fixed(query.length_weight * tables.max_baselines[number])
        required_gain = threshold - baseline_bound - prior_bound
        if bounds.block_gains[number] < max(required_gain, 1):
            continue

        max_boost = tables.max_boosts[number]
        has_one_boost = tables.min_boosts[number] == max_boost
        block = DocumentBlock(number, number << index.offset_bits, max_boost, has_one_boost)
        prefetch_next_block(index, bounds, present, block)

        # The essential terms give the candidates. They must supply what the others cannot.
        essential, probed, probed_bound, is_exact = divide_terms(
            index, bounds, present, block, required_gain, scratch
        )
        required_so_far = required_gain - probed_bound
        if essential == 1:
            count = gather_from_one_term(index, bounds, query, block, scratch, required_so_far)
        else:
            count = gather_from_terms(
                index, bounds, query, block, scratch, essential, required_so_far
            )
        if segment_filter.is_selective:
            count = _drop_excluded(segment_filter, block, scratch, count)

        # The other terms are probed, the most telling first. Each leaves less to hope for.
        while probed and count:
            probed -= 1
            term = scratch.probed[probed]
            required_so_far += bounds.gains[entry_of(bounds, term, block)]
            count = probe(index, bounds, query, block, scratch, term, count, required_so_far)
        if count == 0:
            continue
        if len(segment_filter.excluded) and not segment_filter.is_selective:
            count = _drop_excluded(segment_filter, block, scratch, count)

        # The survivors' upper bounds are replaced by their own values.
        first_address = address_of(segment, block.first_document)
        skipped_offset = query.skipped - first_address
        _add_baselines_and_priors(tables, segment_filter, query, block, scratch, count)
        count = _keep_results(scratch, count, threshold, skipped_offset)
        if count and not is_exact:
            for candidate in range(count):
                scratch.sums[candidate] = 0
            _add_baselines_and_priors(tables, segment_filter, query, block, scratch, count)
            add_exact_gains(index, bounds, query, block, scratch, tables, present, count)
            count = _keep_results(scratch, count, threshold, skipped_offset)
        collect(collector, scratch.sums, scratch.offsets, count, first_address)


@inline
def _drop_excluded(
    segment_filter: SegmentFilter, block: DocumentBlock, scratch: Scratch, count: int
) -> int:
    """Keep the candidates that the filter lets through. Returns how many."""
    kept = 0
    for candidate in range(count):
        offset = scratch.offsets[candidate]
        scratch.offsets[unsigned(kept)] = offset
        scratch.sums[unsigned(kept)] = scratch.sums[candidate]
        # A block starts at a whole byte, so the offset alone gives the bit.
        excluded_bits = segment_filter.excluded[unsigned((block.first_document + offset) >> 3)]
        kept += (~excluded_bits >> (offset & 7)) & 1
    return kept


@subroutine
def _add_baselines_and_priors(
    tables: DocumentTables,
    segment_filter: SegmentFilter,
    query: KernelQuery,
    block: DocumentBlock,
    scratch: Scratch,
    count: int,
) -> None:
    """Add each candidate's own to its sum."""
    sums = scratch.sums
    max_baseline = tables.max_baselines[block.number]
    if tables.min_baselines[block.number] == max_baseline:
        shared = fixed(query.length_weight * max_baseline)
        for candidate in range(count):
            sums[candidate] += shared
    else:
        for candidate in range(count):
            row = row_of(tables, block.first_document + scratch.offsets[candidate])
            sums[candidate] += fixed(query.length_weight * tables.baselines[row])
    if len(segment_filter.priors):
        for candidate in range(count):
            document = block.first_document + scratch.offsets[candidate]
            sums[candidate] += segment_filter.priors[unsigned(document)]


@inline
def _keep_results(scratch: Scratch, count: int, threshold: int, skipped_offset: int) -> int:
    """Keep the candidates that reach the threshold, but for the skipped one. Returns how many."""
    kept = 0
    for candidate in range(count):
        offset = scratch.offsets[candidate]
        total = scratch.sums[candidate]
        scratch.offsets[unsigned(kept)] = offset
        scratch.sums[unsigned(kept)] = total
        kept += (total >= threshold) & (offset != skipped_offset)
    return kept
