"""`semantic` beside bm25s and FAISS, fused by reciprocal rank: `python -m benchmarks.hybrid -h`.

Both sides get the same vectors, from WordLlama, and no query's encoding is timed. Everything that
is built is kept in the work folder.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import bm25s
import faiss
import numpy as np
import Stemmer
import wordllama

from benchmarks.inputs import Inputs
from benchmarks.measure import note
from benchmarks.tables import markdown
from ir_lm import Index

K = 10
FUSED_DEPTH = 100
"""How many results of each list the peers fuse."""
CELLS = 1024
CELLS_PROBED = 128
"""The approximate peer divides the vectors among so many cells, and searches the nearest few."""
FEWEST_VALUES_IN_BATCH = 20 * 256
ENCODED_AT_ONCE = 20_000

Rankings = list[list[str]]
Search = Callable[[list[str], np.ndarray], Rankings]


def embed(texts: Sequence[str]) -> np.ndarray:
    # The weights come with the package.
    model = wordllama.WordLlama.load(
        cache_dir=Path(wordllama.__file__).parent, disable_download=True
    )
    starts = range(0, len(texts), ENCODED_AT_ONCE)
    return np.concatenate([model.embed(texts[at : at + ENCODED_AT_ONCE]) for at in starts])


def at_length_one(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def tokenize(texts: Sequence[str], **options: Any) -> Any:
    stemmer = Stemmer.Stemmer("english", 0)
    return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, show_progress=False, **options)


class Work:
    """The vectors and the indexes, each made when it is first asked for."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs

    def vectors(self) -> np.ndarray:
        path = self._inputs.work / "passages-wordllama.npy"
        if not path.exists():
            np.save(path, embed(self._texts()))
        return np.load(path, mmap_mode="r")

    def index(self) -> Index:
        path = self._inputs.work / "vector-index"
        if not path.exists():
            pairs = zip(self._inputs.passages(), np.asarray(self.vectors()), strict=True)
            records = (passage | {"vector": vector} for passage, vector in pairs)
            Index.build(records, path, vector_field="vector", memory="4GB")
        return Index.open(path)

    def bm25s(self) -> Any:
        path = self._inputs.work / "hybrid-bm25s"
        if not path.exists():
            retriever = bm25s.BM25(backend="numba", csc_backend="scipy")
            retriever.index(tokenize(self._texts()), show_progress=False)
            retriever.save(path, show_progress=False)
        return bm25s.BM25.load(path, show_progress=False)

    def faiss(self, kind: str) -> Any:
        path = self._inputs.work / f"hybrid-{kind}.faiss"
        if not path.exists():
            vectors = at_length_one(self.vectors())
            index = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
            index.train(vectors[::10])
            index.add(vectors)
            faiss.write_index(index, str(path))
        return faiss.read_index(str(path))

    def _texts(self) -> list[str]:
        return [passage["contents"] for passage in self._inputs.passages()]


def hybrid(lexical: Any, dense: Any, ids: list[str], texts: list[str], vectors: Any) -> Rankings:
    tokens = tokenize(texts, return_ids=False)
    by_words = lexical.retrieve(tokens, k=FUSED_DEPTH, n_threads=1, show_progress=False).documents
    _, by_vectors = dense.search(vectors, FUSED_DEPTH)
    rankings = []
    for lists in zip(by_words.tolist(), by_vectors.tolist(), strict=True):
        scores: dict[int, float] = defaultdict(float)
        for documents in lists:
            for rank, document in enumerate(documents, 1):
                scores[document] += 1 / (60 + rank)
        rankings.append([ids[each] for each in sorted(scores, key=scores.get, reverse=True)[:K]])
    return rankings


def semantic(index: Index, texts: list[str], vectors: Any, **options: Any) -> Rankings:
    if len(texts) == 1:
        return [index.search(texts[0], k=K, preset="semantic", vector=vectors[0], **options).ids]
    by_id = {str(number): vector for number, vector in enumerate(vectors)}
    run = index.search_many(texts, k=K, threads=1, preset="semantic", vectors=by_id, **options)
    return [run[number].ids for number in by_id]


def singly(search: Search, texts: list[str], vectors: np.ndarray) -> Rankings:
    return [search([text], vectors[row : row + 1])[0] for row, text in enumerate(texts)]


def share_kept(found: Rankings, exact: Rankings) -> float:
    pairs = zip(found, exact, strict=True)
    return fmean(len(set(some) & set(whole)) / len(whole) for some, whole in pairs)


def queries_per_second(
    searches: dict[str, Search], texts: list[str], vectors: np.ndarray, rounds: int
) -> dict[str, float]:
    """Each search's best round. They take turns, so that noise hits them alike."""
    best = dict.fromkeys(searches, 0.0)
    for _ in range(rounds):
        for name, search in searches.items():
            start = time.perf_counter()
            search(texts, vectors)
            best[name] = max(best[name], len(texts) / (time.perf_counter() - start))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that the suite takes")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--queries", type=int, default=100, help="how many are asked singly")
    parser.add_argument("--batch", type=int, default=400, help="how many are asked in one call")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", choices=["prepare", "speed", "overlap"])
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    faiss.omp_set_num_threads(1)
    # A batch is then one product of matrices, which is by far the fastest way.
    faiss.cvar.distance_compute_blas_threshold = FEWEST_VALUES_IN_BATCH
    inputs = Inputs(arguments.data, arguments.work)
    work = Work(inputs)
    index = work.index()
    lexical = work.bm25s()
    flat = work.faiss("Flat")
    cells = work.faiss(f"IVF{CELLS},SQ8")
    cells.nprobe = CELLS_PROBED
    if arguments.only == "prepare":
        return

    ids = [passage["id"] for passage in inputs.passages()]
    texts = inputs.queries("questions")[: max(arguments.batch, arguments.queries)]
    vectors = at_length_one(embed(texts))
    few = (texts[: arguments.queries], vectors[: arguments.queries])
    many = (texts[: arguments.batch], vectors[: arguments.batch])
    ours = partial(semantic, index)
    exact_peer = partial(hybrid, lexical, flat, ids)
    approximate_peer = partial(hybrid, lexical, cells, ids)
    searches: dict[str, Search] = {
        "ir-lm, semantic": ours,
        "bm25s + FAISS flat": exact_peer,
        "bm25s + FAISS IVF": approximate_peer,
    }
    columns: dict[str, list[str]] = {"Engine": list(searches)}
    if arguments.only != "overlap":
        note("timing")
        for search in searches.values():
            search(texts[:2], vectors[:2])
        by_one = {name: partial(singly, search) for name, search in searches.items()}
        for label, chosen, queries in (("singly", by_one, few), ("in a batch", searches, many)):
            speeds = queries_per_second(chosen, *queries, arguments.rounds)
            columns[f"Queries a second, {label}"] = [f"{each:.1f}" for each in speeds.values()]
    if arguments.only != "speed":
        note("comparing with exact scans")
        shares = [
            share_kept(ours(*many), ours(*many, exhaustive=True)),
            1.0,
            share_kept(approximate_peer(*many), exact_peer(*many)),
        ]
        columns[f"Share of its exact top {K}"] = [f"{share:.1%}" for share in shares]
    print(markdown(list(columns), list(zip(*columns.values(), strict=True))))


if __name__ == "__main__":
    main()
