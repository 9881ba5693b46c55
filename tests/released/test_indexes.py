"""Indexes saved by each released format version must open whole. Never make an archive again.

For a new version, run `python -m tests.released.test_indexes` once and commit its archive.
"""

import tarfile
import tempfile
from pathlib import Path

import pytest

from ir_lm import Dirichlet, Index, JelinekMercer
from ir_lm.storage.manifest import FORMAT_VERSION
from tests import naive

HERE = Path(__file__).parent
FIRST = [
    {"id": "flood", "title": "Rivers", "text": "Rivers flood in the spring.", "year": 1999},
    {"id": "gone", "title": "Doomed", "text": "A vanished river.", "year": 2000},
    {"id": "007", "text": "An old tide.", "year": 2001},
    {"id": "猫#1", "text": "Ein café 猫", "tags": ["a", "b"]},
    {"id": "echo", "text": "spring " * 300 + "river"},
    {"id": "empty", "text": ""},
    {"id": "delta", "text": "river delta"},
    {"id": "bank", "text": "river bank"},
]
SECOND = [{"id": "007", "title": "Tides", "text": "The spring tide floods.", "year": 2020}]
TERMS = {
    "flood": ["river", "river", "flood", "spring"],
    "007": ["tide", "spring", "tide", "flood"],
    "猫#1": ["ein", "café", "猫"],
    "echo": ["spring"] * 300 + ["river"],
    "empty": [],
    "delta": ["river", "delta"],
    "bank": ["river", "bank"],
}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def saved(request, tmp_path):
    with tarfile.open(HERE / f"indexes-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("kind", ["full", "minimal"])
def test_it_scores_and_changes_as_a_new_one_does(saved, kind):
    index, collection = Index.open(saved / kind), naive.Collection(TERMS)
    index.verify()
    assert sorted(index.ids()) == sorted(TERMS)
    for model in (Dirichlet(mu=10), JelinekMercer(), index.resolve()):
        expected = collection.search(model, ["spring", "river", "猫"])
        naive.assert_ranks(index.search("the spring rivers 猫", model), expected, 10)
    assert index.resolve() == Index.build(TERMS).resolve()

    index.add({"new": "A river."})
    index.delete("echo")
    index.compact()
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


def save_todays_version():
    with (
        tempfile.TemporaryDirectory() as scratch,
        tarfile.open(HERE / f"indexes-{FORMAT_VERSION}.tar.xz", "x:xz") as archive,
    ):
        for kind in ("full", "minimal"):
            index = Index.build(FIRST, Path(scratch, kind), minimal=kind == "minimal")
            index.add(SECOND, duplicates="replace")
            index.delete("gone")
            archive.add(index.path, kind)


if __name__ == "__main__":
    save_todays_version()
