"""Backups of an index that others are writing, and writers that wait their turn."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ir_lm import DamagedError, Index, LockedError, ParameterError, StorageError, open_files
from ir_lm.cli.main import main
from ir_lm.storage.files import durable
from tests import naive

DOCUMENTS = {"a": "red apple", "b": "green apple", "c": "pear"}


@pytest.fixture
def live(tmp_path):
    return Index.build(DOCUMENTS, tmp_path / "live")


@pytest.fixture
def tireless_writer(live):
    """Adds two documents a commit without a pause, through a lock of its own as a process would."""
    stop = threading.Event()

    def write():
        index = Index.open(live.path)
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            index.add({f"x{number}": "plum", f"y{number}": "plum"})

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        yield
        stop.set()
        writing.result()


def test_a_backup_under_a_tireless_writer_is_one_whole_commit(live, tireless_writer, tmp_path):
    for number in range(20):
        live.backup(tmp_path / str(number))
        copy = Index.open(tmp_path / str(number))
        copy.verify()
        assert len(copy.search("plum", k=10**6)) == len(copy) - 3
        assert len(copy) % 2 == 1


def test_no_writer_is_kept_out_by_a_tireless_one(live, tireless_writer):
    def write(name):
        index = Index.open(live.path)
        for number in range(5):
            index.add({f"{name}{number}": "quince"})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, "pqr"))
    live.refresh()
    assert len(live.search("quince", k=100)) == 15


def test_the_caller_sets_the_wait(live, capsys):
    with live.snapshot.folder.writing(), ThreadPoolExecutor(1) as pool:
        with pytest.raises(LockedError, match=r"for 0\.01 s.*wait"):
            pool.submit(Index.open(live.path, wait=0.01).delete, "a").result()
        assert pool.submit(main, ["delete", str(live.path), "a", "--wait", "0"]).result() == 1
    assert "--wait" in capsys.readouterr().err
    with pytest.raises(ParameterError, match="wait"):
        Index.open(live.path, wait=-1)


def test_a_renewed_backup_copies_only_what_it_lacks_or_has_lost(live, tmp_path, monkeypatch):
    safe = tmp_path / "safe"
    live.add({"d": "plum"})
    live.backup(safe)
    spoilt = min(safe.glob("*.segment"))
    spoilt.write_bytes(spoilt.read_bytes()[:-1])
    live.add({"e": "apple"})
    with pytest.raises(StorageError, match="overwrite=True"):
        live.backup(safe)

    written = []
    write_new = durable.write_new
    monkeypatch.setattr(
        durable, "write_new", lambda path, data: written.append(path) or write_new(path, data)
    )
    live.backup(safe, overwrite=True)
    assert sum(path.suffix == ".segment" for path in written) == 2
    assert {file.name for file in safe.iterdir()} == {file.name for file in live.path.iterdir()}
    assert naive.results(Index.open(safe).search("apple")) == naive.results(live.search("apple"))


def test_a_damaged_index_does_not_replace_a_good_backup(live, tmp_path):
    live.backup(tmp_path / "safe")
    before = set(live.path.glob("*.segment"))
    live.add({"d": "plum " * 100})
    (segment,) = set(live.path.glob("*.segment")) - before
    content = bytearray(segment.read_bytes())
    content[-1] ^= 1
    open_files.remove(segment)
    segment.write_bytes(content)
    with pytest.raises(DamagedError):
        live.backup(tmp_path / "safe", overwrite=True)
    kept = Index.open(tmp_path / "safe")
    kept.verify()
    assert sorted(kept.ids()) == ["a", "b", "c"]


def test_a_backup_touches_neither_the_index_nor_other_files(live, tmp_path):
    with pytest.raises(StorageError, match="the index itself"):
        live.backup(live.path, overwrite=True)
    with pytest.raises(StorageError, match="holds other files"):
        live.backup(tmp_path, overwrite=True)


def test_the_shell_copies_an_index_without_its_tokenizer(tmp_path, capsys):
    def cut(text):
        return text.split("|")

    Index.build({"a": "red apple|pear"}, tmp_path / "live", tokenizer=cut)
    assert main(["backup", str(tmp_path / "live"), "--output", str(tmp_path / "safe")]) == 0
    assert "copied 1 document" in capsys.readouterr().out
    assert Index.open(tmp_path / "safe", tokenizer=cut).search("red apple").ids == ["a"]
