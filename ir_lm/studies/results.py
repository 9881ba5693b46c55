"""The experiments of a study, joined in one table, one figure, one report and one folder."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.experiments import provenance
from ir_lm.evaluation.experiments.experiment import Experiment
from ir_lm.evaluation.measures.evaluation import ByMeasure
from ir_lm.evaluation.measures.names import Measure, parse_measure
from ir_lm.evaluation.reports import page, plots
from ir_lm.evaluation.reports.folder import check_folder, distinct_tags, write_results
from ir_lm.evaluation.reports.report import check_report, view_of
from ir_lm.evaluation.statistics.comparison import FITTED_NOTE, TIME_COLUMN, time_cell
from ir_lm.evaluation.statistics.significance import TIE
from ir_lm.evaluation.tables import Cell, Marked, Table
from ir_lm.formats.io.sources import PathLike
from ir_lm.studies import figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Study:
    """The outcome of `study`: the same systems, compared on each of several collections.

    It prints as its table. You can also make one from experiments of your own, which must have
    the same systems, measures and tests: `Study({"news": first, "patents": second})`.
    """

    experiments: Mapping[str, Experiment]
    """The experiment on each collection, by the collection's name."""
    only_timed: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each collection without judgements, the milliseconds that each system took a query."""
    outside_mean: Collection[str] = ()
    """The collections that have no part in the mean."""
    notes: dict[str, object] = field(default_factory=dict)
    """Anything else for the record, such as the command."""

    def __post_init__(self) -> None:
        designs = [
            (list(each.results), each.measures, each.legend, each.method)
            for each in self.experiments.values()
        ]
        if not designs or any(design != designs[0] for design in designs):
            raise ParameterError(
                "a study needs experiments that have the same systems, measures and tests"
            )

    @property
    def _first(self) -> Experiment:
        """Any of the experiments, for what they all have in common."""
        return next(iter(self.experiments.values()))

    @property
    def _averaged(self) -> list[str]:
        return [name for name in self.experiments if name not in self.outside_mean]

    @property
    def means(self) -> dict[str, dict[str, dict[str, float]]]:
        """The figures over each collection's topics, as `{collection: {system: {measure: x}}}`."""
        return {name: each.means for name, each in self.experiments.items()}

    @property
    def overall(self) -> dict[str, dict[str, float]]:
        """The mean of those figures over the collections, as `{system: {measure: value}}`."""
        columns = {measure.name: self._mean(measure) for measure in self._first.measures}
        return {
            system: ByMeasure({name: means[system] for name, means in columns.items()})
            for system in self._first.results
        }

    def _mean(self, measure: Measure) -> dict[str, float]:
        averaged = [self.experiments[name] for name in self._averaged or self.experiments]
        return {
            system: fmean(each.results[system].mean(measure) for each in averaged)
            for system in self._first.results
        }

    @property
    def milliseconds(self) -> dict[str, Mapping[str, float]]:
        """For each collection that was timed, the time that each system took a query."""
        judged = {name: each.milliseconds for name, each in self.experiments.items()}
        return {name: times for name, times in {**judged, **self.only_timed}.items() if times}

    @property
    def record(self) -> dict[str, Any]:
        """The checksum of the study file, and the versions. Each experiment has its own too."""
        return self.notes | {"versions": provenance.versions()}

    def to_dict(self) -> dict[str, dict[str, dict[str, float]]]:
        """Give the figures as plain data, for JSON.

        Returns
        -------
        dict
            `{collection: {system: {measure: value}}}`. A system that was timed has `ms/query`.
        """
        figures = {name: each.to_dict() for name, each in self.experiments.items()}
        for name, times in self.only_timed.items():
            figures[name] = {system: {TIME_COLUMN: value} for system, value in times.items()}
        return figures

    def table(self, measure: object = None) -> Table:
        """Tabulate every system on every collection, with significant differences marked.

        Parameters
        ----------
        measure
            The name of any one measure. By default, each of the study's has a block of rows,
            and a column says which.

        Returns
        -------
        Table
            A row for each system, and a column for each collection and for their mean.
        """
        measures = self._first.measures if measure is None else [parse_measure(measure)]
        # Where a system was fitted on any of the collections, its row is marked.
        labels_by_system = zip(*(each.labels for each in self.experiments.values()), strict=True)
        labels = [max(variants, key=len) for variants in labels_by_system]
        times = self._time_columns()
        header: tuple[str, ...] = ()
        rows: list[tuple[Cell, ...]] = []
        for chosen in measures:
            columns = [("system", labels)]
            if measure is None:
                columns.append(("measure", [chosen.name] * len(labels)))
            header, cells = zip(*columns, *self._figure_columns(chosen), *times, strict=True)
            rows += zip(*cells, strict=True)
            times = [(name, [None] * len(labels)) for name, _ in times]
        return Table(header, rows, self._note(), self._first.letters * len(measures))

    def _figure_columns(self, measure: Measure) -> list[tuple[str, list[Cell]]]:
        """The collections of the mean, the mean, and then the other collections."""
        by_name = {name: each.marked_figures(measure) for name, each in self.experiments.items()}
        columns = [(name, by_name.pop(name)) for name in self._averaged]
        if len(columns) > 1:
            means = list(self._mean(measure).values())
            has_best = len(means) > 1 and measure.average != "sum"
            cells = [Marked(mean, is_best=has_best and max(means) - mean <= TIE) for mean in means]
            columns.append(("mean", list(cells)))
        return [*columns, *by_name.items()]

    def _time_columns(self) -> list[tuple[str, list[Cell]]]:
        return [
            (f"{name} {TIME_COLUMN}", [time_cell(times.get(each)) for each in self._first.results])
            for name, times in self.milliseconds.items()
        ]

    def _note(self) -> str:
        parts = []
        if len(self._first.results) > 1:
            parts.append(f"{self._first.legend} ({self._first.method}, within each collection)")
        if any(each.fitted for each in self.experiments.values()):
            parts.append(FITTED_NOTE)
        return ". ".join(parts)

    def query_table(self) -> Table:
        """Tabulate the values of every query.

        Returns
        -------
        Table
            A row for each collection, system and query, and a column for each measure.
        """
        tables = {name: each.query_table() for name, each in self.experiments.items()}
        rows = [[name, *row] for name, table in tables.items() for row in table.rows]
        return Table(["collection", *next(iter(tables.values())).header], rows)

    def to_pandas(self, *, per_query: bool = False) -> Any:
        """Give the figures as a DataFrame. It needs the extra `tables`.

        Parameters
        ----------
        per_query
            Whether to give a row for each query too.

        Returns
        -------
        pandas.DataFrame
            A row for each collection and system, and a column for each measure.
        """
        pandas = require("pandas", "tables")
        frames = {
            name: each.to_pandas(per_query=per_query) for name, each in self.experiments.items()
        }
        return pandas.concat(frames, names=["collection"])

    def plot(self, measure: object = None, *, ax: plots.GivenAxes = None) -> "Figure":
        """Draw each system's difference from the baseline. It needs the extra `plot`.

        Parameters
        ----------
        measure
            The name of any measure. By default it is the first.
        ax
            Matplotlib axes to draw on, one for each collection.

        Returns
        -------
        matplotlib.figure.Figure
            A panel for each collection. A line shows the confidence interval of a difference.
        """
        chosen = self._first.measures[0] if measure is None else parse_measure(measure)
        return figure.gains(self.experiments, chosen, ax)

    def write_report(self, path: PathLike) -> None:
        """Write one HTML file with the table, the figure and each collection's own report.

        It needs the extra `plot`.

        Parameters
        ----------
        path
            The file to write. One that exists is replaced only if it is HTML.
        """
        check_report(path)
        inches = figure.panel_inches(len(self._first.results))
        panels = plots.separately(len(self.experiments), self.plot, inches)
        page.write_page(
            "study.html",
            path,
            study=self,
            first=self._first,
            averaged=self._averaged,
            images=[page.image(panel) for panel in panels],
            views={name: view_of(each.contents()) for name, each in self.experiments.items()},
        )

    def save(self, folder: PathLike, *, images: str | None = None) -> None:
        """Write the table and the record into a folder, with a folder for each experiment in it.

        Parameters
        ----------
        folder
            A new or empty folder, or an earlier study's, whose files are replaced.
        images
            `"png"`, `"svg"` or `"pdf"`, to write the plots too. That needs the extra `plot`.
        """
        folder = Path(folder)
        check_folder(folder, images)
        # A folder that is named like one of the files beside it would take its place.
        tags = distinct_tags(self.experiments, lambda tag: (folder / tag).is_file())
        write_results(folder, self.table(), {**self.record, "results": self.to_dict()})
        if images:
            plots.save(self.plot(), folder / f"study.{images}")
        for name, each in self.experiments.items():
            each.save(folder / tags[name], images=images, sensitivity=False)

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()
