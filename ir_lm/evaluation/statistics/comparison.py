"""Several systems evaluated on the same queries, each tested against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.measures.evaluation import Evaluation
from ir_lm.evaluation.measures.names import Measure, parse_measure
from ir_lm.evaluation.statistics import significance
from ir_lm.evaluation.statistics.significance import Test
from ir_lm.evaluation.tables import Cell, Mark, Marked, Table

_TEST_NAMES = {"t": "paired t-test", "randomization": "randomisation test"}
_SMALLEST_SHOWN_P = 0.0001


class SystemStatistics(TypedDict):
    """One system on one measure. The baseline has only the first five keys.

    The ends of an interval are None where the measure is not a plain mean, or there is one query.
    """

    system: str
    measure: str
    value: float
    low: float | None
    high: float | None
    difference: NotRequired[float]
    difference_low: NotRequired[float | None]
    difference_high: NotRequired[float | None]
    wins: NotRequired[int]
    ties: NotRequired[int]
    losses: NotRequired[int]
    p_t: NotRequired[float]
    p_randomization: NotRequired[float]


def check_test(test: Test) -> None:
    """Refuse a significance test that is not known."""
    if test not in _TEST_NAMES:
        raise ParameterError.unknown("test", test, _TEST_NAMES)


@dataclass(frozen=True, repr=False)
class Comparison:
    """The figures of several systems, and the tests of each against the baseline.

    It prints as its table. A method that takes a measure uses the first if it is given none.
    """

    results: Mapping[str, Evaluation]
    """Each system's evaluation, by its name."""
    measures: Sequence[Measure]
    """The measures, which are the columns of the table."""
    baseline: str
    """The name of the system that the others are tested against."""
    test: Test
    """The test that marks the figures of the table."""
    alpha: float
    """The significance level. Intervals have the confidence 1 − alpha."""
    seed: int
    """The seed of the randomisation test."""

    @property
    def queries(self) -> list[str]:
        """The ids of the judged queries."""
        return list(self.results[self.baseline].judged_lists)

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """The figures over all queries, as `{system: {measure: value}}`."""
        return {name: result.means for name, result in self.results.items()}

    def p_values(self, measure: object = None, test: Test | None = None) -> dict[str, float]:
        """Test each system against the baseline.

        Parameters
        ----------
        measure
            The name of any measure, also one that is not in the table.
        test
            `"t"` or `"randomization"`. By default it is the test that marks the table.

        Returns
        -------
        dict
            The two-sided p-value of each system but the baseline, with Holm's correction over
            the systems.
        """
        test = test or self.test
        check_test(test)
        chosen = self._measure(measure)
        reference = chosen.additive(self.results[self.baseline].values(chosen))
        uncorrected = {}
        for name, result in self.results.items():
            if name == self.baseline:
                continue
            changes = significance.differences(chosen.additive(result.values(chosen)), reference)
            if test == "t":
                uncorrected[name] = significance.t_test(changes)
            else:
                uncorrected[name] = significance.randomization_test(changes, self.seed)
        if not uncorrected:
            return {}
        return dict(zip(uncorrected, significance.holm(list(uncorrected.values())), strict=True))

    def statistics(self, measure: object = None) -> list[SystemStatistics]:
        """Give each system's figure and interval, and how it compares with the baseline.

        Parameters
        ----------
        measure
            The name of any measure.

        Returns
        -------
        list of dict
            For each system: `system`, `measure`, `value`, and the interval's `low` and `high`.
            All but the baseline also have `difference`, `difference_low`, `difference_high`,
            `wins`, `ties`, `losses`, `p_t` and `p_randomization`.
        """
        chosen = self._measure(measure)
        baseline = self.results[self.baseline]
        p_t = self.p_values(chosen, "t")
        p_randomization = self.p_values(chosen, "randomization")
        records = []
        for name, result in self.results.items():
            values = result.values(chosen)
            low, high = self._interval(values, chosen)
            record = SystemStatistics(
                system=name, measure=chosen.name, value=result.mean(chosen), low=low, high=high
            )
            if name != self.baseline:
                changes = significance.differences(values, baseline.values(chosen))
                low, high = self._interval(changes, chosen)
                record |= {
                    "difference": record["value"] - baseline.mean(chosen),
                    "difference_low": low,
                    "difference_high": high,
                    "wins": int((changes > 0).sum()),
                    "ties": int((changes == 0).sum()),
                    "losses": int((changes < 0).sum()),
                    "p_t": p_t[name],
                    "p_randomization": p_randomization[name],
                }
            records.append(record)
        return records

    def _interval(
        self, values: significance.Values, measure: Measure
    ) -> tuple[float | None, float | None]:
        if measure.average != "mean":
            return None, None
        return significance.confidence_interval(values, 1 - self.alpha) or (None, None)

    def table(self) -> Table:
        """Tabulate every measure of every system, with significant differences marked.

        Returns
        -------
        Table
            A row for each system and a column for each measure.
        """
        header = ["system", *(measure.name for measure in self.measures)]
        columns = [self._marked_figures(measure) for measure in self.measures]
        rows = list(zip(self.results, *columns, strict=True))
        if len(self.results) == 1:
            return Table(header, rows)
        note = (
            f"+/-: better/worse than {self.baseline} at p < {self.alpha:g}"
            f" ({_TEST_NAMES[self.test]}, Holm's correction, {len(self.queries):,} topics)"
        )
        return Table(header, rows, note)

    def _marked_figures(self, measure: Measure) -> list[Cell]:
        figures = {name: means[measure.name] for name, means in self.means.items()}
        # A higher count, as of results, is not a better one.
        if measure.average == "sum" or len(figures) == 1:
            return list(figures.values())
        p_values = self.p_values(measure)
        best = max(figures.values())
        cells: list[Cell] = []
        for name, figure in figures.items():
            mark: Mark = ""
            if name != self.baseline and p_values[name] < self.alpha:
                mark = "+" if figure > figures[self.baseline] else "-"
            cells.append(Marked(figure, is_best=figure == best, mark=mark))
        return cells

    def comparison_table(self, measure: object = None) -> Table:
        """Tabulate the `statistics` of one measure.

        Parameters
        ----------
        measure
            The name of any measure.

        Returns
        -------
        Table
            A row for each system, with its interval, wins and losses, and both p-values.
        """
        chosen = self._measure(measure)
        has_others = len(self.results) > 1
        header = ["system", chosen.name, f"{100 * (1 - self.alpha):g}% interval"]
        if has_others:
            header += ["difference", "wins", "ties", "losses", "p (t)", "p (rand.)"]
        rows = []
        for record in self.statistics(chosen):
            row: list[Cell] = [record["system"], record["value"], _interval_cell(record)]
            if has_others:
                row += [
                    record.get("difference"),
                    record.get("wins"),
                    record.get("ties"),
                    record.get("losses"),
                    _p_value_cell(record.get("p_t")),
                    _p_value_cell(record.get("p_randomization")),
                ]
            rows.append(row)
        return Table(header, rows)

    def query_table(self) -> Table:
        """Tabulate the values of every query.

        Returns
        -------
        Table
            A row for each system and query, and a column for each measure.
        """
        rows: list[list[Cell]] = [
            [name, query, *values.values()]
            for name, result in self.results.items()
            for query, values in result.per_query.items()
        ]
        return Table(["system", "query", *(measure.name for measure in self.measures)], rows)

    def to_pandas(self, *, per_query: bool = False) -> Any:
        """Give the figures as a DataFrame. It needs the extra `tables`.

        Parameters
        ----------
        per_query
            Whether to give a row for each system and query, rather than for each system.

        Returns
        -------
        pandas.DataFrame
            A column for each measure.
        """
        pandas = require("pandas", "tables")
        if per_query:
            table = self.query_table()
            return pandas.DataFrame(table.rows, columns=table.header).set_index(["system", "query"])
        return pandas.DataFrame.from_dict(self.means, orient="index").rename_axis("system")

    def _measure(self, name: object) -> Measure:
        return self.measures[0] if name is None else parse_measure(name)

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html()


def _interval_cell(record: SystemStatistics) -> Cell:
    if record["low"] is None:
        return None
    return f"{record['low']:.3f} to {record['high']:.3f}"


def _p_value_cell(p_value: float | None) -> Cell:
    if p_value is not None and p_value < _SMALLEST_SHOWN_P:
        return f"<{_SMALLEST_SHOWN_P}"
    return p_value
