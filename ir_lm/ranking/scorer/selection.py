"""From scored documents to results: which a search may return, and which of those are best.

The top-k kernel does both for itself, as it goes. Every other way of searching does them here.
"""

import numpy as np

from ir_lm.arrays import BoolArray, Int64Array
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.scanner import Totals
from ir_lm.ranking.topk.result_order import sort_best
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.reader.snapshot import Snapshot

_WORTH_PARTITIONING = 2
"""With more than this many documents for each place, dropping the losers first saves time."""


def admitted(
    addresses: Int64Array, document_filter: DocumentFilter, skipped: int
) -> BoolArray | slice:
    """An index that picks, from these live documents, those that a search may return."""
    if not document_filter.is_narrowed and skipped == NO_ADDRESS:
        return slice(None)
    return document_filter.admits(addresses) & np.not_equal(addresses, skipped)


def keep_best(snapshot: Snapshot, addresses: Int64Array, totals: Int64Array, k: int) -> Totals:
    """The k documents with the highest totals, best first. Ties go to the greater id."""
    if len(totals) > _WORTH_PARTITIONING * k:
        contenders = np.flatnonzero(totals >= np.partition(totals, -k)[-k])
        best = Totals(addresses[contenders], totals[contenders])
    else:
        best = Totals(addresses.copy(), totals.copy())
    count = sort_best(snapshot.ids, best.totals, best.addresses, k)
    # A copy, or results that tie with many others would keep them all in memory.
    return Totals(best.addresses[:count].copy(), best.totals[:count])
