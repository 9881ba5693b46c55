"""Compiled kernels on disk: when they are used, and when they must not be."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ir_lm

# A package in small: its kernel reads a function, a constant and a tuple from other files.
TOY = {
    "__init__.py": "",
    "constants.py": "import numpy as np\nSTEP = 1\nTABLE = np.array([10, 20])\n",
    "pairs.py": (
        "from typing import NamedTuple\nclass Pair(NamedTuple):\n    left: int\n    right: int\n"
    ),
    "inner.py": (
        "from ir_lm.jit import inline\n"
        "from toy.constants import STEP\n"
        "@inline\n"
        "def advanced(value):\n"
        "    return value + STEP\n"
    ),
    "outer.py": (
        "from ir_lm.jit import kernel\n"
        "from toy import constants\n"
        "from toy.inner import advanced\n"
        "@kernel\n"
        "def total(pair):\n"
        "    return advanced(pair.left) + constants.TABLE[0]\n"
    ),
}
RUN_TOY = """
from toy.outer import total
from toy.pairs import Pair

print(total(Pair(left=100, right=200)), "compiled" if total.stats.cache_misses else "loaded")
"""
# Permissions do not bind root, so writing is refused where the cache asks for it.
READ_ONLY = """
import pathlib

def refuse(*arguments, **keywords):
    raise PermissionError(13, "Permission denied")

pathlib.Path.write_bytes = pathlib.Path.mkdir = refuse
"""


def python(program, folder, **variables):
    settings = {"NUMBA_CACHE_DIR": str(folder / "cache"), "NUMBA_BOUNDSCHECK": "0"} | variables
    finished = subprocess.run(
        [sys.executable, "-B", "-c", program],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.strip()


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


@pytest.fixture(scope="module")
def warm_toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    (folder / "toy").mkdir()
    for name, source in TOY.items():
        (folder / "toy" / name).write_text(source)
    assert python(RUN_TOY, folder) == "111 compiled"
    return folder


@pytest.fixture
def toy(warm_toy, tmp_path):
    return shutil.copytree(warm_toy, tmp_path / "copy")


@pytest.mark.parametrize(
    ("name", "old", "new", "result"),
    [
        ("inner.py", "value + STEP", "value - STEP", 109),
        ("constants.py", "STEP = 1", "STEP = 2", 112),
        ("constants.py", "[10, 20]", "[30, 20]", 131),
        ("pairs.py", "left: int\n    right: int", "right: int\n    left: int", 111),
    ],
)
def test_a_change_to_anything_that_a_kernel_reads_is_noticed(toy, name, old, new, result):
    edit(toy / "toy" / name, old, new)
    assert python(RUN_TOY, toy) == f"{result} compiled"


def test_checked_and_unchecked_kernels_are_kept_apart(toy):
    assert python(RUN_TOY, toy, NUMBA_BOUNDSCHECK="1") == "111 compiled"
    assert python(RUN_TOY, toy) == "111 loaded"


def test_a_warm_cache_that_is_read_only_is_used(toy):
    assert python(READ_ONLY + RUN_TOY, toy) == "111 loaded"


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:500] + bytes(200) + content[700:],
    ],
    ids=["emptied", "cut", "altered"],
)
def test_a_damaged_kernel_is_compiled_again(toy, damage):
    (saved,) = (toy / "cache").rglob("*.nbc")
    saved.write_bytes(damage(saved.read_bytes()))
    assert python(RUN_TOY, toy) == "111 compiled"
    assert python(RUN_TOY, toy) == "111 loaded"


def test_a_kernel_that_cannot_be_saved_still_runs_and_leaves_nothing_behind(toy):
    (saved,) = (toy / "cache").rglob("*.nbc")
    saved.unlink()
    saved.mkdir()
    assert python(RUN_TOY, toy) == "111 compiled"
    assert list(saved.parent.iterdir()) == [saved]


EVERY_FINGERPRINT = """
from ir_lm.jit.fingerprint import fingerprint
from ir_lm.jit.preparation import every_version

for version in every_version():
    print(version.kernel.__name__, fingerprint(version.kernel, version.signature, ()))
"""


def test_every_kernel_has_the_same_fingerprint_in_every_process(tmp_path):
    first, second = (python(EVERY_FINGERPRINT, tmp_path, PYTHONHASHSEED=it) for it in "12")
    assert "search_batch" in first
    assert first == second


SEARCH_AND_SCORE = """
import ir_lm

index = ir_lm.Index.build({"a": "tide tide moon", "b": "sun rain"})
model = ir_lm.BM25(k1=1, b=0)
print(ir_lm.__file__)
print(index.search("tide", model).scores[0])
print(index.score("tide", ["a"], model)[0])
"""


def test_an_upgrade_that_changes_only_a_function_that_kernels_call_takes_effect(tmp_path):
    installed = shutil.copytree(Path(ir_lm.__file__).parent, tmp_path / "ir_lm")

    def scores():
        # The copy keeps its kernels in its own folder, as an installed package does.
        where, *values = python(SEARCH_AND_SCORE, tmp_path, NUMBA_CACHE_DIR="").splitlines()
        assert Path(where).parent.samefile(installed)
        return list(map(float, values))

    searched, scored = scores()
    assert searched == scored
    assert list((installed / "__pycache__").glob("search_batch-*.nbc"))
    edit(installed / "ranking" / "topk" / "gains.py", "fixed(weight * ", "fixed(2 * weight * ")
    assert scores() == pytest.approx([2 * searched, 2 * searched])


def test_loading_a_kernel_does_not_import_the_compilers_library(warm_toy):
    program = RUN_TOY + "import sys; print('numba.np.arraymath' in sys.modules)"
    assert python(program, warm_toy).split() == ["111", "loaded", "False"]
