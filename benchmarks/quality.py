"""How the settings of `best` fare on a collection left out, and what naming a language adds.

    python -m benchmarks.quality DATA --leave-one-out
    python -m benchmarks.quality DATA --languages

The table of what each stage adds is made by the study in quality.toml.
DATA holds `clean/NAME/` folders, each with corpus.jsonl, queries.tsv and qrels.txt.
"""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Protocol

import numpy as np

from ir_lm import Index, evaluate, read_qrels, read_topics
from ir_lm.evaluation.tables import Table
from ir_lm.ranking.spelling import RankingLike, parse_ranking, with_parameters

COLLECTIONS = ("cranfield", "cisi", "cacm", "vaswani", "scifact", "nfcorpus")
SINGLE_ANSWER = "xquad-en"
LANGUAGES = ("en", "de", "ru", "zh", "hi", "th")
CHOICES = {
    "sdm.ordered": (0.05, 0.1),
    "neighbours.weight": (0.15, 0.25, 0.35),
    "rm3.query_weight": (0.5, 0.6),
}


class Judged(Protocol):
    def measure(self, ranker: RankingLike) -> list[float]:
        """MAP and nDCG@10."""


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


def quality_table(collections: Mapping[str, Judged], rankers: Iterable[str]) -> Table:
    """MAP on each collection, and the means. That of single answers has nDCG@10, and is in none."""
    averaged = [name for name in collections if name != SINGLE_ANSWER]
    apart = [name for name in collections if name == SINGLE_ANSWER]
    rows = []
    for ranker in rankers:
        figures = np.array([collections[name].measure(ranker) for name in averaged])
        each = [f"{value:.3f}" for value in figures[:, 0]]
        answers = [f"{collections[name].measure(ranker)[1]:.3f}" for name in apart]
        rows.append([ranker, *each, *figures.mean(axis=0).tolist(), *answers])
    return Table(["", *averaged, "mean MAP", "mean nDCG@10", *apart], rows)


def left_out_table(
    collections: Mapping[str, Judged], preset: str, choices: Mapping[str, Sequence[float]]
) -> Table:
    """For each collection, the figures of the setting with the best MAP on the other five."""
    settings = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    rankings = [with_parameters(parse_ranking(preset), setting) for setting in settings]
    figures = np.array(
        [[each.measure(ranking) for each in collections.values()] for ranking in rankings]
    )
    rows, left_out = [], []
    for at, name in enumerate(collections):
        chosen = np.delete(figures[:, :, 0], at, axis=1).mean(axis=1).argmax()
        left_out.append(figures[chosen, at])
        rows.append([name, *map(str, settings[chosen].values()), *left_out[-1].tolist()])
    rows.append(["mean", *[""] * len(choices), *np.mean(left_out, axis=0).tolist()])
    return Table(["Left out", *choices, "MAP", "nDCG@10"], rows)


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
    tables = parser.add_mutually_exclusive_group(required=True)
    tables.add_argument("--leave-one-out", action="store_true")
    tables.add_argument("--languages", action="store_true")
    options = parser.parse_args()
    if options.languages:
        table = language_table(options.data)
    else:
        collections = {name: Collection(options.data, name) for name in COLLECTIONS}
        table = left_out_table(collections, "best", CHOICES)
    print(table.to_markdown())


if __name__ == "__main__":
    main()
