"""Ids that occur more than once, and which occurrence stays."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_lm.arrays import Element, Int64Array
from ir_lm.errors import InputError
from ir_lm.formats.documents.passages import document_id
from ir_lm.options import option
from ir_lm.storage.build_options import DuplicatePolicy
from ir_lm.storage.segment.passages import are_first
from ir_lm.strings import Strings

IdPart = tuple[Strings, Int64Array]
"""Some ids, and the numbers of those among them to consider, from the earliest to the latest."""


class _IdOccurrence(NamedTuple):
    part: int
    number: int


def superseded(
    parts: Sequence[IdPart],
    policy: DuplicatePolicy,
    describe: Callable[[int, int], str],
    *,
    are_passages: bool = False,
) -> list[list[int]]:
    """For each part, the numbers of the ids that give way to another occurrence.

    The parts come earliest first. `describe(part, number)` says where an id was read, for the
    message if the policy is to stop. If the ids `are_passages`, each document's first passage
    stands for it, and no other is looked at.
    """
    if are_passages:
        parts = [(ids, numbers[_of_each(are_first, ids, numbers)]) for ids, numbers in parts]
    losers: list[list[int]] = [[] for _ in parts]
    holders: dict[str, _IdOccurrence] = {}
    for identifier, new in _suspects(parts):
        old = holders.setdefault(identifier, new)
        if old is new:
            continue
        if policy == "error":
            typed = document_id(identifier) if are_passages else identifier
            raise InputError(
                f"{describe(*new)}: the id {typed!r} is already in {describe(*old)}; "
                f"keep the new one with {option('duplicates', 'replace')}, "
                f"or the old with {option('duplicates', 'skip')}"
            )
        if policy == "skip":
            losers[new.part].append(new.number)
        else:
            losers[old.part].append(old.number)
            holders[identifier] = new
    return losers


def _suspects(parts: Sequence[IdPart]) -> Iterator[tuple[str, _IdOccurrence]]:
    """The ids that share a hash with another, in order. Only these few become Python strings."""
    hashes = np.concatenate([_of_each(Strings.hashes, ids, numbers) for ids, numbers in parts])
    hashes.sort()
    shared = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
    if not len(shared):
        return
    for part, (ids, numbers) in enumerate(parts):
        suspects = numbers[np.isin(_of_each(Strings.hashes, ids, numbers), shared)]
        for number, identifier in zip(suspects.tolist(), ids.take(suspects).tolist(), strict=True):
            yield identifier, _IdOccurrence(part, number)


def _of_each(
    compute: Callable[[Strings], NDArray[Element]], ids: Strings, numbers: Int64Array
) -> NDArray[Element]:
    """Something of each of these ids. Taking them out first pays unless they are most of them."""
    return compute(ids.take(numbers)) if 2 * len(numbers) < len(ids) else compute(ids)[numbers]
