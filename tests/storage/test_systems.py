"""What other operating systems ask of an index's files."""

import subprocess
import sys

import pytest

from ir_lm import Index
from ir_lm.storage.files import durable

MAP_MANY = """
import resource, sys
from pathlib import Path
from ir_lm.storage.files.mapping import map_file

resource.setrlimit(resource.RLIMIT_NOFILE, (32, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
print(len([map_file(Path(sys.argv[1])) for _ in range(300)]))
"""


def test_more_files_are_mapped_than_the_limit_first_allows():
    pytest.importorskip("resource")
    assert subprocess.check_output([sys.executable, "-c", MAP_MANY, __file__]).strip() == b"300"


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
