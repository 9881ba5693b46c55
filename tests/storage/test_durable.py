"""Writing a file whose pieces are large enough to go to the disk a stretch at a time."""

import errno
from unittest import mock

import pytest

from ir_lm.storage.files import durable


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(durable, "_STRETCH_BYTES", 4)


def test_pieces_of_any_size_are_written_whole(tmp_path):
    pieces = [bytes(range(size)) for size in range(14)]
    durable.write_new(tmp_path / "file", pieces)
    assert (tmp_path / "file").read_bytes() == b"".join(pieces)


def test_a_failure_that_the_disk_reports_only_once_is_raised(tmp_path):
    outcomes = [OSError(errno.EIO, "Input/output error"), None, None]
    with mock.patch("os.fsync", side_effect=outcomes), pytest.raises(OSError, match="Input/output"):
        durable.write_new(tmp_path / "file", [bytes(10)])
