"""Thirty queries that a programmer would type, on Python's manual, beside SQLite's FTS5.

    python -m benchmarks.python_manual /usr/share/doc/python3.11/html

The folder is that of Debian's `python3.11-doc`. The queries and their judgements are in
`python_manual.tsv`. They are model-labelled, and were written before either engine was run.
"""

import argparse
import csv
import sqlite3
from pathlib import Path

from ir_lm import Index, evaluate_queries
from ir_lm.evaluation.tables import Table

DEPTH = 10
MEASURES = ["nDCG@10", "RR", "P@1"]

Judgements = dict[str, dict[str, int]]


def read_judgements() -> Judgements:
    """The grades of each query's pages: 2 for the best ones, and 1 for other relevant ones."""
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return {
        query: dict.fromkeys(others.split(), 1) | dict.fromkeys(best.split(), 2)
        for query, best, others in rows
    }


def fts5_run(index: Index, queries: list[str], joiner: str) -> dict[str, list[str]]:
    """FTS5's BM25 with Porter's stemmer, on the very text that ir-lm took from the pages."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE pages USING fts5(id UNINDEXED, text, tokenize=porter)")
    pages = ((page.id, page.text) for page in index.documents())
    database.executemany("INSERT INTO pages VALUES (?, ?)", pages)
    run = {}
    for query in queries:
        # In quotation marks a word such as os.path.join is a phrase, and no syntax error.
        match = joiner.join(f'"{word}"' for word in query.split())
        statement = "SELECT id FROM pages WHERE pages MATCH ? ORDER BY rank LIMIT ?"
        run[query] = [page for (page,) in database.execute(statement, (match, DEPTH))]
    return run


def main() -> None:
    """Print each system's means, and the rank of its first relevant page for each query."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    index = Index.build(parser.parse_args().folder)
    judgements = read_judgements()
    topics = {query: query for query in judgements}
    runs = {
        "ir-lm": index.search_many(topics, k=DEPTH),
        "ir-lm, best": index.search_many(topics, k=DEPTH, preset="best"),
        "FTS5, all words": fts5_run(index, list(topics), " AND "),
        "FTS5, any word": fts5_run(index, list(topics), " OR "),
    }
    results = {name: evaluate_queries(run, judgements, MEASURES) for name, run in runs.items()}
    means = [[name, *result.means.values()] for name, result in results.items()]
    print(Table(["", *MEASURES], means).to_markdown())
    rows = []
    for query in topics:
        reciprocals = [result.per_query[query]["RR"] for result in results.values()]
        rows.append([query, *(round(1 / each) if each else None for each in reciprocals)])
    print(Table(["First relevant page", *results], rows).to_markdown())


if __name__ == "__main__":
    main()
