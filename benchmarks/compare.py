"""Time ir-lm beside other engines: `python -m benchmarks.compare CORPUS.jsonl QUERIES`."""

import sys
import tempfile
from collections.abc import Collection, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter
from cyclopts.types import ExistingFile, PositiveInt

from benchmarks import measure, tables
from benchmarks.engines import ADAPTERS
from benchmarks.engines.base import Engine
from benchmarks.processes import EngineError
from benchmarks.workload import LANGUAGE_NAMES, Batch, Range, Workload, read_queries, write_queries
from ir_lm.errors import IrLmError
from ir_lm.smoothing import MODELS

app = App(
    name="python -m benchmarks.compare",
    default_parameter=Parameter(consume_multiple=True, negative=()),
    version_flags=(),
)


@app.default
def compare(
    corpus: ExistingFile,
    queries: ExistingFile,
    /,
    *,
    engines: tuple[str, ...] = tuple(ADAPTERS),
    only: Literal["index", "search"] | None = None,
    work: Path | None = None,
    k: Annotated[tuple[PositiveInt, ...], Parameter(name=["--k", "-k"])] = (10, 1000),
    threads: tuple[PositiveInt, ...] = (1,),
    index_threads: PositiveInt = 2,
    rounds: PositiveInt = measure.ROUNDS,
    index_rounds: PositiveInt = 1,
    max_queries: PositiveInt = 500,
    language: str = "en",
    stopwords: Literal["lucene", "none"] = "lucene",
    full: bool = False,
    model: str = "dirichlet",
    parameter: dict[str, float] | None = None,
    phrases: bool = False,
    between: tuple[str, int, int] | None = None,
) -> None:
    """Time indexing and search, and print Markdown tables with ratios to the fastest peer.

    Parameters
    ----------
    corpus
        JSONL with `id` or `_id`, `text` or `contents`, and optionally `title`.
    queries
        A topic file.
    engines
        The engines to run.
    only
        Time just this. With `search`, the indexes in --work are reused.
    work
        Where indexes are kept. By default a temporary folder, removed at the end.
    k
        The depths to search to.
    threads
        The numbers of search threads.
    index_threads
        The number of indexing threads.
    rounds
        Search is timed this often, on other queries each time, and the median counts.
    index_rounds
        Indexing is timed this often, and the best counts.
    max_queries
        The most queries in a round.
    language
        The corpus's two-letter language code.
    stopwords
        Lucene's 33 English words, or none.
    full
        Index positions and stored text as well as counts.
    model
        Our model. A peer that lacks it runs BM25.
    parameter
        A parameter of the model by its Python name, as in `--parameter.mu 2000`.
    phrases
        Search for each query as one phrase. Implies --full.
    between
        KEY LOW HIGH: keep documents whose integer KEY is in this range. Implies --full.
    """
    _check_names(engines, ADAPTERS, "engine")
    _check_names([model], MODELS, "model")
    _check_names([language], LANGUAGE_NAMES, "language")
    texts = read_queries(queries)
    if len(texts) < 2:
        sys.exit("At least two queries are needed, since the first warms the engines up.")
    with tempfile.TemporaryDirectory() as temporary:
        work = (work or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        workload = Workload(
            corpus=str(corpus.resolve()),
            queries=write_queries(texts, work),
            language=language,
            stopwords=stopwords,
            full=full or phrases or between is not None,
            index_threads=index_threads,
            model=model,
            parameters=parameter or {},
            phrases=phrases,
            filter=Range(*between) if between else None,
        )
        ready = _ready_engines(engines, workload, work)
        if only == "search":
            measure.build_missing(ready)
        else:
            _show(tables.indexing_table(measure.time_indexing(ready, index_rounds)))
        if only != "index":
            batches = [Batch(max_queries, depth, count) for count, depth in product(threads, k)]
            for results in measure.time_searching(ready, batches, rounds):
                _show(tables.searching_table(results))


def _check_names(given: Sequence[str], known: Collection[str], kind: str) -> None:
    if unknown := [name for name in given if name not in known]:
        sys.exit(f"Unknown {kind} {unknown[0]!r}. Choose from: {', '.join(known)}.")


def _ready_engines(names: Sequence[str], workload: Workload, work: Path) -> list[Engine]:
    engines = [measure.set_up(name, workload, work) for name in dict.fromkeys(names)]
    ready = list(filter(measure.make_ready, engines))
    if not ready:
        sys.exit("None of these engines can run this workload.")
    return ready


def _show(text: str) -> None:
    print(text, end="\n\n", flush=True)


if __name__ == "__main__":
    try:
        app()
    except (EngineError, IrLmError) as error:
        sys.exit(str(error))
