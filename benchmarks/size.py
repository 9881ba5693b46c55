"""Measure the default index against tantivy's, with positions, stored text and every word."""

import tempfile
from collections import Counter
from pathlib import Path

from cyclopts import run

from benchmarks.engines.tantivy import Tantivy
from benchmarks.workload import Workload
from ir_lm import Index

MEGABYTE = 10**6


def main(corpus: Path, /, *, language: str = "en") -> None:
    """Print the size of each large array, of the whole index and of tantivy's, in megabytes.

    Parameters
    ----------
    corpus
        Lines of JSON, each with an `id` and `contents`.
    language
        The language of the stemmer.
    """
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "ir-lm")
        with Index.build(corpus, path, language=language) as index:
            arrays: Counter[str] = Counter()
            for segment in index.snapshot.segments:
                arrays.update({name: segment.data.size_of(name) for name in segment.data})
        ours = sum(file.stat().st_size for file in path.iterdir())
        for name, size in arrays.most_common():
            if size > ours / 1000:
                print(f"{name:24}{size / MEGABYTE:8.1f}")
        print(f"{'ir-lm':24}{ours / MEGABYTE:8.1f}", flush=True)

        # One thread writes the fewest segments, and so the smallest index.
        workload = Workload(str(corpus), "", language, "default", full=True, index_threads=1)
        peer = Tantivy(workload, Path(scratch))
        if not peer.reason_to_skip():
            peer.index.mkdir()
            peer.build()
            print(f"{'tantivy':24}{peer.size() / MEGABYTE:8.1f}")
            print(f"{'ratio':24}{ours / peer.size():8.2f}")


if __name__ == "__main__":
    run(main)
