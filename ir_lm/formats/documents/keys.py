"""Which key of a record, or column of a table, is the id, which are text, and which metadata.

With no options, `{"_id": 7, "Headline": "Tides", "body": "The moon pulls.", "year": 1998}` becomes

    id        "7"
    fields    {"title": "Tides", "body": "The moon pulls."}
    metadata  {"year": 1998}
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.documents import values
from ir_lm.formats.documents.batches import in_groups
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io.records import FoundRecord
from ir_lm.messages import listed, shown
from ir_lm.options import option
from ir_lm.records import DocumentBatch, Origin, Text

ID_KEYS = ("id", "_id", "docno", "docid", "doc_id", "document_id", "pid")
"""The usual keys of an id. A record's id is under the first of these that it has."""
TEXT_KEYS = ("title", "headline", "abstract", "contents", "content", "text", "body", "passage")
"""The usual keys of text. All of these that a record has are searched."""
SECTION_KEYS = ("title", "text", "author", "keywords")
"""What is searched in the formats whose sections the readers name: SMART, TREC and pages."""

MAX_SPARSE_KEYS = 64
"""Records that differ in their keys are read as one table only while it stays this narrow."""

_WRAPPER_KEY = "metadata"
"""The key under which BEIR and others keep a record's metadata in an object of its own."""

# Metadata looks like prose if, among its first values, one is long or the average is longish.
_PROSE_SAMPLE = 100
_PROSE_LONGEST_WORDS = 20
_PROSE_AVERAGE_WORDS = 6
_MOST_NOTICES = 10
"""After this many notices of any kind, prose gets no more."""

Record = Mapping[Any, Any]
RecordColumns = Mapping[Any, list[Any]]
"""The values of several records, by key. None stands for a value that is missing."""

_MAPPINGS = (dict, Mapping)  # The first is much quicker to test for.


@lru_cache(maxsize=1024)
def folded(key: object) -> str:
    """Put a key into the form in which keys are compared: ` Doc ID ` is `doc_id`."""
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


@dataclass
class Findings:
    """What the files read so far have shown."""

    warned: set[str] = field(default_factory=set)
    """The subjects on which a notice has been given."""
    missing: set[str] | None = None
    """The keys that the user named and no record has had."""


def named_keys(options: ReadOptions) -> set[str]:
    """Return the keys that the user named as text or as metadata, folded."""
    return set(map(folded, [*options.text_fields, *(options.metadata_fields or ())]))


def require_named_keys(findings: Findings) -> None:
    """After the last document, refuse a named key that none had, which is probably misspelt."""
    if findings.missing:
        raise InputError(
            f"no document has {listed(sorted(findings.missing))};"
            f" check the spelling of {option('text_fields')} and {option('metadata_fields')}"
        )


