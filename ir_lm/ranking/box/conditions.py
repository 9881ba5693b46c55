"""Which documents a query's signs and connectives let a search return."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.ranking.box.syntax import EXCLUDED, REQUIRED, Group, Stretch
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.sets import union


class Conditions(NamedTuple):
    """Works out a tree's sets of documents from those of its stretches."""

    holders: Callable[[Stretch], list[Int64Array]]
    """The documents of each thing that a stretch looks for."""
    match_all: bool

    def narrowed(self, document_filter: DocumentFilter, tree: Group) -> DocumentFilter:
        """The filter, admitting only the documents that the tree does."""
        required, excluded = self._required_and_excluded(tree)
        if required:
            document_filter = document_filter.only(_intersection(required))
        if excluded:
            document_filter = document_filter.without(union(excluded))
        return document_filter

    def _required_and_excluded(self, group: Group) -> tuple[list[Int64Array], list[Int64Array]]:
        """The sets that a document of the group must be in, and those that it must not."""
        signs = (REQUIRED, "") if self.match_all and not group.is_choice else (REQUIRED,)
        return self._sets(group, signs), self._sets(group, (EXCLUDED,))

    def _sets(self, group: Group, signs: Sequence[str]) -> list[Int64Array]:
        """The documents of each operand with one of these signs, but for those without words."""
        sets = [self._documents(body) for sign, body in group.operands if sign in signs]
        return [addresses for addresses in sets if addresses is not None]

    def _documents(self, body: Stretch | Group) -> Int64Array | None:
        """The documents that match, or None if there is nothing to look for."""
        if isinstance(body, Stretch):
            sets = self.holders(body)
            if not sets:
                return None
            return _intersection(sets) if self.match_all else union(sets)
        required, excluded = self._required_and_excluded(body)
        optional = [] if required else self._sets(body, ("",))
        if not (required or optional):
            return None
        addresses = _intersection(required) if required else union(optional)
        return np.setdiff1d(addresses, union(excluded), assume_unique=True)


def _intersection(sets: list[Int64Array]) -> Int64Array:
    return reduce(partial(np.intersect1d, assume_unique=True), sorted(sets, key=len))
