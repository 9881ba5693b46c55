"""Rules of the code base that ruff, mypy and the import check cannot hold."""

import ast
import re
from collections import Counter
from pathlib import Path

import ir_lm

ROOT = Path(__file__).parents[1]
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for path in sorted((ROOT / "ir_lm").rglob("*.py"))
}
NODES = [(name, node) for name, text in SOURCES.items() for node in ast.walk(ast.parse(text))]
COMPILING = {"kernel", "allocating", "subroutine", "inline", "portable"}
COMPILED = [
    (name, node)
    for name, node in NODES
    if isinstance(node, ast.FunctionDef)
    and COMPILING.intersection(map(ast.unparse, node.decorator_list))
]
CLASSES = [node for _, node in NODES if isinstance(node, ast.ClassDef)]


def annotations_of(function):
    nodes = [argument.annotation for argument in function.args.args] + [function.returns]
    return " ".join(map(ast.unparse, nodes))


def test_nothing_that_a_kernel_takes_or_gives_is_untyped():
    fields = {
        node.name: " ".join(
            ast.unparse(field.annotation) for field in node.body if isinstance(field, ast.AnnAssign)
        )
        for node in CLASSES
    }
    assert len(COMPILED) > 150
    for name, function in COMPILED:
        types = annotations_of(function)
        # The fields of a named tuple are parameters too.
        types += " ".join(fields.get(word, "") for word in re.findall(r"\w+", types))
        assert not re.search(r"\b(Any|object|ndarray|GenericArray)\b", types), (name, function.name)


def test_no_array_has_any_for_its_dtype():
    untyped = re.compile(r"NDArray\[Any\]|dtype\[Any\]|(: |-> )(np\.ndarray|NDArray)\b(?!\[)")
    assert [name for name, text in SOURCES.items() if untyped.search(text)] == []


def test_every_compiled_function_has_a_docstring():
    assert [(name, node.name) for name, node in COMPILED if not ast.get_docstring(node)] == []


def test_no_two_classes_share_a_name():
    counts = Counter(node.name for node in CLASSES)
    assert [name for name, count in counts.items() if count > 1] == []


def test_the_reference_lists_every_public_name():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "reference").glob("*.md"))
    listed = re.findall(r"^::: ir_lm\.(\w+)$", pages, re.MULTILINE)
    assert sorted(listed) == sorted(ir_lm.__all__)
