"""Running a parser in a second process, which is ended if the parser runs away.

No parser of HTML, Markdown, reST or PDF takes linear time on every input. The HTML standard itself
has a browser do cubic work on 20 KB of badly nested tags, and a PDF of 2 KB can draw its one
letter a billion times. Compiled code cannot be interrupted, but a process can. So each file gets
an allowance of time that is linear in its size, and a crash costs only that file.

The process is started when it is first needed. It serves one call at a time, through a pair of
pipes, and ends when this one does.
"""

import atexit
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from subprocess import Popen

Content = TypeVar("Content", str, bytes)
Result = TypeVar("Result")

LEAST_SECONDS = 3.0
"""The processor time that even the smallest file is allowed. It covers importing the parser."""
MAX_MEMORY_BYTES = 4 << 30
"""What the process may take, on systems that can hold it to a limit."""

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_READY = "ready"
_WATCH_SECONDS = 0.1
_CLOCK_FACTOR = 20
"""How much longer than its processor time a parser may take by the clock, on Windows."""
_KEEP_FREED_MEMORY = {"MALLOC_TOP_PAD_": str(32 << 20)}
"""Has glibc reuse one page's memory for the next, which is faster than asking the system again."""


class ContentError(Exception):
    """Why a parser cannot read what it was given, in words that can follow the name of a file."""


class _ParserProcess:
    """This end of the pipes."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Have no process, as at first and after a fork, which must not share its parent's."""
        self._lock = threading.Lock()
        self._process: Popen[bytes] | None = None

    def ask(self, request: object) -> Any:
        """Send a request and wait for the answer, which is None if the process dies over it."""
        with self._lock:
            answer = None
            try:
                requests, answers = self._pipes()
                with suppress(EOFError, OSError, pickle.UnpicklingError):
                    _send(request, requests)
                    answer = pickle.load(answers)
            finally:
                if answer is None:  # Also after Ctrl-C, which leaves the pipes out of step.
                    self.stop()
            return answer

    def stop(self) -> None:
        """End the process, if there is one."""
        if self._process:
            with suppress(OSError), self._process as process:
                process.kill()
            self._process = None

    def _pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        import subprocess

        is_new = self._process is None or self._process.poll() is not None
        if is_new:
            self.stop()
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _KEEP_FREED_MEMORY,
            )
        assert self._process and self._process.stdin and self._process.stdout
        # Reading lines passes over anything that a site's own start-up code prints.
        if is_new and not any(line.strip() == _READY.encode() for line in self._process.stdout):
            raise OSError(f"cannot start a second Python, {sys.executable}, to parse documents")
        return self._process.stdin, self._process.stdout


_PROCESS = _ParserProcess()
atexit.register(_PROCESS.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_PROCESS.forget)


def parse_within_limits(
    parse: Callable[[Content], Result], content: Content, *, seconds_per_megabyte: float
) -> Result:
    """Call `parse(content)` in the second process. Any failure over it is a `ContentError`.

    `parse` is a function that a module defines. `seconds_per_megabyte` should be many times
    what it usually takes, so that no ordinary file is refused on a slow machine.
    """
    seconds = LEAST_SECONDS + seconds_per_megabyte * len(content) / 1e6
    answer = _PROCESS.ask((parse, content, seconds))
    if answer is None:
        raise ContentError(
            f"is too intricate to parse within the limits of {seconds:.0f} seconds and"
            f" {MAX_MEMORY_BYTES >> 30} GiB"
        )
    result: Result
    result, error = answer
    if error:
        raise error
    return result


def serve() -> None:
    """Be the second process: answer requests until the first one closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The first process decides what Ctrl-C does.
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The user's own limit is lower still.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    print(f"\n{_READY}", flush=True)
    answers = sys.stdout.buffer
    sys.stdout = sys.stderr  # What a parser prints must not get among the answers.
    while True:
        try:
            parse, content, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        with _ending_process_after(seconds):
            answer = _answer(parse, content)
        _send(answer, answers)


def _answer(
    parse: Callable[[Content], object], content: Content
) -> tuple[object, Exception | None]:
    """The parser's result or its error. Each library has its own kinds of error."""
    try:
        return parse(content), None
    except (ContentError, ImportError) as error:
        return None, error
    except RecursionError:
        return None, ContentError("is nested too deeply to parse")
    except MemoryError:
        return None, ContentError(f"takes over the limit of {MAX_MEMORY_BYTES >> 30} GiB to parse")
    except Exception as error:
        return None, ContentError(f"is damaged or cut short ({error})")


@contextmanager
def _ending_process_after(seconds: float) -> Iterator[None]:
    """Allow the block so much processor time, inside compiled code too, however busy others are."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)
        return
    import faulthandler

    # Windows has no such alarm, so a thread watches. Code that keeps the GIL would stop that
    # thread, and is left to a timer that needs no GIL but can only count by the clock.
    done = threading.Event()
    threading.Thread(target=_watch, args=(time.process_time() + seconds, done)).start()
    faulthandler.dump_traceback_later(_CLOCK_FACTOR * seconds, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
        done.set()


def _watch(deadline: float, done: threading.Event) -> None:
    while not done.wait(_WATCH_SECONDS):
        if time.process_time() > deadline:
            os._exit(1)


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
