"""A table of features for learning to rank: many rankings' scores of the same documents."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Float64Array
from ir_lm.display import one_line
from ir_lm.errors import InputError, ParameterError, require
from ir_lm.evaluation.experiments.systems import OWN_SYSTEMS, as_system
from ir_lm.evaluation.experiments.testbed import (
    ExperimentOptions,
    Testbed,
    as_topics,
    with_defaults,
)
from ir_lm.evaluation.tables import Cell, Table
from ir_lm.formats.io.output import replacing
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.judgements.ranked_lists import RankedIds
from ir_lm.formats.judgements.runs import as_run
from ir_lm.index import Index
from ir_lm.jit.workers import Workers
from ir_lm.ranking.clarity import CLARITY_DOCUMENTS, clarity
from ir_lm.ranking.prepared import PreparedSearch
from ir_lm.ranking.query.queries import naming_query
from ir_lm.ranking.spelling import RankingLike
from ir_lm.ranking.stages import Fields
from ir_lm.smoothing import JelinekMercer
from ir_lm.storage.segment.positions import POSITIONS

FeatureFormat = Literal["letor", "csv"]

_Measuring = Callable[[PreparedSearch, str, Sequence[str]], Float64Array]
"""Gives a feature's value in each of some documents, for a query."""

_DEFAULT_RANKINGS = ("auto", "dirichlet", "jm", "absolute", "bm25", "tfidf", "auto+rm3")
_CANDIDATES = 100
_ROWS_SHOWN = 10
_QUERY_NUMBER = re.compile("0|[1-9][0-9]{0,8}")


@dataclass(frozen=True, repr=False, eq=False)
class FeatureTable:
    """The outcome of `feature_table`: a row for each query and candidate, by query and rank."""

    names: list[str]
    """The features, in the order of the columns."""
    queries: list[str]
    """Each row's query id."""
    ids: list[str]
    """Each row's document id."""
    labels: Float64Array
    """Each row's grade. It is 0 for a document that is not judged, or is not relevant."""
    values: Float64Array
    """A row for each query and document, and a column for each feature."""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return repr(self._first_rows())

    def _repr_html_(self) -> str:
        return self._first_rows().to_html()

    def to_pandas(self) -> Any:
        """Give the table as a DataFrame. It needs the extra `tables`.

        Returns
        -------
        pandas.DataFrame
            It has the columns `qid`, `docno` and `label`, and then one for each feature.
        """
        pandas = require("pandas", "tables")
        keys = pandas.DataFrame({"qid": self.queries, "docno": self.ids, "label": self.labels})
        return pandas.concat([keys, pandas.DataFrame(self.values, columns=self.names)], axis=1)

    def write(self, path: PathLike, format: FeatureFormat = "letor") -> None:
        """Write the table to a file, with every digit.

        Parameters
        ----------
        path
            The file, or `-` for standard output.
        format
            "csv", or "letor" for the format of SVMlight and LETOR. That needs a number for each
            query, so unless all their ids are numbers, the queries are numbered from 1. Its first
            lines are comments that name the features, and each row ends in one with both ids.
        """
        if format not in ("letor", "csv"):
            raise ParameterError.unknown("format", format, ("letor", "csv"))
        with replacing(path) as file:
            if format == "csv":
                file.write(self._table(slice(None)).to_csv().encode())
            else:
                for line in self._letor_lines():
                    file.write(f"{one_line(line)}\n".encode())

    def _letor_lines(self) -> Iterator[str]:
        for number, name in enumerate(self.names, 1):
            yield f"# {number}: {name}"
        queries = list(dict.fromkeys(self.queries))
        are_numbers = all(map(_QUERY_NUMBER.fullmatch, queries))
        numbers = {query: int(query) if are_numbers else at for at, query in enumerate(queries, 1)}
        # SVMlight wants the queries' numbers to rise.
        for row in sorted(range(len(self)), key=lambda row: numbers[self.queries[row]]):
            query = self.queries[row]
            values = enumerate(self.values[row].tolist(), 1)
            pairs = " ".join(f"{number}:{value!r}" for number, value in values)
            comment = f"#docid = {self.ids[row]} query = {query}"
            yield f"{self.labels[row]:.15g} qid:{numbers[query]} {pairs} {comment}"

    def _first_rows(self) -> Table:
        return self._table(slice(_ROWS_SHOWN), f"{len(self):,} rows")

    def _table(self, chosen: slice, note: str = "") -> Table:
        rows: list[list[Cell]] = []
        for row in range(len(self))[chosen]:
            keys = self.queries[row], self.ids[row], f"{self.labels[row]:.15g}"
            rows.append([*keys, *self.values[row].tolist()])
        return Table(["qid", "docno", "label", *self.names], rows, note)


