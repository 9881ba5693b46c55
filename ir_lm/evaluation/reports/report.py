"""A report as one HTML file, which holds every table and plot and needs nothing else."""

import base64
from collections.abc import Iterable
from importlib.resources import files
from itertools import islice
from pathlib import Path

from ir_lm.errors import require
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.reports.contents import Contents
from ir_lm.evaluation.reports.failures import TOP_RANKS, failures
from ir_lm.evaluation.statistics.comparison import Comparison
from ir_lm.evaluation.tables import Table
from ir_lm.formats.io.output import check_output, check_same_kind, replacing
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
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        autoescape=True, undefined=jinja.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files(__package__).joinpath("templates/report.html").read_text("utf-8")
    comparison = contents.comparison
    measure = comparison.measures[0].name
    best_system = max(comparison.results, key=lambda name: comparison.means[name][measure])
    images = {
        kind: base64.b64encode(plots.render(figure, "svg")).decode()
        for kind, figure in contents.figures()
    }
    page = environment.from_string(template).render(
        comparison=comparison,
        record=contents.record,
        measure=measure,
        best_system=best_system,
        images=images,
        curve_topics=contents.curve_topics,
        failures=list(islice(failures(contents, best_system), _FAILURES_SHOWN)),
        top_ranks=TOP_RANKS,
        by_query=_first_measure_by_query(comparison),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _first_measure_by_query(comparison: Comparison) -> Table:
    columns = [result.values(comparison.measures[0]) for result in comparison.results.values()]
    rows = zip(comparison.queries, *columns, strict=True)
    return Table(["query", *comparison.results], list(rows))
