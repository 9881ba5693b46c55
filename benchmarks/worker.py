"""The process of one Python engine: `python -m benchmarks.worker ENGINE ACTION FOLDER WORKLOAD`.

When searching it reads "QUERIES K THREADS ALGORITHM" a line, and answers "timed SECONDS HITS".
The first word sets an answer apart from whatever a library prints.
"""

import gc
import sys
import time
from pathlib import Path

import msgspec

from benchmarks.engines import engine_class
from benchmarks.engines.base import PythonEngine
from benchmarks.workload import Batch, Workload


def answer_batches(engine: PythonEngine) -> None:
    queries = Path(engine.workload.queries).read_text(encoding="utf-8").splitlines()
    search = engine.open()
    gc.freeze()  # Or each collection would walk the tables that an engine loads.
    for request in sys.stdin:
        count, k, threads, algorithm = request.split()
        batch = Batch(int(count), int(k), int(threads), algorithm)
        start = time.perf_counter()
        hits = sum(map(len, search(queries[: batch.queries], batch)))
        print("timed", time.perf_counter() - start, hits, flush=True)


def main(name: str, action: str, folder: str, workload: str) -> None:
    engine = engine_class(name)(msgspec.json.decode(workload, type=Workload), Path(folder))
    assert isinstance(engine, PythonEngine)
    if action == "build":
        engine.index.mkdir()
        engine.build()
    else:
        answer_batches(engine)


if __name__ == "__main__":
    main(*sys.argv[1:])
