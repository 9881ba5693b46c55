"""The folder in which a study keeps its indexes and runs, each under its fingerprint.

    indexes/FINGERPRINT/    an index
    results/FINGERPRINT     a run, a time, or the word that an index is complete

A result is written in one step as soon as it is known, which is all that it takes to go on after
an interruption. One that is damaged counts as missing.
"""

import platform
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from xxhash import xxh3_64_digest

from ir_lm.errors import InputError, ParameterError, StorageError, notices
from ir_lm.evaluation.experiments.grids import Setting
from ir_lm.evaluation.experiments.notices import announce, each_notice_once
from ir_lm.evaluation.experiments.running import Runner, SystemRun
from ir_lm.evaluation.experiments.systems import OWN_SYSTEMS, Fused
from ir_lm.evaluation.experiments.tunable import Tunable
from ir_lm.formats.documents.source import DocumentSource
from ir_lm.formats.io.output import replacing
from ir_lm.formats.judgements.ranked_lists import RankedIds, RankedList, pack_ids
from ir_lm.index import Index
from ir_lm.inputs.collection import CACHE_TAG
from ir_lm.inputs.judgements import RunInput
from ir_lm.options import option
from ir_lm.ranking.query_vectors import vectors_by_id
from ir_lm.ranking.spelling import as_ranking
from ir_lm.studies.fingerprints import digest, grid_facts, index_facts, library_stamp, ranking_facts
from ir_lm.studies.system_entries import WhooshSystem

_Value = TypeVar("_Value")

_CHECKSUM_BYTES = 8
_SCORE = np.dtype("<f8")
_TAG_TEXT = "Signature: 8a477f597d28d172789f06886806bc55\n# Made by an ir-lm study.\n"
_NOT_FOR_SEARCHING = ("threads", "topic_ids", "relevance_level")


class _Entry(msgspec.Struct):
    value: msgspec.Raw
    notices: dict[str, int]
    """The notices that making it gave, with their levels, for whoever reuses it."""


class _StoredRun(msgspec.Struct):
    results: dict[str, tuple[bytes, bytes]]
    """Each query's packed ids, and its scores."""
    fold_settings: tuple[Setting, ...]
    best_setting: Setting | None


class StudyCache:
    """Does a piece of work only if the folder lacks its result. Without a folder, it does all."""

    def __init__(self, folder: Path | None, *, overwrite: bool) -> None:
        self.folder = folder
        self.reused: Counter[str] = Counter()
        """How many results of each kind came from an earlier study."""
        self._overwrite = overwrite
        self._made: set[Path] = set()
        if folder is None:
            return
        try:
            _claim(folder)
        except OSError as error:
            raise StorageError(
                f"cannot keep the study's work in {folder} ({error.strerror}); name another folder"
                f" with {option('cache')}"
            ) from None

    def value(self, kind: str, facts: object, make: Callable[[], _Value], schema: Any) -> _Value:
        """The result that these facts decide, which is never kept if they are None."""
        if self.folder is None or facts is None:
            return make()
        path = self.folder / "results" / digest([kind, facts])
        entry = None if self._overwrite and path not in self._made else _read(path)
        if entry is None:
            with each_notice_once() as heard:
                value = make()
            _write(path, _Entry(msgspec.Raw(msgspec.msgpack.encode(value)), heard))
            self._made.add(path)
            return value
        for message, level in entry.notices.items():
            notices.log(level, "%s", message)
        self.reused[kind] += path not in self._made
        stored: _Value = msgspec.msgpack.decode(entry.value, type=schema)
        return stored

    def index(self, documents: DocumentSource, building: Mapping[str, Any]) -> Index:
        """The index of these documents."""
        if self.folder is None:
            return Index.build(documents, **building)
        facts = index_facts(documents, building)
        folder = self.folder / "indexes" / digest(facts)

        def build() -> None:
            announce("indexing the documents")
            Index.build(documents, folder, overwrite=True, **building).close()
            if index_facts(documents, building) != facts:
                raise InputError("the documents changed while they were indexed; try again")

        self.value("index", facts, build, None)
        with suppress(StorageError):
            return Index.open(folder)
        build()
        return Index.open(folder)


