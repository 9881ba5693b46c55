"""Where a query's vector comes from: the index's encoder, or else the user."""

import os
from collections.abc import Collection, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.judgements.query_vectors import read_query_vectors
from ir_lm.messages import examples, shown
from ir_lm.options import option
from ir_lm.ranking.box.syntax import EXCLUDED, Group
from ir_lm.ranking.query.queries import Query, naming_query
from ir_lm.storage.reader.index_encoder import IndexEncoder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.vectors import as_vector

VectorsLike = Mapping[str, ArrayLike] | ArrayLike | str | os.PathLike[str]
"""Vectors by the queries' ids, or a row for each query in order, or a file of either."""

_WHAT = "the query's vector"


@dataclass(frozen=True)
class QueryVectors:
    """Gives the vectors of a search's queries. Make one with `checked`."""

    snapshot: Snapshot
    encoder: IndexEncoder
    one: Float64Array | None = None
    """The vector of the only query, if it was given."""
    many: VectorsLike | None = None
    """Those of a batch, as they were given."""

    @classmethod
    def checked(
        cls, snapshot: Snapshot, encoder: IndexEncoder, one: object, many: VectorsLike | None
    ) -> "QueryVectors":
        """Take what the user gave as `vector` and as `vectors`."""
        record = snapshot.manifest.encoder
        if record is not None and not (one is None and many is None):
            given = option("vectors" if one is None else "vector")
            raise ParameterError(
                f"the index encodes its queries itself, with {record.name}; leave out {given}"
            )
        vector = None if one is None else as_vector(one, _WHAT, snapshot.vectors.dimensions)
        return cls(snapshot, encoder, vector, many)

    def of(self, text: str) -> Float64Array:
        """The vector of a query with this text. Blank text has no meaning, and gets zeros."""
        if self.one is not None:
            return self.one
        if self.many is not None:
            raise ParameterError(
                f"{option('vectors')} is for a batch of queries; give one with {option('vector')}"
            )
        if not text.strip():
            return np.zeros(self.snapshot.vectors.dimensions or 1)
        if self.snapshot.manifest.encoder is None:
            raise _no_encoder(f"give the query's vector with {option('vector')}")
        return self.encoder.query_vector(self.snapshot, text)

    def with_vector(self, vector: Float64Array) -> "QueryVectors":
        """For one query, whose vector has been checked."""
        return replace(self, one=vector, many=None)

    def of_each(self, names: Collection[str]) -> dict[str, Float64Array]:
        """The vector given for each query of a batch. It is empty if the encoder makes them."""
        if self.snapshot.manifest.encoder is not None:
            return {}
        if self.one is not None and len(names) == 1:
            return dict.fromkeys(names, self.one)
        if self.one is not None:
            raise ParameterError(
                f"{option('vector')} is for one query; give a vector for each query with"
                f" {option('vectors')}"
            )
        if self.many is None:
            raise _no_encoder(f"give a vector for each query with {option('vectors')}")
        given = vectors_by_id(self.many, names)
        missing = [name for name in names if name not in given]
        if missing:
            raise InputError(
                f"{option('vectors')} has no vector for {len(missing):,} of the queries"
                f" ({examples(missing)})"
            )
        vectors = {}
        for name in names:
            with naming_query(name):
                vectors[name] = as_vector(given[name], _WHAT, self.snapshot.vectors.dimensions)
        return vectors


def vectors_by_id(given: VectorsLike, names: Collection[str]) -> dict[str, ArrayLike]:
    """The vectors by id. Rows belong to the queries that have these ids, in this order."""
    vectors: object = read_query_vectors(given) if isinstance(given, str | os.PathLike) else given
    if hasattr(vectors, "columns") or not isinstance(vectors, Sized):
        raise InputError(
            f"{option('vectors')} takes a dict of query ids and vectors, an array with a row for"
            f" each query, or a file of either, and not {shown(vectors)}"
        )
    if hasattr(vectors, "items"):
        return {as_id(name, "the vectors", None): vector for name, vector in vectors.items()}
    if len(vectors) != len(names):
        raise InputError(
            f"{option('vectors')} needs a row for each of the {len(names):,} queries, in their"
            f" order, and has {len(vectors):,}"
        )
    return dict(zip(names, cast(Collection[ArrayLike], vectors), strict=True))


def text_of(query: Query) -> str:
    """What an encoder is given for a query. It cannot heed the weights of a dict."""
    if isinstance(query, Mapping):
        return " ".join(word for word, weight in query.items() if weight)
    return query if isinstance(query, str) else " ".join(query)


def wanted_text(text: str, tree: Group) -> str:
    """The same for what was typed into a search box: without operators, and what they exclude."""
    return " ".join(_wanted_stretches(text, tree))


def _wanted_stretches(text: str, group: Group) -> Iterator[str]:
    for sign, body in group.operands:
        if sign == EXCLUDED:
            continue
        if isinstance(body, Group):
            yield from _wanted_stretches(text, body)
        else:
            yield text[body.start : body.end].strip()


def _no_encoder(remedy: str) -> ParameterError:
    return ParameterError(f"the index has ready-made vectors and no encoder, so {remedy}")
