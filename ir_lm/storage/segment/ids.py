"""The ids component: each document's id, and a hash table from an id to its document number."""

from functools import cached_property

import numpy as np

from ir_lm.storage.segment.component import (
    Checks,
    Component,
    ComponentContents,
    ComponentReader,
    ComponentWriter,
    always,
    are_starts,
)
from ir_lm.storage.segment.draft import SortedDraft
from ir_lm.strings import Lookup


def memory_for_ids(text_bytes: int) -> int:
    """About how many bytes ids take while they are gathered, joined and put in order."""
    return 3 * text_bytes


class IdsReader(ComponentReader):
    """Reads a segment's ids."""

    @cached_property
    def lookup(self) -> Lookup:
        """The ids, by document number."""
        return Lookup.stored(self._file, "ids")

    def checks(self, documents: int, terms: int) -> Checks:
        """Check that each document has an id."""
        starts = self._file.read("ids_starts", np.uint32)
        yield "ids", are_starts(starts, documents, len(self._file["ids_text"]))

    def merge_memory(self) -> int:
        """About how many bytes the copies of the ids take."""
        return memory_for_ids(self._file.size_of("ids_text"))


class IdsWriter(ComponentWriter[IdsReader]):
    """Writes the ids of a draft."""

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The ids in the order of the documents, with their hash table."""
        ids = draft.unsorted.ids.take(draft.rows)
        return ComponentContents(Lookup.of(ids).arrays("ids"))


IDS = Component("ids", IdsReader, IdsWriter, is_chosen=always)
