"""Rankings as they travel from the workers, and merging those of several shards."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.jit import pack
from ir_lm.ranking.scorer.function import ScoredDocuments
from ir_lm.ranking.scorer.sets import NOTHING
from ir_lm.ranking.topk.result_ids import pack_ids
from ir_lm.ranking.topk.result_order import sort_best
from ir_lm.strings import Strings
from ir_lm.strings.packed import StringArrays


class Rankings(NamedTuple):
    """Several end to end, since Dask sends a few large arrays much faster than many small ones.

    With `sizes` of [2, 0, 1], the first two documents are one query's, and the last is the third's.
    """

    sizes: Int64Array
    addresses: Int64Array
    scores: Float64Array
    packed_ids: bytes
    """They travel too, so that the client need not read each shard's files to settle ties."""

    @classmethod
    def of(cls, rankings: Sequence[ScoredDocuments], packed_ids: bytes) -> "Rankings":
        """Join rankings, given the ids of all their documents."""
        addresses = np.concatenate([NOTHING, *(ranked.addresses for ranked in rankings)])
        return cls(
            sizes=np.array([len(ranked.addresses) for ranked in rankings], np.int64),
            addresses=addresses,
            scores=np.concatenate([np.empty(0), *(ranked.scores for ranked in rankings)]),
            packed_ids=packed_ids,
        )


class MergedRanking(NamedTuple):
    """One query's best documents over all shards."""

    documents: ScoredDocuments
    packed_ids: bytes


def merge(shards: Sequence[Rankings], depths: Sequence[int]) -> Iterator[MergedRanking]:
    """The best of each query's rankings, as many as its depth."""
    addresses = np.concatenate([shard.addresses for shard in shards])
    scores = np.concatenate([shard.scores for shard in shards])
    # As the ids of one segment, in which a document's address is its row in the arrays above.
    ids = Strings.from_bytes(b"".join(shard.packed_ids for shard in shards))
    id_bundle = pack(StringArrays, [StringArrays(ids.blob, ids.starts)])

    query_of_row = np.concatenate([np.arange(len(depths)).repeat(shard.sizes) for shard in shards])
    ends = np.sum([shard.sizes for shard in shards], axis=0).cumsum()
    rows_by_query = np.split(np.argsort(query_of_row, kind="stable"), ends[:-1])
    for rows, depth in zip(rows_by_query, depths, strict=False):
        best = rows[: sort_best(id_bundle, _ranks(scores[rows]), rows, depth)]
        documents = ScoredDocuments(addresses[best], scores[best])
        yield MergedRanking(documents, pack_ids(id_bundle, best).tobytes())


def _ranks(scores: Float64Array) -> Int64Array:
    """Integers in the scores' order. A stable sort is quick on the shards' sorted runs."""
    order = np.argsort(-scores, kind="stable")
    ranks = np.zeros(len(scores), np.int64)
    ranks[order[1:]] = -np.cumsum(scores[order[1:]] != scores[order[:-1]])
    return ranks
