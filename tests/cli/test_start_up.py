"""What a new process loads, and where it can run."""

import os
import re
import subprocess
import sys

from ir_lm import Index
from ir_lm.cli.main import COMMANDS

WITHOUT_NUMBA = """
import sys
from ir_lm.cli.main import main

for command in ("--help", "search --help", "index --help", "evaluate qrels run"):
    assert main(command.split()) == 0
    assert "numba" not in sys.modules, command
"""
MAIN = "import sys; from ir_lm.cli.main import main; sys.exit(main())"


def python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def test_help_and_evaluate_never_load_numba(tmp_path):
    (tmp_path / "qrels").write_text("1 0 a 1\n")
    (tmp_path / "run").write_text("1 Q0 a 1 -2.5 tag\n")
    finished = python("-c", WITHOUT_NUMBA, cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert "AP" in finished.stdout


def test_help_describes_every_command_in_order(cli):
    described = re.findall(r"^\W ([a-z]+) +[A-Z][a-z]+\b", cli("--help").out, re.MULTILINE)
    assert described == [name for commands in COMMANDS.values() for name in commands]


def test_help_keeps_words_that_look_like_markup(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert cli("lm", "train", "--help").out.count("<unk>") == 2


def test_a_command_imports_no_other(tmp_path):
    program = "import sys; from ir_lm.cli.main import main; main(); print(*sys.modules)"
    loaded = python("-c", program, "evaluate", "--help").stdout.split()
    assert "ir_lm.cli.commands.evaluate" in loaded
    assert "ir_lm.cli.commands.search" not in loaded


def test_it_runs_where_no_folder_can_hold_compiled_code(tmp_path):
    Index.build({"a": "text"}, tmp_path / "index")
    (tmp_path / "file").touch()
    nowhere = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file")}
    finished = python("-c", MAIN, "analyze", tmp_path / "index", "The apples", env=nowhere)
    assert (finished.returncode, finished.stdout) == (0, "the appl\n")
    assert finished.stderr.count("NUMBA_CACHE_DIR") == 1
    assert finished.stderr.count("compiling") == 1
