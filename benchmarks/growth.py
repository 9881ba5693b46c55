"""What grows with the collection: each cost on all the passages, beside that on a tenth of them.

    python -m benchmarks.growth prepare DATA/passages.jsonl WORK     # two indexes, once
    python -m benchmarks.growth time WORK QUESTIONS                  # a question on each line

Each passage gets a `shelf`, of 1,000, and a `price` and a `date` that few others share. Each call
has a question, a bound or a document that the process has not seen, and the two indexes take turns.
A figure is the median of the calls. By the clock, a commit's includes waiting for the disk.
"""

import json
import os
import random
import shutil
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from cyclopts import App

from benchmarks.results import two_digits
from benchmarks.tables import markdown
from ir_lm import Index, Prior

STEPS = {"tenth": 10, "all": 1}
"""Each index has every so-manyth passage."""

CLOCKS = (time.process_time, time.perf_counter)

SEARCHES = 100
COMMITS = 11

app = App(help=__doc__)


def random_date(chance: random.Random) -> str:
    return (datetime(2000, 1, 1) + timedelta(seconds=chance.randrange(8 * 10**8))).isoformat()


def with_keys(passages: Path, step: int) -> Iterator[dict[str, Any]]:
    chance = random.Random(1)
    with passages.open(encoding="utf-8") as lines:
        for line in islice(lines, 0, None, step):
            price = round(chance.uniform(1, 10**6), 2)
            keys = {"shelf": chance.randrange(1000), "price": price, "date": random_date(chance)}
            yield json.loads(line) | keys


@app.command
def prepare(passages: Path, work: Path) -> None:
    """Build the two indexes."""
    for name, step in STEPS.items():
        Index.build(with_keys(passages, step), work / name, overwrite=True)


class Trial:
    """A copy of an index, and the things that are timed on it. Each takes a question."""

    def __init__(self, original: Path) -> None:
        self.path = original.with_suffix(".changed")
        shutil.rmtree(self.path, ignore_errors=True)
        # An index's files never change, so links will do for a copy.
        shutil.copytree(original, self.path, copy_function=os.link)
        self.index = Index.open(self.path)
        self.chance = random.Random(2)
        self.ids = self.index.ids()
        self.unused = iter(self.chance.sample(self.ids, min(len(self.ids), 2000)))

    @cached_property
    def prior(self) -> Prior:
        """A dict's values, with a long tail as citations have."""
        return Prior({id: self.chance.paretovariate(1.1) for id in self.ids})

    @cached_property
    def pinned(self) -> Prior:
        return self.prior.pinned()

    def readings(self) -> dict[str, Callable[[str], object]]:
        index = self.index
        search = index.search
        uniform = self.chance.uniform
        return {
            "A plain search": search,
            "`document_model(id).top(5)`": lambda _: index.document_model(next(self.unused)).top(5),
            "A prior by length": lambda text: search(text, "auto+prior"),
            "A prior by a key, made anew": lambda text: search(text, Prior("price")),
            "A prior from a dict, pinned": lambda text: search(text, self.pinned),
            "A prior from a dict, compared": lambda text: search(text, self.prior),
            "A range of shelves": lambda text: search(text, where=f"shelf>={uniform(0, 1000)}"),
            "A range of prices": lambda text: search(
                text, where={"price": {">=": uniform(0, 5e5), "<": uniform(5e5, 1e6)}}
            ),
            "A range of dates": lambda text: search(
                text, where=f"date>={random_date(self.chance)}"
            ),
            "A filter on an id": lambda text: search(text, where={"id": next(self.unused)}),
        }

    def commits(self) -> dict[str, Callable[[str], object]]:
        changes = {"Add": self.add, "Delete": self.delete, "Replace": self.replace}
        search = self.index.search
        followers: dict[str, Callable[[str], object]] = {
            "search with a prior and a range": lambda text: search(
                text, Prior("price"), where="price>1000"
            ),
            "sort by date": lambda text: search(text, sort="-date"),
            "count by shelf": lambda text: search(text).facet("shelf"),
            "correct": lambda text: search(f"{text} protien").correction,
            "suggest": lambda text: self.index.suggest(text[:-2]),
        }
        rows: dict[str, Callable[[str], object]] = {}
        for name, change in changes.items():
            rows[f"{name} a document"] = change
            rows[f"{name}, and search"] = partial(one_after_another, change, search)
        for name, follower in followers.items():
            rows[f"Replace, and {name}"] = partial(one_after_another, self.replace, follower)
        return rows

    def add(self, text: str) -> None:
        self._write(f"new-{next(self.unused)}", text)

    def delete(self, _: str) -> None:
        self.index.delete(next(self.unused))

    def replace(self, text: str) -> None:
        self._write(next(self.unused), text)

    def _write(self, id: str, text: str) -> None:
        keys = {"shelf": 7, "price": self.chance.uniform(1, 1e6), "date": random_date(self.chance)}
        contents = f"{text} {self.index.document(next(self.unused)).fields['contents']}"
        self.index.add([{"id": id, "contents": contents, **keys}], duplicates="replace")


def one_after_another(
    first: Callable[[str], object], second: Callable[[str], object], text: str
) -> None:
    first(text)
    second(text)


def row(name: str, calls: list[Callable[[str], object]], questions: list[str]) -> list[str]:
    """The median milliseconds on each index and their ratio, by each of the clocks."""
    times = np.empty((len(questions), len(calls), len(CLOCKS)))
    for question, of_question in zip(questions, times, strict=True):
        for call, own in zip(calls, of_question, strict=True):
            starts = [clock() for clock in CLOCKS]
            call(question)
            own[:] = [clock() - start for clock, start in zip(CLOCKS, starts, strict=True)]
    cells = [name]
    for tenth, whole in 1000 * np.median(times, axis=0).T:
        cells += [two_digits(tenth), two_digits(whole), f"{whole / tenth:.1f}"]
    return cells


@app.command(name="time")
def measure(work: Path, questions: Path) -> None:
    """Print the table."""
    unseen = iter(questions.read_text(encoding="utf-8").splitlines())
    trials = [Trial(work / name) for name in STEPS]
    rows = []
    for kind, count in ((Trial.readings, SEARCHES), (Trial.commits, COMMITS)):
        small, large = map(kind, trials)
        rows += [row(name, [small[name], large[name]], [*islice(unseen, count)]) for name in small]
    columns = ["all", "ratio"]
    header = ["Milliseconds", "Processor: a tenth", *columns, "Clock: a tenth", *columns]
    print(markdown(header, rows))
    for trial in trials:
        trial.index.close()
        shutil.rmtree(trial.path)


if __name__ == "__main__":
    app()
