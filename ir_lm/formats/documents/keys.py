"""Which key of a record, or column of a table, is the id, which are text, and which metadata.

With no options, `{"_id": 7, "Headline": "Tides", "body": "The moon pulls.", "year": 1998}` becomes

    id        "7"
    fields    {"title": "Tides", "body": "The moon pulls."}
    metadata  {"year": 1998}
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from ir_lm.errors import InputError, NoDocumentsError
from ir_lm.formats.documents import roles, values
from ir_lm.formats.documents.batches import BATCH_SIZE, joined, rough_size
from ir_lm.formats.documents.findings import ID, LEFT_OUT, SEARCHED, STORED, VECTOR, Findings
from ir_lm.formats.documents.metadata import is_empty_wrapper, metadata_rows
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io import sources
from ir_lm.formats.io.columns import Columns, InputTable
from ir_lm.formats.io.keys import find_key, find_keys
from ir_lm.formats.io.nested import dotted_keys, with_nested
from ir_lm.formats.io.records import FoundRecord, Records, gathered
from ir_lm.messages import listed, shown
from ir_lm.options import option
from ir_lm.records import DocumentBatch, Origin

_MOST_SPARSE_KEYS = 64
"""A wider table is made of records only if they fill an eighth of it."""
_MOST_NOTICES = 10
"""After this many notices of any kind, prose gets no more."""


def named_keys(options: ReadOptions) -> set[str]:
    """Return the keys that the user named as text or as metadata, spelt as fields' names are."""
    return set(map(values.field_name, [*options.text_fields, *(options.metadata_fields or ())]))


class _Choice(NamedTuple):
    """What becomes of each key of some records."""

    keys: list[Any]
    id_key: Any
    text_keys: list[Any]
    other_keys: list[Any]


