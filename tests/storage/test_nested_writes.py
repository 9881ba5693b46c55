"""A write from inside a write, or after a fork during one, works or is refused. It never hangs."""

import os
import pickle
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from ir_lm import Index
from ir_lm.errors import LockedError, StorageError
from ir_lm.formats.documents import batches
from ir_lm.storage.files import folder
from ir_lm.storage.writer import builder

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
CHILDS_PATIENCE = 60


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(folder, "DEFAULT_WAIT", 0.01)


@pytest.fixture(params=["disk", "memory"])
def index(request, tmp_path):
    return Index.build({"a": "apple"}, tmp_path / "index" if request.param == "disk" else None)


def documents_then(action):
    yield "b", "pear"
    action()
    yield "c", "plum"


def fork():
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(CHILDS_PATIENCE)
    return child


def start_child(succeeds):
    child = fork()
    if child == 0:
        try:
            os._exit(0 if succeeds() else 1)
        finally:
            os._exit(2)
    return child


def exit_code(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def is_locked(path):
    """Asks from another thread, which the file's lock alone keeps out."""
    with ThreadPoolExecutor(1) as pool:
        return isinstance(pool.submit(Index.open(path).delete, []).exception(), LockedError)


@pytest.mark.parametrize(
    "write",
    [lambda it: it.delete("a"), lambda it: it.add({"d": "fig"}), lambda it: it.compact()],
)
def test_a_write_from_inside_add_is_refused_and_changes_nothing(index, write):
    with pytest.raises(LockedError, match="from inside a write"):
        index.add(documents_then(lambda: write(index)))
    assert not index.refresh()
    index.add({"e": "lime"})
    assert index.ids() == ["a", "e"]


def test_the_same_folder_is_known_by_another_name(tmp_path):
    index = Index.build({"a": "apple"}, tmp_path / "index")
    other = Index.open(tmp_path / "index" / ".." / "index")
    with pytest.raises(LockedError, match="from inside a write"):
        index.add(documents_then(lambda: other.delete("a")))


def test_another_index_can_be_written_from_inside_add(index):
    other = Index.build({"x": "fig"})
    index.add(documents_then(lambda: other.add({"y": "lime"})))
    assert (len(index), len(other)) == (3, 2)


def test_two_writes_that_need_each_other_do_not_wait_for_ever(index):
    other, both_writing = Index.build({"a": "fig"}), threading.Barrier(2)

    def cross(own, theirs):
        def delete_theirs():
            both_writing.wait()
            with pytest.raises(LockedError, match="another writer"):
                theirs.delete("a")
            both_writing.wait()

        own.add(documents_then(delete_theirs))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(cross, [index, other], [other, index]))
    assert (len(index), len(other)) == (3, 3)


def test_pickling_inside_add_gives_the_last_commit(index):
    copies = []
    index.add(documents_then(lambda: copies.append(pickle.loads(pickle.dumps(index)))))
    assert copies[0].ids() == ["a"]
    copies[0].add({"d": "fig"})
    copies[0].verify()


@needs_fork
def test_a_child_forked_during_a_write_is_another_writer(index):
    def write_in_child():
        with suppress(LockedError):
            index.add({"d": "fig"}, threads=1)
        # In memory it has a copy of its own. On disk its parent has the lock.
        return index.ids() == (["a"] if index.path else ["a", "d"])

    def fork_and_wait():
        assert exit_code(start_child(write_in_child)) == 0
        assert not index.path or is_locked(index.path)

    index.add(documents_then(fork_and_wait), threads=1)
    assert index.ids() == ["a", "b", "c"]


@needs_fork
def test_a_child_does_not_keep_the_lock_of_a_parent_that_died(tmp_path):
    index = Index.build({"a": "apple"}, tmp_path)
    (started, tell_started), (finish, tell_finish) = os.pipe(), os.pipe()

    def linger():
        os.write(tell_started, b".")
        return os.read(finish, 1)

    def fork_and_die():
        start_child(linger)
        os.read(started, 1)
        os._exit(0)

    try:
        assert exit_code(start_child(lambda: index.add(documents_then(fork_and_die)))) == 0
        assert not is_locked(tmp_path)
    finally:
        os.write(tell_finish, b".")
        for descriptor in (started, tell_started, finish, tell_finish):
            os.close(descriptor)


@needs_fork
@pytest.mark.parametrize("child_does", ["exit", "go on"])
def test_a_child_neither_finishes_nor_undoes_its_parents_write(tmp_path, monkeypatch, child_does):
    monkeypatch.setattr(batches, "BATCH_SIZE", 1)
    monkeypatch.setattr(builder, "MAX_DOCUMENTS", 1)
    index, parent = Index.build({"a": "apple"}, tmp_path), os.getpid()

    def documents():
        yield from ((id, "pear") for id in "bcde")
        assert len(list(tmp_path.glob("*.segment"))) > 1
        if child := fork():
            assert exit_code(child) == 0
            assert is_locked(tmp_path)
        elif child_does == "exit":
            raise SystemExit
        yield "f", "plum"

    stopped = False
    try:
        index.add(documents(), threads=2)
    except (SystemExit, StorageError):
        stopped = True
    finally:
        if os.getpid() != parent:
            os._exit(0 if stopped else 1)
    index.verify()
    assert sorted(index.ids()) == list("abcdef")
