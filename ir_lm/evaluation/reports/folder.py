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
_DEVICE = re.compile(r"^(con|prn|aux|nul|(com|lpt)[0-9¹²³])(?=\.|$)", re.IGNORECASE)
"""On Windows these name devices in every folder, whatever suffix follows."""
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
    comparison = contents.comparison
    write_results(folder, comparison.table(), {**contents.record, "results": comparison.means})
    details = {
        "statistics.csv": _of_every_measure(comparison.statistics, comparison),
        "pairs.csv": _of_every_measure(comparison.pair_statistics, comparison),
        "per-query.csv": comparison.query_table(),
    }
    for name, table in details.items():
        _write_text(folder / name, table.to_csv())
    if images:
        for kind, figure in contents.figures():
            plots.save(figure, folder / f"{kind}.{images}")
    _write_runs(contents, folder / "runs", input_runs)


def write_results(folder: Path, table: Table, record: Mapping[str, object]) -> None:
    """Make the folder, with the record and the main table in every format."""
    folder.mkdir(parents=True, exist_ok=True)
    _write_text(folder / _RECORD, msgspec.json.format(msgspec.json.encode(record)).decode() + "\n")
    _write_text(folder / _RESULTS, table.to_csv())
    _write_text(folder / "results.md", table.to_markdown())
    _write_text(folder / "results.tex", table.to_latex())


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def _of_every_measure(
    records_of: Callable[[object], Iterable[Mapping[str, Any]]], comparison: Comparison
) -> Table:
    records = [record for measure in comparison.measures for record in records_of(measure)]
    # The baseline's records lack the keys that compare a system with it.
    keys = list(dict.fromkeys(key for record in records for key in record))
    return Table(keys, [[record.get(key) for key in keys] for record in records])


def _write_runs(contents: Contents, folder: Path, input_runs: Iterable[PathLike]) -> None:
    inputs = {Path(path).resolve() for path in input_runs}
    tags = distinct_tags(contents.runs, lambda tag: (folder / f"{tag}.run").resolve() in inputs)
    folder.mkdir(exist_ok=True)
    for system, run in contents.runs.items():
        write_run(folder / f"{tags[system]}.run", run, tags[system])


def distinct_tags(names: Iterable[str], is_reserved: Callable[[str], bool]) -> dict[str, str]:
    """For each name, a word of its own that is safe as the name of a file."""
    tags = {}
    # In lower case, since some file systems take `A.run` and `a.run` for one file.
    taken: set[str] = set()
    for name in names:
        tag = _as_tag(name)
        while tag.lower() in taken or is_reserved(tag):
            tag += "_"
        taken.add(tag.lower())
        tags[name] = tag
    return tags


def _as_tag(system: str) -> str:
    """A system's name as one word that is safe as the name of a file."""
    word = _UNSAFE_IN_NAME.sub("_", system.removesuffix(".run")).strip("._")
    return _DEVICE.sub(r"\1_", word)[:_LONGEST_TAG] or "run"
