"""What a study is to do, read from its file or from a dict of the same shape."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any

from ir_lm.analysis.languages import FUNCTION_WORDS
from ir_lm.errors import InputError, ParameterError
from ir_lm.evaluation.experiments.experiment import SignificanceSettings, measures_for
from ir_lm.evaluation.experiments.testbed import DEFAULT_OPTIONS
from ir_lm.evaluation.measures.names import Measure, parse_measure
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike, open_bytes
from ir_lm.inputs.sources import is_dataset, listed_names
from ir_lm.studies.keys import (
    BACKSLASH_ADVICE,
    COLLECTION_KEYS,
    STUDY_KEYS,
    blaming,
    checked_keys,
    path_from,
    picked,
)
from ir_lm.studies.system_entries import SystemEntry, read_entries

_PATHS = ("cache", "index", "topics", "qrels", "folds", "vectors")
_NAMED_STOPWORDS = ("none", "lucene", FUNCTION_WORDS)
_LISTS_OF_NAMES = ("text_fields", "metadata_fields", "columns")
_WILDCARD = re.compile(r"[*?[]")
_CURLY_QUOTES = re.compile("[“”‘’„]")
_ODD_SPACE = re.compile(r"[^\S \t\r]")
_BACKSLASH_IN_QUOTES = re.compile(r'"[^"\n]*\\')


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A study's settings, once their keys and types have been checked."""

    file: Path | None
    folder: Path
    """What the paths in it were relative to."""
    cache: Path | None
    systems: Mapping[str, SystemEntry]
    collections: Mapping[str, Mapping[str, Any]]
    """Each collection's values by key, with those that it takes from the top of the file."""
    measures: list[Measure]
    tune_measure: Measure
    tests: SignificanceSettings


def read_plan(source: PathLike | Mapping[str, Any], settings: Mapping[str, Any]) -> Plan:
    """Read and check a study. The settings take the place of keys at the top of its file."""
    if isinstance(source, Mapping):
        return _checked_plan(source, settings, None)
    if not isinstance(source, str | os.PathLike) or os.fspath(source) == STANDARD_INPUT:
        raise ParameterError("a study is the path of a TOML file, or a dict of the same shape")
    with open_bytes(source) as stream:
        content = stream.read()
    with blaming(os.fspath(source)):
        return _checked_plan(_parse(content), settings, Path(source))


def _parse(content: bytes) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        problem = f"is not valid TOML: {error}"
        place = re.search(r"at line (\d+)", problem)
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        if _CURLY_QUOTES.search(line):
            problem += '; use straight "quotes", and not curly ones'
        elif _ODD_SPACE.search(line):
            problem += "; type its spaces again, since one is a no-break or other special space"
        elif _BACKSLASH_IN_QUOTES.search(line):
            problem += f"; {BACKSLASH_ADVICE}"
        elif "Invalid value" in problem:
            problem += '; text needs "quotes", and true and false are in lower case'
        raise InputError(problem) from None


def _checked_plan(given: Mapping[str, Any], settings: Mapping[str, Any], file: Path | None) -> Plan:
    folder = file.parent if file else Path()
    known = {**STUDY_KEYS, **COLLECTION_KEYS}
    top = _anchored(checked_keys(given, known), folder)
    top |= _anchored(checked_keys(settings, known), Path())
    if not isinstance(top.get("collections"), Mapping) or not top["collections"]:
        raise ParameterError("a study needs collections; start each with [collections.NAME]")

    shared = {name: value for name, value in top.items() if name in COLLECTION_KEYS}
    collections = {}
    for name, table in top["collections"].items():
        if name in known and not isinstance(table, Mapping):
            raise ParameterError(f"{name} is in no collection; start each with [collections.NAME]")
        with blaming(f"collection {name}"):
            own = _anchored(checked_keys(table, COLLECTION_KEYS), folder)
        collections[str(name)] = shared | own

    systems = read_entries(top.get("systems"), list(collections))
    tests = SignificanceSettings(**picked(top, SignificanceSettings))
    tests.check(list(systems))
    depth = min(values.get("k", DEFAULT_OPTIONS["k"]) for values in collections.values())
    measures = measures_for(top.get("measures"), max(depth, 1))
    usual_cache = file.with_name(f"{file.stem}.cache") if file else None
    return Plan(
        file=file,
        folder=folder,
        cache=top.get("cache", usual_cache),
        systems=systems,
        collections=collections,
        measures=measures,
        tune_measure=parse_measure(top.get("tune_measure", measures[0])),
        tests=tests,
    )


def _anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The values with their paths taken from the folder, and their lists of names split up."""
    anchored = dict(values)
    for key, value in values.items():
        is_path = isinstance(value, str | os.PathLike) and _is_path(key, value, folder)
        if key == "docs":
            anchored[key] = tuple(path for written in value for path in _matches(written, folder))
        elif is_path:
            path = path_from(folder, value)
            anchored[key] = Path(path) if key in ("index", "cache") else path
        elif key in _LISTS_OF_NAMES and value is not None:
            anchored[key] = [] if list(value) == ["none"] else listed_names(value)
    return anchored


def _is_path(key: str, value: PathLike, folder: Path) -> bool:
    """Whether a key's text is a path. Stop words and encoders may also be given by name."""
    if key == "stopwords":
        return value not in _NAMED_STOPWORDS
    if key == "encoder":
        return Path(path_from(folder, value)).is_dir()
    return key in _PATHS


def _matches(written: str, folder: Path) -> list[str]:
    """The path, or those that its wildcards match, since no shell has expanded them."""
    path = path_from(folder, written)
    if is_dataset(path) or Path(path).exists() or not _WILDCARD.search(written):
        return [path]
    # The folder's own name is no pattern, even if it has brackets.
    found = glob(path_from(Path(), written), root_dir=folder, recursive=True)  # noqa: PTH207
    return [str(folder / match) for match in sorted(found)] or [path]
