"""Messages name an option as the caller spells it."""

import ast
import pickle
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

import ir_lm
from ir_lm.cli import spelling
from ir_lm.cli.main import _make_app
from ir_lm.cli.spelling import IRREGULAR_FLAGS, as_flag

PACKAGE = Path(ir_lm.__file__).parent
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")


def flags_under(app):
    if app.default_command is not None:
        for argument in app.assemble_argument_collection():
            yield from argument.names
    for name in app:
        if not name.startswith("-"):
            yield from flags_under(app[name])


@cache
def all_flags():
    return set(flags_under(_make_app(None)))


@cache
def library_nodes():
    return [
        (f"{path.relative_to(PACKAGE)}:{getattr(node, 'lineno', 0)}", node)
        for path in sorted(PACKAGE.rglob("*.py"))
        if not path.is_relative_to(PACKAGE / "cli")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
    ]


def test_every_option_that_a_message_names_is_a_flag():
    spelt = {}
    for place, node in library_nodes():
        match node:
            case ast.Call(ast.Name("option"), [ast.Constant(name), ast.Constant(False)]):
                spelt[place, name] = as_flag(name, False)
            case ast.Call(ast.Name("option"), [ast.Constant(name), *_]):
                spelt[place, name] = as_flag(name, ...)
    assert spelt
    # PyTerrier's transformers can be used only from Python.
    spelt = {key: flag for key, flag in spelt.items() if "pyterrier" not in key[0]}
    assert {key: flag for key, flag in spelt.items() if flag not in all_flags()} == {}
    assert set(IRREGULAR_FLAGS.values()) <= all_flags()


def test_no_message_of_the_library_spells_a_flag():
    docstrings = {node.value for _, node in library_nodes() if isinstance(node, ast.Expr)}
    spelt = [
        (place, flag)
        for place, node in library_nodes()
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
        for flag in FLAG.findall(node.value)
        if flag in all_flags()
    ]
    assert spelt == []


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("id_field", ..., "--id-field"),
        ("lambda_", 0.5, "--lambda 0.5"),
        ("k", 10, "-k 10"),
        ("stopwords", None, "--stopwords none"),
        ("columns", ["id", "text"], "--columns id,text"),
        ("grid", {"mu": [100, 500]}, "--sweep mu=100,500"),
        ("grid", {"mu": None}, "--sweep mu"),
        ("exclude", "*.md", "--exclude '*.md'"),
    ],
)
def test_a_value_is_written_as_a_posix_shell_takes_it(name, value, expected, monkeypatch):
    monkeypatch.setattr(spelling, "sys", SimpleNamespace(platform="linux"))
    assert as_flag(name, value) == expected


def test_the_spelling_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(as_flag)) is as_flag


def test_one_mistake_is_spelt_for_the_shell_and_for_python(cli, tmp_path):
    index = ir_lm.Index.build({"a": "tide"}, tmp_path)
    assert "--model dirichlet" in cli("search", tmp_path, "tide", "--model", "jm:mu=5").err
    with pytest.raises(ir_lm.IrLmError, match="model='dirichlet"):
        index.search("tide", "jm:mu=5")
