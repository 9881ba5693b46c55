"""A report as a folder of files, for other programs to read and for papers to include.

record.json                          the settings, versions, checksums and figures
results.csv, results.md, results.tex the main table
statistics.csv                       the intervals and tests of every measure
pairs.csv                            the tests between all pairs, on every measure
per-query.csv                        every query's values
runs/SYSTEM.run                      each system's run
PLOT.png                             each plot, if an image format is named
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.reports.contents import Contents
from ir_lm.evaluation.statistics.comparison import Comparison
from ir_lm.evaluation.tables import Table
from ir_lm.formats.io.output import replacing
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.judgements.runs import write_run

_RECORD = "record.json"
_RESULTS = "results.csv"
_UNSAFE_IN_NAME = re.compile(r"[^\w.=-]+")
_LONGEST_TAG = 60


def check_folder(folder: Path, images: str | None) -> None:
    """Refuse plots that cannot be made, and a folder that holds anything but an earlier report."""
    if images is not None:
        if images not in plots.IMAGE_FORMATS:
            raise ParameterError.unknown("image format", images, plots.IMAGE_FORMATS)
        require("matplotlib", "plot")
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    holds_report = (folder / _RECORD).is_file() and (folder / _RESULTS).is_file()
    if not (is_free or holds_report):
        raise ParameterError(f"{folder} holds something else; name a new or empty folder")


def write_folder(
    contents: Contents, folder: Path, images: str | None, input_runs: Iterable[PathLike]
) -> None:
    """Write the report into a folder that has passed `check_folder`.

    `input_runs` are the run files that the experiment read, none of which is replaced.
    """
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    for name, text in _text_files(contents).items():
        with replacing(folder / name) as file:
            file.write(text.encode(errors="replace"))
    if images:
        for kind, figure in contents.figures():
            plots.save(figure, folder / f"{kind}.{images}")
    _write_runs(contents, folder / "runs", input_runs)


def _text_files(contents: Contents) -> dict[str, str]:
    comparison = contents.comparison
    record = msgspec.json.encode({**contents.record, "results": comparison.means})
    table = comparison.table()
    return {
        _RECORD: msgspec.json.format(record).decode() + "\n",
        _RESULTS: table.to_csv(),
        "results.md": table.to_markdown(),
        "results.tex": table.to_latex(),
        "statistics.csv": _of_every_measure(comparison.statistics, comparison).to_csv(),
        "pairs.csv": _of_every_measure(comparison.pair_statistics, comparison).to_csv(),
        "per-query.csv": comparison.query_table().to_csv(),
    }


def _of_every_measure(
    records_of: Callable[[object], Iterable[Mapping[str, Any]]], comparison: Comparison
) -> Table:
    records = [record for measure in comparison.measures for record in records_of(measure)]
    # The baseline's records lack the keys that compare a system with it.
    keys = list(dict.fromkeys(key for record in records for key in record))
    return Table(keys, [[record.get(key) for key in keys] for record in records])


def _write_runs(contents: Contents, folder: Path, input_runs: Iterable[PathLike]) -> None:
    inputs = {Path(path).resolve() for path in input_runs}
    # In lower case, since some file systems take `A.run` and `a.run` for one file.
    taken_tags: set[str] = set()
    for system, run in contents.runs.items():
        tag = _as_tag(system)
        while tag.lower() in taken_tags or (folder / f"{tag}.run").resolve() in inputs:
            tag += "_"
        taken_tags.add(tag.lower())
        write_run(folder / f"{tag}.run", run, tag)


def _as_tag(system: str) -> str:
    """A system's name as one word that is safe as the name of a file."""
    word = _UNSAFE_IN_NAME.sub("_", system.removesuffix(".run")).strip("._")
    return word[:_LONGEST_TAG] or "run"
