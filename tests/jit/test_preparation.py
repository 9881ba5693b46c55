"""`ir-lm compile` reaches every kernel, and every call is served by what it compiled."""

import ast
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier
from typing import NamedTuple

import numba
import numpy as np
import pytest

import ir_lm
from ir_lm.arrays import Float64Array, Int64Array, Matrix, frozen
from ir_lm.jit import kernel, preparation
from ir_lm.jit.dispatcher import UndeclaredTypesWarning
from ir_lm.jit.preparation import Version, every_version, load_kernels
from ir_lm.jit.signatures import declared_signatures

PACKAGE = Path(ir_lm.__file__).parent


class Scaled(NamedTuple):
    values: Matrix[Int64Array | Float64Array]
    factor: float


@kernel
def corner(scaled: Scaled, least: int) -> float:
    return max(scaled.values[0, 0] * scaled.factor, least)


@pytest.fixture
def twice(monkeypatch, tmp_path):
    """The package's kernels are replaced by one in a module of its own, with an empty cache."""
    source = "from ir_lm.jit import kernel\n@kernel\ndef twice(x: int | float): return 2 * x\n"
    name = f"toy_{tmp_path.name}"
    (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    toy = __import__(name).twice
    monkeypatch.setattr(preparation, "every_version", lambda: [Version(toy, 0), Version(toy, 1)])
    use_cache(monkeypatch, tmp_path / "cache")
    return toy


def use_cache(monkeypatch, folder):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(folder))


def test_every_kernel_in_the_source_is_listed():
    written = set()
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text("utf-8")
        if path.parent.name == "jit" or not re.search(r"ir_lm\.jit|numba", text):
            continue
        assert "njit" not in text, f"{path} compiles something that is no kernel"
        # Any use of the decorator counts, however it is applied.
        nodes = list(ast.walk(ast.parse(text)))
        uses = sum(isinstance(node, ast.Name) and node.id == "kernel" for node in nodes)
        written |= {(path, number) for number in range(uses)}
    listed = {version.kernel for version in every_version()}
    assert len(listed) == len(written) > 80


def test_calls_that_differ_only_in_width_or_in_being_read_only_share_one_compiled_kernel():
    assert len(declared_signatures(corner.py_func)) == 2
    values = np.full((1, 1), 3)
    for _ in range(2):
        assert corner(Scaled(values, 2.0), 1) == 6
        assert corner(Scaled(frozen(values), 2), np.uint8(7)) == 7
        assert corner(Scaled(values, np.float32(0.5)), np.int32(-1)) == 1.5
    assert len(corner.signatures) == 1


def test_after_threads_make_the_first_call_together_no_later_call_looks_for_the_code():
    fresh = kernel(corner.py_func)
    arguments = (Scaled(frozen(np.full((1, 1), 3)), 2.0), 1)
    load = fresh.compile
    both_are_loading = Barrier(2, timeout=60)
    loads = []

    def load_together(signature):
        loads.append(signature)
        if len(loads) <= 2:
            both_are_loading.wait()
        return load(signature)

    fresh.compile = load_together
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: fresh(*arguments), range(2))) == [6, 6]
    assert fresh(*arguments) == 6
    assert len(loads) == 2


def test_a_call_outside_the_annotations_fails_a_test():
    for values in (np.ones(1), np.ones((1, 1), np.int32), np.ones((4, 4))[:, ::2]):
        with pytest.raises(UndeclaredTypesWarning, match="corner"):
            corner(Scaled(values, 1.0), 0)


def test_a_call_outside_the_annotations_is_still_answered():
    with pytest.warns(UndeclaredTypesWarning):
        assert corner(Scaled(np.ones((1, 1)), 1.0), 2.5) == 2.5


def test_the_command_compiles_what_is_missing_and_then_nothing_is(cli, twice, tmp_path):
    folder = tmp_path / "cache" / "ir-lm"
    assert cli("compile", "--processes", 1).out == f"All 2 kernels are ready (2 new), in {folder}\n"
    assert ir_lm.compile_kernels() == (2, 0, folder)
    assert (twice(2), twice(0.25)) == (4, 0.5)
    assert not twice.stats.cache_misses


def test_with_nowhere_to_save_the_command_fails_and_a_server_compiles_for_itself(
    cli, twice, monkeypatch, tmp_path
):
    (tmp_path / "file").touch()
    use_cache(monkeypatch, tmp_path / "file")
    outcome = cli("compile")
    assert outcome.status == 1
    assert f"cannot be saved in {tmp_path / 'file'}" in outcome.err
    assert "NUMBA_CACHE_DIR" in outcome.err
    load_kernels([Version(twice, 0)])
    assert len(twice.signatures) == 1


def test_a_helper_that_dies_is_reported(twice, monkeypatch):
    start = subprocess.Popen
    dying = [sys.executable, "-S", "-c", "raise SystemExit('no room')"]
    monkeypatch.setattr(preparation, "Popen", lambda _, **options: start(dying, **options))
    with pytest.raises(ir_lm.IrLmError, match="twice stopped: no room"):
        ir_lm.compile_kernels()
