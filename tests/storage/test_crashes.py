"""A writer that fails or is killed at any step leaves exactly the old or the new state."""

import errno
import gc
import os
import shutil
import signal
import stat
import warnings
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from unittest import mock

import pytest

from ir_lm import Index
from ir_lm.errors import StorageError
from ir_lm.storage.files.folder import LOCK_NAMES
from ir_lm.storage.files.manifest import MANIFEST_NAME
from ir_lm.storage.writer.merge import MERGE_FACTOR
from tests import naive
from tests.released.test_recorded import unpack

needs_posix = pytest.mark.skipif(
    os.name != "posix", reason="Windows has no fork, no resource limits and no fsync of a folder"
)

OPERATIONS = {
    "build": lambda path: Index.build({"n": "new pear"}, path, threads=1),
    "overwrite": lambda path: Index.build({"n": "new pear"}, path, overwrite=True, threads=1),
    "replace and merge": lambda path: Index.open(path).add(
        {"0-0": "pear pear", "n": "new apple"}, duplicates="replace", threads=1
    ),
    "delete": lambda path: Index.open(path).delete(["1-1", "2-0", "2-1"]),
    "compact": lambda path: Index.open(path).compact(threads=1),
}
WRITES_PER_STEP = 32


class Steps:
    """Calls `fault` at one of the writer's calls to the file system."""

    def __init__(self, failing, fault):
        self.failing, self.fault, self.taken = failing, fault, 0

    def take(self):
        self.taken += 1
        if self.taken - 1 == self.failing:
            self.fault()

    def around(self, function):
        def call(*arguments, **keywords):
            self.take()
            result = function(*arguments, **keywords)
            self.take()
            return result

        return call

    def opening(self, open_file):
        @contextmanager
        def tearing(file):
            def write(piece):
                if next(writes) % WRITES_PER_STEP == 0:
                    half = len(piece) // 2
                    file.write(piece[:half])
                    file.flush()
                    self.take()
                    piece = piece[half:]
                file.write(piece)

            with file:
                writes = count()
                self.take()
                yield mock.Mock(write=write, flush=file.flush, fileno=file.fileno)

        def call(path, mode="r", *arguments, **keywords):
            file = open_file(path, mode, *arguments, **keywords)
            return file if "r" in mode else tearing(file)

        return call

    @contextmanager
    def installed(self):
        with ExitStack() as stack:
            # Waiting for the disk would only slow this down: a killed process loses no page.
            stack.enter_context(mock.patch("os.fsync", lambda _: self.take()))
            for name in ("replace", "unlink"):
                stack.enter_context(mock.patch.object(os, name, self.around(getattr(os, name))))
            stack.enter_context(mock.patch.object(Path, "open", self.opening(Path.open)))
            yield self


def state(path):
    if not (path / MANIFEST_NAME).exists():
        return None
    index = Index.open(path)
    index.verify()
    documents = {each.id: each.text for each in index.documents()}
    results = naive.results(index.search("apple pear", k=99))
    info = index.info()
    return documents, results, info["segments"], info["format_version"]


def leftovers(path):
    if os.name == "nt":
        gc.collect()  # A caught error's frames hold their files, which keeps them in the folder.
    used = {Path(file.name).name for file in Index.open(path).snapshot.files()}
    return {file.name for file in path.iterdir()} - used - {MANIFEST_NAME, *LOCK_NAMES}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """One segment short of a merge."""
    path = tmp_path_factory.mktemp("original") / "index"
    batches = [
        {f"{batch}-{row}": "apple " * row + "pear" for row in range(5)}
        for batch in range(MERGE_FACTOR - 1)
    ]
    index = Index.build(batches[0], path)
    for batch in batches[1:]:
        index.add(batch)
    index.delete("3-3")
    return path


