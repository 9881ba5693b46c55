"""The keys of a study file, and the checking of their values.

A collection's keys are the options of a single experiment, so they are taken from the classes that
declare those. Any of them may also stand at the top of the file, for all the collections.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ForwardRef, Literal, get_args, get_origin, get_type_hints

import msgspec

from ir_lm.errors import IrLmError, ParameterError
from ir_lm.evaluation.experiments.experiment import SignificanceSettings
from ir_lm.evaluation.experiments.testbed import ExperimentOptions
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.inputs.collection import CollectionInput
from ir_lm.inputs.judgements import JudgementInput, RunInput
from ir_lm.inputs.sources import is_dataset
from ir_lm.inputs.topics import TopicInput
from ir_lm.messages import shown
from ir_lm.options import spelling_options
from ir_lm.storage.build_options import BuildKeywords

KeyTypes = Mapping[str, Any]
"""The type of each key's value."""

BACKSLASH_ADVICE = "in double quotes a backslash is an escape, so write paths with / instead"
_ESCAPES = frozenset("\b\t\n\f\r")

_ONLY_IN_PYTHON = ("overwrite", "tokenizer")
_BUILDING = {
    # Where Python also takes an object, such as an encoder, a file has its name or its words.
    name: str | list[str] if isinstance(kind, ForwardRef) else kind
    for name, kind in BuildKeywords.__annotations__.items()
}
_OF_EXPERIMENT = (CollectionInput, TopicInput, JudgementInput, RunInput, ReadOptions)

COLLECTION_KEYS: KeyTypes = {
    name: kind
    for declared in (*map(get_type_hints, (*_OF_EXPERIMENT, ExperimentOptions)), _BUILDING)
    for name, kind in declared.items()
    if name not in _ONLY_IN_PYTHON
} | {"folds": Any, "vectors": str, "timed": bool, "mean": bool}

STUDY_KEYS: KeyTypes = get_type_hints(SignificanceSettings) | {
    "systems": Any,
    "collections": Any,
    "measures": Any,
    "tune_measure": str,
    "cache": str,
}

# A key may be spelt as Python's keyword or as the shell's flag.
_FLAGS = {
    "measure": "measures",
    "metadata_field": "metadata_fields",
    "significance": "alpha",
    "text_field": "text_fields",
    "time": "timed",
}
_KEYS_OF_READERS = {"field": "topic_field", "ids": "topic_ids"}
_LIKELY_MEANT = {
    "corpus": "docs",
    "documents": "docs",
    "judgements": "qrels",
    "judgments": "qrels",
    "metrics": "measures",
    "models": "systems",
    "queries": "topics",
}


def checked_keys(given: object, known: KeyTypes) -> dict[str, Any]:
    """A table's values under the standard names of their keys, each with its proper type."""
    if not isinstance(given, Mapping):
        raise ParameterError(f"expected a table of keys and values, not {shown(given)}")
    values = {}
    for written, value in given.items():
        name = str(written).lower().replace("-", "_")
        name = _FLAGS.get(name, name)
        if name not in known:
            raise ParameterError(f"unknown key {written!r}; {_advice(name, value, known)}")
        if name in values:
            raise ParameterError(f"the key {name} is given twice, in two spellings")
        values[name] = _converted(written, value, known[name])
    return values


def _advice(name: str, value: object, known: KeyTypes) -> str:
    """What to do about an unknown key."""
    if name in STUDY_KEYS:
        return "it is for the whole study, so move it above the first line in [brackets]"
    similar = get_close_matches(_LIKELY_MEANT.get(name, name), known, 1)
    if similar:
        return f"did you mean {similar[0]}?"
    if isinstance(value, Mapping):
        return 'a collection starts with [collections.NAME], and a NAME with dots needs "quotes"'
    return f"choose from {', '.join(sorted(known))}"


def _converted(key: str, value: object, kind: Any) -> Any:
    """The value as the type that its key takes. One value will do where a list is wanted."""
    if kind is Any:
        return value
    if isinstance(value, list | tuple):
        value = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in value]
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    problems = []
    for attempt in (value, [value]):
        try:
            return msgspec.convert(attempt, kind, dec_hook=lambda path, text: path(text))
        except msgspec.ValidationError as error:
            problems.append(str(error))
    if get_origin(kind) is Literal:
        raise ParameterError.unknown(f"value for {key}", value, get_args(kind))
    problem = problems[0].replace("`", "").replace(" | null", "").lower()
    raise ParameterError(f"{key} cannot be {shown(value)}: {problem}")


def picked(values: Mapping[str, Any], options: type) -> dict[str, Any]:
    """Those of the values that a class of options declares."""
    return {name: value for name, value in values.items() if name in options.__annotations__}


def as_key(name: str, value: object) -> str:
    """How a study file spells an option that a message names.

    >>> as_key("ids", "given"), as_key("skip_broken", True), as_key("docs", ...)
    ('topic_ids = "given"', 'skip_broken = true', '`docs`')
    """
    key = _KEYS_OF_READERS.get(name, name)
    if value is ...:
        return f"`{key}`"
    if isinstance(value, Mapping):
        value = [f"{role}={column or 'none'}" for role, column in value.items()]
    return f"{key} = {msgspec.json.encode(value).decode()}"


@contextmanager
def blaming(place: str) -> Iterator[None]:
    """Begin the message of any error in the block with the place, and spell options as keys."""
    try:
        with spelling_options(as_key):
            yield
    except IrLmError as error:
        if len(error.args) == 1:
            error.args = (f"{place}: {error}",)
        raise


def path_from(folder: Path, written: str | os.PathLike[str]) -> str:
    """A path in a study file, as one that can be opened from anywhere. A data set stays a name."""
    text = os.fspath(written)
    if not text.strip():
        raise ParameterError("a path is empty; fill it in, or drop its key")
    if not _ESCAPES.isdisjoint(text):
        raise ParameterError(f"{text!r} is no path; {BACKSLASH_ADVICE}")
    return text if is_dataset(text) else str(folder / Path(os.path.expandvars(text)).expanduser())
