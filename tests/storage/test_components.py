"""A new component needs only its own module and a line in the registry."""

import numpy as np
import pytest

from ir_lm import Index
from ir_lm.errors import DamagedError, InputError, StorageError
from ir_lm.jit.workers import Workers
from ir_lm.records import DocumentBatch, Origin
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.segment import registry
from ir_lm.storage.segment.component import (
    Component,
    ComponentContents,
    ComponentReader,
    ComponentWriter,
)
from ir_lm.storage.segment.metadata import writer as metadata_writer


class CharactersReader(ComponentReader):
    """Reads how many characters each document has."""

    @property
    def counts(self):
        return self._file.read("characters", np.int64)

    def checks(self, documents, terms):
        yield "characters", len(self.counts) == documents and (self.counts > 0).all()

    def merge_memory(self):
        return self._file.size_of("characters")


class CharactersWriter(ComponentWriter):
    def __init__(self, options, workers):
        super().__init__(options, workers)
        self._by_row = []

    def add(self, batch):
        self._by_row += [len(document.text) for document in batch]

    def merge(self, source, documents):
        self._by_row += source.counts[documents].tolist()

    def finish(self, draft):
        return ComponentContents({"characters": np.array(self._by_row, np.int64)[draft.rows]})


CHARACTERS = Component("characters", CharactersReader, CharactersWriter)


@pytest.fixture
def register(monkeypatch):
    return lambda: monkeypatch.setattr(registry, "COMPONENTS", (*registry.COMPONENTS, CHARACTERS))


def characters_by_id(index):
    found = {}
    for segment in index.snapshot.segments:
        for number in np.flatnonzero(~segment.dead).tolist():
            found[segment.ids.strings[number]] = segment.reader(CHARACTERS).counts[number]
    return found


def test_it_follows_builds_adds_deletes_and_merges(register, tmp_path):
    register()
    pairs = [("a", "old"), ("b", "a much longer text"), ("a", "sea tide"), ("c", "moon")]
    index = Index.build(pairs, tmp_path, duplicates="replace")
    index.add({"d": "river bank mud", "e": "x"})
    index.delete("c")
    expected = {"a": 8, "b": 18, "d": 14, "e": 1}
    assert characters_by_id(index) == expected
    index.compact()
    opened = Index.open(tmp_path)
    opened.verify()
    assert characters_by_id(opened) == expected


def test_verify_runs_its_checks(register):
    register()
    with pytest.raises(DamagedError, match="its characters do not agree"):
        Index.build({"a": "word", "b": ""}).verify()


def test_an_index_that_was_built_without_it_stays_so(register):
    index = Index.build({"a": "word"})
    register()
    index.add({"b": "word"})
    index.compact()
    assert not index.snapshot.has(CHARACTERS)
    with pytest.raises(StorageError, match="counting needs an index built without minimal=True"):
        index.snapshot.require(CHARACTERS, "counting")


def test_a_version_that_does_not_know_it_asks_for_an_upgrade(register, monkeypatch, tmp_path):
    register()
    Index.build({"a": "word"}, tmp_path)
    monkeypatch.undo()
    with pytest.raises(StorageError, match=r"component 'characters'.*upgrade ir-lm"):
        Index.open(tmp_path)


def test_the_packed_entries_of_metadata_have_checked_limits(monkeypatch):
    def add(first_row, values):
        writer = metadata_writer.MetadataWriter(BuildOptions(), Workers(1))
        writer._rows = first_row
        writer.add(DocumentBatch(["a"], {}, [{"x": values}], Origin("test")))

    add(2**32 - 1, [1])
    with pytest.raises(InputError, match="smaller memory="):
        add(2**32, [1])
    monkeypatch.setattr(metadata_writer, "_MAX_FACETS", 2)
    with pytest.raises(InputError, match="smaller memory="):
        add(0, [1, 2, 3])
