"""The passages component: which passages were cut from the same document.

In an index of passages, each is a document to the rest of the engine. All those of one document are
written together, and so lie in one segment, and they are deleted together. The first stands for the
whole document:

    document number    0      1      2      3
    id                 a#2    b#1    a#1    a#3
    first passage      2      1      2      2
"""

import re
from functools import cached_property

import numpy as np

from ir_lm.arrays import BoolArray, Int64Array, UInt32Array
from ir_lm.options import option
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.segment.component import (
    Checks,
    Component,
    ComponentContents,
    ComponentReader,
    ComponentWriter,
    all_below,
)
from ir_lm.storage.segment.draft import SortedDraft
from ir_lm.strings import Lookup, Strings

_NUMBER = re.compile(rb"#[0-9]+\0")
"""The end of a passage's id, among packed ones."""

_BYTES_TO_WRITE = 64
"""About what a passage takes while the array is worked out: its id twice, and a table's slot."""


def document_ids(packed_ids: bytes) -> bytes:
    """From the packed ids of passages, those of their documents."""
    return _NUMBER.sub(b"\0", packed_ids)


def are_first(ids: Strings) -> BoolArray:
    """For each passage's id, whether it ends in `#1`."""
    nuls = ids.starts[1:] - 1
    is_first: BoolArray = (ids.blob[nuls - 2] == ord("#")) & (ids.blob[nuls - 1] == ord("1"))
    return is_first


class PassagesReader(ComponentReader):
    """Reads which document each of a segment's passages belongs to."""

    @cached_property
    def firsts(self) -> UInt32Array:
        """For each passage, the number of its document's first."""
        return self._file.read("first_passages", np.uint32)

    @cached_property
    def documents(self) -> int:
        """How many whole documents the passages make."""
        return int(np.count_nonzero(self.firsts == np.arange(len(self.firsts))))

    def beside(self, passages: Int64Array | list[int]) -> Int64Array:
        """In order, all the passages of the documents that these are passages of."""
        firsts = np.unique(self.firsts[passages])
        if len(firsts) == 1:
            return np.flatnonzero(self.firsts == firsts[0])
        is_chosen = np.zeros(len(self.firsts), np.bool_)
        is_chosen[firsts] = True
        return np.flatnonzero(is_chosen[self.firsts])

    def checks(self, documents: int, terms: int) -> Checks:
        """Check that each passage has a first one, which is its own first."""
        firsts = self.firsts
        yield "passages", len(firsts) == documents and all_below(firsts, documents)
        yield "passages", np.array_equal(firsts[firsts], firsts)

    def merge_memory(self) -> int:
        """About how many bytes it takes to work the array out again."""
        return _BYTES_TO_WRITE * len(self.firsts)


class PassagesWriter(ComponentWriter[PassagesReader]):
    """Works out from the ids which passages belong together."""

    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The number of each passage's first."""
        ids = draft.unsorted.ids.take(draft.rows)
        ids_of_firsts = Strings.from_bytes(_NUMBER.sub(b"#1\0", ids.to_bytes()))
        firsts = Lookup.of(ids).find(ids_of_firsts)
        return ComponentContents({"first_passages": firsts.astype(np.uint32)})


def _has_passages(options: BuildOptions) -> bool:
    return options.passages is not None


def _with_passages() -> str:
    return f"with {option('passages')}"


PASSAGES = Component("passages", PassagesReader, PassagesWriter, _has_passages, _with_passages)
