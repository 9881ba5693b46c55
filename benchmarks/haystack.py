"""Ranking quality at scale: the judged collections, hidden together among a million passages.

    python -m benchmarks.haystack DATA PASSAGES INDEX [--words N] [--model RANKING ...]

DATA is as for `benchmarks.quality`, and PASSAGES a JSON Lines file of ids and contents. The index
is built in the folder INDEX, unless it is there already. Only a collection's own documents count
as relevant to its queries.

Most judged documents are longer than the passages, so a model gains here by preferring long ones.
--words takes that away, by keeping only the start of each.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.quality import COLLECTIONS, SINGLE_ANSWER, quality_table
from ir_lm import Index, evaluate, read_qrels, read_topics
from ir_lm.ranking.spelling import RankingLike

NEEDLES = (*COLLECTIONS, SINGLE_ANSWER)
DOUBLED = "two-stage:mu=336,background=df"
"""`auto` with twice the μ that it estimates for the published haystack."""
RANKERS = ("bm25", "dirichlet", "spud", "auto", DOUBLED, "auto+rm3", "best")


def needles(data: Path, words: int | None) -> Iterator[dict[str, str]]:
    """The collections' documents, each with its collection's name before its id."""
    for name in NEEDLES:
        corpus = (data / "clean" / name / "corpus.jsonl").read_bytes()
        for record in map(json.loads, corpus.splitlines()):
            contents = " ".join(record["contents"].split()[:words])
            yield {"id": f"{name}/{record['id']}", "contents": contents}


class HiddenCollection:
    def __init__(self, index: Index, data: Path, name: str) -> None:
        folder = data / "clean" / name
        self.index = index
        self.topics = read_topics(folder / "queries.tsv")
        self.qrels = {
            query: {f"{name}/{document}": grade for document, grade in grades.items()}
            for query, grades in read_qrels(folder / "qrels.txt").items()
        }

    def measure(self, ranker: RankingLike) -> list[float]:
        """MAP and nDCG@10."""
        run = self.index.search_many(self.topics, ranker, threads=1)
        return list(evaluate(run, self.qrels, ["AP", "nDCG@10"]).values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("passages", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("--words", type=int, help="cut the judged documents to this many")
    parser.add_argument("--model", nargs="+", default=RANKERS)
    options = parser.parse_args()
    if not options.index.exists():
        with Index.build(options.passages, options.index) as index:
            index.add(needles(options.data, options.words))
    index = Index.open(options.index)
    collections = {name: HiddenCollection(index, options.data, name) for name in NEEDLES}
    print(quality_table(collections, options.model).to_markdown())
    print(f"\n{len(index):,} documents, on which auto is {index.resolve('auto')}")


if __name__ == "__main__":
    main()