@dataclass
class KeyRules:
    """Turns the records or columns of one file into batches of valid documents.

    A reader calls whichever `from_` method suits what it parses. To those that take `plain`, it
    promises by default that the values are of JSON's types and valid Unicode, which saves checking.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    findings: Findings = field(default_factory=Findings)
    label: str = ""
    """The file's name in ids that are made up."""
    page_id: str = ""
    """The id of the file, if it is one document."""
    has_sections: bool = False
    """Whether the keys are a reader's names for sections, not the user's own."""
    count: int = 0
    """How many documents have been made."""

    @property
    def usual_text(self) -> Sequence[str]:
        """The keys that are searched unless the user names others."""
        return SECTION_KEYS if self.has_sections else TEXT_KEYS

    def for_sections(self) -> "KeyRules":
        """Return the rules for a reader that names the keys itself, from `SECTION_KEYS`."""
        return replace(self, has_sections=True)

    def id_key(self, keys: Iterable[Any]) -> Any:
        """Pick the key that holds the id, or None if there is none or ids are to be made up."""
        if self.options.numbered:
            return None
        # Of two keys that fold alike, the first is kept.
        by_name = {folded(key): key for key in reversed(list(keys))}
        wanted = [folded(self.options.id_field)] if self.options.id_field else ID_KEYS
        return next((by_name[name] for name in wanted if name in by_name), None)

    def text_keys(self, keys: Iterable[Any]) -> list[Any]:
        """Pick the keys that are searched, in the order in which they are named."""
        wanted = list(map(folded, self.options.text_fields or self.usual_text))
        found = [key for key in keys if folded(key) in wanted]
        return sorted(found, key=lambda key: wanted.index(folded(key)))

    def from_stream(
        self, records: Iterable[FoundRecord], source: str, *, plain: bool = True
    ) -> Iterator[DocumentBatch]:
        """Make batches of records that come one at a time, each with its line and its size."""
        for group in in_groups(records, size_of=itemgetter(2)):
            origin = Origin(source, [line for _, line, _ in group])
            yield from self.from_records([record for record, _, _ in group], origin, plain=plain)

    def from_records(
        self, records: Sequence[Record], origin: Origin, *, plain: bool = True
    ) -> Iterator[DocumentBatch]:
        """Make one batch of these records, or several if their keys differ too much."""
        keys = dict.fromkeys(chain.from_iterable(records))
        self._require_text(keys, origin)
        id_key = self.id_key(keys)
        agree_on_id = id_key is None or all(id_key in record for record in records)
        if agree_on_id and len(keys) <= MAX_SPARSE_KEYS:
            columns = {key: [record.get(key) for record in records] for key in keys}
            yield self._batch(columns, len(records), origin, plain)
            return
        start = 0
        for shared_keys, alike in groupby(records, key=tuple):
            rows = list(alike)
            columns = {key: [record[key] for record in rows] for key in shared_keys}
            part = origin.part(slice(start, start + len(rows)))
            yield self._batch(columns, len(rows), part, plain)
            start += len(rows)

    def from_columns(
        self, columns: RecordColumns, origin: Origin, *, plain: bool = True
    ) -> DocumentBatch:
        """Make one batch of columns that are all as long as each other."""
        self._require_text(columns, origin)
        size = len(next(iter(columns.values())))
        return self._batch(columns, size, origin, plain)

    def from_page(self, sections: Mapping[str, object], source: str) -> DocumentBatch:
        """Make the one document of a file from its `text`, perhaps a `title`, and any metadata."""
        record = {**sections, "id": self.page_id, "path": self.label}
        rules = self.for_sections()
        if self.options.id_field or self.options.numbered:
            # A page's id is its name, whatever ids the records beside it have.
            rules.options = replace(self.options, id_field=None, numbered=False)
        return rules.from_columns({key: [value] for key, value in record.items()}, Origin(source))

    def _require_text(self, keys: Collection[Any], origin: Origin) -> None:
        """Refuse a file whose first records have nothing to search."""
        # Later records may leave their text out, as writers that omit nulls do.
        if self.count or self.text_keys(keys):
            return
        # A section that the user named may be in other files only.
        if self.has_sections and self.options.text_fields and keys:
            return
        raise origin.error(
            0,
            f"found no text under {listed(self.options.text_fields or self.usual_text)}; with"
            f" {option('text_fields')}, name one of the keys here:"
            f" {listed(keys) or 'there are none'}",
        )

    def _batch(
        self, columns: RecordColumns, size: int, origin: Origin, plain: bool
    ) -> DocumentBatch:
        id_key = self.id_key(columns)
        text_keys = self.text_keys(columns)
        ids = values.as_ids(self._ids(columns, id_key, size, origin), origin)
        fields = self._fields(columns, text_keys, origin, plain)
        metadata = self._metadata(columns, {id_key, *text_keys}, origin, plain)
        if self.findings.missing:
            present = {*columns, *chain.from_iterable(metadata or ())}
            self.findings.missing -= set(map(folded, present))
        self.count += size
        return DocumentBatch(ids, fields, metadata, origin)

    def _ids(self, columns: RecordColumns, id_key: Any, size: int, origin: Origin) -> list[Any]:
        if self.options.numbered:
            return [f"{self.label}:{self.count + row}" for row in range(1, size + 1)]
        if id_key is None:
            wanted = [self.options.id_field] if self.options.id_field else ID_KEYS
            raise origin.error(
                0,
                f"found no id under {listed(wanted)}; with {option('id_field')}, name one of the"
                f" keys here ({listed(columns) or 'there are none'}), or have ids made with"
                f" {option('numbered', True)}",
            )
        return columns[id_key]

    def _fields(
        self, columns: RecordColumns, text_keys: list[Any], origin: Origin, plain: bool
    ) -> dict[str, Sequence[Text]]:
        fields: dict[str, Sequence[Text]] = {}
        for key in text_keys:
            name = "title" if folded(key) == "headline" else folded(key)
            texts = values.as_texts(columns[key], key, origin)
            if name in fields:  # Two keys give one field, as `title` and `headline` do.
                pairs = zip(fields[name], texts, strict=True)
                texts = [f"{first}\n{second}".strip() for first, second in pairs]
            fields[name] = texts if plain else values.encodable(texts, origin, self.findings.warned)
        return fields

    def _metadata(
        self, columns: RecordColumns, used_keys: set[Any], origin: Origin, plain: bool
    ) -> list[dict[str, Any]] | None:
        """Each document's metadata, or None if none has any. The id and text are `used_keys`."""
        named = self.options.metadata_fields
        wanted = None if named is None else set(map(folded, named))
        rows: list[dict[str, Any]] = []
        has_nesting = False
        for key in _metadata_keys(columns, used_keys, wanted):
            column = columns[key]
            if plain and _is_wrapper(key) and column.count({}) == len(column):
                continue  # Most BEIR collections have an empty one in every record.
            if key not in used_keys:
                self._notice_prose(key, column, origin)
            rows = rows or [{} for _ in column]
            has_nesting = has_nesting or not {dict, list}.isdisjoint(map(type, column))
            _add_column(rows, key, column, wanted)
        if not any(rows):
            return None
        if not plain:
            return values.as_json(rows, origin, self.findings.warned)
        if has_nesting:
            values.check_nesting(rows, origin)
        return rows

    def _notice_prose(self, key: object, column: list[Any], origin: Origin) -> None:
        """Tell the user of a column of metadata that they probably meant to be searched."""
        warned = self.findings.warned
        if self.options.text_fields or self.has_sections or len(warned) > _MOST_NOTICES:
            return
        if _looks_like_prose(column):
            name = str(key).strip()
            values.warn_once(
                warned,
                f"prose {name}",
                f"{origin.describe(0)}: {shown(name)} looks like prose, but is kept as metadata and"
                " not searched; to search it, name every field to search with"
                f" {option('text_fields')}",
            )


