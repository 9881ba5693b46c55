"""Importing an existing Whoosh index."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from whoosh import fields as whoosh_fields
from whoosh import index as whoosh_index

from ir_lm import progress
from ir_lm.analysis import Analyzer
from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.documents.batches import numbered_origin
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.values import as_ids
from ir_lm.formats.io.sources import PathLike, unpacking
from ir_lm.index import Index
from ir_lm.integrations.counts import EMPTY_TERM, Counts, Spool, import_counts
from ir_lm.integrations.whoosh.analysis import WhooshTokenizer
from ir_lm.integrations.whoosh.postings import SegmentPostings
from ir_lm.storage.writer.builder import WriteOptions
from ir_lm.storage.writer.duplicates import Policy
from ir_lm.strings import Strings


def import_whoosh(
    source: Any,
    path: PathLike | None = None,
    *,
    id_field: str | None = None,
    text_fields: Sequence[str] = (),
    index_name: str | None = None,
    overwrite: bool = False,
    duplicates: Policy = "error",
    memory: int | str = "1GB",
    threads: int | None = None,
) -> Index:
    """A minimal index of a Whoosh index or its folder; in memory, without a path.

    Whoosh unpickles its files, which can run any code: import only an index that you trust.
    By default every text field is searched, as one text, and the id is the unique field.
    """
    is_folder = isinstance(source, str | os.PathLike)
    name = os.fspath(source) if is_folder else "the Whoosh index"
    with unpacking(name):
        opened = _open(name, index_name) if is_folder else source
        schema = opened.schema
    chosen = _text_fields(schema, [text_fields] if isinstance(text_fields, str) else text_fields)
    tokenizer, id_field = _tokenizer(schema, chosen), _id_field(schema, id_field)

    def read(spool: Spool) -> tuple[Counts, Analyzer]:
        with unpacking(name), opened.reader() as reader:
            counts = _read(reader, name, id_field, chosen, spool)
        return counts, Analyzer.create(tokenizer=tokenizer)

    return import_counts(read, path, WriteOptions(memory, threads, duplicates), overwrite=overwrite)


def _open(folder: str, index_name: str | None) -> Any:
    if not (os.path.isdir(folder) and whoosh_index.exists_in(folder, index_name)):  # noqa: PTH112
        problem = (
            f"holds no Whoosh index called {index_name or 'MAIN'} (--index-name picks another)"
        )
        raise InputError.at(folder, None, problem)
    return whoosh_index.open_dir(folder, index_name, readonly=True)


def _text_fields(schema: Any, wanted: Sequence[str]) -> list[str]:
    known = [name for name, field in schema.items() if field.scorable]
    for name in set(wanted).difference(known):
        raise ParameterError.unknown("text field", name, known)
    if not known:
        raise InputError("the Whoosh index has no text field")
    return list(dict.fromkeys(wanted)) or known


def _tokenizer(schema: Any, chosen: list[str]) -> WhooshTokenizer:
    first, *others = (WhooshTokenizer(schema[name].analyzer) for name in chosen)
    if any(other.__qualname__ != first.__qualname__ for other in others):
        raise ParameterError(
            f"the fields {', '.join(chosen)} have different analysers, and a query can have only"
            " one; choose with --text-field"
        )
    if not first.is_restorable:
        notices.warning(
            f"the analyser ({first.__qualname__}) cannot be recorded, so open the index in Python:"
            f" Index.open(path, tokenizer=WhooshTokenizer(schema[{chosen[0]!r}].analyzer))"
        )
    return first


def _id_field(schema: Any, wanted: str | None) -> str:
    labels = [name for name, field in schema.items() if isinstance(field, whoosh_fields.ID)]
    readable = sorted({*labels, *schema.stored_names()})
    if wanted is not None:
        if wanted not in readable:
            raise ParameterError.unknown("id field", wanted, readable)
        return wanted
    unique = [name for name in readable if schema[name].unique]
    for likely in (unique, list(filter(None, [KeyRules().id_key(readable)])), labels):
        if len(likely) == 1:
            return str(likely[0])
    choices = ", ".join(readable) or "but none is stored"
    raise ParameterError(f"name the field that holds the id with --id-field: {choices}")


def _read(reader: Any, name: str, id_field: str, chosen: list[str], spool: Spool) -> Counts:
    ids: list[Any] = []
    terms, sizes = [], []
    with progress.task("Reading Whoosh's terms") as advance:
        for leaf, _ in reader.leaf_readers() if reader.doc_count() else ():
            for field in chosen:
                postings = SegmentPostings(leaf, field)
                numbers = len(ids) + postings.live.cumsum() - 1
                for term, documents, counts in postings:
                    spool.add(np.column_stack([numbers[documents], counts]))
                    terms.append(term.decode() or EMPTY_TERM)
                    sizes.append(len(documents))
                    advance(1)
            ids += _ids(leaf, id_field)
    checked = as_ids(ids, numbered_origin(f"{name}, document", 0, len(ids)))
    return Counts(
        name, Strings.of(checked), Strings.of(terms), np.array(sizes, np.int64), spool.postings()
    )


def _ids(leaf: Any, field: str) -> list[Any]:
    if leaf.schema[field].stored:
        return [leaf.stored_fields(number).get(field) for number in leaf.all_doc_ids()]
    postings = SegmentPostings(leaf, field)
    ids = np.full(len(postings.live), None, object)
    for term, documents, _ in postings:
        ids[documents] = term.decode()
    return list(ids[postings.live])
