"""What encoding costs on one thread of a processor: `python -m benchmarks.encoding -h`."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch

from benchmarks.inputs import Inputs
from benchmarks.tables import markdown
from ir_lm import Document, Index, read_documents

ENCODERS = ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"]
SAMPLES = {"passages": ("passages.jsonl", 200), "abstracts": ("clean/scifact/corpus.jsonl", 40)}
"""Each kind of document's file, and how many are encoded."""
STRIDE = 50
QUERIES = 40


def sample(path: Path, count: int) -> list[Document]:
    return list(islice(read_documents(path), 0, count * STRIDE, STRIDE))


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that the suite takes")
    parser.add_argument("--encoders", nargs="+", default=ENCODERS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    samples = {kind: sample(arguments.data / name, size) for kind, (name, size) in SAMPLES.items()}
    queries = Inputs(arguments.data, Path()).queries("questions")[:QUERIES]
    header = ["Encoder"]
    for kind, documents in samples.items():
        words = fmean(len(document.text.split()) for document in documents)
        header.append(f"{kind.capitalize()} of {words:.0f} words a second")
    rows = []
    for name in arguments.encoders:
        # Loading the model and the kernels is not timed.
        index = Index.build({"first": "A first document."}, encoder=name, threads=1)
        index.add({"second": "A second document."}, threads=1)
        row = [name]
        for documents in samples.values():
            row.append(f"{len(documents) / seconds(partial(index.add, documents, threads=1)):.0f}")
        encode = partial(index.searcher.encoder.query_vector, index.snapshot)
        row.append(f"{1000 * fmean(seconds(partial(encode, query)) for query in queries):.0f} ms")
        rows.append(row)
    print(markdown([*header, "A query"], rows))


if __name__ == "__main__":
    main()
