"""Importing an existing Whoosh index."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from whoosh import fields as whoosh_fields
from whoosh import index as whoosh_index

from ir_lm import progress
from ir_lm.analysis import Analyzer
from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io.ids import as_ids
from ir_lm.formats.io.sources import PathLike, unpacking
from ir_lm.index import Index
from ir_lm.integrations.counts import EMPTY_TERM, Counts, Spool, import_counts
from ir_lm.integrations.whoosh.analysis import WhooshTokenizer
from ir_lm.integrations.whoosh.postings import SegmentPostings
from ir_lm.options import option
from ir_lm.records import Origin
from ir_lm.storage.build_options import BuildOptions, DuplicatePolicy
from ir_lm.strings import Strings


def import_whoosh(
    source: Any,
    path: PathLike | None = None,
    *,
    id_field: str | None = None,
    text_fields: Sequence[str] = (),
    index_name: str | None = None,
    overwrite: bool = False,
    duplicates: DuplicatePolicy = BuildOptions.duplicates,
    memory: int | str = BuildOptions.memory,
    threads: int | None = None,
) -> Index:
    """Make a minimal index from the counts in a Whoosh index.

    Whoosh unpickles its files, which can run any code: import only an index that you trust.

    Parameters
    ----------
    source
        An open Whoosh index, or its folder.
    path
        The folder to write. Without it, the new index is kept in memory.
    id_field
        The field that holds each document's id. By default it is the unique field, else one with
        a usual name, else the only `ID` field.
    text_fields
        The fields to search, as one text. By default they are all the text fields.
    index_name
        Which index to take, if the folder has several.
    overwrite, duplicates, memory, threads
        As for `Index.build`.

    Returns
    -------
    Index
        It analyses queries with the fields' own analyser.
    """
    options = BuildOptions(
        overwrite=overwrite, duplicates=duplicates, memory=memory, threads=threads
    )
    is_folder = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_folder else "the Whoosh index"
    with unpacking(name):
        opened = _open(name, index_name) if is_folder else source
        schema = opened.schema
    searched = _text_fields(schema, [text_fields] if isinstance(text_fields, str) else text_fields)
    tokenizer = _tokenizer(schema, searched)
    identifying = _id_field(schema, id_field)

    def read(spool: Spool) -> tuple[Counts, Analyzer]:
        with unpacking(name), opened.reader() as reader:
            counts = _read_counts(reader, name, identifying, searched, spool)
        return counts, Analyzer.create(tokenizer=tokenizer)

    return import_counts(read, path, options)


def _open(folder: str, index_name: str | None) -> Any:
    if not (Path(folder).is_dir() and whoosh_index.exists_in(folder, index_name)):
        called = index_name or "MAIN"
        problem = f"holds no Whoosh index called {called} ({option('index_name')} picks another)"
        raise InputError.at(folder, None, problem)
    return whoosh_index.open_dir(folder, index_name, readonly=True)


def _text_fields(schema: Any, wanted: Sequence[str]) -> list[str]:
    """The fields that were asked for, each once, or else all that Whoosh can score."""
    known = [name for name, field in schema.items() if field.scorable]
    for name in wanted:
        if name not in known:
            raise ParameterError.unknown("text field", name, known)
    if not known:
        raise InputError("the Whoosh index has no text field")
    return list(dict.fromkeys(wanted)) or known


def _tokenizer(schema: Any, text_fields: list[str]) -> WhooshTokenizer:
    """The analyser that the fields share."""
    first, *others = (WhooshTokenizer(schema[name].analyzer) for name in text_fields)
    if any(other.__qualname__ != first.__qualname__ for other in others):
        raise ParameterError(
            f"the fields {', '.join(text_fields)} have different analysers, and a query can have"
            f" only one; choose with {option('text_fields')}"
        )
    if not first.is_restorable:
        notices.warning(
            f"the analyser ({first.__qualname__}) cannot be recorded, so open the index in Python:"
            f" Index.open(path, tokenizer=WhooshTokenizer(schema[{text_fields[0]!r}].analyzer))"
        )
    return first


def _id_field(schema: Any, wanted: str | None) -> str:
    """The field that was asked for, or else the one that evidently holds the ids."""
    of_type_id: list[str] = [
        name for name, field in schema.items() if isinstance(field, whoosh_fields.ID)
    ]
    readable: list[str] = sorted({*of_type_id, *schema.stored_names()})
    if wanted is not None:
        if wanted not in readable:
            raise ParameterError.unknown("id field", wanted, readable)
        return wanted
    unique = [name for name in readable if schema[name].unique]
    if len(unique) == 1:
        return unique[0]
    usually_named: str | None = KeyRules().id_key(readable)
    if usually_named:
        return usually_named
    if len(of_type_id) == 1:
        return of_type_id[0]
    choices = ", ".join(readable) or "but none is stored"
    raise ParameterError(f"name the field that holds the id with {option('id_field')}: {choices}")


def _read_counts(
    reader: Any, name: str, id_field: str, text_fields: list[str], spool: Spool
) -> Counts:
    """A list of postings for each term, in each field of each segment."""
    ids: list[object] = []
    terms = []
    list_sizes = []
    segments = reader.leaf_readers() if reader.doc_count() else ()
    with progress.task("Reading Whoosh's terms") as advance:
        for segment, _ in segments:
            for field in text_fields:
                postings = SegmentPostings(segment, field)
                # Live documents are numbered on from the last segment's, with no gaps.
                new_numbers = len(ids) + postings.live.cumsum() - 1
                for term, documents, counts in postings:
                    spool.add(np.column_stack([new_numbers[documents], counts]))
                    terms.append(term.decode() or EMPTY_TERM)
                    list_sizes.append(len(documents))
                    advance(1)
            ids += _live_ids(segment, id_field)
    checked_ids = as_ids(ids, Origin.counted(f"{name}, document", 0, len(ids)))
    sizes = np.array(list_sizes, np.int64)
    return Counts(name, Strings.of(checked_ids), Strings.of(terms), sizes, spool.postings())


def _live_ids(segment: Any, field: str) -> list[object]:
    """The id of each live document, or None where it has none."""
    if segment.schema[field].stored:
        return [segment.stored_fields(number).get(field) for number in segment.all_doc_ids()]
    # An id that is not stored is still the one term of its field.
    postings = SegmentPostings(segment, field)
    ids = np.full(len(postings.live), None, object)
    for term, documents, _ in postings:
        ids[documents] = term.decode()
    return list(ids[postings.live])
