"""The documents, topics and judgements of a collection in ir_datasets, which downloads them.

Its data sets and records have no common types, so they are `Any` here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice, pairwise
from typing import Any

from ir_lm import progress
from ir_lm.analysis.languages import LANGUAGES
from ir_lm.errors import InputError, IrLmError, ParameterError, require
from ir_lm.formats.documents.batches import evened
from ir_lm.formats.documents.findings import Findings
from ir_lm.formats.documents.keys import KeyRules, named_keys
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.source import DocumentSource
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.judgements.qrels import Qrels, as_qrels
from ir_lm.formats.judgements.topics import TopicIds
from ir_lm.formats.judgements.topics.fields import asked_fields
from ir_lm.integrations import DATASET_PREFIX
from ir_lm.integrations.records import record_batches
from ir_lm.options import option
from ir_lm.records import DocumentBatch

_PARTS = {"docs": "documents", "queries": "topics", "qrels": "judgements"}
"""Our word for each part of a data set, by its word in ir_datasets."""

_DEFAULT_TEXT = "default_text"
"""The method that gives a record's main text. It is read here as if it were a field."""

_MARKUP_FIELDS = ("marked_up_doc", "source_xml", "body", "html")
"""Second copies of a document, in its original markup, which are too large for metadata."""

_TITLE_FIELDS = frozenset({"title", "headline"})
_PLAIN_TYPES = (str, int, float, bool)
_OPTIONS_TAKEN = ("id_field", "text_fields", "metadata_fields")
_MOST_PARTS_SUGGESTED = 10
_MOST_NAMES_SUGGESTED = 5


