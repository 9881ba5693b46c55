"""Evaluating a run: the value of each measure for each judged query, and their averages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ir_lm.errors import ParameterError, require
from ir_lm.evaluation.measures.formulas import JudgedList, Outcome
from ir_lm.evaluation.measures.judging import check_relevance_level, judge, matched_run
from ir_lm.evaluation.measures.names import Measure, MeasureNames, parse_measure, parse_measures
from ir_lm.evaluation.tables import Cell, Table
from ir_lm.formats.judgements.qrels import as_qrels
from ir_lm.formats.judgements.topics import TopicIds


class ByMeasure(dict[str, float]):
    """Figures under the names of ir_measures, such as `AP`, that also answer to `map`."""

    def __missing__(self, name: object) -> float:
        try:
            standard_name = parse_measure(name).name
        except ParameterError:
            raise KeyError(name) from None
        if standard_name not in self:
            raise KeyError(name)
        return self[standard_name]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How one run did on every judged query. `evaluate_queries` makes it.

    A judged query that the run lacks counts as one without results.
    """

    judged_lists: Mapping[str, JudgedList]
    """Where the run has the judged documents of each query."""
    measures: Sequence[Measure]
    """The measures of `means`, `per_query` and the tables."""
    relevance_level: float = 1
    """The lowest grade that counts as relevant."""
    _outcomes: dict[tuple[float, bool], list[Outcome]] = field(
        default_factory=dict, init=False, compare=False
    )
    _values: dict[str, list[float]] = field(default_factory=dict, init=False, compare=False)

    def values(self, measure: object) -> list[float]:
        """Compute a measure for each query.

        Parameters
        ----------
        measure
            The name of any measure, also one that was not asked for at first.

        Returns
        -------
        list of float
            The values, in the order of the queries in the judgements.
        """
        measure = parse_measure(measure)
        # They are kept, since the test of each pair of systems asks for them again.
        if measure.name not in self._values:
            values = map(measure.of, self._outcomes_for(measure))
            is_count = measure.average == "sum"
            self._values[measure.name] = list(map(round, values) if is_count else values)
        return list(self._values[measure.name])

    def _outcomes_for(self, measure: Measure) -> list[Outcome]:
        """Each query's outcome. They are kept, since most measures share them."""
        level = measure.level or self.relevance_level
        key = (level, measure.judged_only)
        if key not in self._outcomes:
            self._outcomes[key] = [
                Outcome(results.condensed() if measure.judged_only else results, level)
                for results in self.judged_lists.values()
            ]
        return self._outcomes[key]

    def mean(self, measure: object) -> float:
        """Compute a measure for the whole run.

        Parameters
        ----------
        measure
            The name of any measure, also one that was not asked for at first.

        Returns
        -------
        float
            The mean over the judged queries. Counts are summed, as in trec_eval.
        """
        return parse_measure(measure).summarize(self.values(measure))

    @cached_property
    def means(self) -> ByMeasure:
        """The figures for the whole run, as `{measure: value}`."""
        return ByMeasure({measure.name: self.mean(measure) for measure in self.measures})

    @cached_property
    def per_query(self) -> dict[str, ByMeasure]:
        """Every query's values, as `{query: {measure: value}}`."""
        names = [measure.name for measure in self.measures]
        columns = [self.values(measure) for measure in self.measures]
        return {
            query: ByMeasure(zip(names, row, strict=True))
            for query, *row in zip(self.judged_lists, *columns, strict=True)
        }

    def table(self) -> Table:
        """Tabulate the values.

        Returns
        -------
        Table
            A row for each query, and a last one for all.
        """
        rows = [*self.per_query.items(), ("all", self.means)]
        return Table(["query", *self.means], [[query, *row.values()] for query, row in rows])

    def to_pandas(self) -> Any:
        """Give the values as a DataFrame. It needs the extra `tables`.

        Returns
        -------
        pandas.DataFrame
            A row for each query and a column for each measure.
        """
        pandas = require("pandas", "tables")
        return pandas.DataFrame.from_dict(self.per_query, orient="index").rename_axis("query")

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.4g}" for name, value in self.means.items())
        return f"<Evaluation of {len(self.judged_lists):,} queries: {figures}>"

    def _repr_html_(self) -> str:
        row: list[Cell] = [f"all {len(self.judged_lists):,}", *self.means.values()]
        return Table(["queries", *self.means], [row]).to_html()


def evaluate(
    run: object,
    qrels: object,
    measures: MeasureNames = None,
    *,
    relevance_level: float = 1,
    topic_ids: TopicIds = "auto",
) -> dict[str, float]:
    """Score a run against judgements, with the figures of `trec_eval -c`.

    Parameters
    ----------
    run
        What `Index.search_many` returns, `{query: {document: score}}`,
        `{query: [document, ...]}`, a DataFrame, named tuples, or the path of a run file.
    qrels
        The judgements: `{query: {document: grade}}`, `{query: [relevant document, ...]}`,
        a DataFrame, named tuples, or a path.
    measures
        Names such as `["AP", "nDCG@10"]` or `"map P_10"`, or the objects of ir_measures.
        The default is `AP nDCG@10 RR P@5 P@10 R@10 R@100 R@1000 F@10`.
    relevance_level
        The lowest grade that counts as relevant. nDCG always uses the grades themselves.
    topic_ids
        `"given"` keeps the run's query ids, and `"position"` numbers its queries from 1.
        `"auto"` numbers only Cranfield's by position, as its judgements do.

    Returns
    -------
    dict
        Each measure's mean over all judged queries. A query that the run lacks counts as 0.

    Examples
    --------
    >>> from ir_lm import evaluate
    >>> evaluate({"q": ["b", "a", "c"]}, {"q": ["a", "z"]}, ["RR", "R@10"])
    {'RR': 0.5, 'R@10': 0.5}
    """
    evaluation = evaluate_queries(
        run, qrels, measures, relevance_level=relevance_level, topic_ids=topic_ids
    )
    return evaluation.means


def evaluate_queries(
    run: object,
    qrels: object,
    measures: MeasureNames = None,
    *,
    relevance_level: float = 1,
    topic_ids: TopicIds = "auto",
    name: str = "the run",
) -> Evaluation:
    """Score a run as `evaluate` does, and keep each query's values.

    Parameters
    ----------
    run, qrels, measures, relevance_level, topic_ids
        As for `evaluate`.
    name
        What messages call the run.

    Returns
    -------
    Evaluation
        The values of each query, and their means.

    Examples
    --------
    >>> from ir_lm import evaluate_queries
    >>> result = evaluate_queries({"1": ["a"], "2": ["a", "b"]}, {"1": ["a"], "2": ["b"]}, "RR")
    >>> result.per_query
    {'1': {'RR': 1.0}, '2': {'RR': 0.5}}
    >>> result.mean("P@1")
    0.5
    """
    parsed_measures = parse_measures(measures)
    judgements = as_qrels(qrels)
    check_relevance_level(relevance_level, judgements)
    matched = matched_run(run, judgements, name, topic_ids)
    return Evaluation(judge(matched, judgements, name), parsed_measures, relevance_level)
