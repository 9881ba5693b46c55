"""The flags of `ir-lm experiment` that name its collection, its tests and what it writes."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from ir_lm.cli.options.arguments import Flag, JsonOption, Several
from ir_lm.cli.options.evaluation import TableOption
from ir_lm.cli.output import print_figures, print_json
from ir_lm.errors import ParameterError, notices
from ir_lm.inputs.collection import CollectionInput, FilesByRole

if TYPE_CHECKING:
    from ir_lm.evaluation.experiments.experiment import Experiment
    from ir_lm.studies.results import Study


@Parameter(name="*", group=Group("Collection", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class CollectionOptions(CollectionInput):
    """The flags that name a collection."""

    docs: Several = ()
    qrels: Annotated[str, Parameter(show_default=False)] = ""
    overwrite: Flag = False


@Parameter(name="*", group=Group("Study", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """A study of several collections, in place of one."""

    study: Path | None = None
    """A TOML file that lists systems, measures and collections, to compare in one table. Its
    indexes and runs are kept and reused; --overwrite makes them afresh."""

    cache: Path | None = None
    """The folder to keep them in. For NAME.toml it is NAME.cache."""


@Parameter(name="*", group="Significance")
@dataclass(frozen=True, kw_only=True)
class SignificanceOptions:
    """How systems are tested against one another."""

    baseline: str | None = None
    """The system that the others are tested against. By default, the first."""

    test: Literal["t", "randomization", "wilcoxon"] | None = None
    """Which paired test marks the figures. By default, t."""

    correction: Literal["holm", "bonferroni", "fdr", "none"] | None = None
    """How p-values allow for there being several. By default, holm; fdr is Benjamini and
    Hochberg's method."""

    pairs: Literal["baseline", "all"] | None = None
    """Test each system against the baseline, which is the default, or all against all. With all,
    each figure gets the letters of the systems that it is better than."""

    significance: float | None = None
    """The level of the tests (0.05); intervals have one minus this confidence."""

    seed: int | None = None
    """Of the randomisation test, and of the folds (0)."""

    def given(self) -> dict[str, Any]:
        """The keywords of `experiment` for the flags that were given."""
        keywords = asdict(self)
        keywords["alpha"] = keywords.pop("significance")
        return {name: value for name, value in keywords.items() if value is not None}


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What is printed, and which files are written."""

    as_json: JsonOption = False
    style: TableOption = "text"

    per_query: Flag = False
    """Print every query's values."""

    time: Flag = False
    """Measure the milliseconds that each system takes for a query, as a column of the table."""

    report: Path | None = None
    """Write one self-contained HTML file with the tables, the plots and the worst queries."""

    output: Path | None = None
    """A folder for the run files, the tables in every format, and the record of settings,
    versions and checksums."""

    plots: Literal["png", "svg", "pdf"] | None = None
    """Add the plots to the --output folder, in this format."""

    no_sensitivity: Flag = False
    """Leave out the plot of sensitivity, which takes a dozen more runs for each parameter."""

    vary_stages: Flag = False
    """Let that plot vary the built-in stages too, which is far slower."""

    def check(self, inputs: FilesByRole) -> None:
        """Refuse, before any work is done, an output that cannot be written or that is an input."""
        from ir_lm.evaluation.reports.folder import check_folder
        from ir_lm.evaluation.reports.report import check_report

        if self.plots and not self.output:
            raise ParameterError("--plots needs --output, the folder to put them in")
        if self.output:
            check_folder(self.output, self.plots)
        if self.report:
            paths = [path for role_paths in inputs.values() for path in role_paths]
            check_report(self.report, paths, self.output)

    def write(self, result: "Experiment") -> None:
        """Print the figures, and write the files that were asked for."""
        try:
            self._print(result)
        finally:
            # The files are still wanted if the figures' reader has left, as `head` does.
            self._save(result)

    def write_study(self, study: "Study") -> None:
        """The same for a study, which has no plots of sensitivity."""
        try:
            self._print_study(study)
        finally:
            self._save_study(study)

    def _save(self, result: "Experiment") -> None:
        if self.output:
            result.save(self.output, images=self.plots, sensitivity=not self.no_sensitivity)
            notices.info("wrote %s", self.output)
        if self.report:
            result.write_report(self.report, sensitivity=not self.no_sensitivity)
            notices.info("wrote %s", self.report)

    def _save_study(self, study: "Study") -> None:
        if self.output:
            study.save(self.output, images=self.plots)
            notices.info("wrote %s", self.output)
        if self.report:
            study.write_report(self.report)
            notices.info("wrote %s", self.report)

    def _print_study(self, study: "Study") -> None:
        if self.as_json and self.per_query:
            print_json({name: _per_query(each) for name, each in study.experiments.items()})
        elif self.as_json:
            print_json(study.to_dict())
        else:
            print_figures(study.query_table() if self.per_query else study.table(), self.style)

    def _print(self, result: "Experiment") -> None:
        if self.as_json and self.per_query:
            print_json(_per_query(result))
        elif self.as_json:
            print_json(result.to_dict())
        elif self.per_query:
            print_figures(result.query_table(), self.style)
        else:
            print_figures(result.table(), self.style)
            # A CSV file can hold only one table.
            if self.style != "csv":
                print()
                details = result.pair_table() if result.letters else result.comparison_table()
                print_figures(details, self.style)


def _per_query(result: "Experiment") -> dict[str, object]:
    return {name: figures.per_query for name, figures in result.results.items()}
