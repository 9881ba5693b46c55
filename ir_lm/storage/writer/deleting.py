"""Finding what some documents of a segment take from its counts when they are deleted."""

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.storage.addresses import address_of
from ir_lm.storage.reader.document_terms import DocumentTerms
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.deletions import Deletions
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.storage.segment.segment import Segment

_SCANNED_PER_READ = 32
"""Reading one document's terms costs about as much as passing over the postings of so many."""


def deletion_of(documents: Int64Array, segment: Segment, base: Snapshot | None) -> Deletions:
    """The deletion of some live documents, in order, from a segment of `base` or a new one."""
    files = [committed.data for committed in base.segments] if base else []
    number = next((place for place, file in enumerate(files) if file is segment.data), None)
    are_few = len(documents) * _SCANNED_PER_READ < segment.size
    if base and number is not None and are_few and segment.has(POSITIONS):
        read = DocumentTerms(base, address_of(number, documents))
        return Deletions.of(documents, segment.terms.find(read.words)[read.columns], read.counts)
    stays = np.ones(segment.size, np.bool_)
    stays[documents] = False
    return Deletions.tallied(documents, **segment.postings.tally_without(stays))
