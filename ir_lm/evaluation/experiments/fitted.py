"""Knowing a ranking that was fitted to some topics, when it is later scored on them.

`Tuning.best` leaves a note in each model or stage that it tuned. The note is no parameter, so it
changes neither scores nor equality, and it follows the part into any longer pipeline.
"""

from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from ir_lm.evaluation.experiments.grids import Setting
from ir_lm.ranking.spelling import Ranking, RankingLike, as_pipeline, with_parameters
from ir_lm.ranking.spelling.settings import parameters_of

_NOTE = "_fitted_to"


class _FittedTo(NamedTuple):
    topics: frozenset[int]
    """A hash of each topic's text, since other collections use the same ids."""
    values: Setting
    """What was chosen. A copy in which all of these have changed is not fitted."""


def fitted(ranking: Ranking, setting: Setting, topics: Iterable[object]) -> Ranking:
    """The ranking with a setting that was chosen on these topics."""
    result = with_parameters(ranking, setting)
    hashes = _hashes(topics)
    for part in as_pipeline(result).parts:
        declared = parameters_of(type(part))
        values = {declared[name].name: setting[name] for name in setting if name in declared}
        # A part with new values is a new copy, which nobody else holds.
        if values:
            vars(part)[_NOTE] = _FittedTo(hashes, values)
    return result


def is_fitted(ranking: RankingLike, topics: Iterable[object]) -> bool:
    """Whether any of these topics had a part in choosing the ranking's parameters."""
    hashes = _hashes(topics)
    for part in as_pipeline(ranking).parts:
        note: _FittedTo | None = vars(part).get(_NOTE)
        if note is None or note.topics.isdisjoint(hashes):
            continue
        if any(part.parameters[name] == value for name, value in note.values.items()):
            return True
    return False


def _hashes(topics: Iterable[object]) -> frozenset[int]:
    return frozenset(xxh3_64_intdigest(ascii(topic).encode()) for topic in topics)
