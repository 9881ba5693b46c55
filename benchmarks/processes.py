"""Run an engine's processes and measure them from outside."""

import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.workload import Batch

PROJECT = Path(__file__).parent.parent
SAMPLE_SECONDS = 0.05
LOG_LINES_SHOWN = 12


class EngineError(Exception):
    def __init__(self, log: Path) -> None:
        last_lines = log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
        super().__init__("\n".join([f"An engine failed. The end of {log}:", *last_lines]))


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_private_bytes: int


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    hits: int


def run_to_end(command: list[str], log: Path) -> Cost:
    with log.open("w") as output:
        start = time.perf_counter()
        process = psutil.Popen(command, stdout=output, stderr=output, cwd=PROJECT)
        samples = [0]
        sampler = threading.Thread(target=_sample_private_memory, args=(process, samples))
        sampler.start()
        status = process.wait()
        seconds = time.perf_counter() - start
    sampler.join()
    if status:
        raise EngineError(log)
    return Cost(seconds, max(samples))


def _sample_private_memory(process: psutil.Process, samples: list[int]) -> None:
    """Resident memory less mapped files, which the system can drop and so cost a user nothing."""
    with suppress(psutil.NoSuchProcess):
        while True:
            memory = process.memory_info()
            samples.append(memory.rss - getattr(memory, "shared", 0))
            time.sleep(SAMPLE_SECONDS)


@dataclass(frozen=True)
class Searcher:
    """An engine's process with its index open, idle between batches."""

    process: subprocess.Popen[str]
    log: Path

    def reopen(self) -> None:
        self._send("open")

    def time(self, batch: Batch) -> Timing:
        assert self.process.stdout
        self._send(batch.queries, batch.k, batch.threads, batch.algorithm, batch.first)
        for line in self.process.stdout:
            if line.startswith("timed "):
                _, seconds, hits = line.split()
                return Timing(float(seconds), int(hits))
        raise EngineError(self.log)

    def _send(self, *words: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            print(*words, file=self.process.stdin, flush=True)


@contextmanager
def start_searcher(command: list[str], log: Path) -> Iterator[Searcher]:
    pipe = subprocess.PIPE
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=errors, text=True, cwd=PROJECT
        ) as process,
    ):
        yield Searcher(process, log)
