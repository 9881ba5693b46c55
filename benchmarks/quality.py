"""What each ranking stage adds and costs, and how settings fare on a collection left out.

    python -m benchmarks.quality DATA [--passages INDEX] [--leave-one-out] [--languages]

DATA holds `clean/NAME/` folders, each with corpus.jsonl, queries.tsv and qrels.txt.
"""

import argparse
import time
from itertools import islice, product
from pathlib import Path

import numpy as np

from ir_lm import Index, evaluate, read_qrels, read_topics
from ir_lm.evaluation.tables import Table
from ir_lm.ranking.spelling import RankingLike, parse_ranking, with_parameters

COLLECTIONS = ("cranfield", "cisi", "cacm", "vaswani", "scifact", "nfcorpus")
SINGLE_ANSWER = "xquad-en"
LANGUAGES = ("en", "de", "ru", "zh", "hi", "th")
SPEED_QUERIES = "topics/topics.msmarco-passage.dev-subset.txt"
RANKERS = (
    *("tfidf", "dirichlet", "jm", "absolute", "spud", "bm25", "auto"),
    *("auto+bigram", "auto+sdm", "auto+mixture", "auto+rm3", "auto+neighbours"),
    *("auto+neighbours+rm3", "best"),
)
CHOICES = {
    "sdm.ordered": (0.05, 0.1),
    "neighbours.weight": (0.15, 0.25, 0.35),
    "rm3.query_weight": (0.5, 0.6),
}


class Collection:
    def __init__(self, data: Path, name: str, language: str | None = None) -> None:
        folder = data / "clean" / name
        self.index = Index.build(folder / "corpus.jsonl", language=language)
        self.topics = read_topics(folder / "queries.tsv")
        self.qrels = read_qrels(folder / "qrels.txt")

    def measure(self, ranker: RankingLike) -> list[float]:
        """MAP and nDCG@10."""
        run = self.index.search_many(self.topics, ranker, threads=1)
        return list(evaluate(run, self.qrels, ["AP", "nDCG@10"]).values())


def milliseconds(index: Index, queries: dict[str, str], ranker: RankingLike) -> float:
    """For one query at k = 1000 on one thread: the better of two rounds."""
    rounds = []
    for _ in range(2):
        start = time.perf_counter()
        for hits in index.search_many(queries, ranker, k=1000, threads=1).values():
            _ = hits.ids
        rounds.append(time.perf_counter() - start)
    return 1000 * min(rounds) / len(queries)


def stage_table(data: Path, passages: Path | None) -> Table:
    collections = [Collection(data, name) for name in COLLECTIONS]
    single_answer = Collection(data, SINGLE_ANSWER)
    queries = dict(islice(read_topics(data / SPEED_QUERIES).items(), 300))
    large = Index.open(passages) if passages else None
    rows = []
    for ranker in RANKERS:
        figures = np.array([collection.measure(ranker) for collection in collections])
        cost = f"{milliseconds(large, queries, ranker):.2f}" if large else None
        each = [f"{value:.3f}" for value in figures[:, 0]]
        answers = f"{single_answer.measure(ranker)[1]:.3f}"
        rows.append([ranker, *each, *figures.mean(axis=0).tolist(), answers, cost])
    return Table(["", *COLLECTIONS, "mean MAP", "mean nDCG@10", SINGLE_ANSWER, "ms"], rows)


def left_out_table(data: Path) -> Table:
    """For each collection, the figures of the setting with the best MAP on the other five."""
    collections = [Collection(data, name) for name in COLLECTIONS]
    settings = [dict(zip(CHOICES, values, strict=True)) for values in product(*CHOICES.values())]
    rankings = [with_parameters(parse_ranking("best"), setting) for setting in settings]
    figures = np.array([[each.measure(ranking) for each in collections] for ranking in rankings])
    rows, left_out = [], []
    for at, name in enumerate(COLLECTIONS):
        chosen = np.delete(figures[:, :, 0], at, axis=1).mean(axis=1).argmax()
        left_out.append(figures[chosen, at])
        rows.append([name, *map(str, settings[chosen].values()), *left_out[-1].tolist()])
    rows.append(["mean", *[""] * len(CHOICES), *np.mean(left_out, axis=0).tolist()])
    return Table(["Left out", *CHOICES, "MAP", "nDCG@10"], rows)


def language_table(data: Path) -> Table:
    def row(with_flag: bool) -> list[str]:
        built = (Collection(data, f"xquad-{it}", it if with_flag else None) for it in LANGUAGES)
        return [f"{collection.measure('auto')[1]:.3f}" for collection in built]

    return Table(
        ["nDCG@10", *LANGUAGES], [["with --language", *row(True)], ["no flag", *row(False)]]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--passages", type=Path, help="a large index on which to time each stage")
    parser.add_argument("--leave-one-out", action="store_true")
    parser.add_argument("--languages", action="store_true")
    options = parser.parse_args()
    if options.leave_one_out:
        table = left_out_table(options.data)
    elif options.languages:
        table = language_table(options.data)
    else:
        table = stage_table(options.data, options.passages)
    print(table.to_markdown())


if __name__ == "__main__":
    main()
