"""Reading published folds, which say how a collection's topics are split for cross-validation.

These all give the same two folds:

    [["301", "304"], ["302"]]                   JSON, as Anserini has them
    {"f1": [301, 304], "f2": [302]}             JSON, with a name for each fold
    {"s1": {"predict": {"test": [301, 304]}}, …}  JSON, as Capreolus has them

    topic,fold                                  a table, whose header names its columns
    301,1
    302,2
    304,1
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from ir_lm.errors import InputError
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.keys import find_key
from ir_lm.formats.io.layout import BLANKS, SEPARATORS, find_header
from ir_lm.formats.io.records import is_json
from ir_lm.formats.io.sources import PathLike, TextSource, open_text, source_name
from ir_lm.formats.judgements.inputs import COMMENT, QUERY_COLUMNS, text_tables
from ir_lm.messages import shown

_TOPIC_COLUMNS = (*QUERY_COLUMNS, "topic", "query", "id")
_FOLD_COLUMNS = ("fold", "foldid")


def read_folds(source: object) -> list[list[str]]:
    """The ids of each fold's topics, from a file, or from lists of them in a list or dict."""
    name = "the folds"
    if isinstance(source, str | os.PathLike):
        name = source_name(source)
        source = _from_file(source)
    folds = []
    seen: set[str] = set()
    for fold in _members(source.values() if isinstance(source, Mapping) else source, name):
        folds.append([as_id(topic, name, None) for topic in _members(_tested(fold), name)])
        if not seen.isdisjoint(folds[-1]):
            topic = min(seen.intersection(folds[-1]))
            raise InputError.at(name, None, f"topic {topic} is in two folds; keep it in one")
        seen.update(folds[-1])
    return folds


def _from_file(path: PathLike) -> object:
    with open_text(path) as text:
        if not is_json(text.head) and not text.head.lstrip().startswith(b"["):
            return _from_table(text)
        try:
            return msgspec.json.decode(text.text())
        except msgspec.DecodeError as error:
            raise InputError.at(text.name, None, str(error)) from None


def _from_table(text: TextSource) -> dict[str, list[str]]:
    def columns(names: Iterable[str]) -> list[str | None]:
        return [find_key(names, _TOPIC_COLUMNS), find_key(names, _FOLD_COLUMNS)]

    layout = find_header(text.head, lambda cells: all(columns(cells)), SEPARATORS + BLANKS)
    if not layout:
        # Topics and folds are both numbers, so nothing else tells the columns apart.
        problem = "is no JSON, and so needs a header that names the columns topic and fold"
        raise InputError.at(text.name, None, problem)
    folds: dict[str, list[str]] = {}
    layout = replace(layout, further_cells="ignored", fewest_cells=1, comment=COMMENT)
    for table in text_tables(text, layout):
        topics, names = (table.columns[name] for name in columns(layout.names))
        for row, (topic, fold) in enumerate(zip(topics, names, strict=True)):
            if not (topic and fold):
                raise table.origin.error(row, "needs a topic and its fold")
            folds.setdefault(fold, []).append(topic)
    # With the length first, fold 10 comes after fold 9.
    return {fold: folds[fold] for fold in sorted(folds, key=lambda fold: (len(fold), fold))}


def _tested(fold: Any) -> object:
    """A fold's own topics, where it also lists those to train on."""
    for key in ("predict", "test"):
        if isinstance(fold, Mapping) and key in fold:
            fold = fold[key]
    return fold


def _members(given: object, name: str) -> Iterable[object]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError.at(name, None, f"expected each fold's list of topics, not {shown(given)}")
    return given
