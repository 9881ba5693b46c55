"""The documents, topics and judgements of a collection in ir_datasets, which downloads them."""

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
from ir_lm.formats.documents.keys import Findings, KeyRules, folded, named_keys, require_named_keys
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.source import DocumentSource
from ir_lm.formats.judgements.qrels import Qrels, as_qrels
from ir_lm.formats.judgements.topics import TopicIds, asked_fields
from ir_lm.integrations import DATASET_PREFIX
from ir_lm.integrations.records import record_batches
from ir_lm.records import DocumentBatch

_PARTS = {"docs": "documents", "queries": "topics", "qrels": "judgements"}
_DEFAULT_TEXT = "default_text"
# Second copies of a document, in its original markup.
_SOURCE_FIELDS = ("marked_up_doc", "source_xml", "body", "html")


class Dataset:
    """Takes a name such as "beir/scifact/test", or a data set object of ir_datasets."""

    def __init__(self, dataset: Any) -> None:
        is_name = isinstance(dataset, str)
        self._given = dataset.removeprefix(DATASET_PREFIX) if is_name else dataset
        self.name = DATASET_PREFIX + self._given if is_name else "the data set"
        self.dataset = _load(self._given) if is_name else dataset

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self._given,)

    def __repr__(self) -> str:
        return f"Dataset({self.name})"

    def documents(self, **options: Any) -> "DatasetDocuments":
        """The options are `id_field`, `text_fields` and `metadata_fields`, as for files."""
        self._require("docs")
        chosen = ReadOptions(**options)
        for name in options.keys() - {"id_field", "text_fields", "metadata_fields"}:
            if getattr(chosen, name) != getattr(ReadOptions, name):
                raise ParameterError(f"--{name} is for files, not for {self.name}")
        return DatasetDocuments(self, chosen)

    def topics(self, field: str | None = None, *, ids: TopicIds = "auto") -> dict[str, str]:
        """`field` is one of the queries' or several joined by `+`; by default the usual one."""
        self._require("queries")
        kind = self.dataset.queries_cls()
        known = [name for name in kind._fields if name != "query_id"]
        if field:
            names = asked_fields(field)
            for name in set(names).difference(known):
                raise ParameterError.unknown("topic field", name, known)
        else:
            names = [_DEFAULT_TEXT if hasattr(kind, _DEFAULT_TEXT) else known[0]]
        with self.reading():
            return {
                str(place if ids == "position" else query.query_id): " ".join(
                    str(_value(query, name) or "") for name in names
                )
                for place, query in enumerate(self.dataset.queries_iter(), 1)
            }

    def qrels(self) -> Qrels:
        self._require("qrels")
        with self.reading():
            judgements = self.dataset.qrels_iter()
            return as_qrels((each.query_id, each.doc_id, each.relevance) for each in judgements)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """ir_datasets has no error of its own for a failed download or a missing licensed file."""
        try:
            yield
        except (IrLmError, MemoryError):
            raise
        except Exception as error:
            raise InputError(f"ir_datasets cannot read {self.name}: {error!r:.600}") from error

    def _require(self, part: str) -> None:
        if self.dataset.has(part):
            return
        registry = require("ir_datasets", "irds").registry
        below = [name for name in registry if f"{DATASET_PREFIX}{name}".startswith(f"{self.name}/")]
        having = [name for name in below if registry[name].has(part)][:10]
        hint = f"; try {', '.join(having)}" if having else ""
        raise InputError(f"{self.name} has no {_PARTS[part]}{hint}")


class DatasetDocuments(DocumentSource):
    """A data set's documents, or some `rows` of them. It has no files."""

    def __init__(self, source: Dataset, options: ReadOptions, rows: slice | None = None) -> None:
        super().__init__([], options)
        self.source, self.rows = source, rows

    def __repr__(self) -> str:
        return f"<the documents of {self.source.name}>"

    @property
    def language(self) -> str | None:
        """The data set's own, if we have an analyser for it."""
        code = self.source.dataset.docs_lang()
        return code if code in LANGUAGES else None

    def batches(self) -> Iterator[DocumentBatch]:
        findings = Findings(missing=named_keys(self.options))
        with progress.task("Reading documents") as advance:
            for batch in self.read(findings):
                yield batch
                advance(len(batch))
        require_named_keys(findings)

    def shares(self, count: int) -> list["DatasetDocuments"]:
        """It also has ir_datasets make its files, which several processes at once would damage."""
        with self.source.reading():
            total = self.source.dataset.docs_count()
            total = total or sum(1 for _ in self.source.dataset.docs_iter())
            next(self._records(slice(max(total - 1, 0), None)), None)
        edges = sorted({total * at // count for at in range(count)})
        stretches = [slice(*pair) for pair in pairwise([*edges, None])]
        return [DatasetDocuments(self.source, self.options, rows) for rows in stretches]

    def read(self, findings: Findings) -> Iterator[DocumentBatch]:
        with self.source.reading():
            kind, documents = self.source.dataset.docs_cls(), self._records(self.rows)
            options = replace(self.options, id_field=self.options.id_field or "doc_id")
            rules = KeyRules(options, findings)
            keys = self._keys(kind, rules)
            records = ({key: _value(it, name) for key, name in keys.items()} for it in documents)
            done = self.rows.start if self.rows else 0
            label = f"{self.source.name}, document"
            yield from evened(record_batches(records, rules, label, done))

    def _records(self, rows: slice | None) -> Iterator[Any]:
        documents = self.source.dataset.docs_iter()
        if rows and hasattr(documents, "__getitem__"):
            yield from documents[rows]
        else:
            yield from islice(documents, rows.start, rows.stop) if rows else documents

    def _keys(self, kind: Any, rules: KeyRules) -> dict[str, str]:
        """Each key of a record, and the attribute that gives it. Nested structures are left out."""
        types = getattr(kind, "__annotations__", {})
        named = {*named_keys(self.options), folded(rules.options.id_field)}
        texts = rules.text_keys(name for name in kind._fields if types.get(name, str) is str)
        plain = [name for name in kind._fields if types.get(name, str) in (str, int, float, bool)]
        keys = {
            name: name
            for name in kind._fields
            if name in texts
            or folded(name) in named
            or (name in plain and name not in _SOURCE_FIELDS)
        }
        # A title alone means that the text is in markup, in parts or under an unusual name.
        has_body = not {"title", "headline"}.issuperset(texts)
        if not (has_body or self.options.text_fields) and hasattr(kind, _DEFAULT_TEXT):
            keys = {key: key for key in keys if key not in texts} | {"text": _DEFAULT_TEXT}
        return keys


def _value(record: Any, name: str) -> Any:
    return record.default_text() if name == _DEFAULT_TEXT else getattr(record, name)


def _load(name: str) -> Any:
    library = require("ir_datasets", "irds")
    try:
        return library.load(name)
    except KeyError:
        close = get_close_matches(name, list(library.registry), 5)
        hint = f"; did you mean {', '.join(close)}?" if close else ""
        raise InputError(f"ir_datasets has no data set {name!r}{hint}") from None
