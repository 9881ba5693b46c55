"""Ids that occur more than once, and which occurrence stays."""

from collections.abc import Callable, Sequence
from typing import Literal, get_args

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.strings import Strings

Policy = Literal["error", "skip", "replace"]


def check_policy(policy: str) -> None:
    if policy not in get_args(Policy):
        raise ParameterError.unknown("way to treat duplicates", policy, get_args(Policy))


def superseded(
    parts: Sequence[tuple[Strings, Array]], policy: Policy, describe: Callable[[int, int], str]
) -> list[list[int]]:
    """For each part, which of its ids give way to another occurrence.

    A part is some ids and the numbers of those to consider; both come earliest first.
    """
    hashes = np.concatenate([ids.hashes()[numbers] for ids, numbers in parts])
    hashes.sort()
    shared = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
    losers: list[list[int]] = [[] for _ in parts]
    holders: dict[str, tuple[int, int]] = {}
    for part, (ids, numbers) in enumerate(parts if len(shared) else ()):
        suspects = numbers[np.isin(ids.hashes()[numbers], shared)]
        for number, identifier in zip(suspects.tolist(), ids.take(suspects).tolist(), strict=True):
            here = part, number
            holder = holders.setdefault(identifier, here)
            if holder is here:
                continue
            if policy == "error":
                raise InputError(
                    f"{describe(*here)}: the id {identifier!r} is already in {describe(*holder)}; "
                    "keep the new one with --duplicates replace, or the old with --duplicates skip"
                )
            loser, holders[identifier] = (here, holder) if policy == "skip" else (holder, here)
            losers[loser[0]].append(loser[1])
    return losers