def feature_table(
    index: Index,
    topics: object,
    qrels: object = None,
    features: Sequence[RankingLike] | Mapping[str, RankingLike] | None = None,
    *,
    candidates: object = "auto",
    **options: Unpack[ExperimentOptions],
) -> FeatureTable:
    """Score each topic's candidates in many ways, for learning to rank.

    Parameters
    ----------
    index, topics
        As for `experiment`.
    qrels
        The judgements that give the labels. With them, only the judged topics have rows.
    features
        A list, or a dict by name. Each is a ranking, whose score it gives, or one of `length`,
        `query_length`, `coverage` and `clarity`. By default they are the main models, feedback,
        word order, each field, and the first three of those.
    candidates
        The ranking whose best results make the rows, or a finished run from any engine.
    **options
        Those of `experiment`. Here `k`, the number of candidates for a topic, is 100 by default.

    Returns
    -------
    FeatureTable
        The values, with each row's ids and label.

    Examples
    --------
    >>> from ir_lm import Index, feature_table
    >>> index = Index.build({"a": "moon tide", "b": "tide table times"})
    >>> feature_table(index, {"1": "moon tide"}, {"1": {"a": 1}}, ["bm25", "coverage"])
    qid  docno  label    bm25  coverage
    1        a      1  0.4334    1.0000
    1        b      0  0.0766    0.5000
    2 rows
    """
    if not isinstance(index, Index):
        raise ParameterError("the first argument must be an Index; make one with Index.build")
    options = with_defaults(ExperimentOptions(k=_CANDIDATES) | options)
    if qrels is None:
        testbed = Testbed(index, as_topics(topics, options["topic_ids"]), {}, options)
    else:
        testbed = Testbed.checked(index, topics, qrels, **options)
    named = _default_features(index) if features is None else _named(features)
    columns = [_column(index, feature, testbed) for feature in named.values()]
    vectors = [search.given_vectors(testbed.topics) for search, _ in columns]
    run = _candidate_run(testbed, candidates)
    ids = {query: run[query].ids for query in testbed.topics if query in run}

    def block(query: str) -> Float64Array:
        with naming_query(query):
            text = testbed.topics[query]
            rows = [
                measure(search.with_vector(given.get(query)), text, ids[query])
                for (search, measure), given in zip(columns, vectors, strict=True)
            ]
            return np.array(rows).T

    blocks = [np.empty((0, len(named)))]
    with Workers(options["threads"]) as workers, progress.task("Scoring", len(ids)) as advance:
        for values in workers.map(block, [query for query in ids if ids[query]]):
            blocks.append(values)
            advance(1)
    rows = [(query, id) for query in ids for id in ids[query]]
    grades = np.array([testbed.qrels.get(query, {}).get(id, 0) for query, id in rows], np.float64)
    table = FeatureTable(
        names=list(named),
        queries=[query for query, _ in rows],
        ids=[id for _, id in rows],
        labels=np.where(grades >= options["relevance_level"], grades, 0.0),
        values=np.concatenate(blocks),
    )
    _check_finite(table)
    return table


def looks_like_features(head: bytes) -> bool:
    """Whether a file starts as `FeatureTable.write` starts one."""
    return head.startswith((b"# 1: ", b"qid,docno,label,"))


