"""Any cut or altered byte is reported, and never changes a result or crashes a kernel."""

import shutil
from contextlib import suppress

import numpy as np
import pytest
from msgspec.structs import replace

from ir_lm import Index
from ir_lm.errors import DamagedError, StorageError
from ir_lm.storage.files.folder import LOCK_NAMES, MemoryFolder
from ir_lm.storage.files.manifest import MANIFEST_NAME, encode_manifest
from ir_lm.storage.reader import reports
from ir_lm.storage.reader.snapshot import Snapshot
from tests.storage.damage import READINGS, small_index

KINDS = ["json", "segment", "deletions", "statistics"]


@pytest.fixture
def path(tmp_path):
    return small_index(tmp_path / "index").path


def file_of(path, kind):
    (file,) = path.glob(f"*.{kind}")
    return file


def versions(path, kind, step=1):
    """Folders in which one file has a flipped bit, is cut short, or has grown."""
    files = {file.name: file.read_bytes() for file in path.iterdir()}
    name = file_of(path, kind).name
    data = files[name]
    for at in range(0, len(data), step):
        flipped = data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]
        yield MemoryFolder(files | {name: flipped})
        yield MemoryFolder(files | {name: data[:at]})
    yield MemoryFolder(files | {name: data + b"\n"})


def test_these_are_all_the_files(path):
    assert {file for file in path.iterdir() if file.name not in LOCK_NAMES} == {
        file_of(path, kind) for kind in KINDS
    }


@pytest.mark.parametrize("kind", KINDS)
def test_verify_reports_every_byte(path, kind):
    for folder in versions(path, kind):
        with pytest.raises(StorageError, match=r"damaged|format version"):
            reports.verify(folder)


@pytest.mark.parametrize("kind", KINDS)
def test_reading_gives_the_right_answer_or_an_error(path, kind):
    expected = [read(Index.open(path)) for read in READINGS]
    for folder in versions(path, kind, step=37):
        with suppress(StorageError):
            index = Index(Snapshot.latest(folder))
            for read, answer in zip(READINGS, expected, strict=True):
                with suppress(DamagedError):
                    assert read(index) == answer


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("harm", ["remove", "empty", "swap"])
def test_a_missing_empty_or_foreign_file_is_named(path, tmp_path, kind, harm):
    file = file_of(path, kind)
    if harm == "remove":
        file.unlink()
    elif harm == "empty":
        file.write_bytes(b"")
    else:
        other = Index.build({str(number): "other" for number in range(5)}, tmp_path / "other")
        other.delete("2")
        shutil.copy(file_of(other.path, kind), file)
    with pytest.raises(DamagedError, match=file.name):
        Index.open(path)


@pytest.mark.parametrize(
    ("array", "what"),
    [
        ("token_codes", "tokens"),
        ("field_bounds", "fields"),
        ("rows", "rows"),
        ("facet_documents", "metadata"),
        ("facet_keys", "metadata"),
        ("block_starts", "skip lists"),
        ("posting_blocks", "blocks"),
        ("stored_starts", "chunks"),
        ("ids_starts", "ids"),
    ],
)
def test_verify_reports_wrong_numbers_under_right_checksums(monkeypatch, array, what):
    save = MemoryFolder.save

    def save_wrongly(self, kind, arrays, settings):
        if kind == "segment":
            arrays = arrays | {array: np.full_like(arrays[array], 200)}
        return save(self, kind, arrays, settings)

    monkeypatch.setattr(MemoryFolder, "save", save_wrongly)
    index = Index.build([{"id": "a", "title": "red", "text": "red apple", "year": 1999}])
    with pytest.raises(DamagedError, match=f"its {what} do not agree"):
        index.verify()


def test_verify_reports_the_statistics_of_another_commit():
    index = small_index()
    before = index.snapshot
    stale = before.folder.load(before.manifest.statistics)
    index.delete("2")
    folder, manifest = index.snapshot.folder, index.snapshot.manifest
    statistics = folder.save("statistics", stale, stale.settings)
    folder.commit(encode_manifest(replace(manifest, statistics=statistics)))
    with pytest.raises(DamagedError, match="statistics are not those"):
        index.verify()


def alter_last_byte(file):
    with file.open("r+b") as opened:
        opened.seek(-1, 2)
        opened.write(b"\x7f")


def test_verify_sees_damage_done_after_opening(path):
    index = Index.open(path)
    index.verify()
    alter_last_byte(file_of(path, "segment"))
    with pytest.raises(DamagedError):
        index.verify()


def test_a_merge_does_not_launder_damage(path):
    alter_last_byte(file_of(path, "segment"))
    with pytest.raises(DamagedError):
        Index.open(path).compact()


@pytest.mark.parametrize("harm", [lambda file: file.write_text("{"), lambda file: file.unlink()])
def test_a_writer_keeps_the_files_of_a_lost_manifest_so_that_it_can_be_restored(path, harm):
    index, manifest = Index.open(path), (path / MANIFEST_NAME).read_bytes()
    harm(path / MANIFEST_NAME)
    with pytest.raises(StorageError):
        index.add({"new": "text"})
    (path / MANIFEST_NAME).write_bytes(manifest)
    Index.open(path).verify()


def test_a_damaged_index_can_be_overwritten(path):
    (path / MANIFEST_NAME).write_text("{")
    assert Index.build({"new": "text"}, path, overwrite=True).ids() == ["new"]
    assert len(list(path.glob("*.segment"))) == 1


def test_a_newer_format_asks_for_an_upgrade(path):
    manifest = path / MANIFEST_NAME
    manifest.write_bytes(manifest.read_bytes().replace(b'"format":', b'"format":9', 1))
    with pytest.raises(StorageError, match="upgrade"):
        Index.open(path)
