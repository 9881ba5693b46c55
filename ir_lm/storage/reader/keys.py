"""The values that documents have under a *key*, for filtering, counting and sorting.

A key names metadata or, failing that, a searched field, or else it is `id`, which for a passage
is its document's. Only metadata have facets in the index. Those of a field or of the ids are listed
in memory when first asked for.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.errors import ParameterError, notices
from ir_lm.formats.documents.passages import document_id, passage_id
from ir_lm.options import option
from ir_lm.records import as_string
from ir_lm.storage.memo import Memo
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata import METADATA, MetadataReader, folded, spelling, values_under
from ir_lm.storage.segment.metadata.facets import summary_of
from ir_lm.storage.segment.metadata.writer import list_in_memory
from ir_lm.storage.segment.passages import PASSAGES, document_ids
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.stored_text import STORED_TEXT
from ir_lm.strings import Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.packed import unpack

Derived = TypeVar("Derived")

ID = "id"

_KEYS_NAMED = 20

_MOST_REMEMBERED = 64
"""For how many keys a segment keeps each kind of result. Users may name any, even unknown ones."""

_TRIED_FIRST = 4
"""One of the first few facets is nearly always live."""


class KeyedSegment(NamedTuple):
    """One segment, with the facets of one key."""

    segment: Segment
    key: str
    field: str | None
    """The searched field that the key names, if it names one."""
    is_id: bool

    @property
    def metadata(self) -> MetadataReader:
        """Facets among which are the key's."""
        if self.field is None and not self.is_id:
            return self.segment.metadata
        return self.remembered(KeyedSegment._list_facets)

    def remembered(self, derive: Callable[..., Derived], *choices: Hashable) -> Derived:
        """What a function makes of the key's values. It must pay no heed to deletions."""
        return self._recall(self.segment.file_memo, derive, choices)

    def remembered_live(self, derive: Callable[..., Derived], *choices: Hashable) -> Derived:
        """What a function makes of the key's live values, which holds until the next deletion."""
        return self._recall(self.segment.memo, derive, choices)

    def has_live(self, facets: Int64Array) -> bool:
        """Whether a live document has any of the facets."""
        return bool(len(self.live(facets[:_TRIED_FIRST])) or len(self.live(facets[_TRIED_FIRST:])))

    def live(self, facets: Int64Array) -> Int64Array:
        """Those of the facets that a live document has."""
        if not (self.segment.holds_dead_rows and len(facets)):
            return facets
        documents, sizes = self.metadata.documents(facets)
        is_live = np.zeros(len(facets), np.bool_)
        is_live[np.arange(len(facets)).repeat(sizes)[~self.segment.dead[documents]]] = True
        return facets[is_live]

    def with_ids(self, ids: Sequence[str]) -> Int64Array:
        """The documents, live or dead, that have these ids, or all their passages."""
        if self.segment.has(PASSAGES):
            ids = [passage_id(id, 1) for id in ids]
        found = self.segment.ids.find(Strings.of([id for id in ids if "\0" not in id]))
        return np.asarray(self.segment.all_passages(found[found != ABSENT]))

    def stored_values(self, documents: Int64Array) -> Iterator[tuple[int, list[Any]]]:
        """Each of these documents with its values in full, in the order quickest to read."""
        if self.is_id:
            ids = self.segment.ids.strings.take(documents).tolist()
            if self.segment.has(PASSAGES):
                ids = list(map(document_id, ids))
            yield from zip(documents.tolist(), ([id] for id in ids), strict=True)
            return
        stored = self.segment.reader(STORED_TEXT)
        documents = documents[np.argsort(stored.rows[documents])]
        rows = stored.read_many(documents)
        for document, (fields, metadata) in zip(documents.tolist(), rows, strict=True):
            if self.field is None:
                yield document, values_under(self.key, metadata)
            else:
                yield document, [as_string(fields[self.field])] if self.field in fields else []

    def _recall(
        self, memo: Memo, derive: Callable[..., Derived], choices: tuple[Hashable, ...]
    ) -> Derived:
        asked = (folded(self.key), self.field, self.is_id, *choices)
        return memo.recall(derive, asked, partial(derive, self, *choices), _MOST_REMEMBERED)

    def _list_facets(self) -> MetadataReader:
        size = self.segment.size
        if self.is_id:
            packed = self.segment.ids.strings.to_bytes()
            ids = unpack(document_ids(packed) if self.segment.has(PASSAGES) else packed)
            if not "".join(ids).isprintable():
                ids = list(map(spelling, ids))
            return list_in_memory(folded(self.key), ids, np.arange(size), size)
        stored = self.stored_values(np.arange(size))
        texts = {document: summary_of(own[0]) for document, own in stored if own}
        return list_in_memory(folded(self.key), [*texts.values()], np.array([*texts], int), size)


def known_keys(snapshot: Snapshot) -> list[str]:
    """Every key under which a live document has a value."""
    return list(dict.fromkeys([*snapshot.metadata_keys, *snapshot.fields, ID]))


def is_known(snapshot: Snapshot, key: str) -> bool:
    """Whether a live document has a value under the key, whatever its case."""
    return folded(key) in map(folded, known_keys(snapshot))


def require_known(snapshot: Snapshot, key: str) -> None:
    """Refuse a key that no document has, unless there are no documents yet."""
    snapshot.require(METADATA, "filtering, sorting or counting by metadata")
    if snapshot.statistics.documents and not is_known(snapshot, key):
        raise ParameterError.unknown("metadata key", key, known_keys(snapshot)[:_KEYS_NAMED])


def field_named(snapshot: Snapshot, key: str) -> str | None:
    """The searched field that a key names. Metadata of the same name come first."""
    if _is_metadata(snapshot, key):
        return None
    return next((field for field in snapshot.fields if folded(field) == folded(key)), None)


def keyed_segments(snapshot: Snapshot, key: str, purpose: str) -> list[KeyedSegment]:
    """Each segment with the key's facets. `purpose` is for messages, as in "sorting by"."""
    snapshot.require(METADATA, f"{purpose} metadata")
    if snapshot.statistics.documents and not is_known(snapshot, key):
        keys = ", ".join(known_keys(snapshot)[:_KEYS_NAMED])
        notices.warning("no document has the metadata key %r; keys: %s", key, keys)
    field = field_named(snapshot, key)
    if snapshot.has_passages and field not in (None, "title"):
        raise ParameterError(
            f"{purpose} {key!r} needs it whole, and this index cuts that field into passages;"
            f" build the index with it among the {option('metadata_fields')}"
        )
    is_id = folded(key) == ID and field is None and not _is_metadata(snapshot, key)
    return [KeyedSegment(segment, key, field, is_id) for segment in snapshot.segments]


def _is_metadata(snapshot: Snapshot, key: str) -> bool:
    return folded(key) in map(folded, snapshot.metadata_keys)