def _claim(folder: Path) -> None:
    """Make the folder, or see that it is a study's already."""
    # The tag is looked for last, since another study may be claiming the folder just now.
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not (folder / CACHE_TAG).is_file():
        if not is_free:
            raise ParameterError(f"{folder} holds something else; name another folder as the cache")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CACHE_TAG).write_text(_TAG_TEXT, "utf-8")
        (folder / ".gitignore").write_text("*\n", "utf-8")
    for part in ("indexes", "results"):
        (folder / part).mkdir(exist_ok=True)


def _read(path: Path) -> _Entry | None:
    data = memoryview(path.read_bytes() if path.is_file() else b"")
    if data[:_CHECKSUM_BYTES] != xxh3_64_digest(data[_CHECKSUM_BYTES:]):
        return None
    return msgspec.msgpack.decode(data[_CHECKSUM_BYTES:], type=_Entry)


def _write(path: Path, entry: _Entry) -> None:
    data = msgspec.msgpack.encode(entry)
    with replacing(path) as file:
        file.write(xxh3_64_digest(data))
        file.write(data)


@dataclass
class CachingRunner(Runner):
    """Runs only those systems whose runs on the testbed are not in the cache."""

    cache: StudyCache
    run_input: RunInput

    def run(self, system: object, name: str) -> SystemRun:
        """What the system finds, as it was stored or afresh."""
        if isinstance(system, Path):
            (finished,) = self.run_input.read([system])
            return super().run(finished, name)

        def make() -> _StoredRun:
            announce(f"running {name}")
            found = Runner.run(self, system, name)
            results = {query: _packed(ranked) for query, ranked in found.run.items()}
            return _StoredRun(results, found.fold_settings, found.best_setting)

        stored = self.cache.value("run", self._facts(system), make, _StoredRun)
        run = {query: _unpacked(*packed) for query, packed in stored.results.items()}
        return SystemRun(run, stored.fold_settings, stored.best_setting)

    def time(self, system: Any) -> float:
        """The time of a query, as it was first measured on this machine."""
        facts = self._facts(system)
        on_machine = facts and [facts, platform.node()]
        return self.cache.value("time", on_machine, lambda: Runner.time(self, system), float)

    def _facts(self, system: object) -> object | None:
        """All that decides the system's run, or None if that cannot be told."""
        own = self._system_facts(system)
        testbed = self.testbed
        if own is None or testbed.index is None:
            return None
        options = dict(testbed.options)
        searching = {name: options[name] for name in options if name not in _NOT_FOR_SEARCHING}
        if testbed.options["vectors"] is not None:
            vectors = vectors_by_id(testbed.options["vectors"], testbed.topics)
            searching["vectors"] = {query: np.array(it).tolist() for query, it in vectors.items()}
        # The manifest holds the checksums of all the index's files.
        return [own, testbed.index.snapshot.encoded_manifest, dict(testbed.topics), searching]

    def _system_facts(self, system: object) -> object | None:
        if isinstance(system, OWN_SYSTEMS):
            return ranking_facts(as_ranking(system))
        if isinstance(system, Tunable):
            ranking = ranking_facts(system.ranking)
            judging = [self.testbed.qrels, self.testbed.options["relevance_level"]]
            tuning = [grid_facts(system.check()), self.measure.name, self.fold_topics]
            return ranking and [ranking, tuning, judging]
        if isinstance(system, Fused):
            parts = [self._system_facts(part) for part in system.parts.values()]
            return None if None in parts else [parts, system.options]
        return ["whoosh", library_stamp("whoosh")] if isinstance(system, WhooshSystem) else None


def _packed(ranked: RankedIds) -> tuple[bytes, bytes]:
    ids = getattr(ranked, "packed_ids", None) or pack_ids(ranked.ids)
    return bytes(ids), np.asarray(ranked.scores, _SCORE).tobytes()


def _unpacked(ids: bytes, scores: bytes) -> RankedList:
    ranked = RankedList([], np.frombuffer(scores, _SCORE))
    ranked.packed_ids = ids
    return ranked
