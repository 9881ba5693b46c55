"""Keeping batches at a few megabytes each, whatever the size of the files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, overload

from ir_lm.formats.readers.values import error_at, listed
from ir_lm.formats.records import MAX_FIELDS, DocumentBatch, Origin, Text

BATCH_SIZE = 4 << 20
"""In characters."""
DOCUMENT_OVERHEAD = 32
"""What a document counts for beside its text, so that a batch of empty ones is bounded too."""

Item = TypeVar("Item")


@dataclass(frozen=True)
class Places(Sequence[str]):
    """A place for each number, such as "a.parquet, row 7", spelt out only when asked for."""

    prefix: str
    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> "Places": ...
    def __getitem__(self, row: int | slice) -> "str | Places":
        if isinstance(row, slice):
            return Places(self.prefix, self.numbers[row])
        return f"{self.prefix} {self.numbers[row]}"


def numbered_origin(prefix: str, done: int, count: int) -> Origin:
    return Origin(Places(prefix, range(done + 1, done + count + 1)))


def part_of(origin: Origin, rows: slice) -> Origin:
    source = origin.source if isinstance(origin.source, str) else origin.source[rows]
    return Origin(source, None if origin.lines is None else origin.lines[rows])


def in_groups(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    """The items in lists of about a batch's size."""
    group, size = [], 0
    for item in items:
        group.append(item)
        size += size_of(item) + DOCUMENT_OVERHEAD
        if size >= BATCH_SIZE:
            yield group
            group, size = [], 0
    if group:
        yield group


def evened(batches: Iterable[DocumentBatch]) -> Iterator[DocumentBatch]:
    """The same documents, with small batches joined and the number of fields checked."""
    names: dict[str, None] = {}
    waiting: list[DocumentBatch] = []
    size = 0
    for batch in filter(None, batches):
        names.update(dict.fromkeys(batch.fields))
        check_field_count(names, batch.origin)
        waiting.append(batch)
        size += _size(batch)
        if size >= BATCH_SIZE // 2:
            yield _joined(waiting, names)
            waiting, size = [], 0
    if waiting:
        yield _joined(waiting, names)


def check_field_count(names: Mapping[str, Any], origin: Origin) -> None:
    if len(names) > MAX_FIELDS:
        problem = f"there are more than {MAX_FIELDS} text fields ({listed(names, 5)})"
        raise error_at(origin, 0, f"{problem}; make the rest metadata")


def _size(batch: DocumentBatch) -> int:
    # A batch on its own costs about a kilobyte, which matters when each holds one tiny file.
    size = 1024 + DOCUMENT_OVERHEAD * len(batch)
    return size + sum(sum(map(len, texts)) for texts in batch.fields.values())


def _joined(batches: list[DocumentBatch], names: Iterable[str]) -> DocumentBatch:
    used = {name for batch in batches for name in batch.fields}
    ordered = sorted(filter(used.__contains__, names), key=lambda name: name != "title")
    if len(batches) == 1:
        return replace(batches[0], fields={name: batches[0].fields[name] for name in ordered})
    ids: list[str] = []
    fields: dict[str, list[Text]] = {name: [] for name in ordered}
    metadata: list[Mapping[str, Any]] = []
    for batch in batches:
        ids += batch.ids
        for name, texts in fields.items():
            texts += batch.fields.get(name) or [""] * len(batch)
        metadata += batch.metadata or [{} for _ in batch.ids]
    return DocumentBatch(ids, fields, metadata if any(metadata) else None, _joined_origin(batches))


def _joined_origin(batches: list[DocumentBatch]) -> Origin:
    origins = [batch.origin for batch in batches]
    if any(origin.lines is None or not isinstance(origin.source, str) for origin in origins):
        return Origin([b.origin.describe(row) for b in batches for row in range(len(b))])
    return Origin(
        [str(batch.origin.source) for batch in batches for _ in batch.ids],
        [line for origin in origins for line in origin.lines or ()],
    )
