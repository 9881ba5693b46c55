"""The command that fuses runs."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ir_lm.cli.options.arguments import DEPTH, OUTPUT, Repeated, expanded
from ir_lm.cli.options.evaluation import RunOptions
from ir_lm.errors import ParameterError
from ir_lm.inputs.sources import listed_names


def fuse(
    *runs: Annotated[str, Parameter(name="run", required=True, allow_leading_hyphen=False)],
    output: Annotated[Path, OUTPUT],
    method: Literal["rrf", "sum"] = "rrf",
    weights: Repeated = (),
    k: Annotated[int | None, DEPTH] = None,
    rank_constant: float | None = None,
    tag: str = "fused",
    run_options: RunOptions = RunOptions(),
) -> None:
    """Fuse the runs of any engines into one.

    Parameters
    ----------
    runs
        Two or more run files, in any order.
    output
        The new run file; - is standard output.
    method
        With rrf, each run adds 1 / (60 + rank) to a document. With sum, it adds its score,
        stretched so that each query's run from 0 to 1.
    weights
        A weight for each run, in their order, as in 0.7,0.3. By default each is 1.
    k
        The most results to keep for each query. By default, all.
    rank_constant
        A number for rrf to use in place of 60.
    tag
        The run's name, for its last column.
    """
    from ir_lm.formats.io.output import check_output, check_same_kind
    from ir_lm.formats.judgements.runs import looks_like_run, write_run
    from ir_lm.ranking.results.fused_runs import Fusion

    runs = expanded(runs)
    fusion = Fusion.checked(runs, method, _numbers(weights) if weights else None, k, rank_constant)
    check_output(output, runs)
    check_same_kind(output, looks_like_run)
    write_run(output, fusion.of(list(run_options.read(runs))), tag)


def _numbers(weights: Repeated) -> list[float]:
    try:
        return [float(weight) for weight in listed_names(weights)]
    except ValueError:
        raise ParameterError("--weights takes numbers between commas, as in 0.7,0.3") from None
