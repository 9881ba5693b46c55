"""Writing an experiment down: as one HTML file, or as a folder of runs, tables and plots."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path

import msgspec

from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.experiments.experiment import MOST_SENSITIVITY_TOPICS, PLOTS, Experiment
from ir_lm.evaluation.reports import plots
from ir_lm.evaluation.tables import Table
from ir_lm.formats.io.output import check_output, check_same_kind, replacing
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.judgements.runs import write_run

_WORST_QUERIES = 10
_TOP = 10
_MISSED_SHOWN, _FIRST_SHOWN = 5, 3
_EXCERPT_CHARACTERS = 180
_RECORD = "record.json"


@dataclass(frozen=True)
class _Document:
    id: str
    excerpt: str
    grade: int | None
    ranks: list[int | None]
    """Its rank under each system."""


@dataclass(frozen=True)
class _Failure:
    query: str
    text: str
    value: float
    relevant: int
    missed: int
    """How many relevant documents are not in the top ranks."""
    missed_documents: list[_Document]
    first_documents: list[_Document]


def check_report(
    path: PathLike, inputs: Iterable[PathLike] = (), coming: Path | None = None
) -> None:
    """Refuse a report that could not be written, even once the folder `coming` is made."""
    require("matplotlib", "plot")
    require("jinja2", "plot")
    if Path(path).parent != coming or Path(path).exists():
        check_output(path, inputs)
    check_same_kind(path, lambda head: head.lstrip().lower().startswith(b"<!doctype html"))


def write_report(experiment: Experiment, path: PathLike, sensitivity: bool = True) -> None:
    check_report(path)
    jinja = require("jinja2", "plot")
    environment = jinja.Environment(
        autoescape=True, undefined=jinja.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = files(__package__).joinpath("templates/report.html").read_text("utf-8")
    measure = experiment.measures[0].name
    leader = max(experiment.results, key=lambda name: experiment.means[name][measure])
    page = environment.from_string(template).render(
        experiment=experiment,
        record=experiment.record,
        measure=measure,
        leader=leader,
        top=_TOP,
        sampled=min(len(experiment.testbed.qrels), MOST_SENSITIVITY_TOPICS),
        images={
            kind: base64.b64encode(plots.render(experiment.plot(kind), "svg")).decode()
            for kind in _plot_kinds(experiment, sensitivity)
        },
        failures=list(islice(_failures(experiment, leader), _WORST_QUERIES)),
        by_query=_first_measure_by_query(experiment),
    )
    _write_text(path, page)


def _write_text(path: PathLike, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def _plot_kinds(experiment: Experiment, sensitivity: bool) -> list[str]:
    possible = {
        "differences": len(experiment.results) > 1,
        "sensitivity": sensitivity and bool(experiment.sensitivity),
    }
    return [kind for kind in PLOTS if possible.get(kind, True)]


def _first_measure_by_query(experiment: Experiment) -> Table:
    columns = [result.values(experiment.measures[0]) for result in experiment.results.values()]
    rows = zip(experiment.testbed.qrels, *columns, strict=True)
    return Table(["query", *experiment.results], list(rows))


def _failures(experiment: Experiment, system: str) -> Iterator[_Failure]:
    """The queries on which the system leaves relevant documents out of the top, worst first."""
    testbed = experiment.testbed
    values = experiment.results[system].values(experiment.measures[0])
    column = list(experiment.results).index(system)
    for value, query in sorted(zip(values, testbed.qrels, strict=True)):
        grades = testbed.qrels[query]
        ranks = [
            {document: rank for rank, document in enumerate(run[query].ids, 1)}
            if query in run
            else {}
            for run in experiment.runs.values()
        ]
        first = list(islice(ranks[column], _TOP))
        relevant = [name for name, grade in grades.items() if grade >= testbed.relevance_level]
        missed = sorted(set(relevant) - set(first), key=lambda name: (-grades[name], name))
        if missed:
            missed_documents, first_documents = (
                [
                    _Document(
                        name,
                        _excerpt(experiment, name),
                        grades.get(name),
                        [r.get(name) for r in ranks],
                    )
                    for name in names
                ]
                for names in (missed[:_MISSED_SHOWN], first[:_FIRST_SHOWN])
            )
            text = testbed.topics.get(query, "")
            yield _Failure(
                query, text, value, len(relevant), len(missed), missed_documents, first_documents
            )


def _excerpt(experiment: Experiment, document: str) -> str:
    text = experiment.testbed.document_text(document)
    text = " ".join(text[: 4 * _EXCERPT_CHARACTERS].split())
    return text if len(text) <= _EXCERPT_CHARACTERS else f"{text[:_EXCERPT_CHARACTERS]}…"


def check_folder(folder: Path, images: str | None) -> None:
    """Only a new or empty folder, or an earlier experiment's, is written to."""
    if images is not None:
        if images not in plots.IMAGE_FORMATS:
            raise ParameterError.unknown("image format", images, plots.IMAGE_FORMATS)
        require("matplotlib", "plot")
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not (is_free or all((folder / name).is_file() for name in (_RECORD, "results.csv"))):
        raise ParameterError(f"{folder} holds something else; name a new or empty folder")


def save_folder(
    experiment: Experiment, folder: Path, images: str | None, sensitivity: bool
) -> None:
    check_folder(folder, images)
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    record = msgspec.json.encode(experiment.record | {"results": experiment.means})
    _write_text(folder / _RECORD, msgspec.json.format(record).decode() + "\n")
    table = experiment.table()
    records = [row for measure in experiment.measures for row in experiment.statistics(measure)]
    keys = list(dict.fromkeys(key for row in records for key in row))
    texts = {
        "results.csv": table.to_csv(),
        "results.md": table.to_markdown(),
        "results.tex": table.to_latex(),
        "statistics.csv": Table(keys, [list(map(row.get, keys)) for row in records]).to_csv(),
        "per-query.csv": experiment.query_table().to_csv(),
    }
    for name, text in texts.items():
        _write_text(folder / name, text)
    for kind in _plot_kinds(experiment, sensitivity) if images else []:
        plots.save(experiment.plot(kind), folder / f"{kind}.{images}")
    inputs = {Path(path).resolve() for path in experiment.files.get("runs", [])}
    taken: set[str] = set()
    for name, run in experiment.runs.items():
        tag = re.sub(r"[^\w.=-]+", "_", name.removesuffix(".run")).strip("._")[:60] or "run"
        while tag.lower() in taken or (folder / "runs" / f"{tag}.run").resolve() in inputs:
            tag += "_"
        taken.add(tag.lower())
        write_run(folder / "runs" / f"{tag}.run", run, tag)
