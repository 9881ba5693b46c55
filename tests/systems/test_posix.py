"""What macOS asks of an index's files, and a low limit on open files."""

import subprocess
import sys

import pytest

from ir_lm import Index
from ir_lm.storage.files import durable

MAP_MANY = """
import resource, sys
from pathlib import Path
from ir_lm.errors import StorageError
from ir_lm.storage.files.mapping import map_file

for limits in ((32, 400), (256, 256)):
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    try:
        print(len([map_file(Path(sys.argv[1])) for _ in range(300)]))
    except StorageError as error:
        print(error)
"""


def test_a_soft_limit_on_open_files_is_raised_and_a_hard_one_explained():
    pytest.importorskip("resource")
    output = subprocess.check_output([sys.executable, "-c", MAP_MANY, __file__], text=True)
    soft, hard = output.splitlines()
    assert soft == "300"
    assert "only 256 files open" in hard


def test_on_macos_every_file_of_a_commit_is_flushed_from_the_disks_cache(tmp_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    index = Index.build({"a": "moon"}, tmp_path)
    flushes = []
    monkeypatch.setattr(durable, "sys", type("sys", (), {"platform": "darwin"}))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: flushes.append(command))
    index.add({"b": "tide"})
    # The segment, the statistics and the manifest, and the folder before and after the rename.
    assert flushes == [51] * 5
