"""A command still writes its files when the reader of its figures leaves early, as `head` does."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ir_lm import Index

FILES = {
    "docs.tsv": "a\tthe moon pulls the tide\nb\ta river meets the sea\n",
    "topics.tsv": "1\tmoon\n2\triver\n",
    "qrels": "1 0 a 1\n2 0 b 1\n",
    "run": "1 Q0 a 1 2.0 mine\n2 Q0 b 1 2.0 mine\n",
    "study.toml": """
        systems = ["jm", "bm25"]
        collections.small = { docs = "docs.tsv", topics = "topics.tsv", qrels = "qrels" }
    """,
}


@pytest.fixture
def closed_pipe():
    """The writing end of a pipe whose reader has left."""
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    "command",
    [
        "experiment --index index --topics topics.tsv --qrels qrels --model jm --output out",
        "experiment --study study.toml --output out",
        "tune index topics.tsv qrels --mu 10,100 --folds 2 --output out",
        "ranks qrels run 1 --plot out.png",
    ],
)
def test_the_output_is_written(command, closed_pipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    Index.build("docs.tsv", "index").close()
    # Unbuffered, the very first line finds the pipe closed.
    program = [sys.executable, "-u", "-m", "ir_lm"]
    arguments = command.split()
    finished = subprocess.run([*program, *arguments], stdout=closed_pipe)
    assert finished.returncode == 141
    assert Path(arguments[-1]).exists()


def test_an_index_is_built_though_nobody_reads_the_notices(closed_pipe, tmp_path):
    (tmp_path / "docs.jsonl").write_text('{"id": "d1", "text": "tides"}\n')
    command = [sys.executable, "-m", "ir_lm", "index", "docs.jsonl", "--index", "index"]
    finished = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=closed_pipe, cwd=tmp_path)
    assert finished.returncode == 0
    with Index.open(tmp_path / "index") as index:
        assert index.search("tides").ids == ["d1"]
