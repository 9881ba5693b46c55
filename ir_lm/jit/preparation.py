"""Compiling every kernel ahead of its first use, in several processes.

Numba compiles one function at a time in a process, so the work goes to *helpers*. Each reads the
name of a kernel's version, compiles it into the cache, answers with a line, and reads the next.
They are started as programs, since `multiprocessing` would run the caller's script again in each.
"""

import os
import sys
from collections import deque
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from subprocess import PIPE, STDOUT, Popen
from typing import NamedTuple, cast

from ir_lm import progress
from ir_lm.errors import IrLmError, notices
from ir_lm.interpreter import run_as_program
from ir_lm.jit.cache import writable_folder
from ir_lm.jit.dispatcher import Kernel
from ir_lm.jit.fingerprint import size_of
from ir_lm.jit.signatures import Signature, declared_signatures
from ir_lm.jit.workers import Workers, thread_count
from ir_lm.options import option
from ir_lm.parameters import checked

_PACKAGE = Path(__file__).parents[1]

_DEFAULT_PROCESSES = 8
"""With more, the largest kernel would still take as long, and each process needs memory."""
_MOST_PROCESSES = 64


class CompileReport(NamedTuple):
    """What `compile_kernels` did."""

    kernels: int
    """How many are ready. A kernel that takes several types counts once for each."""
    compiled: int
    """How many of those had to be compiled."""
    folder: Path
    """Where they are kept."""


class Version(NamedTuple):
    """A kernel with one of its signatures, by number."""

    kernel: Kernel
    number: int

    @property
    def signature(self) -> Signature:
        """Numba's types of its arguments."""
        return declared_signatures(self.kernel.py_func)[self.number]

    def saved_file(self) -> Path | None:
        """The file that holds it, if it has been compiled."""
        return self.kernel.saved_file(self.signature)

    def load(self) -> None:
        """Read it from its file, or else compile and save it."""
        self.kernel.compile(self.signature)


def compile_kernels(processes: int | None = None) -> CompileReport:
    """Compile all of ir-lm's kernels for this machine, so that no later use has to wait.

    Those that are compiled already are left as they are.

    Parameters
    ----------
    processes
        How many compile at once. By default there is one for each processor, up to 8.

    Raises
    ------
    IrLmError
        If there is something to compile, and no folder can hold it.
    """
    if processes is not None:
        processes = checked("processes", processes, 1, _MOST_PROCESSES, whole=True)
    versions = every_version()
    missing = _missing(versions)
    if missing:
        folder = writable_folder()
        _compile_in_helpers(missing, processes)
        if _missing(missing):
            raise IrLmError(f"compiled code could not be saved in {folder}; is the disk full?")
    else:
        folder = cast(Path, versions[0].saved_file()).parent
    return CompileReport(len(versions), len(missing), folder)


def load_kernels(versions: list[Version]) -> None:
    """Have these ready in this process. Those that no folder holds are compiled first."""
    if missing := _missing(versions):
        # If the helpers cannot do it or cannot save it, this process compiles for itself.
        with suppress(IrLmError, OSError):
            writable_folder()
            _compile_in_helpers(missing, None)
    for version in versions:
        version.load()


def every_version(*, but_for: tuple[str, ...] = ()) -> list[Version]:
    """Each kernel with each of its signatures, but for those in the packages that are named."""
    versions = []
    for path in sorted(_PACKAGE.rglob("*.py")):
        parts = path.relative_to(_PACKAGE.parent).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
        # Importing every module would bring in the libraries of all the extras.
        if module.startswith(but_for) or b"\n@kernel" not in path.read_bytes():
            continue
        for value in vars(import_module(module)).values():
            if isinstance(value, Kernel) and value.__module__ == module:
                count = len(declared_signatures(value.py_func))
                versions += [Version(value, number) for number in range(count)]
    return versions


def _missing(versions: list[Version]) -> list[Version]:
    return [version for version in versions if not version.saved_file()]


def _compile_in_helpers(versions: list[Version], processes: int | None) -> None:
    # The largest go first, so that the helpers finish together.
    sizes = {version: size_of(version.kernel) for version in versions}
    waiting = deque(sorted(versions, key=sizes.__getitem__, reverse=True))
    processes = min(processes or min(thread_count(), _DEFAULT_PROCESSES), len(versions))
    notices.info(
        "compiling %d kernels for this machine, %d at a time; that happens once, and takes up to"
        " about a minute",
        len(versions),
        processes,
    )

    def keep_a_helper_busy(_: int) -> None:
        try:
            with _start_helper() as helper, suppress(IndexError):
                while version := waiting.popleft():
                    _ask(helper, version)
                    advance(sizes[version])
        finally:
            # If this one failed, the others stop too.
            waiting.clear()

    with progress.task("Compiling", sum(sizes.values())) as advance, Workers(processes) as workers:
        try:
            list(workers.map(keep_a_helper_busy, range(processes)))
        except KeyboardInterrupt:
            waiting.clear()
            raise


def _start_helper() -> Popen[str]:
    return Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=PIPE,
        stdout=PIPE,
        stderr=STDOUT,
        # It must import the very code that this process has.
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        text=True,
        errors="replace",
    )


def _ask(helper: Popen[str], version: Version) -> None:
    """Have a helper compile something, and wait until it repeats the request."""
    assert helper.stdin and helper.stdout
    name = f"{version.kernel.__module__}:{version.kernel.__name__}"
    request = f"{name} {version.number}\n"
    with suppress(OSError):  # A helper that has died is reported below.
        os.write(helper.stdin.fileno(), request.encode())
    said = ""
    for line in helper.stdout:
        if line == request:
            return
        said += line
    cause = said.strip() or f"it may lack memory, so try fewer {option('processes')}"
    raise IrLmError(f"the process that compiled {name} stopped: {cause}")


def _compile_on_request() -> int:
    """A helper's whole life."""
    for request in sys.stdin:
        name, number = request.split()
        Version(resolve_name(name), int(number)).load()
        print(request, end="", flush=True)
    return 0


if __name__ == "__main__":
    run_as_program(_compile_on_request)
