"""Evaluating a run: the value of each measure for each judged query, and their averages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, TypeVar

from ir_lm.errors import InputError, ParameterError, notices, require
from ir_lm.evaluation.measures.formulas import JudgedRanking, Outcome
from ir_lm.evaluation.measures.names import Measure, parse_measure, parse_measures
from ir_lm.evaluation.tables import Cell, Table
from ir_lm.formats.judgements.agreement import match_queries
from ir_lm.formats.judgements.qrels import Qrels, as_qrels
from ir_lm.formats.judgements.ranked_lists import pack, unpack
from ir_lm.formats.judgements.runs import RankedIds, as_run
from ir_lm.formats.judgements.topics import TopicIds
from ir_lm.messages import examples

MeasureNames = str | Iterable[object] | None
Value = TypeVar("Value")

# A smaller run may miss every judged document by being poor; a larger one has the wrong ids.
_TELLING_RESULTS, _TELLING_QUERIES = 1000, 10
# Up to this many, looking for each judged document is quicker than looking up each result.
_FEW_JUDGEMENTS = 8


class ByMeasure(dict[str, Value]):
    """A dict by the names of ir_measures, which also answers to those of trec_eval."""

    def __missing__(self, name: object) -> Value:
        try:
            standard = parse_measure(name).name
        except ParameterError:
            raise KeyError(name) from None
        if standard not in self:
            raise KeyError(name)
        return self[standard]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How one run did on every judged query. A query without results has an empty ranking."""

    rankings: Mapping[str, JudgedRanking]
    measures: Sequence[Measure]
    relevance_level: int = 1

    @cached_property
    def _outcomes(self) -> dict[tuple[int, bool], list[Outcome]]:
        return {}

    def values(self, measure: object) -> list[float]:
        """Any measure's value for each query, in the order of `rankings`."""
        measure = parse_measure(measure)
        view = level, judged_only = measure.level or self.relevance_level, measure.judged_only
        if view not in self._outcomes:
            self._outcomes[view] = [
                Outcome(ranking.condensed() if judged_only else ranking, level)
                for ranking in self.rankings.values()
            ]
        values = map(measure.of, self._outcomes[view])
        return list(map(round, values) if measure.average == "sum" else values)

    def mean(self, measure: object) -> float:
        """Any measure's figure for the whole run. Counts are summed, as in trec_eval."""
        return parse_measure(measure).summarize(self.values(measure))

    @cached_property
    def means(self) -> ByMeasure[float]:
        return ByMeasure({measure.name: self.mean(measure) for measure in self.measures})

    @cached_property
    def per_query(self) -> dict[str, ByMeasure[float]]:
        names = [measure.name for measure in self.measures]
        rows = zip(*map(self.values, self.measures), strict=True)
        return {
            query: ByMeasure(zip(names, row, strict=True))
            for query, row in zip(self.rankings, rows, strict=True)
        }

    def table(self) -> Table:
        """A row for each query, and a last one for all."""
        rows = [*self.per_query.items(), ("all", self.means)]
        return Table(["query", *self.means], [[query, *row.values()] for query, row in rows])

    def to_pandas(self) -> Any:
        """A row for each query and a column for each measure."""
        pandas = require("pandas", "tables")
        return pandas.DataFrame.from_dict(self.per_query, orient="index").rename_axis("query")

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.4g}" for name, value in self.means.items())
        return f"<Evaluation of {len(self.rankings):,} queries: {figures}>"

    def _repr_html_(self) -> str:
        row: list[Cell] = [f"all {len(self.rankings):,}", *self.means.values()]
        return Table(["queries", *self.means], [row]).to_html()


def evaluate(
    run: Any,
    qrels: Any,
    measures: MeasureNames = None,
    *,
    relevance_level: int = 1,
    topic_ids: TopicIds = "auto",
) -> dict[str, float]:
    """Each measure averaged over all judged queries, as by `trec_eval -c`.

    The run is what `search_many` returns, `{query: {document: score}}`, `{query: [document]}`,
    a DataFrame or a path. The judgements are `{query: {document: grade}}`,
    `{query: [relevant document]}`, a DataFrame or a path.
    """
    return evaluate_queries(
        run, qrels, measures, relevance_level=relevance_level, topic_ids=topic_ids
    ).means


def evaluate_queries(
    run: Any,
    qrels: Any,
    measures: MeasureNames = None,
    *,
    relevance_level: int = 1,
    topic_ids: TopicIds = "auto",
    name: str = "the run",
) -> Evaluation:
    """As `evaluate`, keeping each query's values: see `per_query`, `means` and `to_pandas`."""
    parsed, qrels = parse_measures(measures), as_qrels(qrels)
    check_relevance_level(relevance_level, qrels)
    rankings = judge(matched_run(run, qrels, name, topic_ids), qrels, name)
    return Evaluation(rankings, parsed, relevance_level)


def check_relevance_level(level: int, qrels: Qrels) -> None:
    if not isinstance(level, Integral) or level < 1:
        raise ParameterError(f"the relevance level must be a whole number from 1, not {level!r}")
    highest = max(max(judgements.values()) for judgements in qrels.values())
    if highest < level:
        notices.warning(f"no document is relevant at level {level}; the highest grade is {highest}")


def matched_run(run: Any, qrels: Qrels, name: str, topic_ids: TopicIds) -> dict[str, RankedIds]:
    """The run's judged queries, under the ids that the judgements give them."""
    rankings = as_run(run)
    matches = match_queries(rankings, qrels, name, topic_ids)
    return {judged: rankings[query] for judged, query in matches.items()}


def judge(run: Mapping[str, RankedIds], qrels: Qrels, name: str) -> dict[str, JudgedRanking]:
    rankings = {query: _judged(run.get(query), judgements) for query, judgements in qrels.items()}
    if not any(ranking.ranks for ranking in rankings.values()):
        _report_no_judged_document(run, qrels, name)
    return rankings


def _judged(ranking: RankedIds | None, judgements: Mapping[str, int]) -> JudgedRanking:
    # Packed ids spare making a string for every result, which hits would also keep.
    packed = getattr(ranking, "packed_ids", None)
    if ranking is None or packed is None:
        return JudgedRanking.of(ranking.ids if ranking is not None else (), judgements)
    if len(judgements) > _FEW_JUDGEMENTS:
        return JudgedRanking.of(unpack(packed), judgements)
    ids, found = b"\0" + packed, {}
    for document, grade in judgements.items():
        place = ids.find(b"\0" + pack([document]))
        if place >= 0 and "\0" not in document:
            found[ids.count(0, 0, place + 1)] = grade
    ranks = sorted(found)
    grades = [found[rank] for rank in ranks]
    return JudgedRanking(len(ranking.scores), ranks, grades, list(judgements.values()))


def _report_no_judged_document(run: Mapping[str, RankedIds], qrels: Qrels, name: str) -> None:
    retrieved = [document for ranking in run.values() for document in ranking.ids]
    judged = dict.fromkeys(document for judgements in qrels.values() for document in judgements)
    problem = (
        f"{name} has no judged document for any query: it holds"
        f" {examples(retrieved) or 'nothing'}, and the judgements {examples(judged)}"
    )
    is_telling = len(retrieved) >= _TELLING_RESULTS and len(run) >= _TELLING_QUERIES
    if is_telling and judged.keys().isdisjoint(retrieved):
        raise InputError(f"{problem}; check that both spell ids the same way")
    notices.warning(problem)
