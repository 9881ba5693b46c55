"""Anserini's figures on the collections of `quality`.

    python -m benchmarks.anserini DATA anserini-1.7.1-fatjar.jar

DATA is as for `quality`. Anserini needs Java 21, found by `JAVA_HOME` or on the `PATH`.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.quality import COLLECTIONS
from ir_lm import evaluate, read_documents, read_topics
from ir_lm.evaluation.tables import Table

# The parameters of our own `bm25`, rather than Anserini's 0.9 and 0.4.
BM25 = ["-bm25", "-bm25.k1", "1.2", "-bm25.b", "0.75"]
SYSTEMS = {
    "Dirichlet, μ = 1000": ["-qld"],
    "BM25": BM25,
    "BM25 and RM3": [*BM25, "-rm3"],
}


def java(jar: Path, *arguments: object) -> None:
    """Run a class or a source file, with the jar on the class path."""
    program = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else "java"
    command = [program, "-cp", jar, *arguments]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def anserini(jar: Path, program: str, *arguments: object) -> None:
    """Run one of Anserini's programs."""
    java(jar, f"io.anserini.{program}", *arguments)


def measure(jar: Path, collection: Path, work: Path) -> list[list[float]]:
    """MAP and nDCG@10 of each system, on the text and the topics that ir-lm reads."""
    (work / "documents").mkdir()
    with (work / "documents" / "corpus.jsonl").open("w", encoding="utf-8") as file:
        for document in read_documents(collection / "corpus.jsonl"):
            print(json.dumps({"id": document.id, "contents": document.text}), file=file)
    topics = read_topics(collection / "queries.tsv")
    lines = [f"{name}\t{query}\n" for name, query in topics.items()]
    (work / "topics.tsv").write_text("".join(lines), "utf-8")
    anserini(
        jar,
        "index.IndexCollection",
        *("-collection", "JsonCollection", "-input", work / "documents"),
        *("-index", work / "index", "-threads", 1, "-storeDocvectors"),
    )
    figures = []
    for number, flags in enumerate(SYSTEMS.values()):
        run = work / f"{number}.run"
        anserini(
            jar,
            "search.SearchCollection",
            *("-index", work / "index", "-topics", work / "topics.tsv"),
            *("-topicReader", "TsvString", "-hits", 1000, "-output", run, *flags),
        )
        figures.append(list(evaluate(run, collection / "qrels.txt", ["AP", "nDCG@10"]).values()))
    return figures


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jar", type=Path)
    options = parser.parse_args()
    by_collection = []
    for name in COLLECTIONS:
        with TemporaryDirectory() as work:
            by_collection.append(measure(options.jar, options.data / "clean" / name, Path(work)))
    rows = []
    for system, figures in zip(SYSTEMS, np.array(by_collection).swapaxes(0, 1), strict=True):
        each_map = [f"{value:.3f}" for value in figures[:, 0]]
        rows.append([system, *each_map, *figures.mean(axis=0).tolist()])
    print(Table(["", *COLLECTIONS, "mean MAP", "mean nDCG@10"], rows).to_markdown())


if __name__ == "__main__":
    main()
