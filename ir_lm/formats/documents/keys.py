"""Which key of a record, or column of a table, is the id, which are text, and which metadata."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, groupby
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.documents import values
from ir_lm.formats.documents.batches import in_groups, part_of
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.values import error_at
from ir_lm.messages import listed, shown
from ir_lm.records import DocumentBatch, Origin, Text

ID_KEYS = ("id", "_id", "docno", "docid", "doc_id", "document_id", "pid")
TEXT_KEYS = ("title", "headline", "abstract", "contents", "content", "text", "body", "passage")
SECTION_KEYS = ("title", "text", "author", "keywords")
"""What is searched in the formats whose sections the readers name: SMART, TREC and pages."""

MAX_SPARSE_KEYS = 64
"""Records that differ in their keys are read as one table only while it stays this narrow."""

Record = Mapping[Any, Any]
_MAPPINGS = (dict, Mapping)  # The first is much quicker to test for.


@lru_cache(maxsize=1024)
def folded(key: object) -> str:
    """A key as it is matched: ` Doc ID ` is `doc_id`."""
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


@dataclass
class Findings:
    """What the files read so far have shown."""

    warned: set[str] = field(default_factory=set)
    missing: set[str] | None = None
    """The keys that the user named and no record has had."""


@dataclass
class KeyRules:
    """Turns the records or columns of one file into batches."""

    options: ReadOptions = field(default_factory=ReadOptions)
    findings: Findings = field(default_factory=Findings)
    label: str = ""
    """The file's name in ids that are made up."""
    usual_text: Sequence[str] = TEXT_KEYS
    count: int = 0

    def for_sections(self) -> "KeyRules":
        return replace(self, usual_text=SECTION_KEYS)

    def id_key(self, keys: Iterable[Any]) -> Any:
        if self.options.numbered:
            return None
        by_name = {folded(key): key for key in reversed(list(keys))}
        wanted = [folded(self.options.id_field)] if self.options.id_field else ID_KEYS
        return next((by_name[name] for name in wanted if name in by_name), None)

    def text_keys(self, keys: Iterable[Any]) -> list[Any]:
        wanted = list(map(folded, self.options.text_fields or self.usual_text))
        found = [key for key in keys if folded(key) in wanted]
        return sorted(found, key=lambda key: wanted.index(folded(key)))

    def from_stream(
        self, records: Iterable[tuple[Record, int, int]], source: str, *, plain: bool = True
    ) -> Iterator[DocumentBatch]:
        """Batches of records that come one at a time, each with its line and size."""
        for group in in_groups(records, lambda item: item[2]):
            origin = Origin(source, [item[1] for item in group])
            yield from self.from_records([item[0] for item in group], origin, plain=plain)

    def from_records(
        self, records: Sequence[Record], origin: Origin, *, plain: bool = True
    ) -> Iterator[DocumentBatch]:
        keys = dict.fromkeys(chain.from_iterable(records))
        id_key = self.id_key(keys)
        self._require_text(keys, origin)
        if len(keys) <= MAX_SPARSE_KEYS and (
            id_key is None or all(id_key in record for record in records)
        ):
            columns = {key: [record.get(key) for record in records] for key in keys}
            yield self._batch(columns, len(records), origin, plain)
            return
        start = 0
        for same_keys, run in groupby(records, tuple):
            rows = list(run)
            columns = {key: [record[key] for record in rows] for key in same_keys}
            part = part_of(origin, slice(start, start + len(rows)))
            yield self._batch(columns, len(rows), part, plain)
            start += len(rows)

    def from_columns(
        self, columns: Mapping[Any, list[Any]], origin: Origin, *, plain: bool = True
    ) -> DocumentBatch:
        """None stands for a missing value. `plain` promises JSON's types and valid Unicode."""
        self._require_text(columns, origin)
        return self._batch(columns, len(next(iter(columns.values()))), origin, plain)

    def _require_text(self, keys: Mapping[Any, Any], origin: Origin) -> None:
        """Later records may leave their text out, as writers that omit nulls do."""
        if self.count or self.text_keys(keys):
            return
        if self.options.text_fields and keys and self.usual_text is SECTION_KEYS:
            return
        raise error_at(
            origin,
            0,
            f"found no text under {listed(self.options.text_fields or self.usual_text)};"
            f" with --text-field, name one of the keys here: {listed(keys) or 'there are none'}",
        )

    def _batch(
        self, columns: Mapping[Any, list[Any]], size: int, origin: Origin, plain: bool
    ) -> DocumentBatch:
        id_key, text_keys = self.id_key(columns), self.text_keys(columns)
        ids = values.as_ids(self._ids(columns, id_key, size, origin), origin)
        fields: dict[str, Sequence[Text]] = {}
        for key in text_keys:
            name = "title" if folded(key) == "headline" else folded(key)
            texts = values.as_texts(columns[key], key, origin)
            if name in fields:
                pairs = zip(fields[name], texts, strict=True)
                texts = [f"{one}\n{other}".strip() for one, other in pairs]
            fields[name] = texts if plain else values.encodable(texts, origin, self.findings.warned)
        metadata = self._metadata(columns, {id_key, *text_keys}, origin, plain)
        self._tick_off(columns, metadata)
        self.count += size
        return DocumentBatch(ids, fields, metadata, origin)

    def _ids(
        self, columns: Mapping[Any, list[Any]], id_key: Any, size: int, origin: Origin
    ) -> list[Any]:
        if self.options.numbered:
            return [f"{self.label}:{self.count + row}" for row in range(1, size + 1)]
        if id_key is None:
            wanted = [self.options.id_field] if self.options.id_field else ID_KEYS
            raise error_at(
                origin,
                0,
                f"found no id under {listed(wanted)}; with --id-field, name one of the keys here"
                f" ({listed(columns) or 'there are none'}), or have ids made with --numbered",
            )
        return columns[id_key]

    def _metadata(
        self, columns: Mapping[Any, list[Any]], used: set[Any], origin: Origin, plain: bool
    ) -> list[dict[str, Any]] | None:
        named = self.options.metadata_fields
        wanted = None if named is None else set(map(folded, named))
        rows: list[dict[str, Any]] = []
        nested = False
        # BEIR's `metadata` goes last, so that its keys give way to the record's own.
        for key in sorted(columns, key=lambda key: folded(key) == "metadata"):
            column, name = columns[key], str(key).strip()
            is_wrapper = folded(key) == "metadata"
            if key in used if wanted is None else not (folded(key) in wanted or is_wrapper):
                continue
            if is_wrapper and plain and column.count({}) == len(column):
                continue
            if key not in used:
                self._notice_prose(name, column, origin)
            rows = rows or [{} for _ in column]
            nested = nested or not {dict, list}.isdisjoint(map(type, column))
            for row, value in zip(rows, column, strict=True):
                if is_wrapper and isinstance(value, _MAPPINGS):
                    _unwrap(value, row, wanted)
                elif value is not None and (wanted is None or folded(key) in wanted):
                    row[name] = value
        if not any(rows):
            return None
        if not plain:
            return values.as_json(rows, origin, self.findings.warned)
        if nested:
            values.check_nesting(rows, origin)
        return rows

    def _notice_prose(self, key: str, column: list[Any], origin: Origin) -> None:
        warned = self.findings.warned
        if self.options.text_fields or self.usual_text is SECTION_KEYS or len(warned) > 10:
            return
        words = [value.count(" ") + 1 for value in column[:100] if isinstance(value, str)]
        if words and (max(words) >= 20 or sum(words) >= 6 * len(words)):
            values.warn_once(
                warned,
                f"prose {key}",
                f"{origin.describe(0)}: {shown(key)} looks like prose, but is kept as metadata and"
                " not searched; to search it, name every field to search with --text-field",
            )

    def _tick_off(self, keys: Iterable[Any], metadata: list[dict[str, Any]] | None) -> None:
        if self.findings.missing:
            self.findings.missing -= set(map(folded, {*keys, *chain.from_iterable(metadata or ())}))


def _unwrap(inner: Record, row: dict[str, Any], wanted: set[str] | None) -> None:
    for key, value in inner.items():
        if value is not None and (
            wanted is None or not wanted.isdisjoint(("metadata", folded(key)))
        ):
            row[f"metadata.{key}" if key in row else key] = value


def named_keys(options: ReadOptions) -> set[str]:
    return set(map(folded, (*options.text_fields, *(options.metadata_fields or ()))))


def require_named_keys(findings: Findings) -> None:
    if findings.missing:
        raise InputError(
            f"no document has {listed(sorted(findings.missing))};"
            " check the spelling of --text-field and --metadata-field"
        )
