"""Load `ir-lm serve` over loopback while another process adds documents.

The server runs on a copy of the index, so yours is not changed.
"""

import asyncio
import multiprocessing
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from multiprocessing.synchronize import Event
from pathlib import Path
from urllib.parse import urlencode

import msgspec
import numpy as np
from cyclopts import run

from ir_lm import Index, read_topics

LOOPBACK = "127.0.0.1"
REPLY_SECONDS = 10


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)
    hits: int = 0
    errors: int = 0


def main(
    index: Path,
    topics: Path,
    /,
    *,
    seconds: float = 10,
    settling: float = 2,
    connections: int = 16,
    k: int = 10,
    model: str = "auto",
    add: int = 1000,
    every: float = 1,
    processes: int | None = None,
) -> None:
    """Print the searches a second that the server holds, without and with a writer.

    Parameters
    ----------
    index
        A default index, which keeps its text.
    topics
        Queries, which are sent in turn.
    seconds
        The length of each of the two rounds.
    settling
        Seconds of load before them, which are not counted.
    connections
        Each sends its next request when it has the last one's answer.
    add
        Documents in each commit: the index's first ones, under new ids.
    every
        Seconds from one commit to the next.
    processes
        The server's, if not its default.
    """
    paths = cycle(search_paths(read_topics(topics).values(), k, model))
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(index, Path(folder) / "index")
        options = ["--processes", str(processes)] if processes else []
        with serving(copy, *options) as (_, port):
            asyncio.run(load(port, paths, connections, settling))
            print("| Writer | Searches a second | Median | 99% | Slowest | Hits each | Errors |")
            print("|---|---:|---:|---:|---:|---:|---:|")
            alone = report("none", port, paths, connections, seconds)
            before = documents_served(port)
            with adding(copy, add, every):
                label = f"{add:,} documents every {every:g} s"
                beside = report(label, port, paths, connections, seconds)
            after, committed = documents_served(port), len(Index.open(copy))
    print(f"\nDocuments served: {before:,} before the writer, {after:,} after.")
    if alone.errors or beside.errors or not before < after == committed:
        sys.exit("The server gave errors, or did not follow the writer.")


def search_paths(queries: Iterable[str], k: int, model: str) -> list[str]:
    return [f"/api/search?{urlencode({'q': query, 'k': k, 'model': model})}" for query in queries]


@contextmanager
def serving(index: Path, *options: str) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    program = "import sys; from ir_lm.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "serve", str(index), "--port", "0", *options]
    with tempfile.NamedTemporaryFile("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            while not (found := re.search(r":(\d+)/\n", Path(log.name).read_text())):
                if server.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.05)
            yield server, int(found[1])
        finally:
            server.terminate()


@contextmanager
def adding(index: Path, size: int, every: float) -> Iterator[None]:
    context = multiprocessing.get_context("spawn")
    started, stop = context.Event(), context.Event()
    writer = context.Process(target=keep_adding, args=(index, size, every, started, stop))
    writer.start()
    try:
        while not started.wait(0.1) and writer.is_alive():
            pass
        yield
    finally:
        stop.set()
        writer.join()
    if writer.exitcode:
        sys.exit("The writer failed.")


def keep_adding(path: Path, size: int, every: float, started: Event, stop: Event) -> None:
    index = Index.open(path)
    texts = [document.text for document in islice(cycle(index.documents()), size)]
    for commit in count():
        due = time.monotonic() + every
        index.add({f"added-{commit}-{at}": text for at, text in enumerate(texts)})
        started.set()
        if stop.wait(max(due - time.monotonic(), 0)):
            return


def report(label: str, port: int, paths: Iterator[str], connections: int, seconds: float) -> Tally:
    start = time.perf_counter()
    tally = asyncio.run(load(port, paths, connections, seconds))
    answered = len(tally.latencies)
    rate = answered / (time.perf_counter() - start)
    waits = np.percentile(tally.latencies or [np.nan], [50, 99, 100]) * 1000
    cells = [label, f"{rate:,.0f}", *(f"{wait:.1f} ms" for wait in waits)]
    print("|", " | ".join([*cells, f"{tally.hits / max(answered, 1):.1f}", str(tally.errors)]), "|")
    return tally


async def load(port: int, paths: Iterator[str], connections: int, seconds: float) -> Tally:
    tally, end = Tally(), time.perf_counter() + seconds
    count_hits = msgspec.json.Decoder(list[msgspec.Raw]).decode

    async def client() -> None:
        reader, writer = await asyncio.open_connection(LOOPBACK, port)
        while (start := time.perf_counter()) < end:
            succeeded, body = await get(reader, writer, next(paths))
            if succeeded:
                tally.hits += len(count_hits(body))
                tally.latencies.append(time.perf_counter() - start)
            else:
                tally.errors += 1
        writer.close()

    clients = [asyncio.wait_for(client(), seconds + REPLY_SECONDS) for _ in range(connections)]
    failures = await asyncio.gather(*clients, return_exceptions=True)
    tally.errors += sum(failure is not None for failure in failures)
    return tally


async def get(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, path: str
) -> tuple[bool, bytes]:
    """By hand, since a client library would take more of the machine than the server does."""
    writer.write(f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}\r\n\r\n".encode())
    head = await reader.readuntil(b"\r\n\r\n")
    length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
    return head.startswith(b"HTTP/1.1 200"), await reader.readexactly(length)


def documents_served(port: int) -> int:
    async def ask() -> bytes:
        reader, writer = await asyncio.open_connection(LOOPBACK, port)
        _, body = await get(reader, writer, "/api/info")
        writer.close()
        return body

    return int(msgspec.json.decode(asyncio.run(ask()))["documents"])


if __name__ == "__main__":
    run(main)
