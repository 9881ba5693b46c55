"""Keeping batches at a few megabytes each, whatever the size of the files.

A reader cuts a large file with `in_groups`, and `evened` then joins the batches of small files.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import msgspec

from ir_lm.messages import listed
from ir_lm.records import MAX_FIELDS, Document, DocumentBatch, Origin, Text, text_sizes

BATCH_SIZE = 4 << 20
"""In characters, of text and metadata together. Larger batches cost fewer calls but more memory."""
DOCUMENT_OVERHEAD = 32
"""What a document counts for beside its text, so that a batch of empty ones is bounded too."""
VALUE_SIZE = 16
"""What a number counts for, or any other value that is no text."""

_BATCH_OVERHEAD = 1024
"""What a batch costs on its own, which matters when each holds one tiny file."""
_FULL_ENOUGH = 7 / 8
"""A batch with this share of `BATCH_SIZE` is passed on, as joining another would double it."""
_DEEPEST_MEASURED = 8
"""Values that are nested deeper are not looked into, since an object may hold itself."""

_NUMBER_TYPES = frozenset([int, float])
_TEXT_TYPES = (str, bytes)
_COLLECTION_TYPES = (list, tuple, set, frozenset)

Item = TypeVar("Item")


def rough_size(item: Any, depth: int = _DEEPEST_MEASURED) -> int:
    """Estimate how many characters a program's object holds. It need not be a valid document."""
    # The usual types come first and are tested exactly, since this runs for every document.
    kind = type(item)
    if kind is tuple and len(item) == 2 and type(item[1]) is str:  # An id and its text.
        return len(item[1])
    if kind is dict:
        if depth == 0:
            return 0
        size = 0
        for key, value in item.items():
            size += len(key) if type(key) is str else VALUE_SIZE
            size += len(value) if type(value) is str else rough_size(value, depth - 1)
        return size
    if kind in _NUMBER_TYPES:
        return VALUE_SIZE
    if isinstance(item, Document):
        return rough_size(item.fields, depth) + rough_size(item.metadata, depth)
    if isinstance(item, _TEXT_TYPES):
        return len(item)
    if isinstance(item, _COLLECTION_TYPES):
        return _size_of_all(item, depth)
    if isinstance(item, Mapping):
        return rough_size(dict(item), depth)
    if getattr(item, "ndim", 0) and hasattr(item, "tolist"):  # An array, as of NumPy.
        return _size_of_all(item.tolist(), depth)
    return VALUE_SIZE


def _size_of_all(items: Collection[Any], depth: int) -> int:
    if depth == 0 or _NUMBER_TYPES.issuperset(map(type, items)):
        return VALUE_SIZE * len(items)
    return sum([len(item) if type(item) is str else rough_size(item, depth - 1) for item in items])


def in_groups(
    items: Iterable[Item], size_of: Callable[[Item], int], share: float = 1.0
) -> Iterator[list[Item]]:
    """Gather items into lists of about a batch's size, or of that `share` of it."""
    limit = int(share * BATCH_SIZE)
    group = []
    size = 0
    for item in items:
        group.append(item)
        size += size_of(item) + DOCUMENT_OVERHEAD
        if size >= limit:
            yield group
            group = []
            size = 0
    if group:
        yield group


def evened(
    batches: Iterable[DocumentBatch], *, may_have_tokens: bool = False
) -> Iterator[DocumentBatch]:
    """Join small batches, drop empty ones, and check the number of fields.

    In each batch `title` comes first, and the other fields in the order of their first appearance.
    Text is quicker to measure unless it `may_have_tokens`, as only a program's own can.
    """
    field_names: dict[str, None] = {}  # A set that keeps its order.
    waiting: list[DocumentBatch] = []
    size = 0
    for batch in batches:
        if len(batch) == 0:
            continue
        field_names.update(dict.fromkeys(batch.fields))
        check_field_count(field_names, batch.origin)
        waiting.append(batch)
        size += _size(batch, may_have_tokens)
        if size >= BATCH_SIZE * _FULL_ENOUGH:
            yield joined(waiting, field_names)
            waiting = []
            size = 0
    if waiting:
        yield joined(waiting, field_names)


def check_field_count(names: Collection[str], origin: Origin) -> None:
    """Refuse more fields than an index can hold."""
    if len(names) > MAX_FIELDS:
        problem = f"there are more than {MAX_FIELDS} text fields ({listed(names, 5)})"
        raise origin.error(0, f"{problem}; make the rest metadata")


def _size(batch: DocumentBatch, may_have_tokens: bool) -> int:
    text_size = 0
    for texts in batch.fields.values():
        text_size += sum(text_sizes(texts) if may_have_tokens else map(len, texts))
    metadata_size = len(msgspec.json.encode(batch.metadata))
    vectors_size = 0 if batch.vectors is None else sum(vector.nbytes for vector in batch.vectors)
    overhead = _BATCH_OVERHEAD + DOCUMENT_OVERHEAD * len(batch)
    return overhead + text_size + metadata_size + vectors_size


def joined(batches: list[DocumentBatch], field_order: Iterable[str]) -> DocumentBatch:
    """Make one batch of several, with `title` first and the other fields in this order."""
    used = {name for batch in batches for name in batch.fields}
    names = [name for name in field_order if name in used]
    names.sort(key=lambda name: name != "title")
    if len(batches) == 1:
        return replace(batches[0], fields={name: batches[0].fields[name] for name in names})
    ids: list[str] = []
    fields: dict[str, list[Text]] = {name: [] for name in names}
    metadata: list[Mapping[str, Any]] = []
    has_metadata = any(batch.metadata for batch in batches)
    for batch in batches:
        ids += batch.ids
        for name, texts in fields.items():
            texts += batch.fields.get(name) or [""] * len(batch)
        if has_metadata:
            metadata += batch.metadata or [{} for _ in batch.ids]
    vectors = [vector for batch in batches for vector in batch.vectors or ()]
    origins = [batch.origin for batch in batches]
    starts = [0, *accumulate(map(len, batches))]
    origin = Origin(origins[0].source, range(len(ids)), partial(_describe_joined, origins, starts))
    return DocumentBatch(ids, fields, metadata or None, origin, vectors or None)


def _describe_joined(origins: list[Origin], starts: list[int], row: int) -> str:
    """Where a document is, given each batch's origin and the row at which it starts."""
    part = bisect_right(starts, row) - 1
    return origins[part].describe(row - starts[part])
