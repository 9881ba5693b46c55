"""The command behaves alike under every shell, and names things alike on every system."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ir_lm import Index, parse_ranking
from ir_lm.cli import spelling
from ir_lm.cli.options.arguments import expanded
from ir_lm.errors import ParameterError
from ir_lm.evaluation.reports.folder import distinct_tags
from ir_lm.formats.io.output import replacing
from ir_lm.parameters.values import read_value, write_value
from ir_lm.ranking.spelling.syntax import split_ranking

COMMAND = [sys.executable, "-m", "ir_lm"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {
        "old [1]/a.txt": "moon",
        "old [1]/b.txt": "tide",
        "new/a.txt": "sea",
        "qrels": "1 0 a 1\n",
        "one.run": "1 Q0 a 1 2 one\n",
        "潮.run": "1 Q0 b 1 2 two\n",
    }
    for name, text in contents.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def test_only_what_names_no_file_is_a_pattern():
    assert expanded(["*.run", "-", "qrel?", "*.none"]) == (
        "one.run",
        "潮.run",
        "-",
        "qrels",
        "*.none",
    )
    assert [Path(path).name for path in expanded(["old [1]/*"])] == ["a.txt", "b.txt"]


def test_wildcards_are_expanded_and_ids_have_forward_slashes(cli):
    assert cli("index", Path("*", "*.txt"), "--index", "index").status == 0
    assert sorted(Index.open("index").ids()) == ["b", "new/a.txt", "old [1]/a.txt"]
    assert cli("index", "new", "old [1]", "--index", "both").status == 0
    assert sorted(Index.open("both").ids()) == ["b", "new/a.txt", "old [1]/a.txt"]


@pytest.mark.parametrize(
    "command", ["evaluate qrels *.run", "experiment --qrels qrels --run *.run"]
)
def test_a_wildcard_names_runs(cli, command):
    printed = cli(*command.split()).out
    assert "one.run" in printed
    assert "潮.run" in printed


def test_redirected_output_is_utf8_with_line_feeds_whatever_the_code_page():
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [*COMMAND, "evaluate", "qrels", "潮.run", "-m", "AP", "--table", "csv"]
    printed = subprocess.run(command, capture_output=True, env=narrow).stdout
    assert printed.decode().startswith("measure,潮.run\nAP,0")
    failed = subprocess.run(
        [*COMMAND, "evaluate", "海", "one.run"], capture_output=True, env=narrow
    )
    assert "海" in failed.stderr.decode()


@pytest.mark.parametrize("command", ["evaluate qrels one.run", "fuse *.run -o -"])
def test_a_reader_that_leaves_early_causes_no_message(command):
    reading, writing = os.pipe()
    os.close(reading)
    finished = subprocess.run([*COMMAND, *command.split()], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (finished.returncode, finished.stderr) == (141, b"")


def test_a_command_is_quoted_for_the_command_prompt(monkeypatch):
    monkeypatch.setattr(spelling, "sys", type("sys", (), {"platform": "win32"}))
    arguments = ["-k", r"C:\data\a.txt", "year>=2000", '"a b" c', "my files\\", ""]
    assert spelling.as_typed(arguments) == (
        r'-k C:\data\a.txt "year>=2000" ' + '"""a b"" c" ' + r'"my files\\" ""'
    )


def test_a_quoted_command_comes_back_from_the_systems_shell():
    arguments = ["year>=2000", "a & b", '"a > b" c', "it's", "my files\\", "", "*"]
    program = [sys.executable, "-c", "import sys; print(sys.argv[1:])"]
    printed = subprocess.check_output(spelling.as_typed([*program, *arguments]), shell=True)
    assert printed.decode().strip() == str(arguments)


def test_the_null_device_takes_a_result():
    with replacing(os.devnull) as file:
        file.write(b"unwanted")
    assert not Path(os.devnull).is_file()


def test_no_run_is_named_as_a_device():
    names = ["aux", "NUL.v2", "com1.run", "console", "a:b"]
    tags = distinct_tags(names, is_reserved=lambda _: False)
    assert list(tags.values()) == ["aux_", "NUL_.v2", "com1_", "console", "a_b"]


@pytest.mark.parametrize("path", [r"C:\Users\new\model", r"D:\Program Files (x86)\m", r"\\host\m"])
def test_a_ranking_may_name_a_path_of_windows(path):
    for written in (path, write_value(path)):
        _, stage, _ = split_ranking(f"bm25+rerank:model={written},depth=5+rm3")
        assert read_value(stage.settings["model"]) == path


def test_backslashes_in_quotes_get_advice():
    with pytest.raises(ParameterError, match="with / in a path"):
        parse_ranking(r"fields:weights='C:\Users\me'")
