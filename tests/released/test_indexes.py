"""Indexes that 0.1.0 saved can be read, changed and merged. Never make an archive again."""

import tarfile
from pathlib import Path

import pytest

from ir_lm import Dirichlet, Fields, Index, JelinekMercer
from ir_lm.storage.files.manifest import FORMAT_VERSION, SegmentEntry
from ir_lm.storage.limits import MAX_COLUMNS
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.writer.merge import due_for_compacting
from tests import naive

HERE = Path(__file__).parent
TERMS = {
    "flood": ["river", "river", "flood", "spring"],
    "007": ["tide", "spring", "tide", "flood"],
    "猫#1": ["ein", "café", "猫"],
    "echo": ["spring"] * 300 + ["river"],
    "empty": [],
    "delta": ["river", "delta"],
    "bank": ["river", "bank"],
}


@pytest.fixture
def saved(tmp_path):
    """A full and a minimal index of TERMS, in which one document was replaced and one deleted."""
    with tarfile.open(HERE / "indexes-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_its_backup_is_the_same_index(saved):
    index = Index.open(saved / "full")
    index.backup(saved / "copy")
    copy = Index.open(saved / "copy")
    copy.verify()
    assert list(copy.documents()) == list(index.documents())


@pytest.mark.parametrize("kind", ["full", "minimal"])
def test_it_scores_and_changes_as_a_new_one_does(saved, kind):
    index, collection = Index.open(saved / kind), naive.Collection(TERMS)
    index.verify()
    assert sorted(index.ids()) == sorted(TERMS)
    assert index.info()["format_version"] == 1
    for model in (Dirichlet(mu=10), JelinekMercer(), index.resolve()):
        expected = collection.search(model, ["spring", "river", "猫"])
        naive.assert_ranks(index.search("the spring rivers 猫", model), expected, 10)
    assert index.resolve() == Index.build(TERMS).resolve()

    index.add({"new": "A river."})
    index.delete("echo")
    index.compact()
    assert index.info()["format_version"] == FORMAT_VERSION
    changed = {id: terms for id, terms in TERMS.items() if id != "echo"} | {"new": ["river"]}
    assert index.search("river") == Index.build(changed).search("river")


def test_text_positions_fields_and_metadata_are_all_there(saved):
    index = Index.open(saved / "full")
    assert index.document("007").fields == {"title": "Tides", "text": "The spring tide floods."}
    assert index.document("猫#1").metadata == {"tags": ["a", "b"]}
    assert index.search('"flood in the spring"', operators=True).ids == ["flood"]
    assert index.search("title:river", operators=True).ids == ["flood"]
    assert index.search("spring", where={"year": {">": 2000}}).ids == ["007"]
    assert index.search("café", where={"tags": "b"}).ids == ["猫#1"]


@pytest.mark.parametrize("kind", ["full", "minimal"])
def test_an_index_may_hold_segments_of_several_versions(saved, kind):
    Index.open(saved / kind).add({"new": "A spring river."})
    index = Index.open(saved / kind)
    index.verify()
    versions = {segment.data.version for segment in index.snapshot.segments}
    assert min(versions) == 1
    assert max(versions) == FORMAT_VERSION
    assert index.info()["minimal"] == (kind == "minimal")
    fresh = Index.build(TERMS | {"new": ["spring", "river"]})
    assert index.search("spring river") == fresh.search("spring river")


def test_a_merge_keeps_old_text_and_metadata(saved):
    index = Index.open(saved / "full")
    before = {each.id: (list(each.fields.items()), each.metadata) for each in index.documents()}
    index.compact()
    after = {each.id: (list(each.fields.items()), each.metadata) for each in index.documents()}
    assert after == before
    assert index.search("spring", where={"year": {">": 2000}}).ids == ["007"]
    assert index.search("café", where={"tags": "b"}).ids == ["猫#1"]


@pytest.fixture
def repeated_columns(tmp_path):
    """What 0.1.0 made of 130 commits, each of one document with 20 of 32 fields in any order."""
    with tarfile.open(HERE / "repeated-columns-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    index = Index.open(tmp_path / "index")
    assert len(stored_columns(index)[0]) > MAX_COLUMNS
    return index


def stored_columns(index):
    """The columns of each segment as its file has them, with no upgrade."""
    snapshot = index.snapshot
    return [snapshot.folder.load(each.entry.data).settings["fields"] for each in snapshot.segments]


def assert_answers_from_its_text(index):
    documents = list(index.documents())
    for name in ("title", "f0", "f17", "f30"):
        holders = [each.id for each in documents if "oak" in each.fields.get(name, "")]
        assert sorted(index.search(f"{name}:oak", k=999, operators=True).ids) == sorted(holders)
    fresh = Index.build(documents, splitting="plain", stopwords="function-words")
    for query in ('"oak elm"', "#uw3(ash fir yew)", "#od2(elm oak).f9"):
        found, expected = (each.search(query, k=999, operators=True) for each in (index, fresh))
        assert len(found) > 0
        assert found == expected
    for ranker in ("best", Fields({"f4": 1, "title": 2})):
        assert index.search("oak yew", ranker) == fresh.search("oak yew", ranker)
    assert index.info()["fields"] == fresh.info()["fields"]


def test_repeated_columns_are_read_rightly_with_nothing_written(repeated_columns):
    index = repeated_columns
    before = {file: file.read_bytes() for file in index.path.iterdir()}
    index.verify()
    assert len(index) == 128
    assert_answers_from_its_text(index)
    assert {file: file.read_bytes() for file in index.path.iterdir()} == before


def test_a_merge_folds_repeated_columns(repeated_columns):
    index = repeated_columns
    for number in range(4):
        index.add([{"id": f"new{number}", "title": "oak elm"}])
    assert list(map(len, stored_columns(index))) == [32]
    assert_answers_from_its_text(index)


def test_compacting_folds_a_lone_segment_that_has_nothing_else_to_drop(repeated_columns):
    index = repeated_columns
    first = index.snapshot.segments[0]
    whole = Segment(SegmentEntry(first.entry.data), index.snapshot.components, first.data)
    assert due_for_compacting([whole], 2**30) == [[whole]]
    index.compact()
    assert list(map(len, stored_columns(index))) == [32]
    assert_answers_from_its_text(index)