class Trial:
    def __init__(self, name, original, path):
        self.name, self.original, self.path = name, original, path
        self.reset()
        self.old = state(path)
        with Steps(None, None).installed() as steps:
            self.run()
        self.new, self.steps = state(path), steps.taken
        assert self.new != self.old

    def reset(self):
        shutil.rmtree(self.path, ignore_errors=True)
        if self.name != "build":
            shutil.copytree(self.original, self.path)

    def run(self):
        OPERATIONS[self.name](self.path)

    def check_every_step(self, fail_at):
        committed = []
        for step in range(self.steps):
            self.reset()
            fail_at(step)
            found = state(self.path)
            assert found in (self.old, self.new), step
            committed.append(found == self.new)
            with mock.patch("os.fsync"):
                if found == self.old:
                    self.run()
                    assert state(self.path) == self.new
                else:
                    Index.open(self.path).delete([])
            assert not leftovers(self.path)
        assert committed == sorted(committed)
        assert set(committed) == {False, True}


@pytest.fixture(params=OPERATIONS)
def trial(request, original, tmp_path, record_property):
    trial = Trial(request.param, original, tmp_path / "index")
    record_property("steps", trial.steps)
    return trial


def in_a_child(work):
    """The exit code of a forked copy of this process; negative for a signal."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            os._exit(work() or 0)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def test_the_add_really_merges(original, tmp_path):
    trial = Trial("replace and merge", original, tmp_path / "index")
    assert (trial.old[2], trial.new[2]) == (MERGE_FACTOR - 1, 1)


def kill_at_every_step(trial):
    def work(step):
        with Steps(step, lambda: os.kill(os.getpid(), signal.SIGKILL)).installed():
            trial.run()

    def kill_at(step):
        assert in_a_child(lambda: work(step)) == -signal.SIGKILL

    trial.check_every_step(kill_at)


@needs_posix
def test_sigkill_at_every_step(trial):
    kill_at_every_step(trial)


@pytest.mark.parametrize("name", ["delete", "replace and merge", "compact"])
@needs_posix
def test_sigkill_at_every_step_of_an_upgrade(name, original, tmp_path):
    unpack(1, tmp_path)
    trial = Trial(name, tmp_path / "nearly-merged", tmp_path / "index")
    fresh = Trial(name, original, tmp_path / "fresh")
    assert trial.old == (*fresh.old[:-1], 1)
    assert trial.new == fresh.new
    kill_at_every_step(trial)


def test_a_full_disk_at_every_step(trial):
    def no_space():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fail_at(step):
        with Steps(step, no_space).installed():
            try:
                trial.run()
            except StorageError as error:
                assert "No space left" in str(error)
            else:
                assert state(trial.path) == trial.new
        if trial.old and state(trial.path) == trial.old:
            assert not leftovers(trial.path)

    trial.check_every_step(fail_at)


def test_an_interrupt_at_every_step(original, tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    def fail_at(step):
        with Steps(step, interrupt).installed(), pytest.raises(KeyboardInterrupt):
            trial.run()

    trial = Trial("delete", original, tmp_path / "index")
    trial.check_every_step(fail_at)


@pytest.mark.parametrize("limit", [0, 300])
@needs_posix
def test_a_real_limit_on_file_size(trial, limit):
    import resource

    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with suppress(StorageError):
            trial.run()
            return 1

    trial.reset()
    assert in_a_child(work) == 0
    assert state(trial.path) == trial.old
    assert not leftovers(trial.path) if trial.old else not trial.path.exists()


@needs_posix
def test_everything_reaches_the_disk_before_the_commit_and_the_commit_before_any_removal(trial):
    events, replace, unlink = [], os.replace, os.unlink

    def fsync(descriptor):
        status = os.fstat(descriptor)
        events.append("folder" if stat.S_ISDIR(status.st_mode) else (status.st_ino, status.st_size))

    def removing(path):
        unlink(path)
        events.append("remove")

    trial.reset()
    before = set(trial.path.glob("*.*")) - {trial.path / MANIFEST_NAME}
    with (
        mock.patch("os.fsync", fsync),
        mock.patch("os.replace", lambda *paths: (replace(*paths), events.append("commit"))),
        mock.patch("os.unlink", removing),
    ):
        trial.run()
    commit = events.index("commit")
    assert events[commit - 1] == events[commit + 1] == "folder"
    assert "remove" not in events[:commit]
    for file in set(trial.path.iterdir()) - before - {trial.path / name for name in LOCK_NAMES}:
        assert (file.stat().st_ino, file.stat().st_size) in events[:commit]
