"""What PyTerrier's `get_text` asks of an index: a transformer that adds columns to results."""

from collections.abc import Callable, Sequence
from typing import Any

from ir_lm.errors import ParameterError, require
from ir_lm.ranking.query.queries import id_list
from ir_lm.records import Document, as_string
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.whole_documents import stored_under
from ir_lm.storage.segment.stored_text import STORED_TEXT

_EVERY_COLUMN = "*"

_RESULT_COLUMNS = ("qid", "query", "docno", "score", "rank")
"""A document's own `score`, say, must not replace its result's unless it is asked for by name."""


def text_loader(snapshot: Snapshot, columns: str | Sequence[str]) -> Any:
    """A transformer that gives each result these fields and keys of its document."""
    pt = require("pyterrier", "pyterrier")
    snapshot.require(STORED_TEXT, "get_text")
    readers = _readers(snapshot)
    if columns == _EVERY_COLUMN:
        names = [name for name in readers if name not in _RESULT_COLUMNS]
    else:
        names = [columns] if isinstance(columns, str) else list(columns)
    for name in names:
        if name not in readers:
            raise ParameterError.unknown("field or key", name, readers)

    def load(frame: Any) -> Any:
        pt.validate.columns(frame, includes=["docno"])
        ids = id_list(frame["docno"].tolist())
        documents = {id: stored_under(snapshot, id, False) for id in dict.fromkeys(ids)}
        loaded = frame.copy()
        for name in names:
            loaded[name] = [readers[name](documents[id]) for id in ids]
        return loaded

    return pt.apply.generic(load)


def _readers(snapshot: Snapshot) -> dict[str, Callable[[Document], object]]:
    """What reads each column. Where no field has the name `text`, that is all of them together."""

    def field(name: str) -> Callable[[Document], object]:
        return lambda document: as_string(document.fields.get(name, ""))

    def key(name: str) -> Callable[[Document], object]:
        return lambda document: document.metadata.get(name)

    readers = {name: key(name) for name in snapshot.metadata_keys}
    readers["text"] = lambda document: document.text
    return readers | {name: field(name) for name in snapshot.fields}
