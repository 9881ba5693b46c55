"""Digests of all that decides an index or a run, under which earlier work is found again.

A wrong match would give a wrong figure, while a missed one only costs time. So files count by their
content, and whatever cannot be described in full has no fingerprint and is always done afresh.
"""

import ast
import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from xxhash import xxh3_128

import ir_lm
from ir_lm.errors import InputError
from ir_lm.evaluation.experiments import provenance
from ir_lm.evaluation.experiments.grids import Grid
from ir_lm.formats.documents.source import DocumentSource
from ir_lm.parameters.base import IMPORTED_AT
from ir_lm.ranking.spelling import Ranking, as_pipeline

_LIBRARY_FOLDERS = [Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")]
_WITHOUT_EFFECT = ("memory", "threads")
"""The options of a build that change no result."""


def digest(facts: object) -> str:
    """A name for some plain data, and for the version of ir-lm that is at work."""
    encoded = msgspec.msgpack.encode([_version(), facts], enc_hook=str, order="deterministic")
    return xxh3_128(encoded).hexdigest()


@cache
def _version() -> object:
    # The code of a checkout changes while its version number stays.
    package = Path(ir_lm.__file__).parent
    code = [_content(path) for path in sorted([*package.rglob("*.py"), *package.rglob("*.txt")])]
    return ir_lm.__version__, provenance.versions(), xxh3_128(str(code).encode()).hexdigest()


def index_facts(documents: DocumentSource, building: Mapping[str, Any]) -> object:
    """What decides an index: the documents, how they are read, and how it is built."""
    for entry in documents.entries:
        if not entry.found and not Path(entry.path).is_file():
            raise InputError(f"{entry.path} is a pipe, which a study cannot read twice; save it")
    files = [(file.label, file.page_id, _content(Path(file.path))) for file in documents.entries]
    options = [_value_facts(each) for each in building.items() if each[0] not in _WITHOUT_EFFECT]
    # A data set has no files, and prints as its name.
    source = files or (repr(documents), library_stamp("ir_datasets"))
    return source, asdict(documents.options), sorted(options)


def _value_facts(named: tuple[str, object]) -> tuple[Any, ...]:
    """An option with its value, or with the content of the file or model's folder that it names."""
    name, value = named
    if not isinstance(value, str | Path) or not str(value).strip("./\\"):
        return name, value
    try:
        path = Path(value)
        if path.is_dir():
            files = sorted([*path.glob("*"), *path.glob("*/*")])
            return name, path.name, [_content(file) for file in files]
        return (name, path.name, _content(path)) if path.is_file() else named
    except (OSError, ValueError):
        return name, value


def ranking_facts(ranking: Ranking) -> object | None:
    """What decides a ranking's results on an index, or None if that cannot be told."""
    # A value that no spelling can give, such as a function, prints in angle brackets.
    if "=<" in str(ranking):
        return None
    facts: list[object] = [str(ranking)]
    for part in as_pipeline(ranking).parts:
        facts += map(_value_facts, part.parameters.items())
        modules = {kind.__module__.partition(".")[0] for kind in type(part).__mro__}
        if not type(part).__module__.startswith("ir_lm."):
            state = _state(part)
            code = _code(modules)
            if state is None or code is None:
                return None
            facts += [state, code]
    return facts


def grid_facts(grid: Grid) -> object:
    """The values that tuning tries, with the content of any file that one of them names."""
    return [_value_facts((name, value)) for name, values in grid.items() for value in values]


def _state(part: object) -> bytes | None:
    """All that an instance holds, such as a list of words that it has read."""
    try:
        return xxh3_128(pickle.dumps(part)).digest()
    except Exception:  # A user's object may refuse in any way.
        return None


def _code(modules: Iterable[str]) -> dict[str, object] | None:
    """The source of these top-level modules or packages, and of those that they import."""
    own = set(modules)
    if "__main__" in own:
        return None
    code: dict[str, object] = {}
    pending = sorted(own)
    while pending:
        name = pending.pop()
        if name in code or name in ("ir_lm", "__main__") or name in sys.stdlib_module_names:
            continue
        if name not in own and (stamp := library_stamp(name)):
            code[name] = stamp
            continue
        files = _source_files(name)
        # Python may be running what a file held before an edit.
        is_edited = any(file.stat().st_mtime_ns > IMPORTED_AT for file in files)
        if is_edited or (name in own and not files):
            return None
        code[name] = [_content(file) for file in files]
        pending += [imported for file in files for imported in _imports(file)]
    return code


def _locations(name: str) -> list[Path]:
    """A top-level module's file, or a package's folders. Nothing is imported."""
    try:
        spec = find_spec(name)
    except ValueError:
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec.origin else []


def library_stamp(name: str) -> int | None:
    """When an installed library was installed, or None if the module is not one."""
    for place in _locations(name):
        if any(map(place.is_relative_to, _LIBRARY_FOLDERS)):
            first_file = place / "__init__.py"
            return (first_file if first_file.is_file() else place).stat().st_mtime_ns
    return None


def _source_files(name: str) -> list[Path]:
    files = []
    for place in _locations(name):
        files += sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return [file for file in files if file.is_file()]


def _imports(file: Path) -> list[str]:
    """The top-level modules that a file imports anywhere, also inside its functions."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return []
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return [name.partition(".")[0] for name in names]


def _content(path: Path) -> str | None:
    """The hash of a file, or None if the path is not one."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()
