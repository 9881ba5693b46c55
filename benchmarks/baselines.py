"""The published forms of RM3 beside ours, and how well clarity predicts average precision.

    python -m benchmarks.baselines DATA

DATA is as for `quality`.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.quality import COLLECTIONS, Collection
from ir_lm import evaluate_queries
from ir_lm.evaluation.tables import Table

RANKINGS = (
    "dirichlet",
    "dirichlet+floor",
    "dirichlet+standard-rm3",
    "dirichlet+standard-rm3:form=indri",
    "dirichlet+standard-rm3:form=anserini",
    "dirichlet+rm3:documents=10,terms=10",
    "dirichlet+rm3",
)


def feedback_table(collections: list[Collection]) -> Table:
    rows = []
    for ranking in RANKINGS:
        figures = [collection.measure(ranking)[0] for collection in collections]
        rows.append([ranking, *(f"{figure:.3f}" for figure in figures), float(np.mean(figures))])
    return Table(["", *COLLECTIONS, "mean"], rows)


def clarity_table(collections: list[Collection]) -> Table:
    rows = []
    for name, collection in zip(COLLECTIONS, collections, strict=True):
        run = collection.index.search_many(collection.topics, threads=1)
        measured = evaluate_queries(run, collection.qrels, ["AP"]).per_query
        precisions = [measured[topic]["AP"] for topic in collection.topics]
        clarities = list(map(collection.index.clarity, collection.topics.values()))
        spearman = stats.spearmanr(clarities, precisions)
        kendall = stats.kendalltau(clarities, precisions)
        correlations = f"{spearman.statistic:.2f}", f"{kendall.statistic:.2f}"
        rows.append([name, str(len(precisions)), *correlations, f"{spearman.pvalue:.1g}"])
    return Table(["", "Topics", "Spearman's ρ", "Kendall's τ", "p of ρ"], rows)


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    collections = [Collection(data, name) for name in COLLECTIONS]
    print(feedback_table(collections).to_markdown())
    print(clarity_table(collections).to_markdown())


if __name__ == "__main__":
    main()
