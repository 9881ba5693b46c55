"""One writer at a time; readers never wait; threads and processes share an index."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ir_lm import RM3, Dirichlet, Index, Prior
from ir_lm.errors import LockedError, StorageError
from ir_lm.storage.files import folder
from tests import naive

DOCUMENTS = {"a": "red apple", "b": "green apple", "c": "pear"}
HOLD_THE_LOCK = """
import sys
from ir_lm import Index

def documents():
    print("locked", flush=True)
    sys.stdin.read()
    yield "never", "added"

Index.open(sys.argv[1]).add(documents())
"""
SEARCH_EACH = """
import pickle, sys

indexes, ranker = pickle.load(sys.stdin.buffer)
pickle.dump([index.search("apple", ranker) for index in indexes], sys.stdout.buffer)
"""


@pytest.fixture(params=["disk", "memory"])
def index(request, tmp_path):
    return Index.build(DOCUMENTS, tmp_path / "index" if request.param == "disk" else None)


def test_the_lock_keeps_writers_out_lets_readers_in_and_dies_with_its_process(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(folder, "DEFAULT_WAIT", 0.01)
    index = Index.build(DOCUMENTS, tmp_path)
    command = [sys.executable, "-c", HOLD_THE_LOCK, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline().strip() == b"locked"
            for write in (
                lambda: index.add({"d": "plum"}),
                lambda: index.delete("a"),
                index.compact,
                lambda: Index.build({"d": "plum"}, tmp_path, overwrite=True),
            ):
                with pytest.raises(LockedError, match="another writer"):
                    write()
            assert Index.open(tmp_path).search("pear").ids == ["c"]
        finally:
            writer.kill()
    index.add({"d": "plum"})
    assert sorted(index.ids()) == ["a", "b", "c", "d"]


def test_a_reader_keeps_its_snapshot_until_it_refreshes(tmp_path):
    writer = Index.build(DOCUMENTS, tmp_path)
    expected = [hit.to_dict() for hit in writer.search("apple")]
    reader = Index.open(tmp_path)
    assert not reader.refresh()
    writer.add({"a": "plum"}, duplicates="replace")
    writer.compact()
    Index.build({"z": "apples"}, tmp_path, overwrite=True, stemmer="none")
    assert [hit.to_dict() for hit in reader.search("apple")] == expected
    assert reader.refresh()
    assert (reader.search("apple").ids, reader.search("apples").ids) == ([], ["z"])


def test_hits_outlive_the_documents(index):
    (hit,) = index.search("pear")
    index.delete("c")
    index.compact()
    assert (hit.document.text, hit.explain().score) == ("pear", hit.score)


def test_a_stale_writer_builds_on_the_latest_commit(tmp_path):
    first, second = Index.build(DOCUMENTS, tmp_path), Index.open(tmp_path)
    first.add({"d": "plum"})
    first.compact()
    second.delete(["d", "a"])
    first.add({"e": "fig"})
    assert sorted(Index.open(tmp_path).ids()) == ["b", "c", "e"]


def test_opening_survives_a_commit_that_removes_the_files_it_was_about_to_read(
    tmp_path, monkeypatch
):
    writer, read = Index.build(DOCUMENTS, tmp_path), folder.DiskFolder._read

    def commit_first(self, name):
        monkeypatch.undo()
        writer.delete(["a", "b"])
        return read(self, name)

    monkeypatch.setattr(folder.DiskFolder, "_read", commit_first)
    assert Index.open(tmp_path).ids() == ["c"]


def test_threads_see_whole_commits_and_lose_no_write(index):
    done = threading.Event()

    def write(name):
        for number in range(8):
            index.add({f"{name}{number}{half}": "plum" for half in "xy"}, threads=1)

    def read():
        sizes = [0]
        while not done.wait(0.002):
            hits = index.search("plum", k=999)
            assert all(hit.document.text == "plum" for hit in hits[:2])
            sizes.append(len(hits))
        return sizes

    with ThreadPoolExecutor(5) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            list(pool.map(write, "pqr"))
        finally:
            done.set()
    for sizes in (reader.result() for reader in readers):
        assert sizes == sorted(sizes)
        assert all(size % 2 == 0 for size in sizes)
    assert len(index) == 3 + 48


def test_threads_that_share_an_index_wait_for_each_other_however_long(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "DEFAULT_WAIT", 0)
    index = Index.build(DOCUMENTS, tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: index.add({str(number): "plum"}), range(8)))
    assert len(index) == 3 + 8


def test_an_index_and_a_pipeline_can_be_handed_to_another_process(tmp_path):
    indexes = [Index.build(DOCUMENTS, tmp_path), Index.build(DOCUMENTS, tokenizer=str.split)]
    ranker = Dirichlet(5) >> Prior({"a": 1, "b": 2, "c": 3}) >> RM3(2, 3, 0.5)
    expected = [naive.results(index.search("apple", ranker)) for index in indexes]
    child = subprocess.run(
        [sys.executable, "-c", SEARCH_EACH],
        input=pickle.dumps((indexes, ranker)),
        stdout=subprocess.PIPE,
        check=True,
    )
    returned = pickle.loads(child.stdout)
    assert list(map(naive.results, returned)) == expected
    with pytest.raises(StorageError, match="another process"):
        returned[0][0].explain()
