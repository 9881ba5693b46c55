"""Numbers that a user's own code adds to the scores of documents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import ParameterError
from ir_lm.ranking.view import ids_at
from ir_lm.storage.reader.snapshot import Snapshot

_DOCUMENTS_AT_ONCE = 2**14
"""More would save calls of the user's function, and cost memory for the lists that it makes."""


@dataclass(frozen=True)
class Feature:
    """A number for each document, worked out only for the documents that are scored."""

    name: str
    compute: Callable[[list[str]], ArrayLike]
    """Takes ids, and gives a number for each."""
    upper_bound: float
    """No document's number is greater. It is infinite if no limit is known."""

    def values(self, snapshot: Snapshot, addresses: Int64Array) -> Float64Array:
        """The number of each of these documents."""
        values = np.empty(len(addresses))
        for start in range(0, len(addresses), _DOCUMENTS_AT_ONCE):
            batch = slice(start, start + _DOCUMENTS_AT_ONCE)
            values[batch] = self._values_of(ids_at(snapshot, addresses[batch]))
        return values

    def _values_of(self, ids: list[str]) -> Float64Array:
        values = checked_numbers(self.name, self.compute(ids.copy()), ids)
        greatest = int(values.argmax())
        if values[greatest] > self.upper_bound:
            raise ParameterError(
                f"{self.name} gave {values[greatest]} for the document {ids[greatest]!r}, "
                f"though it promised at most {self.upper_bound}"
            )
        return values


def checked_numbers(name: str, given: ArrayLike, ids: Sequence[str]) -> Float64Array:
    """What the step called `name` gave for these documents, if it is a finite number for each."""
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        values = None
    if values is None or values.shape != (len(ids),):
        raise ParameterError(
            f"{name} must give a list or array with one number for each of the {len(ids):,} "
            f"documents, and not {given!r:.60}"
        )
    if not np.isfinite(values).all():
        first = int(np.isfinite(values).argmin())
        raise ParameterError(
            f"{name} must give finite numbers, and gave {values[first]} "
            f"for the document {ids[first]!r}"
        )
    return values
