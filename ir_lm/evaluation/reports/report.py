"""A report as one HTML file, which holds every table and plot and needs nothing else."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ir_lm.errors import require
from ir_lm.evaluation.reports import page, plots
from ir_lm.evaluation.reports.contents import Contents
from ir_lm.evaluation.reports.failures import TOP_RANKS, failures, ties
from ir_lm.evaluation.statistics.comparison import Comparison
from ir_lm.evaluation.statistics.corrections import CORRECTION_NAMES
from ir_lm.evaluation.tables import Table
from ir_lm.formats.io.output import check_output, check_same_kind
from ir_lm.formats.io.sources import PathLike

_FAILURES_SHOWN = 10


def check_report(
    path: PathLike, inputs: Iterable[PathLike] = (), coming: Path | None = None
) -> None:
    """Refuse, before any long work, a page that could not be written or would destroy a file.

    `coming` is a folder that need not exist yet, because it will be made first.
    """
    require("matplotlib", "plot")
    require("jinja2", "plot")
    if Path(path).parent != coming or Path(path).exists():
        check_output(path, inputs)
    check_same_kind(path, _looks_like_html)


def _looks_like_html(head: bytes) -> bool:
    return head.lstrip().lower().startswith(b"<!doctype html")


def write_report(contents: Contents, path: PathLike) -> None:
    """Write the report to a path that has passed `check_report`."""
    page.write_page("report.html", path, view=view_of(contents))


def view_of(contents: Contents) -> dict[str, object]:
    """What the macro `sections` of `experiment.html` shows of one experiment."""
    comparison = contents.comparison
    queries = comparison.queries
    measure = comparison.measures[0].name
    best = comparison.ranked()[0]
    worst = list(islice(failures(contents, best), _FAILURES_SHOWN))
    changes = plots.changes_by_system(comparison.results, comparison.baseline, measure)
    answered = set().union(*contents.runs.values())
    return {
        "contents": contents,
        "comparison": comparison,
        "measure": measure,
        "correction": CORRECTION_NAMES[comparison.correction],
        # Signs against a baseline would not tell the reader whether the best leads the next.
        "lettered": replace(comparison, pairs="all").table(),
        "never_run": [query for query in queries if query not in answered],
        "images": {
            kind: [page.image(figure) for figure in figures]
            for kind, figures in contents.separate_figures()
        },
        "changes": {name: plots.Extremes.of(changes[name], queries) for name in changes},
        "best": best,
        "unanswered": [query for query in queries if query not in contents.runs[best]],
        "failures": worst,
        "ties": ties(contents, best, worst),
        "top_ranks": TOP_RANKS,
        "by_query": _first_measure_by_query(comparison),
    }


def _first_measure_by_query(comparison: Comparison) -> Table:
    columns = [result.values(comparison.measures[0]) for result in comparison.results.values()]
    rows = zip(comparison.queries, *columns, strict=True)
    return Table(["query", *comparison.labels], list(rows))
