"""How fast each document reader is, on the same passages written in every format.

python -m benchmarks.reading CORPUS.jsonl [--documents 200000]
"""

import argparse
import csv
import html
import json
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.measure import best_seconds
from ir_lm.formats.documents.source import as_batches, read_documents

Pairs = list[tuple[str, str]]

_LINE_WRITERS: dict[str, Callable[[int, str, str], str]] = {
    "jsonl": lambda _, key, text: json.dumps({"id": key, "text": text}) + "\n",
    "tsv": lambda _, key, text: f"{key}\t{text}\n",
    "trec": lambda _, key, text: (
        f"<DOC>\n<DOCNO>{key}</DOCNO>\n<TEXT>\n{html.escape(text, False)}\n</TEXT>\n</DOC>\n"
    ),
    "smart": lambda number, _, text: f".I {number}\n.W\n{text}\n",
}


def inputs(pairs: Pairs, folder: Path) -> Iterator[tuple[str, Any]]:
    import pyarrow.parquet

    for name, write in _LINE_WRITERS.items():
        with (folder / f"a.{name}").open("w", encoding="utf-8") as file:
            file.writelines(write(number, *pair) for number, pair in enumerate(pairs))
    with (folder / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *pairs])
    records = [{"id": key, "text": text} for key, text in pairs]
    (folder / "a.json").write_text(json.dumps(records))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), folder / "a.parquet")
    yield from ((path.suffix[1:], path) for path in sorted(folder.iterdir()))
    yield "mapping", dict(pairs)
    yield "record dicts", records


def first_pairs(corpus: str | Path, count: int) -> Pairs:
    return [(it.id, " ".join(it.text.split())) for it in islice(read_documents(corpus), count)]


def read(documents: Any) -> int:
    return sum(map(len, as_batches(documents)))


def report(name: str, documents: Any) -> None:
    count, seconds = read(documents), best_seconds(lambda: read(documents))
    print(f"{name:14}{count:12,} documents{seconds:7.2f} s{count / seconds:12,.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--documents", type=int, default=200_000)
    arguments = parser.parse_args()
    report("whole corpus", arguments.corpus)
    pairs = first_pairs(arguments.corpus, arguments.documents)
    with tempfile.TemporaryDirectory() as folder:
        for name, documents in inputs(pairs, Path(folder)):
            report(name, documents)


if __name__ == "__main__":
    main()
