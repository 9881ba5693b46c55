"""Control codes in users' text reach files and pipes exactly, and never reach a terminal."""

import io
import json
import re
import sys
from pathlib import Path

import pytest

from ir_lm import Index, NgramModel, read_run
from ir_lm.cli.main import main

# Escape, bell, delete, the one-character form of "escape [", and right-to-left override.
ODD = "\x1b[2J\x07\x7f\x9b\u202e"
CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
OWN_BOLD = re.compile("\x1b\\[[01]m")


class Terminal(io.BytesIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Index.build([{"id": f"d{ODD}", "text": f"tide {ODD} pool", f"key{ODD}": 1}], "index")
    NgramModel.train([f"tide w{ODD}"] * 2, 2, pretokenized=True).save("model")
    Path("topics").write_text(f"q{ODD}\ttide\n", "utf-8")
    Path("qrels").write_text(f"q{ODD} 0 d{ODD} 1\nabsent{ODD} 0 d 1\n", "utf-8")
    Path("run").write_text(f"q{ODD} Q0 d{ODD} 1 1 t\n", "utf-8")
    Path("bags").write_text(f"w{ODD} tide\n", "utf-8")


WITH_JSON = [
    "search index tide",
    "info index",
    "evaluate qrels run -q",
    "lm predict model tide",
    "lm phrases model",
    "lm order model bags",
]


@pytest.mark.parametrize("command", WITH_JSON)
def test_json_escapes_them_and_holds_the_same_text(cli, command):
    printed = cli(*command.split(), "--json").out
    assert not CONTROL.search(printed)
    assert json.dumps(ODD)[1:-1] in json.dumps(json.loads(printed))


@pytest.mark.parametrize(
    "command",
    [
        *WITH_JSON,
        "evaluate qrels run -q --table csv",
        "lm sample model --seed 1",
        "lm convert model --output -",
        "run index topics --output -",
    ],
)
def test_a_terminal_is_sent_none(command, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(Terminal()))
        assert main(command.split()) == 0
        shown = sys.stdout.buffer.getvalue().decode()
    assert "[2J" in shown
    assert not CONTROL.search(OWN_BOLD.sub("", shown) + capsys.readouterr().err)


def test_a_piped_run_has_the_exact_ids(cli):
    Path("piped").write_text(cli("run", "index", "topics", "--output", "-").out, "utf-8")
    assert read_run("piped")[f"q{ODD}"].ids == [f"d{ODD}"]


def test_binary_output_is_kept_from_a_terminal(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(Terminal()))
        assert main(["export", "ciff", "index", "--output", "-"]) == 1
    assert "name a file" in capsys.readouterr().err
