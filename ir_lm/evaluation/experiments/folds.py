"""Splitting the judged topics into folds: at random, or as someone has published them."""

from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.evaluation.measures.agreement import as_number
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.judgements.folds import read_folds
from ir_lm.messages import examples

Folds = int | PathLike | Iterable[Iterable[object]] | Mapping[object, Iterable[object]]
"""How many folds to draw, or the topics of each, in a file or as lists."""


def split_topics(queries: Iterable[str], folds: Folds, seed: int) -> list[list[str]]:
    """The members of each fold, in the order in which the queries are given."""
    queries = list(queries)
    if len(queries) < 2:
        raise ParameterError("cross-validation needs at least two judged topics")
    if isinstance(folds, Integral | float):
        fold_of = _drawn(queries, folds, seed)
    else:
        fold_of = _as_given(queries, read_folds(folds))
    numbers = sorted(set(fold_of.values()))
    if len(numbers) < 2:
        raise InputError("cross-validation needs judged topics in at least two of the folds")
    return [[query for query in queries if fold_of[query] == number] for number in numbers]


def _drawn(queries: list[str], count: object, seed: int) -> dict[str, int]:
    if not isinstance(count, Integral) or int(count) < 2:
        raise ParameterError(f"the number of folds must be a whole number from 2, not {count!r}")
    if int(count) > len(queries):
        notices.warning(f"{len(queries)} judged topics make only {len(queries)} folds")
    # Sorting by id first makes the folds independent of the order of the files.
    by_id = sorted(queries)
    shuffled = np.random.default_rng(seed).permutation(len(by_id)).tolist()
    return {by_id[position]: turn % int(count) for turn, position in enumerate(shuffled)}


def _as_given(queries: list[str], folds: list[list[str]]) -> dict[str, int]:
    listed = {topic: number for number, topics in enumerate(folds) for topic in topics}
    # `051` is `51`, as it is between topics and judgements.
    by_number = {as_number(topic): topic for topic in listed}
    matches = {
        query: query if query in listed else by_number.get(as_number(query), "")
        for query in queries
    }
    missing = [query for query in queries if not matches[query]]
    if missing:
        raise InputError(
            f"judged topics are in no fold: {len(missing):,} of {len(queries):,}"
            f" ({examples(missing)}); add them to a fold, or take them out of the judgements"
        )
    unjudged = sorted(listed.keys() - matches.values())
    if unjudged:
        notices.warning(
            f"topics of the folds without judgements are left out: {len(unjudged):,}"
            f" ({examples(unjudged)})"
        )
    return {query: listed[topic] for query, topic in matches.items()}
