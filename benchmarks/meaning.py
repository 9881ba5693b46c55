"""How well the rankings that use vectors do, and how their settings fare on a collection left out.

    python -m benchmarks.meaning DATA VECTORS.npz [--leave-one-out] [--model RANKING ...]
    python -m benchmarks.meaning DATA VECTORS.npz --encode MODEL --collections cranfield cacm

DATA is as for `benchmarks.quality`. VECTORS holds the arrays NAME.documents and NAME.queries, whose
rows follow the lines of a collection's files. --encode makes it, by a Sentence Transformers model.
--dimensions weakens the encoder, by projecting its vectors on so many random directions.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.quality import COLLECTIONS, SINGLE_ANSWER, left_out_table, quality_table
from ir_lm import Index, evaluate, read_qrels, read_topics
from ir_lm.ranking.spelling import RankingLike, as_pipeline

RANKERS = ("auto", "best", "dense", "bm25+hybrid", "bm25+hybrid:method=sum", "semantic")
CHOICES = {
    "meaning.weight": (0.7, 1),
    "meaning.borrowed": (0.25, 0.4),
    "meaning.query_weight": (0.5, 0.6),
}
_TOKENS_ENCODED = 256


class CollectionWithVectors:
    def __init__(self, data: Path, name: str, vectors: Mapping[str, np.ndarray]) -> None:
        folder = data / "clean" / name
        pairs = zip(_records(folder), vectors[f"{name}.documents"], strict=True)
        self.index = Index.build([record | {"v": row} for record, row in pairs], vector_field="v")
        self.topics = read_topics(folder / "queries.tsv")
        self.qrels = read_qrels(folder / "qrels.txt")
        self.vectors = vectors[f"{name}.queries"]

    def measure(self, ranker: RankingLike) -> list[float]:
        """MAP and nDCG@10."""
        vectors = self.vectors if as_pipeline(ranker).needs_vectors else None
        run = self.index.search_many(self.topics, ranker, threads=1, vectors=vectors)
        return list(evaluate(run, self.qrels, ["AP", "nDCG@10"]).values())


def _records(folder: Path) -> list[dict[str, str]]:
    return list(map(json.loads, (folder / "corpus.jsonl").read_bytes().splitlines()))


def encode(data: Path, names: Sequence[str], model: str, prompts: Sequence[str]) -> dict:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(model)
    encoder.max_seq_length = _TOKENS_ENCODED
    vectors = {}
    for name in names:
        folder = data / "clean" / name
        queries = list(read_topics(folder / "queries.tsv").values())
        documents = [record["contents"] for record in _records(folder)]
        vectors[f"{name}.queries"] = encoder.encode(queries, prompt=prompts[0])
        vectors[f"{name}.documents"] = encoder.encode(documents, prompt=prompts[1])
    return vectors


def projected(rows: np.ndarray, dimensions: int) -> np.ndarray:
    directions, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(rows.shape[1], dimensions)))
    return rows @ directions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("--collections", nargs="+", default=[*COLLECTIONS, SINGLE_ANSWER])
    parser.add_argument("--model", nargs="+", default=RANKERS)
    parser.add_argument("--leave-one-out", action="store_true")
    parser.add_argument("--dimensions", type=int)
    parser.add_argument("--encode", metavar="MODEL")
    parser.add_argument("--prompts", nargs=2, default=("", ""), metavar=("QUERY", "DOCUMENT"))
    options = parser.parse_args()
    if options.encode:
        encoded = encode(options.data, options.collections, options.encode, options.prompts)
        with options.vectors.open("xb") as output:
            np.savez(output, **encoded)
    vectors = dict(np.load(options.vectors))
    if options.dimensions:
        vectors = {name: projected(rows, options.dimensions) for name, rows in vectors.items()}

    built = {
        name: CollectionWithVectors(options.data, name, vectors) for name in options.collections
    }
    if options.leave_one_out:
        built.pop(SINGLE_ANSWER, None)
        table = left_out_table(built, "semantic", CHOICES)
    else:
        table = quality_table(built, options.model)
    print(table.to_markdown())


if __name__ == "__main__":
    main()
