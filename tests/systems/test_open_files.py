"""Files that are open are replaced and removed, which takes work only on Windows."""

import gc
import os
import shutil
from pathlib import Path

import pytest

from ir_lm import Index, NgramModel, load_model, open_files
from ir_lm.errors import InputError, StorageError
from ir_lm.formats.documents.left_out import LeftOut
from ir_lm.formats.documents.listing import list_files
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.patterns import FilePatterns
from ir_lm.formats.documents.receipts import hash_file
from ir_lm.formats.io.index_names import LOCK_NAMES, MANIFEST_NAME
from ir_lm.formats.io.output import replacing

DOCUMENTS = {"a": "red apple", "b": "green pear", "c": "plum", "d": "fig", "x": "secret"}
only_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows holds on to open files")


@pytest.fixture
def folder(tmp_path):
    """Its name is in no code page."""
    return tmp_path / "índice 索引"


@pytest.fixture
def briefly_open(monkeypatch):
    """Opens a file as another program would, until someone has had to wait for it."""

    def hold(path):
        file = path.open("rb")
        monkeypatch.setattr(open_files.time, "sleep", lambda _: file.close())
        return file

    return hold


def strays(index):
    used = {Path(file.name).name for file in index.snapshot.files()}
    return {file.name for file in index.path.iterdir()} - used - {MANIFEST_NAME, *LOCK_NAMES}


def test_a_commit_outwaits_a_reader_of_the_manifest(folder, briefly_open):
    index = Index.build(DOCUMENTS, folder)
    with briefly_open(folder / MANIFEST_NAME):
        index.delete("x")
    assert "x" not in Index.open(folder)


def test_a_result_outwaits_a_reader_of_the_old_one(tmp_path, briefly_open):
    path = tmp_path / "result"
    path.write_bytes(b"old")
    with briefly_open(path), replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"


@only_windows
def test_a_commit_that_is_kept_out_for_good_says_so_and_changes_nothing(folder, monkeypatch):
    index = Index.build(DOCUMENTS, folder)
    monkeypatch.setattr(open_files, "_PATIENCE_SECONDS", 0.01)
    with (folder / MANIFEST_NAME).open("rb"), pytest.raises(StorageError, match="cannot write"):
        index.delete("x")
    assert "x" in Index.open(folder)
    gc.collect()  # The error's frames hold the files of the commit that failed.
    assert not strays(index)


def test_compact_leaves_no_file_with_the_deleted_text(folder):
    index = Index.build(DOCUMENTS, folder)
    index.delete("x")
    index.compact()
    assert not strays(index)
    assert not any(b"secret" in file.read_bytes() for file in folder.iterdir())


def test_old_files_stay_readable_and_go_with_their_last_reader(folder):
    Index.build(DOCUMENTS, folder).close()
    with Index.open(folder) as reader:
        Index.build({"n": "new"}, folder, overwrite=True).close()
        writer = Index.build({"n": "newer"}, folder, overwrite=True)
        assert reader.document("x").text == "secret"
    assert not strays(writer)
    writer.close()
    shutil.rmtree(folder)


@only_windows
def test_a_file_that_another_program_holds_goes_at_the_next_write(folder):
    index = Index.build(DOCUMENTS, folder)
    (segment,) = folder.glob("*.segment")
    with segment.open("rb"):
        index.delete("x")
        index.compact()
    assert strays(index) == {segment.name}
    index.compact()
    assert not strays(index)


def test_a_backup_is_mended_while_it_is_open(folder, tmp_path):
    index = Index.build(DOCUMENTS, folder)
    index.backup(tmp_path / "copy")
    (segment,) = (tmp_path / "copy").glob("*.segment")
    segment.write_bytes(segment.read_bytes()[:-1] + b"!")
    with open_files.open_removable(segment):
        index.backup(tmp_path / "copy", overwrite=True)
    Index.open(tmp_path / "copy").verify()


def broken():
    yield "a", "text"
    raise InputError("broken")


@pytest.mark.parametrize("fails", ["while reading", "once its segments are open"])
def test_a_failed_build_leaves_no_folder_even_while_its_error_is_kept(folder, fails):
    repeated = [(str(number % 2999), f"word{number} " * 200) for number in range(3000)]
    with pytest.raises(InputError) as kept:
        Index.build(broken() if fails == "while reading" else repeated, folder, memory="1MB")
    assert kept.value.__traceback__
    assert not folder.exists()


def test_a_loaded_model_can_be_saved_over(tmp_path):
    path = tmp_path / "model.lm"
    NgramModel.train(["the cat sat"], order=2, smoothing="jm").save(path)
    loaded = load_model(path)
    before = loaded.prob("cat")
    loaded.save(path)
    NgramModel.train(["a dog ran"], order=1, smoothing="jm").save(path)
    assert (loaded.prob("cat"), load_model(path).order) == (before, 1)


def test_a_files_stamp_is_the_same_listed_or_open_even_while_it_is_written(tmp_path):
    with (tmp_path / "log.txt").open("wb", buffering=0) as log:
        log.write(b"a line")
        os.utime(log.name, (1e9, 1e9))
        (listed,) = list_files(str(tmp_path), ReadOptions(), FilePatterns(ReadOptions()), LeftOut())
        assert listed.stamp == hash_file(listed.path).stamp
