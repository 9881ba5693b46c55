"""The rows of the suite, in the order of its table."""

from typing import Any

from benchmarks import tasks
from benchmarks.contests import Indexing, Row, Searching, Task
from benchmarks.inputs import FILTER_KEY, FILTER_VALUES
from benchmarks.workload import Range

PISA = "pisa:dirichlet"
FASTEST = (PISA, "lucene", "bm25s")
ALL = (*FASTEST, "tantivy")
NOT_PISA = ("lucene", "tantivy", "bm25s")
WITH_POSITIONS = ("tantivy", "lucene")

FULL = {"full": True}
DEFAULT = FULL | {"stopwords": "default"}
SINGLE = {"interface": "single"}
RUSSIAN = {"language": "ru", "stopwords": "none"}
CHINESE = {"language": "zh", "stopwords": "none"}


def keeping(percent: int) -> dict[str, Any]:
    return {"filter": Range(FILTER_KEY, 0, FILTER_VALUES * percent // 100 - 1)}


def against_checkout(title: str, queries: str, **settings: Any) -> Searching:
    return Searching(
        f"{title}, with no option, against another checkout",
        queries=queries,
        count=500,
        models=("auto",),
        settings=DEFAULT | settings,
        peers=("ir-lm-checkout:auto",),
    )


ROWS: dict[str, Row] = {
    "headline": Searching("Questions on passages", count=500, peers=ALL),
    "floor": Searching(
        "Questions on passages, against summing their postings",
        count=500,
        peers=("postings-read",),
    ),
    "checkout": against_checkout("Questions", "questions"),
    "checkout-keywords": against_checkout("The keyword log", "keywords"),
    "checkout-single": against_checkout("One call a query", "questions", **SINGLE),
    "models": Searching("The model `{}`", models=("auto", "jm"), peers=FASTEST),
    "threads": Searching("Two threads", count=600, threads=2, peers=FASTEST),
    "speed-up": Task(tasks.speed_up),
    "single": Searching("One call a query", settings=SINGLE, peers=ALL),
    "small": Searching("Cranfield", "cranfield", "cranfield", peers=ALL),
    "small-single": Searching(
        "Cranfield, one call a query",
        "cranfield",
        "cranfield",
        settings=SINGLE,
        peers=ALL,
    ),
    "articles": Searching("Questions on articles", "articles", count=300, peers=FASTEST),
    "keywords": Searching("The keyword log", queries="keywords", count=300, peers=ALL),
    "long": Searching(
        "Passages as queries", queries="passages", count=50, peers=("bm25s", "lucene")
    ),
    "long-articles": Searching(
        "Passages as queries on articles, `{}`",
        "articles",
        "passages",
        count=100,
        models=("dirichlet", "jm"),
        peers=("bm25s", "lucene"),
    ),
    "stop-words": Searching("Stop words kept", settings={"stopwords": "none"}, peers=FASTEST),
    "russian": Searching(
        "Russian", "russian", "russian", count=100, settings=RUSSIAN, peers=NOT_PISA
    ),
    "chinese": Searching(
        "Chinese", "chinese", "chinese", count=100, settings=CHINESE, peers=("lucene",)
    ),
    "broad-filter": Searching(
        "A filter that keeps 50%", "shelved", settings=keeping(50), peers=NOT_PISA
    ),
    "narrow-filter": Searching(
        "A filter that keeps 1%", "shelved", settings=keeping(1), peers=NOT_PISA
    ),
    "phrases": Searching(
        "Phrases",
        queries="phrases",
        count=180,
        settings=FULL | {"phrases": True},
        peers=WITH_POSITIONS,
    ),
    "stages": Searching(
        "`{}`, against plain queries",
        count=50,
        models=("rm3", "best"),
        our_settings=FULL,
        peers=(PISA,),
    ),
    "segments": Searching(
        "Ten segments with 5% deleted, against one",
        count=500,
        engine="ir-lm-fragmented",
        peers=("ir-lm:dirichlet",),
    ),
    "pyterrier": Searching(
        "PyTerrier's retriever", settings={"interface": "pyterrier"}, peers=(PISA,)
    ),
    "run": Task(tasks.run_command),
    "search": Task(tasks.search_command, peers=(PISA, "lucene", "tantivy")),
    "compile": Task(tasks.compiling),
    "http": Task(tasks.http),
    "evaluate": Task(tasks.evaluate, peers=("pytrec_eval",)),
    "readers": Task(tasks.readers, peers=("pyarrow",)),
    "index": Indexing("Indexing passages, counts only", peers=WITH_POSITIONS),
    "index-full": Indexing("Indexing passages in full", settings=FULL, peers=WITH_POSITIONS),
    "index-default": Indexing(
        "Indexing passages with no option, and so every word",
        rounds=3,
        settings=DEFAULT,
        peers=("tantivy",),
    ),
    "index-articles": Indexing("Indexing articles, counts only", "articles", peers=WITH_POSITIONS),
    "index-articles-full": Indexing(
        "Indexing articles in full", "articles", settings=FULL, peers=WITH_POSITIONS
    ),
    "index-small": Indexing(
        "Indexing Cranfield in full", "cranfield", rounds=3, settings=FULL, peers=WITH_POSITIONS
    ),
    "index-russian": Indexing(
        "Indexing Russian, counts only", "russian", settings=RUSSIAN, peers=WITH_POSITIONS
    ),
    "index-chinese": Indexing(
        "Indexing Chinese, counts only", "chinese", settings=CHINESE, peers=("lucene",)
    ),
    "add": Task(tasks.adding),
    "index-tenfold": Task(tasks.tenfold_indexing),
    "tenfold": Searching(
        "Questions on ten times the passages",
        "tenfold",
        count=100,
        our_settings=FULL,
        peers=(PISA,),
    ),
}
