"""The process of one Python engine: `python -m benchmarks.worker ENGINE ACTION FOLDER WORKLOAD`.

When searching it reads "QUERIES K THREADS ALGORITHM FIRST" a line, and answers "timed SECONDS
HITS". The first word sets an answer apart from whatever a library prints. At the line "open", which
has no answer, it opens its index again, and so forgets the queries that it has seen.
"""

import gc
import sys
import time
from pathlib import Path

import msgspec

from benchmarks.engines import engine_class
from benchmarks.engines.base import PythonEngine, Search
from benchmarks.workload import Batch, Workload


def answer_batches(engine: PythonEngine) -> None:
    queries = engine.workload.query_texts()
    search = _opened(engine)
    for request in sys.stdin:
        if request == "open\n":
            search = _opened(engine)
            continue
        count, k, threads, algorithm, first = request.split()
        batch = Batch(int(count), int(k), int(threads), algorithm, int(first))
        texts = queries[batch.first : batch.first + batch.queries]
        start = time.perf_counter()
        hits = sum(map(len, search(texts, batch)))
        print("timed", time.perf_counter() - start, hits, flush=True)


def _opened(engine: PythonEngine) -> Search:
    search = engine.open()
    gc.freeze()  # Or each collection would walk the tables that an engine loads.
    return search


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