def _looks_like_prose(column: list[Any]) -> bool:
    words = [value.count(" ") + 1 for value in column[:_PROSE_SAMPLE] if isinstance(value, str)]
    if not words:
        return False
    return max(words) >= _PROSE_LONGEST_WORDS or sum(words) >= _PROSE_AVERAGE_WORDS * len(words)


def _is_wrapper(key: object) -> bool:
    return folded(key) == _WRAPPER_KEY


def _metadata_keys(keys: Iterable[Any], used_keys: set[Any], wanted: set[str] | None) -> list[Any]:
    """The keys that may give metadata. `wanted` has those that the user named, if they did."""
    if wanted is None:
        chosen = [key for key in keys if key not in used_keys]
    else:
        chosen = [key for key in keys if folded(key) in wanted or _is_wrapper(key)]
    # The wrapper goes last, so that its keys give way to the record's own.
    return sorted(chosen, key=_is_wrapper)


def _add_column(
    rows: list[dict[str, Any]], key: object, column: list[Any], wanted: set[str] | None
) -> None:
    """Put each value that is not missing into its document's metadata."""
    name = str(key).strip()
    is_wrapper = _is_wrapper(key)
    is_wanted = wanted is None or folded(key) in wanted
    for row, value in zip(rows, column, strict=True):
        if is_wrapper and isinstance(value, _MAPPINGS):
            # Naming the wrapper itself asks for all that it holds.
            _unwrap(value, row, None if is_wanted else wanted)
        elif is_wanted and value is not None:
            row[name] = value


def _unwrap(wrapper: Record, row: dict[str, Any], wanted: set[str] | None) -> None:
    for key, value in wrapper.items():
        if value is not None and (wanted is None or folded(key) in wanted):
            name = f"{_WRAPPER_KEY}.{key}" if key in row else key
            row[name] = value
