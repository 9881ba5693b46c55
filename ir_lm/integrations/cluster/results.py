"""Rankings as they travel from the workers, and merging those of several shards."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import pack
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.scorer.function import ScoredDocuments
from ir_lm.ranking.topk.result_order import pack_ids, sort_best
from ir_lm.strings import Strings
from ir_lm.strings.packed import StringArrays


class Rankings(NamedTuple):
    """Several end to end, since Dask sends a few large arrays much faster than many small ones."""

    sizes: Array
    addresses: Array
    scores: Array
    packed_ids: bytes

    @classmethod
    def of(cls, rankings: Sequence[Hits]) -> "Rankings":
        return cls(
            np.array([len(hits) for hits in rankings], np.int64),
            np.concatenate([np.empty(0, np.int64), *(hits.addresses for hits in rankings)]),
            np.concatenate([np.empty(0), *(hits.scores for hits in rankings)]),
            b"".join(hits.packed_ids for hits in rankings),
        )


def merge(
    shards: Sequence[Rankings], depths: Sequence[int]
) -> Iterator[tuple[ScoredDocuments, bytes]]:
    """The best of each ranking over all shards, and their packed ids."""
    ids = Strings.from_bytes(b"".join(each.packed_ids for each in shards))
    bundle = pack(StringArrays, [StringArrays(ids.blob, ids.starts)])
    addresses = np.concatenate([each.addresses for each in shards])
    scores = np.concatenate([each.scores for each in shards])
    owners = np.concatenate([np.arange(len(depths)).repeat(each.sizes) for each in shards])
    ends = np.sum([each.sizes for each in shards], axis=0).cumsum()
    for rows, k in zip(np.split(np.argsort(owners, kind="stable"), ends), depths, strict=False):
        best = rows[: sort_best(bundle, _ranks(scores[rows]), rows, k)]
        yield ScoredDocuments(addresses[best], scores[best]), pack_ids(bundle, best).tobytes()


def _ranks(scores: Array) -> Array:
    """Integers in the scores' order. A stable sort is quick on the shards' sorted runs."""
    order, ranks = np.argsort(-scores, kind="stable"), np.zeros(len(scores), np.int64)
    ranks[order[1:]] = -np.cumsum(scores[order[1:]] != scores[order[:-1]])
    return ranks
