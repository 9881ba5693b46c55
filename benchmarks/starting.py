"""Time whole commands, with an empty cache of kernels and with a full one, in processor time.

With `--against`, another checkout runs each command too, turn by turn, and a ratio above 1 is in
this one's favour. It needs Linux or macOS.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.processes import PROJECT

DATA = PROJECT / "data"
CORPUS = DATA / "corpus.jsonl"
QUERY = "ocean tides"


@dataclass(frozen=True)
class Checkout:
    """A version of the package, with a folder to work in, which also holds its kernels."""

    source: Path
    work: Path
    large_index: Path | None

    def seconds(self, *arguments: object, cache: Path | None = None) -> float:
        """The processor time of Python with these arguments, and of whatever it starts."""
        settings = {"PYTHONPATH": self.source, "NUMBA_CACHE_DIR": cache or self.work / "kernels"}
        environment = os.environ | {name: str(value) for name, value in settings.items()}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [sys.executable, *map(str, arguments)]
        self.work.mkdir(parents=True, exist_ok=True)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        finished = subprocess.run(command, cwd=self.work, env=environment, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if finished.returncode:
            sys.exit(finished.stderr.decode())
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def warm(self, *arguments: object) -> float:
        return self.seconds("-m", "ir_lm", *arguments)

    def cold(self, *commands: list[object]) -> float:
        with tempfile.TemporaryDirectory() as cache:
            return sum(self.seconds("-m", "ir_lm", *it, cache=Path(cache)) for it in commands)


INDEX: list[object] = ["index", CORPUS, "--index", "small", "--overwrite"]
SEARCH: list[object] = ["search", "small", QUERY]
COLD: dict[str, list[list[object]]] = {
    "cold-demo": [["demo"]],
    "cold-index-and-search": [INDEX, SEARCH],
    "cold-compile": [["compile"]],
}
WARM: dict[str, list[object]] = {
    "search": SEARCH,
    "index": INDEX,
    "add": ["add", "small", CORPUS, "--replace"],
    "info": ["info", "small"],
    "evaluate": ["evaluate", DATA / "qrels.txt", "small.run"],
    "help": ["--help"],
}
ROWS = [*COLD, "import-numba", "search-large", *WARM]


def time_row(checkout: Checkout, row: str) -> float:
    if row in COLD:
        return checkout.cold(*COLD[row])
    if row == "import-numba":
        return checkout.seconds("-c", "import numba")
    if row == "search-large":
        return checkout.warm("search", checkout.large_index, QUERY)
    return checkout.warm(*WARM[row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps kernels for the next run")
    parser.add_argument("--against", type=Path, help="another checkout")
    parser.add_argument("--large", type=Path, nargs="+", help="an index for each checkout")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=["cold-demo", *WARM])
    parser.add_argument("--rounds", type=int, default=7, help="of which the median counts")
    options = parser.parse_args()
    sources = [PROJECT, options.against.resolve()] if options.against else [PROJECT]
    large = [path.resolve() for path in options.large or ()] or [None] * len(sources)
    checkouts = [
        Checkout(source, options.work.resolve() / str(number), index)
        for number, (source, index) in enumerate(zip(sources, large, strict=True))
    ]
    if set(options.rows) - set(COLD):
        for checkout in checkouts:
            checkout.warm(*INDEX)
            checkout.warm("run", "small", DATA / "queries.tsv", "--output", "small.run")

    for row in options.rows:
        # A warm row's first round fills the cache, and is left out.
        rounds = options.rounds if row in COLD else 1 + options.rounds
        times = [[time_row(checkout, row) for checkout in checkouts] for _ in range(rounds)]
        ours, *others = map(median, zip(*times[-options.rounds :], strict=True))
        against = "".join(f"  against {it:6.2f} s  {it / ours:.2f}x" for it in others)
        print(f"{row:22}{ours:6.2f} s{against}", flush=True)


if __name__ == "__main__":
    main()
