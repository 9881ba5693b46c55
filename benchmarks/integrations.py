"""Times the integrations and a shard's costs, and checks that their results are the engine's.

python -m benchmarks.integrations CORPUS TOPICS WORK_FOLDER PART...
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ir_lm import Dirichlet, Index, JelinekMercer, Run, read_documents, read_topics

WHOOSH_DOCUMENTS, WHOOSH_QUERIES = 20_000, 200


@dataclass
class Work:
    corpus: Path
    queries: dict[str, str]
    folder: Path

    def index(self, *, minimal: bool = False) -> Index:
        path = self.folder / ("minimal" if minimal else "single")
        if path.exists():
            return Index.open(path)
        return Index.build(self.corpus, path, minimal=minimal)

    def first(self, count: int) -> dict[str, str]:
        return dict(islice(self.queries.items(), count))


@contextmanager
def timed(label: str) -> Iterator[None]:
    start, own = time.perf_counter(), time.process_time()
    yield
    seconds, own = time.perf_counter() - start, time.process_time() - own
    print(f"{label}: {seconds:.2f} s ({own:.2f} s of this process's CPU)", flush=True)


def require_equal(found: Run, expected: Run) -> None:
    for query, hits in expected.items():
        own = found[query]
        if own.packed_ids != hits.packed_ids or not np.array_equal(own.scores, hits.scores):
            raise SystemExit(f"the results of query {query} differ")
    print(f"  {len(expected):,} queries have equal ids and scores")


def ciff(work: Work) -> None:
    from ir_lm.integrations.ciff import export_ciff, import_ciff

    index, file = work.index(), work.folder / "index.ciff"
    with timed("CIFF export"):
        export_ciff(index, file)
    with timed(f"CIFF import of {file.stat().st_size / 1e6:.0f} MB"):
        back = import_ciff(file, work.folder / "imported", overwrite=True)
    # CIFF has no positions, and so no collocations.
    minimal = work.index(minimal=True)
    require_equal(back.search_many(work.queries), minimal.search_many(work.queries))


def tables(work: Work) -> None:
    import pandas as pd

    from ir_lm.integrations.pyterrier import Reranker, Retriever

    index = work.index()
    topics = pd.DataFrame({"qid": list(work.queries), "query": list(work.queries.values())})
    Reranker(index)(Retriever(index)(topics[:50]))
    with timed("search_many"):
        run = index.search_many(work.queries)
    with timed("Run.to_pandas"):
        run.to_pandas()
    with timed("PyTerrier's Retriever"):
        results = Retriever(index)(topics)
    with timed("PyTerrier's Reranker, 1,000,000 rows"):
        Reranker(index, "jm")(results[:1_000_000])
    with timed("count_matrix"):
        print(f"  {index.count_matrix().counts.nnz:,} entries")


def whoosh(work: Work) -> None:
    from whoosh import analysis, fields, index

    from ir_lm.integrations import whoosh as bridge

    documents = {it.id: it.text for it in islice(read_documents(work.corpus), WHOOSH_DOCUMENTS)}
    analyzer, folder = analysis.StemmingAnalyzer(), work.folder / "whoosh"
    if not folder.exists():
        folder.mkdir()
        text = bridge.CountedText(analyzer, phrase=False)
        schema = fields.Schema(id=fields.ID(stored=True, unique=True), text=text)
        with timed("Whoosh's indexing"), index.create_in(str(folder), schema).writer() as writer:
            for name, words in documents.items():
                writer.add_document(id=name, text=words)
    with timed("Whoosh import"):
        imported = bridge.import_whoosh(folder)
    ours = Index.build(documents, tokenizer=bridge.WhooshTokenizer(analyzer))
    queries, theirs = work.first(WHOOSH_QUERIES), index.open_dir(str(folder))
    require_equal(imported.search_many(queries), ours.search_many(queries))
    for weighting, model in [
        (bridge.DirichletWeighting(), Dirichlet()),
        (bridge.JelinekMercerWeighting(), JelinekMercer()),
    ]:
        with theirs.searcher(weighting=weighting) as searcher:
            with timed(f"{model.name} in Whoosh"):
                asked = [bridge.LikelihoodQuery(theirs.schema, "text", q) for q in queries.values()]
                found = [searcher.search(query, limit=100) for query in asked]
            gaps = [
                abs(ours.score(query, [hit["id"] for hit in hits], model) - [h.score for h in hits])
                for query, hits in zip(queries.values(), found, strict=True)
            ]
        print(f"  largest difference of {sum(map(len, gaps)):,}: {np.concatenate(gaps).max():.1e}")


def shard(work: Work) -> None:
    """One core's costs with the whole corpus as its shard."""
    for kind in ("minimal", "full"):
        with timed(f"building a {kind} shard"):
            options = {"minimal": kind == "minimal", "threads": 1, "overwrite": True}
            index = Index.build(work.corpus, work.folder / "shard", **options)  # type: ignore[arg-type]
        print(f"  {index.info()['bytes'] / 1e6:.0f} MB, {index.info()['segments']} segments")
    for model, k, count in [("auto", 10, 5000), ("auto", 1000, 5000), ("rm3", 1000, 500)]:
        index.search_many(work.first(5), model, k)
        with timed(f"{count:,} queries, {model}, k={k}"):
            index.search_many(work.first(count), model, k, threads=1)


def cluster(work: Work) -> None:
    from ir_lm.integrations.cluster import Cluster

    single = work.index()
    with Cluster("local", workers=2) as workers:
        with timed("starting two workers"):
            workers.client()
        with timed("building 8 shards"):
            sharded = workers.build(work.corpus, work.folder / "sharded", shards=8, overwrite=True)
        for model, k, count in [
            ("auto", 10, 5000),
            ("auto", 1000, 5000),
            ("rm3", 1000, 500),
            ("best", 1000, 200),
        ]:
            queries, label = work.first(count), f"{count:,} queries, {model}, k={k}"
            workers.search_many(sharded, work.first(2), model, k)
            single.search_many(work.first(2), model, k)
            with timed(f"{label}, on two workers"):
                found = workers.search_many(sharded, queries, model, k)
            with timed(f"{label}, on two threads"):
                expected = single.search_many(queries, model, k, threads=2)
            require_equal(found, expected)


def client(work: Work) -> None:
    """The client's memory in a build. Tracing slows it, so `cluster` does not do this."""
    from ir_lm.integrations.cluster import Cluster

    with Cluster("local", workers=2) as workers:
        workers.client()
        tracemalloc.start()
        workers.build(work.corpus, work.folder / "sharded", shards=8, overwrite=True)
        print(f"the client's peak: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


PARTS: dict[str, Callable[[Work], None]] = {
    part.__name__: part for part in (ciff, tables, whoosh, shard, cluster, client)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("corpus", "topics", "folder"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for name in given.parts:
        PARTS[name](Work(given.corpus, read_topics(given.topics), given.folder))
