"""Ranking quality at scale: the judged collections, hidden together among a million passages.

    python -m benchmarks.haystack DATA PASSAGES INDEX [--model RANKING ...]

DATA is as for `benchmarks.quality`, and PASSAGES a JSON Lines file of ids and contents. The index
is built in the folder INDEX, unless it is there already. Only a collection's own documents count
as relevant to its queries.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.quality import COLLECTIONS, SINGLE_ANSWER
from ir_lm import Index, evaluate, read_qrels, read_topics
from ir_lm.evaluation.tables import Table

NEEDLES = (*COLLECTIONS, SINGLE_ANSWER)
RANKERS = ("bm25", "dirichlet", "spud", "auto", "auto+rm3", "best")


def build(data: Path, passages: Path, folder: Path) -> Index:
    """Index the passages and the collections, each of whose ids starts with its name."""
    with tempfile.TemporaryDirectory() as scratch:
        needles = Path(scratch) / "needles.jsonl"
        with needles.open("w", encoding="utf-8") as output:
            for name in NEEDLES:
                corpus = (data / "clean" / name / "corpus.jsonl").read_bytes()
                for record in map(json.loads, corpus.splitlines()):
                    print(json.dumps(record | {"id": f"{name}/{record['id']}"}), file=output)
        return Index.build([passages, needles], folder)


def measure(index: Index, data: Path, name: str, ranker: str) -> list[float]:
    """MAP and nDCG@10 of one collection's queries."""
    folder = data / "clean" / name
    qrels = {
        query: {f"{name}/{document}": grade for document, grade in grades.items()}
        for query, grades in read_qrels(folder / "qrels.txt").items()
    }
    run = index.search_many(read_topics(folder / "queries.tsv"), ranker, threads=1)
    return list(evaluate(run, qrels, ["AP", "nDCG@10"]).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("passages", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("--model", nargs="+", default=RANKERS)
    options = parser.parse_args()
    if not options.index.exists():
        build(options.data, options.passages, options.index).close()
    index = Index.open(options.index)
    rows = []
    for ranker in options.model:
        figures = np.array([measure(index, options.data, name, ranker) for name in COLLECTIONS])
        each = [f"{value:.3f}" for value in figures[:, 0]]
        answers = f"{measure(index, options.data, SINGLE_ANSWER, ranker)[1]:.3f}"
        rows.append([ranker, *each, *figures.mean(axis=0).tolist(), answers])
    print(Table(["", *COLLECTIONS, "mean MAP", "mean nDCG@10", SINGLE_ANSWER], rows).to_markdown())
    print(f"\n{len(index):,} documents, on which auto is {index.resolve('auto')}")


if __name__ == "__main__":
    main()
