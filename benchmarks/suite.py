"""Every workload beside its fastest peer: `python -m benchmarks.suite DATA --work DIR`."""

import sys
from pathlib import Path
from typing import Literal

from cyclopts import App, Parameter
from cyclopts.types import ExistingDirectory, PositiveInt

from benchmarks.contests import Bench
from benchmarks.inputs import Inputs
from benchmarks.measure import ROUNDS, note
from benchmarks.processes import EngineError
from benchmarks.results import Results
from benchmarks.rows import ROWS
from ir_lm.errors import IrLmError, ParameterError

app = App(
    name="python -m benchmarks.suite",
    help_epilogue=f"Rows: {', '.join(ROWS)}.",
    default_parameter=Parameter(consume_multiple=True, negative=()),
    version_flags=(),
)


@app.default
def suite(
    data: ExistingDirectory,
    /,
    *,
    work: Path,
    rows: tuple[str, ...] = (),
    peers: Literal["all", "fastest", "none"] = "all",
    rounds: PositiveInt = ROUNDS,
    only: Literal["prepare", "print"] | None = None,
) -> None:
    """Time the rows, and print them as one Markdown table. A ratio above 1 is in our favour.

    Parameters
    ----------
    data
        The folder of corpora and topics that benchmarks/README.md describes.
    work
        Keeps the made inputs, the indexes and each row's latest figures.
    rows
        By default, all.
    peers
        Time all of a row's peers, those that were fastest last time, or none. The others keep
        their earlier figures.
    rounds
        Search is timed this often, on other queries each time, and the median counts.
    only
        Time nothing: make inputs and indexes and choose algorithms, or print the latest figures.
    """
    for name in rows:
        if name not in ROWS:
            raise ParameterError.unknown("row", name, ROWS)
    work.mkdir(parents=True, exist_ok=True)
    bench, results = (
        Bench(Inputs(data.resolve(), work.resolve()), rounds),
        Results(work / "results"),
    )
    for name in () if only == "print" else rows or ROWS:
        note(f"== {name}")
        row, winners = ROWS[name], {line.fastest for line in results.load(name)}
        fastest = [peer for peer in row.peers if peer in winners] or row.peers
        chosen = {"all": row.peers, "fastest": fastest, "none": ()}[peers]
        if only == "prepare":
            row.prepare(bench, chosen)
        else:
            results.save(name, row.time(bench, chosen), left_out=set(row.peers) - set(chosen))
    if only != "prepare":
        print(results.table(rows or ROWS))


if __name__ == "__main__":
    try:
        app()
    except (EngineError, IrLmError, FileNotFoundError) as error:
        sys.exit(str(error))
