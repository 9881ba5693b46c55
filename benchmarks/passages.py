"""What cutting long documents into passages costs, in processor time on one thread.

    python -m benchmarks.passages ARTICLES QUERIES --work WORK [--words 200]

ARTICLES is any source of documents, and QUERIES any file of topics.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

from ir_lm import Index, read_topics

QUERIES = 500


def milliseconds(index: Index, queries: list[str], k: int, by_document: bool) -> float:
    """For one query, from its text to its ids: the better of two rounds."""
    rounds = []
    for _ in range(2):
        start = time.process_time()
        for query in queries:
            _ = index.search(query, k=k, by_document=by_document).ids
        rounds.append(time.process_time() - start)
    return 1000 * min(rounds) / len(queries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("articles", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--words", type=int, default=200)
    arguments = parser.parse_args()
    queries = list(islice(read_topics(arguments.queries).values(), QUERIES))
    Index.build({"a": "Load the kernels. Do not time that."}, passages=3)
    for words in (None, arguments.words):
        start = time.process_time()
        folder = arguments.work / f"passages-{words}"
        index = Index.build(arguments.articles, folder, passages=words, threads=1, overwrite=True)
        seconds = time.process_time() - start
        print(f"{index}: built in {seconds:.1f} s, {index.info()['bytes'] / 1e6:,.0f} MB")
        for by_document in (False, True) if words else (False,):
            for k in (10, 1000):
                each = milliseconds(index, queries, k, by_document)
                print(f"  by_document={by_document}, k={k}: {each:.2f} ms a query", flush=True)


if __name__ == "__main__":
    main()