def _default_features(index: Index) -> dict[str, RankingLike]:
    features: dict[str, RankingLike] = {name: name for name in _DEFAULT_RANKINGS}
    if index.snapshot.has(POSITIONS):
        features["auto+sdm"] = "auto+sdm"
        fields = index.snapshot.field_order
        for field in fields if len(fields) > 1 else ():
            features[f"jm+fields:weights={field}:1"] = JelinekMercer() >> Fields({field: 1})
    return features | {name: name for name in ("length", "query_length", "coverage")}


def _named(features: Sequence[RankingLike] | Mapping[str, RankingLike]) -> dict[str, RankingLike]:
    if isinstance(features, Mapping):
        named = {str(name): feature for name, feature in features.items()}
    else:
        listed: Sequence[Any] = features if isinstance(features, list | tuple) else [features]
        named = {str(feature): feature for feature in listed}
        if len(named) < len(listed):
            raise ParameterError("two features have one name; leave one out, or give a dict")
    if not named:
        raise ParameterError("a table of features needs at least one")
    return named


def _column(
    index: Index, feature: RankingLike, testbed: Testbed
) -> tuple[PreparedSearch, _Measuring]:
    """The search that a feature is worked out under, and how."""
    measure = _MEASURES.get(feature) if isinstance(feature, str) else None
    try:
        prepared = index.searcher.prepare(
            None if measure else feature,
            operators=testbed.options["operators"],
            by_document=testbed.options["by_document"],
            vectors=None if measure else testbed.vectors_for(feature),
        )
    except ParameterError as error:
        others = ", ".join(_MEASURES)
        raise ParameterError(f"{error} (a feature is a ranking, or one of {others})") from None
    return prepared, measure or PreparedSearch.score


def _candidate_run(testbed: Testbed, candidates: object) -> Mapping[str, RankedIds]:
    system = as_system(candidates)
    if isinstance(system, OWN_SYSTEMS):
        return testbed.search(system)
    name = str(system) if isinstance(system, os.PathLike) else "the run of candidates"
    if testbed.qrels:
        return testbed.outside_run(system, name)
    run = as_run(system)
    if run.keys().isdisjoint(testbed.topics):
        raise InputError(f"none of the queries of {name} is among the topics")
    return {query: testbed.trimmed(query, ranked) for query, ranked in run.items()}


def _check_finite(table: FeatureTable) -> None:
    """Refuse what learners cannot read, such as the −∞ of maximum likelihood."""
    places = np.argwhere(~np.isfinite(table.values))
    if len(places):
        row, column = places[0]
        raise ParameterError(
            f"a feature must be finite, and {table.names[column]} gives {table.values[row, column]}"
            f" to the document {table.ids[row]!r} for query {table.queries[row]}"
        )


def _length(search: PreparedSearch, query: str, ids: Sequence[str]) -> Float64Array:
    """How many terms each document has."""
    addresses = search.scored_addresses(search.function(query), ids)
    return search.scorer.sizes(addresses).length.astype(np.float64)


def _query_length(search: PreparedSearch, query: str, ids: Sequence[str]) -> Float64Array:
    """The total weight of the query's words that are scored."""
    return np.full(len(ids), search.function(query).length, np.float64)


def _coverage(search: PreparedSearch, query: str, ids: Sequence[str]) -> Float64Array:
    """The share of the query's different words that each document has."""
    function = search.function(query)
    counts = function.words.counts(search.scored_addresses(function, ids))
    return np.asarray(np.count_nonzero(counts, axis=0) / max(len(counts), 1))


def _clarity(search: PreparedSearch, query: str, ids: Sequence[str]) -> Float64Array:
    return np.full(len(ids), clarity(search, query, CLARITY_DOCUMENTS))


_MEASURES: dict[str, _Measuring] = {
    "length": _length,
    "query_length": _query_length,
    "coverage": _coverage,
    "clarity": _clarity,
}
"""The features that are no rankings."""