class Dataset:
    """A collection of ir_datasets, read as ir-lm reads files.

    Parameters
    ----------
    dataset
        A name such as "beir/scifact/test", or a data set object of ir_datasets.
    """

    def __init__(self, dataset: Any) -> None:
        self._given = dataset
        if isinstance(dataset, str):
            bare_name = dataset.removeprefix(DATASET_PREFIX)
            self.name = DATASET_PREFIX + bare_name
            self.dataset = _load(bare_name)
        else:
            self.name = "the data set"
            self.dataset = dataset

    def __reduce__(self) -> tuple[object, ...]:
        return Dataset, (self._given,)

    def __repr__(self) -> str:
        return f"Dataset({self.name})"

    def documents(self, **options: Any) -> "DatasetDocuments":
        """Give the documents, which are read as they are used.

        Parameters
        ----------
        **options
            `id_field`, `text_fields` and `metadata_fields`, as for `read_documents`.

        Returns
        -------
        DatasetDocuments
            What `Index.build` takes. Pass its `language` too.
        """
        self._require("docs")
        chosen = ReadOptions(**options)
        for name in options:
            is_default = getattr(chosen, name) == getattr(ReadOptions, name)
            if name not in _OPTIONS_TAKEN and not is_default:
                raise ParameterError(f"{option(name)} is for files, not for {self.name}")
        return DatasetDocuments(self, chosen)

    def topics(self, field: str | None = None, *, ids: TopicIds = "auto") -> dict[str, str]:
        """Read the queries.

        Parameters
        ----------
        field
            One of their fields, or several joined by `+`. By default it is their main text.
        ids
            "position" numbers the queries from 1, in place of their own ids.

        Returns
        -------
        dict
            The text of each query, by its id.
        """
        self._require("queries")
        names = self._topic_fields(field)
        topics = {}
        with self.reading():
            for position, query in enumerate(self.dataset.queries_iter(), 1):
                query_id = position if ids == "position" else query.query_id
                topics[str(query_id)] = " ".join(str(_value(query, name) or "") for name in names)
        return topics

    def qrels(self) -> Qrels:
        """Read the judgements.

        Returns
        -------
        dict
            For each query's id, the grade of each judged document by its id.
        """
        self._require("qrels")
        with self.reading():
            judgements = self.dataset.qrels_iter()
            return as_qrels((row.query_id, row.doc_id, row.relevance) for row in judgements)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn whatever fails inside the block into an `InputError` that names the data set."""
        try:
            yield
        except (IrLmError, MemoryError):
            raise
        except Exception as error:
            # ir_datasets has no error of its own for a failed download or a missing licensed file.
            raise InputError(f"ir_datasets cannot read {self.name}: {error!r:.600}") from error

    def _topic_fields(self, asked: str | None) -> list[str]:
        record_type = self.dataset.queries_cls()
        known = [name for name in record_type._fields if name != "query_id"]
        if not asked:
            return [_DEFAULT_TEXT if hasattr(record_type, _DEFAULT_TEXT) else known[0]]
        names = list(asked_fields(asked))
        for name in names:
            if name not in known:
                raise ParameterError.unknown("topic field", name, known)
        return names

    def _require(self, part: str) -> None:
        """Stop unless the data set has this part, and name those under it that have."""
        if self.dataset.has(part):
            return
        registry = require("ir_datasets", "irds").registry
        under = [name for name in registry if (DATASET_PREFIX + name).startswith(f"{self.name}/")]
        having = [name for name in under if registry[name].has(part)]
        hint = f"; try {', '.join(having[:_MOST_PARTS_SUGGESTED])}" if having else ""
        raise InputError(f"{self.name} has no {_PARTS[part]}{hint}")


class DatasetDocuments(DocumentSource):
    """A data set's documents, or some `rows` of them. It has no files."""

    def __init__(self, source: Dataset, options: ReadOptions, rows: slice | None = None) -> None:
        super().__init__([], options)
        self.source = source
        self.rows = rows

    def __repr__(self) -> str:
        return f"<the documents of {self.source.name}>"

    @property
    def language(self) -> str | None:
        """The code of the data set's language, if ir-lm has an analyser for it."""
        code = self.source.dataset.docs_lang()
        return code if code in LANGUAGES else None

    def batches(self) -> Iterator[DocumentBatch]:
        """Read the documents, and stop at the end if none had a field that was named."""
        findings = Findings(missing=named_keys(self.options))
        with progress.task("Reading documents") as advance:
            for batch in self.read(findings):
                yield batch
                advance(len(batch))
        findings.finish()

    def shares(self, count: int) -> list["DatasetDocuments"]:
        """Divide the documents into at most this many even stretches, for a cluster's workers."""
        dataset = self.source.dataset
        with self.source.reading():
            total = dataset.docs_count() or sum(1 for _ in dataset.docs_iter())
            # Reading the last one has ir_datasets make its files, which several workers at once
            # would damage.
            next(self._records(slice(max(total - 1, 0), None)), None)
        starts = sorted({total * share // count for share in range(count)})
        return [
            DatasetDocuments(self.source, self.options, slice(start, stop))
            for start, stop in pairwise([*starts, None])
        ]

    def read(self, findings: Findings) -> Iterator[DocumentBatch]:
        """Read the documents, noting in `findings` which of the named fields they have."""
        with self.source.reading():
            options = replace(self.options, id_field=self.options.id_field or "doc_id")
            rules = KeyRules(options, findings)
            fields = self._fields_by_key(self.source.dataset.docs_cls(), rules)
            records = (
                {key: _value(record, field) for key, field in fields.items()}
                for record in self._records(self.rows)
            )
            first_row = self.rows.start if self.rows else 0
            label = f"{self.source.name}, document"
            yield from evened(record_batches(records, rules, label, first_row))

    def _records(self, rows: slice | None) -> Iterator[Any]:
        documents = self.source.dataset.docs_iter()
        if rows is None:
            yield from documents
        elif hasattr(documents, "__getitem__"):
            yield from documents[rows]  # It goes straight to the first row.
        else:
            yield from islice(documents, rows.start, rows.stop)

    def _fields_by_key(self, record_type: Any, rules: KeyRules) -> dict[str, str]:
        """The keys that a document gets, and the field of the data set that gives each.

        Nested structures are left out, unless the user names them.
        """
        annotations = getattr(record_type, "__annotations__", {})
        types = {name: annotations.get(name, str) for name in record_type._fields}
        named = [*find_keys(types, named_keys(self.options)), *rules.id_keys(types)]
        texts = rules.text_keys(name for name in types if types[name] is str)
        fields = {}
        for name in types:
            is_metadata = types[name] in _PLAIN_TYPES and name not in _MARKUP_FIELDS
            if name in texts or name in named or is_metadata:
                fields[name] = name
        # A title alone means that the text is in markup, in parts or under an unusual name.
        has_body = not _TITLE_FIELDS.issuperset(texts)
        if has_body or self.options.text_fields or not hasattr(record_type, _DEFAULT_TEXT):
            return fields
        return {name: name for name in fields if name not in texts} | {"text": _DEFAULT_TEXT}


def _value(record: Any, field: str) -> object:
    return record.default_text() if field == _DEFAULT_TEXT else getattr(record, field)


def _load(name: str) -> Any:
    library = require("ir_datasets", "irds")
    try:
        return library.load(name)
    except KeyError:
        similar = get_close_matches(name, list(library.registry), _MOST_NAMES_SUGGESTED)
        hint = f"; did you mean {', '.join(similar)}?" if similar else ""
        raise InputError(f"ir_datasets has no data set {name!r}{hint}") from None
