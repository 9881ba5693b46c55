"""Time the stages and the operators on the million passages, beside another checkout of ir-lm."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from cyclopts import run

from benchmarks.inputs import Inputs
from benchmarks.tables import markdown
from ir_lm.analysis import Analyzer

ROUNDS = 5
WARM_UP = 80
"""Questions that load the kernels, and let `fields` make its tables. They are not timed."""
WITHOUT_FUNCTION_WORDS = Analyzer.create(stopwords="function-words")
# The second option is the default. A version without a search box refuses it.
BOX = {"operators": "lenient", "match": "any"}

# It uses only what version 0.1.0 has. Each request is answered with seconds of processor time.
WORKER = """
import functools, json, logging, sys, time
from ir_lm import Index, IrLmError
logging.disable(logging.WARNING)
opened = functools.cache(Index.open)
for line in sys.stdin:
    path, queries, options = json.loads(line)
    index = opened(path)
    start = time.process_time()
    try:
        for query in queries:
            index.search(query, **options)
        print(time.process_time() - start, flush=True)
    except (IrLmError, TypeError):
        print("nan", flush=True)
"""


class Row(NamedTuple):
    options: dict[str, object]
    written: Callable[[list[str]], str] | None = None
    """Makes a query of a question's words, without its function words."""
    corpus: str = "passages"


def on_two(template: str, options: dict[str, object] | None = None) -> Row:
    """The first two words in a template, and the rest after it."""
    return Row(
        options or {"operators": True},
        lambda words: " ".join([template.format(" ".join(words[:2])), *words[2:]]),
    )


def weighted(name: str) -> Row:
    """All the words in one operator, with weights of 1 and 2 in turn."""
    return Row(
        {"operators": True},
        lambda words: f"{name}({' '.join(f'{1 + n % 2} {word}' for n, word in enumerate(words))})",
    )


ROWS = {
    "plain": Row({}),
    "best": Row({"preset": "best"}),
    **{name: Row({"model": f"auto+{name}"}) for name in ("sdm", "rm3", "neighbours", "bigram")},
    "floor": Row({"model": "auto+floor"}),
    "fields": Row({"model": "auto+fields"}, corpus="titled"),
    "fields-5-1": Row({"model": "auto+fields:weights=title:5,text:1"}, corpus="titled"),
    "wsum": weighted("#wsum"),
    "weight": weighted("#weight"),
    **{name: on_two(f"#{name}({{}})") for name in ("max", "or", "syn", "od2", "uw8")},
    "required": on_two("+{}"),
    "box-phrase": on_two('"{}"', BOX),
    "box-prefix": Row(BOX, lambda words: " ".join([*words[:-1], words[-1][:4] + "*"])),
}


def main(
    data: Path,
    work: Path,
    other: Path,
    /,
    *,
    rows: Sequence[str] = tuple(ROWS),
    k: Sequence[int] = (10, 1000),
    questions: int = 200,
) -> None:
    """Print the milliseconds that a query takes, one call each, and the ratio of the speeds.

    The two versions take turns, each on its own default index, and no question is asked twice in a
    row of the table. The passages' titles are the first words of their articles.

    Parameters
    ----------
    data
        The folder of the suite's inputs.
    work
        Where the indexes are kept between runs.
    other
        The other checkout. Its kernels are kept in the work folder too.
    rows
        The rows to time. Repeat the option for each.
    k
        The depths.
    questions
        How many questions each figure is the mean of.
    """
    work.mkdir(exist_ok=True)
    inputs = Inputs(data, work)
    unasked = inputs.queries("questions")
    environments = {
        "this": os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        "other": os.environ | {"PYTHONPATH": str(other), "NUMBA_CACHE_DIR": str(work / "kernels")},
    }
    table = []
    with ExitStack() as stack:
        versions = [Version(name, env, inputs, stack) for name, env in environments.items()]
        for name in rows:
            cells = [name]
            for depth in k:
                # The analyser remembers what it has seen, so each figure takes the next questions.
                asked = unasked[: WARM_UP + questions]
                unasked = unasked[len(asked) :] + asked
                ours, theirs = milliseconds(versions, ROWS[name], asked, depth)
                cells += [f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x"]
            table.append([cell.replace("nanx", "").replace("nan", "") for cell in cells])
    header = [label for depth in k for label in (f"ms, k = {depth}", "the other", "speed")]
    print(markdown(["", *header], table))


class Version:
    """A process that runs one checkout."""

    def __init__(
        self, name: str, environment: dict[str, str], inputs: Inputs, stack: ExitStack
    ) -> None:
        self._name = name
        self._environment = environment
        self._inputs = inputs
        # With -P, the current folder's ir_lm does not hide the checkout's.
        command = [sys.executable, "-P", "-c", WORKER]
        pipe = subprocess.PIPE
        self._process = stack.enter_context(
            subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)
        )

    def seconds(self, row: Row, queries: list[str], k: int) -> float:
        """How long the queries take, or NaN if this version lacks the feature."""
        index = self._inputs.work / f"{row.corpus}-{self._name}"
        if not index.exists():
            corpus = self._inputs.corpus(row.corpus)
            command = [sys.executable, "-P", "-m", "ir_lm", "index", corpus, "--index", index]
            subprocess.run(command, env=self._environment, check=True, stdout=sys.stderr)
        request = [str(index), queries, row.options | {"k": k}]
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())


def milliseconds(versions: list[Version], row: Row, questions: list[str], k: int) -> list[float]:
    queries = [row.written(words_of(it)) for it in questions] if row.written else questions
    timed = queries[WARM_UP:]
    for version in versions:
        version.seconds(row, queries[:WARM_UP], k)
    rounds = [
        [it.seconds(row, timed[start::ROUNDS], k) for it in versions] for start in range(ROUNDS)
    ]
    return [1000 * sum(seconds) / len(timed) for seconds in zip(*rounds, strict=True)]


def words_of(question: str) -> list[str]:
    words = re.findall(r"[a-z0-9]+", question.lower())
    return [word for word in words if WITHOUT_FUNCTION_WORDS.terms(word)] or words


if __name__ == "__main__":
    run(main)
