"""The systems of a study, as its file writes them, and what each is on one collection.

systems = [
    "bm25",
    { name = "QL", model = "dirichlet:mu=tune" },
    { name = "theirs", run = "runs/{collection}.run" },
    { name = "both", fuse = ["QL", "theirs"], method = "rrf" },
]
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ir_lm.errors import InputError, ParameterError
from ir_lm.evaluation.experiments.systems import (
    DEFAULT_SYSTEMS,
    Fused,
    as_system,
    short_name,
    system_from_text,
)
from ir_lm.evaluation.experiments.testbed import Testbed
from ir_lm.ranking.results.fused_runs import Fusion
from ir_lm.studies.keys import blaming, checked_keys, path_from

if TYPE_CHECKING:
    from ir_lm.integrations.whoosh import WhooshBaseline

_PLACEHOLDER = "{collection}"
_KINDS = ("model", "run", "fuse")
_FUSION_KEYS = {"method": str, "weights": list[float], "rank_constant": float}
_ENTRY_KEYS = {"name": str, "model": Any, "run": Any, "fuse": list[str], "fitted": bool}


@dataclass(frozen=True, kw_only=True)
class SystemEntry:
    """One system. It has a model, runs or parts."""

    model: object = None
    """A ranking's spelling, or in Python any system."""
    runs: Mapping[str, str] = field(default_factory=dict)
    """The path of its run on each collection."""
    parts: Mapping[str, "SystemEntry"] = field(default_factory=dict)
    """The systems that it fuses, by name."""
    fusion: Mapping[str, Any] = field(default_factory=dict)
    """The keywords of `fuse`."""
    fitted: bool = False
    """Whether the user says that its parameters were chosen on the study's topics."""


def read_entries(given: object, collections: Sequence[str]) -> dict[str, SystemEntry]:
    """The systems by name, from a list of them, or from a table in which the keys name them."""
    if given is None:
        given = DEFAULT_SYSTEMS
    named: list[tuple[str | None, object]]
    if isinstance(given, Mapping):
        named = [(str(name), system) for name, system in given.items()]
    else:
        named = [(None, each) for each in (given if isinstance(given, list | tuple) else [given])]
    entries: dict[str, SystemEntry] = {}
    for number, (key, system) in enumerate(named, 1):
        with blaming(f"system {key or number}"):
            is_table = isinstance(system, Mapping)
            table = system if is_table else {"model": system}
            values = checked_keys(table, _ENTRY_KEYS | _FUSION_KEYS)
            entry = _entry(values, entries, collections)
        name = key or values.get("name") or _usual_name(values, number)
        if name in entries:
            raise ParameterError(f"two systems are called {name!r}; drop one, or give it a name")
        entries[name] = entry
    if not entries:
        raise ParameterError("a study needs at least one system")
    return entries


def _entry(
    values: Mapping[str, Any], earlier: Mapping[str, SystemEntry], collections: Sequence[str]
) -> SystemEntry:
    kinds = [kind for kind in _KINDS if kind in values]
    if len(kinds) != 1:
        raise ParameterError(f"give exactly one of the keys {', '.join(_KINDS)}")
    fusion = {name: values[name] for name in _FUSION_KEYS if name in values}
    if fusion and kinds != ["fuse"]:
        raise ParameterError(f"the key {next(iter(fusion))} goes with fuse")
    entry = SystemEntry(fusion=fusion, fitted=values.get("fitted", False))
    if "fuse" in values:
        parts = {
            name: earlier.get(name) or _entry({"model": name}, earlier, collections)
            for name in values["fuse"]
        }
        weights = fusion.get("weights")
        constant = fusion.get("rank_constant")
        Fusion.checked(list(parts), fusion.get("method", "rrf"), weights, None, constant)
        is_fitted = entry.fitted or any(part.fitted for part in parts.values())
        return replace(entry, parts=parts, fitted=is_fitted)
    given = values[kinds[0]]
    is_path = isinstance(given, os.PathLike) or (isinstance(given, str) and _PLACEHOLDER in given)
    if "run" in values or is_path:
        return replace(entry, runs=_run_paths(given, collections))
    if isinstance(given, int | float | list):
        raise ParameterError(f'{given!r} is no system; write a ranking in quotes, such as "bm25"')
    return replace(entry, model=given)


