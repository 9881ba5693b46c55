"""How the best μ and λ move with query length: `python -m benchmarks.query_length -h`."""

import argparse
import math
from functools import partial
from pathlib import Path
from statistics import fmean

from benchmarks.tables import markdown
from ir_lm import Index, read_qrels, read_topics, tune
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.reports.plots import Curve

KEYWORDS = 3
GRIDS = {"dirichlet": {"mu": "10..5000:20"}, "jm": {"lambda": "0.01,0.05..0.95:19,0.99"}}


def keywords(index: Index, topic: str) -> list[str]:
    """The terms that are rarest and most often repeated where they occur. No judgement is used."""
    weights = {
        term["term"]: term["cf"] / term["df"] * math.log(len(index) / term["df"])
        for term in index.term_info(topic)
        if term["df"]
    }
    return sorted(weights, key=weights.__getitem__, reverse=True)[:KEYWORDS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("documents", "topics", "qrels"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    topics, qrels = read_topics(arguments.topics), read_qrels(arguments.qrels)
    # With a fixed list and no joined forms, a query's length is simply its number of terms.
    build = partial(Index.build, arguments.documents, minimal=True, splitting="plain")
    stopped = build(stopwords="function-words")
    whole = build(stopwords="none")
    short = {query: keywords(stopped, text) for query, text in topics.items()}
    versions = {
        f"{KEYWORDS} keywords": (stopped, short),
        "as given": (stopped, topics),
        "as given, with stop words": (whole, topics),
    }
    rows, curves = [], []
    for label, (index, queries) in versions.items():
        row = [label, f"{fmean(len(index.analyze(text)) for text in queries.values()):.1f}"]
        for model, grid in GRIDS.items():
            result = tune(index, queries, qrels, model, grid)
            (curve,) = result.curves()
            row += [f"{curve.chosen:g}", f"{result.held_out:.4f}"]
            curves.append(Curve(label, curve.parameter, curve.measure, curve.figures, curve.chosen))
        rows.append(row)
    print(markdown(["Topics", "Terms", "Best μ", "Held-out AP", "Best λ", "Held-out AP"], rows))
    if arguments.plot:
        plots.save(plots.sensitivity(curves), arguments.plot)


if __name__ == "__main__":
    main()