@dataclass
class KeyRules:
    """Turns the records or columns of one file into batches of valid documents.

    A reader calls whichever `from_` method suits what it parses.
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
    """How many records have been read."""
    _known: dict[Any, None] = field(default_factory=dict, init=False)
    """The keys of ids and text that the file has had so far. A later record may lack them."""
    _choice: _Choice | None = field(default=None, init=False)
    """What was chosen for the last batch, whose keys the next one usually shares."""

    def for_sections(self) -> "KeyRules":
        """Return the rules for a reader that names the keys itself, from `SECTION_KEYS`."""
        return replace(self, has_sections=True)

    def broken(self, error: InputError) -> None:
        """Stop at a record that cannot be read or, if the user asked for it, list it and return."""
        self.findings.broken(error, self.options)

    def id_keys(self, keys: Iterable[Any]) -> list[Any]:
        """Pick the keys that may hold the id. There are none if ids are to be made up."""
        return find_keys(keys, self._id_names)

    def id_key(self, keys: Iterable[Any]) -> Any:
        """Pick the likeliest of the `id_keys`, or None."""
        return find_key(keys, self._id_names)

    def text_keys(self, keys: Iterable[Any]) -> list[Any]:
        """Pick the keys that are searched, in the order in which they are named."""
        keys = list(keys)
        if self.options.text_fields or self.has_sections:
            return find_keys(keys, self.options.text_fields or roles.SECTION_KEYS)
        if find_keys([*self._known, *keys], roles.BODY_KEYS):
            return find_keys(keys, roles.TEXT_KEYS)
        return find_keys(keys, roles.TITLE_KEYS + roles.OTHER_BODY_KEYS)

    def from_stream(self, records: Iterable[FoundRecord], source: str) -> Iterator[DocumentBatch]:
        """Make batches of records that come one at a time, each with its line and its size.

        Their values must be of JSON's types and valid Unicode, and are not checked for that.
        """
        return self.from_records(gathered(records, source, is_plain=True))

    def from_records(self, groups: Iterable[Records]) -> Iterator[DocumentBatch]:
        """Make a batch of each group of records, or several if their keys differ too much."""
        for records in groups:
            yield from map(self.from_table, self._tables_of(records))

    def from_frames(self, tables: Iterable[InputTable]) -> Iterator[DocumentBatch]:
        """Make batches of tables that come from DataFrames, Arrow or Parquet."""
        for table in tables:
            # Arrow has measured its plain columns, and keeps them within a batch's size.
            is_measured = table.is_plain and table.size > 1
            size = 0 if is_measured else sum(map(rough_size, table.columns.values()))
            origin = Origin.counted(f"{table.origin.source}, row", self.count, table.size)
            if size > BATCH_SIZE and table.size > 1:
                middle = table.size // 2
                yield from self.from_frames(map(table.part, [slice(middle), slice(middle, None)]))
            elif size > sources.MAX_RECORD_BYTES:
                self.count += 1
                self.broken(sources.too_large(origin.describe(0), None, "the record"))
            else:
                yield self.from_table(replace(table, origin=origin))

    def from_page(self, sections: Mapping[str, object], source: str) -> DocumentBatch:
        """Make the one document of a file from its `text`, perhaps a `title`, and any metadata."""
        record = {**sections, "id": self.page_id, "path": self.label}
        rules = self.for_sections()
        if self.options.id_field or self.options.numbered:
            # A page's id is its name, whatever ids the records beside it have.
            rules.options = replace(self.options, id_field=None, numbered=False)
        return rules.from_table(Records([record], Origin(source), is_plain=True).table(record))

    def from_table(self, table: InputTable) -> DocumentBatch:
        """Make one batch of a table's rows. Every other `from_` method ends here."""
        options = self.options
        size = table.size
        origin = table.origin
        named = [options.id_field or "", *options.text_fields, *(options.metadata_fields or ())]
        columns = with_nested(table.columns, [*named, options.vector_field or ""])
        vector_key = find_key(columns, [options.vector_field]) if options.vector_field else None
        vectors = None
        if vector_key is not None:
            # It is taken out, so that it becomes neither text nor metadata.
            columns = dict(columns)
            vectors = columns.pop(vector_key)
            self.findings.note(VECTOR, [vector_key])
        if self._choice is None or self._choice.keys != list(columns):
            self._choice = self._choose(columns, origin)
        _, id_key, text_keys, other_keys = self._choice
        ids: list[Any]
        if options.numbered:
            ids = [f"{self.label}:{self.count + row}" for row in range(1, size + 1)]
        else:
            ids = [None] * size if id_key is None else columns[id_key]
        if options.vector_field and vectors is None:
            self._refuse_without_vectors(columns, ids[0], origin)
            vectors = [None] * size
        self.count += size
        texts = {key: columns[key] for key in text_keys}
        metadata = metadata_rows(columns, other_keys, options.metadata_fields)
        if missing := self.findings.missing:
            present = {*columns, *chain.from_iterable(metadata or ())}
            missing -= {name for name in missing if find_keys(present, [name])}
        raw = DocumentBatch(ids, texts, metadata, origin, vectors)
        return self._without_broken(raw, table.is_plain)

    @property
    def _id_names(self) -> Sequence[str]:
        if self.options.numbered:
            return ()
        return [self.options.id_field] if self.options.id_field else roles.ID_KEYS

    def _tables_of(self, records: Records) -> Iterable[InputTable]:
        """Records make one table if they agree on the id's key, and it is narrow or well filled."""
        rows = records.rows
        keys = dict.fromkeys(chain.from_iterable(rows))
        id_keys = self.id_keys(keys)
        agree_on_id = len(id_keys) < 2 or any(all(key in row for row in rows) for key in id_keys)
        is_narrow = len(keys) <= _MOST_SPARSE_KEYS
        if agree_on_id and (is_narrow or len(keys) * len(rows) <= 8 * sum(map(len, rows))):
            return [records.table(keys)]
        self._known |= dict.fromkeys([*id_keys, *self.text_keys(keys)])
        return records.tables()

    def _without_broken(self, raw: DocumentBatch, plain: bool) -> DocumentBatch:
        """The valid documents of a batch. Only if it has a fault are they tried one by one."""
        valid = partial(values.as_valid, plain=plain, findings=self.findings)
        with suppress(InputError):
            return valid(raw)
        parts = []
        start = 0
        for row in range(len(raw)):
            try:
                valid(raw.part(slice(row, row + 1)))
            except InputError as error:
                self.broken(error)
                parts.append(valid(raw.part(slice(start, row))))
                start = row + 1
        parts.append(valid(raw.part(slice(start, None))))
        return joined(parts, parts[0].fields)

    def _choose(self, columns: Columns, origin: Origin) -> _Choice:
        """Decide what becomes of each key, or refuse the file if that is in doubt."""
        text_keys = self.text_keys(columns)
        self._known |= dict.fromkeys([*self.id_keys(columns), *text_keys])
        # Later records may leave their text out, as writers that omit nulls do.
        if self.count == 0 and not self.text_keys(self._known):
            self._refuse_without_text(columns, origin)
        id_key = self._choose_id(columns, origin)
        if id_key is not None and self.count == 0:
            _refuse_objects_as_ids(id_key, columns[id_key], origin)
        other_keys = [key for key in columns if key != id_key and key not in text_keys]
        choice = _Choice(list(columns), id_key, text_keys, other_keys)
        self._tell_user(choice, columns, origin)
        return choice

    def _refuse_without_text(self, columns: Columns, origin: Origin) -> None:
        if self.has_sections and self.options.text_fields and columns:
            return  # A section that the user named may be in other files only.
        usual = roles.SECTION_KEYS if self.has_sections else roles.TEXT_KEYS
        has_prose = any(roles.prose_keys(key, column) for key, column in columns.items())
        raise (InputError if has_prose else NoDocumentsError).at(
            origin.describe(0),
            None,
            f"found no text under {listed(self.options.text_fields or usual)}; with"
            f" {option('text_fields')}, name one of the keys here: {_keys_here(columns)}",
        )

    def _refuse_without_vectors(self, columns: Columns, first_id: Any, origin: Origin) -> None:
        """Unless earlier records had the key, it is likely to be misspelt."""
        if VECTOR not in self.findings.uses and not self.options.skip_broken:
            raise origin.error(
                0,
                f"the vector of {shown(first_id)} is missing: there is no key"
                f" {shown(self.options.vector_field)}; with {option('vector_field')}, name one of"
                f" the keys here: {_keys_here(columns)}",
            )

    def _choose_id(self, columns: Columns, origin: Origin) -> Any:
        """The key of the id. Among several, the first records that have them must show which."""
        keys = self.id_keys(columns)
        has_none = not keys and not self.options.numbered and self.id_key(self._known) is None
        if has_none or self._has_only_empty_ids(columns, keys):
            raise origin.error(
                0,
                f"found no id under {listed(self._id_names)}; with {option('id_field')}, name one"
                f" of the keys here ({_keys_here(columns)}), or have ids made with"
                f" {option('numbered', True)}",
            )
        rivals = (*keys, *roles.named_like_ids(columns))
        if not keys or len(set(rivals)) == 1 or self.options.id_field or self.has_sections:
            return keys[0] if keys else None
        if rivals not in self.findings.evident_ids:
            possible = roles.possible_ids(columns, keys)
            if len(possible) > 1:
                choices = [f"{shown(key)} ({shown(columns[key][0])})" for key in possible]
                remedy = f"choose with {option('id_field')}"
                raise origin.error(0, f"the id could be {' or '.join(choices)}; {remedy}")
            self.findings.evident_ids[rivals] = possible[0]
        return self.findings.evident_ids[rivals]

    def _has_only_empty_ids(self, columns: Columns, keys: list[Any]) -> bool:
        """Whether the first records all leave their id blank, so that skipping them is no cure."""
        ids = [value for key in keys for value in columns[key]]
        if self.count or self.options.skip_broken or len(ids) < 2:
            return False
        return all(value is None or (isinstance(value, str) and not value) for value in ids)

    def _tell_user(self, choice: _Choice, columns: Columns, origin: Origin) -> None:
        """Note the choice for the summary, and warn of prose that was probably to be searched."""
        findings = self.findings
        others = [key for key in choice.other_keys if not is_empty_wrapper(key, columns[key])]
        named = self.options.metadata_fields
        stored = others if named is None else find_keys(others, named)
        if choice.id_key is not None and not self.has_sections:
            findings.note(ID, [choice.id_key])
        findings.note(SEARCHED, choice.text_keys)
        findings.note(STORED, stored)
        findings.note(LEFT_OUT, [key for key in others if key not in stored])
        if self.options.text_fields or self.has_sections or len(findings.warned) > _MOST_NOTICES:
            return
        for key in others:
            for name in roles.prose_keys(key, columns[key])[:_MOST_NOTICES]:
                message = (
                    f"{origin.describe(0)}: {shown(name)} looks like prose, but is not searched; to"
                    f" search it, give {option('text_fields', [*choice.text_keys, name])}"
                )
                findings.warn_once(message, subject=f"prose {name}")


def _refuse_objects_as_ids(key: Any, ids: list[Any], origin: Origin) -> None:
    """MongoDB, for one, writes every id as `{"$oid": "5f3a"}`."""
    if all(isinstance(value, Mapping) and value for value in ids):
        inner_keys = listed(dotted_keys({key: ids[0]}))
        remedy = f"with {option('id_field')}, name the id in it: {inner_keys}"
        raise origin.error(0, f"an id must be text or a whole number, not an object; {remedy}")


def _keys_here(columns: Columns) -> str:
    first_record = {key: column[0] for key, column in columns.items()}
    return listed(dotted_keys(first_record)) or "there are none"