def _run_paths(given: object, collections: Sequence[str]) -> dict[str, str]:
    """The path of the run on each collection."""
    if isinstance(given, Mapping) and set(given) == set(collections):
        return {collection: str(path) for collection, path in given.items()}
    is_path = isinstance(given, str | os.PathLike)
    if is_path and (_PLACEHOLDER in str(given) or len(collections) == 1):
        return {name: str(given).replace(_PLACEHOLDER, name) for name in collections}
    raise _not_for_each_collection(collections)


def _not_for_each_collection(collections: Sequence[str]) -> ParameterError:
    # Collections number their topics and documents alike, so a wrong run might go unnoticed.
    return ParameterError(
        f"a run belongs to one collection; write {_PLACEHOLDER} in its path, or give a table of"
        f" paths with the keys {', '.join(collections)}"
    )


def _usual_name(values: Mapping[str, Any], number: int) -> str:
    if "fuse" in values:
        return f"{values.get('method', 'rrf')}({', '.join(values['fuse'])})"
    return short_name(values.get("model", values.get("run")), number)


@dataclass
class WhooshSystem:
    """Whoosh's own ranking of an index's documents, which it indexes only if it must search."""

    testbed: Testbed | None = None
    """It is given once the collection has an index."""

    @cached_property
    def _baseline(self) -> "WhooshBaseline":
        from ir_lm.integrations.whoosh import WhooshBaseline

        if self.testbed is None or self.testbed.index is None:
            raise ParameterError("running whoosh needs documents")
        index = self.testbed.index
        documents = index.documents(by_document=self.testbed.options["by_document"])
        return WhooshBaseline(documents, index.info()["language"])

    def search_many(self, queries: Mapping[str, str], *, k: int) -> object:
        """The best k for each query."""
        return self._baseline.search_many(queries, k=k)

    def close(self) -> None:
        """Remove Whoosh's index, if there is one."""
        if "_baseline" in vars(self):
            self._baseline.close()


class SystemMaker:
    """Makes the systems of one collection. A system that several fusions use is made once."""

    def __init__(self, folder: Path, collection: str, collections: Sequence[str]) -> None:
        self.whoosh: WhooshSystem | None = None
        self.run_files: list[Path] = []
        self.needs_index = False
        self._folder = folder
        self._collection = collection
        self._collections = collections
        self._made: dict[int, object] = {}

    def systems(self, entries: Mapping[str, SystemEntry]) -> dict[str, object]:
        """What each entry is on this collection, by name."""
        for name, entry in entries.items():
            if id(entry) not in self._made:
                with blaming(f"system {name}"):
                    self._made[id(entry)] = self._make(entry)
        return {name: self._made[id(entry)] for name, entry in entries.items()}

    def _make(self, entry: SystemEntry) -> object:
        if entry.parts:
            return Fused(self.systems(entry.parts), entry.fusion)
        if entry.runs:
            return self._run_file(Path(path_from(self._folder, entry.runs[self._collection])))
        system: object
        if entry.model == "whoosh":
            self.whoosh = self.whoosh or WhooshSystem()
            system = self.whoosh
        elif isinstance(entry.model, str):
            system = system_from_text(entry.model, self._folder)
        else:
            system = as_system(entry.model)
        is_run = isinstance(system, Path | Mapping) or hasattr(system, "columns")
        if is_run and len(self._collections) > 1:
            raise _not_for_each_collection(self._collections)
        self.needs_index |= not is_run
        return self._run_file(system) if isinstance(system, Path) else system

    def _run_file(self, path: Path) -> Path:
        if not path.is_file():
            raise InputError(f"there is no run file {path}")
        self.run_files.append(path)
        return path
