"""Several systems evaluated on the same queries, and tested against one another."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Literal, NotRequired, TypedDict, get_args

from ir_lm.arrays import Float64Array
from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.measures.evaluation import Evaluation
from ir_lm.evaluation.measures.names import Measure, parse_measure
from ir_lm.evaluation.statistics import significance
from ir_lm.evaluation.statistics.corrections import CORRECTION_NAMES, Correction, corrected
from ir_lm.evaluation.statistics.significance import TEST_NAMES, Test
from ir_lm.evaluation.tables import Cell, Marked, Table, row_letters

Pairs = Literal["baseline", "all"]
"""Which systems are tested: each against the baseline, or each against every other."""

TIME_COLUMN = "ms/query"
_FITTED_SIGN = "†"
FITTED_NOTE = f"{_FITTED_SIGN}: fitted on these topics, so its figures flatter it"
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
    p_wilcoxon: NotRequired[float]


class PairStatistics(TypedDict):
    """One system tested against another, on one measure."""

    system: str
    other: str
    measure: str
    difference: float
    wins: int
    ties: int
    losses: int
    p: float
    p_corrected: float
    better: str | None
    """The one of the two that is significantly better, if either is."""


def check_tests(test: Test, correction: Correction = "holm", pairs: Pairs = "baseline") -> None:
    """Refuse a significance test, a correction or a choice of pairs that is not known."""
    if test not in TEST_NAMES:
        raise ParameterError.unknown("test", test, TEST_NAMES)
    if correction not in CORRECTION_NAMES:
        raise ParameterError.unknown("correction", correction, CORRECTION_NAMES)
    if pairs not in get_args(Pairs):
        raise ParameterError.unknown("choice of pairs", pairs, get_args(Pairs))


@dataclass(frozen=True, repr=False)
class Comparison:
    """The figures of several systems, and the tests between them.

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
    correction: Correction = "holm"
    """How the p-values of one measure are raised to allow for there being several."""
    pairs: Pairs = "baseline"
    """Whether the table has signs against the `"baseline"`, or letters for `"all"` pairs."""
    milliseconds: Mapping[str, float] = field(default_factory=dict)
    """The time that a query took, for each system that was timed."""
    fitted: Collection[str] = ()
    """The systems whose parameters were chosen on these very topics. Tables mark them with †."""

    @property
    def queries(self) -> list[str]:
        """The ids of the judged queries."""
        return list(self.results[self.baseline].judged_lists)

    @property
    def means(self) -> dict[str, dict[str, float]]:
        """The figures over all queries, as `{system: {measure: value}}`."""
        return {name: result.means for name, result in self.results.items()}

    @property
    def labels(self) -> list[str]:
        """The systems' names as tables print them."""
        return [self._label(name) for name in self.results]

    def _label(self, name: str) -> str:
        return name + _FITTED_SIGN if name in self.fitted else name

    @property
    def letters(self) -> list[str]:
        """The letter of each system in the table. There are none unless all pairs are tested."""
        is_lettered = self.pairs == "all" and len(self.results) > 1
        return row_letters(len(self.results)) if is_lettered else []

    @property
    def method(self) -> str:
        """The test and the correction, in words."""
        return f"{TEST_NAMES[self.test]}, {CORRECTION_NAMES[self.correction]}"

    @property
    def legend(self) -> str:
        """What a sign or a letter after a figure means."""
        signs = f"+/-: better/worse than {self.baseline}"
        meaning = "Letters: better than those systems" if self.letters else signs
        return f"{meaning} at p < {self.alpha:g}"

    @property
    def note(self) -> str:
        """The line under the table, which explains all its marks."""
        parts = []
        if len(self.results) > 1:
            parts.append(f"{self.legend} ({self.method}, {len(self.queries):,} topics)")
        if self.fitted:
            parts.append(FITTED_NOTE)
        return ". ".join(parts)

    def p_values(self, measure: object = None, test: Test | None = None) -> dict[str, float]:
        """Test each system against the baseline.

        Parameters
        ----------
        measure
            The name of any measure, also one that is not in the table.
        test
            `"t"`, `"randomization"` or `"wilcoxon"`. By default it is the one that marks the table.

        Returns
        -------
        dict
            The two-sided p-value of each system but the baseline, corrected over those systems.
        """
        records = self._tested(self._against_baseline(), self._measure(measure), test)
        return {record["system"]: record["p_corrected"] for record in records}

    def pair_statistics(
        self, measure: object = None, test: Test | None = None
    ) -> list[PairStatistics]:
        """Test every system against every other.

        Parameters
        ----------
        measure, test
            As for `p_values`.

        Returns
        -------
        list of dict
            For each pair: the `system` with the higher figure, the `other`, `measure`,
            `difference`, `wins`, `ties`, `losses`, the two-sided `p`, `p_corrected` over all the
            pairs, and the name of the significantly `better` one, or None. The first pair is the
            best system and the next.
        """
        chosen = self._measure(measure)
        return self._tested(list(combinations(self.ranked(chosen), 2)), chosen, test)

    def ranked(self, measure: object = None) -> list[str]:
        """Put the systems in order.

        Parameters
        ----------
        measure
            The name of any measure.

        Returns
        -------
        list of str
            Their names, from the highest figure to the lowest.
        """
        chosen = self._measure(measure)
        return sorted(self.results, key=lambda name: -self.results[name].mean(chosen))

    def _against_baseline(self) -> list[tuple[str, str]]:
        return [(name, self.baseline) for name in self.results if name != self.baseline]

    def _tested(
        self, pairs: Sequence[tuple[str, str]], measure: Measure, test: Test | None = None
    ) -> list[PairStatistics]:
        """Test each pair of systems, and correct the p-values over these pairs."""
        test = test or self.test
        check_tests(test)
        values = {name: result.values(measure) for name, result in self.results.items()}
        additive = {name: measure.additive(values[name]) for name in values}
        changes = [significance.differences(additive[one], additive[other]) for one, other in pairs]
        p_values = [significance.p_value(change, test, self.seed) for change in changes]
        records = []
        for (one, other), change, p, p_corrected in zip(
            pairs, changes, p_values, corrected(p_values, self.correction), strict=True
        ):
            direction = significance.direction(change, test) if p_corrected < self.alpha else 0
            wins, ties, losses = _tally(significance.differences(values[one], values[other]))
            record = PairStatistics(
                system=one,
                other=other,
                measure=measure.name,
                difference=measure.summarize(values[one]) - measure.summarize(values[other]),
                wins=wins,
                ties=ties,
                losses=losses,
                p=p,
                p_corrected=p_corrected,
                better={1: one, -1: other}.get(direction),
            )
            records.append(record)
        return records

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
            `wins`, `ties`, `losses`, `p_t`, `p_randomization` and `p_wilcoxon`.
        """
        chosen = self._measure(measure)
        baseline = self.results[self.baseline]
        p_t = self.p_values(chosen, "t")
        p_randomization = self.p_values(chosen, "randomization")
        p_wilcoxon = self.p_values(chosen, "wilcoxon")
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
                wins, ties, losses = _tally(changes)
                record |= {
                    "difference": record["value"] - baseline.mean(chosen),
                    "difference_low": low,
                    "difference_high": high,
                    "wins": wins,
                    "ties": ties,
                    "losses": losses,
                    "p_t": p_t[name],
                    "p_randomization": p_randomization[name],
                    "p_wilcoxon": p_wilcoxon[name],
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
            A row for each system, a column for each measure, and one for any times.
        """
        header = ["system", *(measure.name for measure in self.measures)]
        columns = [self.marked_figures(measure) for measure in self.measures]
        if self.milliseconds:
            header.append(TIME_COLUMN)
            columns.append([time_cell(self.milliseconds.get(name)) for name in self.results])
        rows = list(zip(self.labels, *columns, strict=True))
        return Table(header, rows, self.note, self.letters)

    def marked_figures(self, measure: object = None) -> list[Cell]:
        """Give one column of the table.

        Parameters
        ----------
        measure
            The name of any measure.

        Returns
        -------
        list
            Each system's figure, with its sign or its letters.
        """
        chosen = self._measure(measure)
        figures = {name: result.mean(chosen) for name, result in self.results.items()}
        # A higher count, as of results, is not a better one.
        if chosen.average == "sum" or len(figures) == 1:
            return list(figures.values())
        marks = self._letter_marks(chosen) if self.letters else self._sign_marks(chosen)
        best = max(figures.values())
        return [
            Marked(figure, is_best=best - figure <= significance.TIE, mark=marks.get(name, ""))
            for name, figure in figures.items()
        ]

    def _sign_marks(self, measure: Measure) -> dict[str, str]:
        """`+` or `-` for each system that differs significantly from the baseline."""
        return {
            pair["system"]: "-" if pair["better"] == self.baseline else "+"
            for pair in self._tested(self._against_baseline(), measure)
            if pair["better"] is not None
        }

    def _letter_marks(self, measure: Measure) -> dict[str, str]:
        """For each system, the letters of those that it is significantly better than."""
        beaten = {(pair["better"], pair["other"]) for pair in self.pair_statistics(measure)}
        letters = dict(zip(self.results, self.letters, strict=True))
        # Past z, "ab" could be one system or two.
        separator = "," if len(self.letters[-1]) > 1 else ""
        return {
            name: separator.join(letters[other] for other in letters if (name, other) in beaten)
            for name in letters
        }

    def pair_table(self, measure: object = None) -> Table:
        """Tabulate the `pair_statistics` of one measure.

        Parameters
        ----------
        measure
            The name of any measure.

        Returns
        -------
        Table
            A row for each pair, with its wins and losses, and its p-value before and after the
            correction.
        """
        chosen = self._measure(measure)
        header = ["pair", f"{chosen.name} lead", "wins", "ties", "losses", "p", "corrected"]
        rows: list[list[Cell]] = [
            [
                f"{self._label(pair['system'])} vs {self._label(pair['other'])}",
                pair["difference"],
                pair["wins"],
                pair["ties"],
                pair["losses"],
                _p_value_cell(pair["p"]),
                _p_value_cell(pair["p_corrected"]),
            ]
            for pair in self.pair_statistics(chosen)
        ]
        return Table(header, rows)

    def verdict(self, measure: object = None) -> str:
        """Say which system is best, and whether its lead over the next is significant.

        Parameters
        ----------
        measure
            The name of any measure.

        Returns
        -------
        str
            A few sentences. The p-values are corrected over all pairs, since the two systems are
            picked after their figures are seen.
        """
        chosen = self._measure(measure)
        best = self.ranked(chosen)[0]
        figure = f"{chosen.name}, {self.results[best].mean(chosen):.4f}"
        pairs = self.pair_statistics(chosen)
        if not pairs:
            return (
                f"The only system, {best}, has {chosen.name} {self.results[best].mean(chosen):.4f}."
            )
        if chosen.average == "sum":
            return f"{best} has the highest {chosen.name}, but a higher count is not a better one."
        leads = [pair for pair in pairs if pair["system"] == best]
        lead, *later = leads
        if lead["difference"] <= significance.TIE:
            level = [pair["other"] for pair in leads if pair["difference"] <= significance.TIE]
            sentences = [f"{best} shares the highest {figure}, with {', '.join(level)}."]
        else:
            evidence = f"{TEST_NAMES[self.test]}, {_p_value_text(lead['p'])}"
            if later and self.correction != "none":
                evidence += (
                    f"; {_p_value_text(lead['p_corrected'])} with"
                    f" {CORRECTION_NAMES[self.correction]} over {len(pairs)} pairs"
                )
            outcome = "significant" if lead["better"] == best else "not significant"
            sentences = [
                f"{best} has the highest {figure}.",
                f"Its lead of {lead['difference']:.4f} over the next, {lead['other']}, is"
                f" {outcome} at the level {self.alpha:g} ({evidence}).",
            ]
        beaten = [pair["other"] for pair in leads if pair["better"] == best]
        if later:
            which = "every other system" if len(beaten) == len(leads) else ", ".join(beaten)
            sentences.append(f"It is significantly better than {which or 'no other system'}.")
        if best in self.fitted:
            sentences.append("It was fitted on these topics, so its figure flatters it.")
        return " ".join(sentences)

    def comparison_table(self, measure: object = None) -> Table:
        """Tabulate the `statistics` of one measure.

        Parameters
        ----------
        measure
            The name of any measure.

        Returns
        -------
        Table
            A row for each system, with its interval, wins and losses, and its p-values.
        """
        chosen = self._measure(measure)
        has_others = len(self.results) > 1
        header = ["system", chosen.name, f"{100 * (1 - self.alpha):g}% interval"]
        if has_others:
            header += ["difference", "wins", "ties", "losses", "p (t)", "p (rand.)"]
        has_wilcoxon = has_others and self.test == "wilcoxon"
        if has_wilcoxon:
            header.append("p (Wilcoxon)")
        rows = []
        for record in self.statistics(chosen):
            row: list[Cell] = [
                self._label(record["system"]),
                record["value"],
                _interval_cell(record),
            ]
            if has_others:
                row += [
                    record.get("difference"),
                    record.get("wins"),
                    record.get("ties"),
                    record.get("losses"),
                    _p_value_cell(record.get("p_t")),
                    _p_value_cell(record.get("p_randomization")),
                ]
            if has_wilcoxon:
                row.append(_p_value_cell(record.get("p_wilcoxon")))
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


def _tally(changes: Float64Array) -> tuple[int, int, int]:
    """The numbers of wins, ties and losses."""
    return int((changes > 0).sum()), int((changes == 0).sum()), int((changes < 0).sum())


def time_cell(milliseconds: float | None) -> Cell:
    """A time as tables show it, or an empty cell for a system that was not timed."""
    return None if milliseconds is None else f"{milliseconds:.2f}"


def _p_value_text(p_value: float) -> str:
    return f"p < {_SMALLEST_SHOWN_P}" if p_value < _SMALLEST_SHOWN_P else f"p = {p_value:.4f}"


def _interval_cell(record: SystemStatistics) -> Cell:
    if record["low"] is None:
        return None
    return f"{record['low']:.3f} to {record['high']:.3f}"


def _p_value_cell(p_value: float | None) -> Cell:
    if p_value is not None and p_value < _SMALLEST_SHOWN_P:
        return f"<{_SMALLEST_SHOWN_P}"
    return p_value
