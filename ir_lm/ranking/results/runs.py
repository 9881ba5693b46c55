"""The results of a batch of queries, and their forms as dicts, tables and files."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.display import html_table
from ir_lm.errors import InputError, require
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.judgements.ranked_lists import RankedIds, pack_ids
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.packed_ids import id_column
from ir_lm.ranking.spelling import Ranking
from ir_lm.storage.addresses import NO_ADDRESS

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_QUERIES_SHOWN = 10
_IDS_SHOWN = 5


class Run(dict[str, Hits]):
    """The results of a batch of queries: a dict from each query's id to its `Hits`.

    Parameters
    ----------
    rankings
        Each query's id and hits, as a dict or as pairs.
    model
        The ranking that found them, with its parameters resolved, if it is known.

    Examples
    --------
    >>> from ir_lm import Run
    >>> run = Run.from_dict({"q1": {"a": 0.5, "b": 2.0, "c": 0.5}})
    >>> run["q1"].ids
    ['b', 'c', 'a']
    >>> Run({query: hits[:2] for query, hits in run.items()}).to_dict()
    {'q1': {'b': 2.0, 'c': 0.5}}
    """

    def __init__(
        self,
        rankings: Mapping[str, Hits] | Iterable[tuple[str, Hits]] = (),
        model: Ranking | None = None,
    ) -> None:
        super().__init__(rankings)
        self.model = model

    @classmethod
    def from_dict(cls, rankings: Mapping[Any, Any]) -> Self:
        """Make a run from a dict.

        Documents are sorted by score, and ties go to the greater id, as in trec_eval.

        Parameters
        ----------
        rankings
            For each query's id, a dict of its documents' scores, or a list of their ids, best
            first. What `read_run` returns will do too.

        Returns
        -------
        Run
            Its hits have ids, scores and ranks, but no index behind them.
        """
        if not isinstance(rankings, Mapping):
            raise InputError(f"expected a dict of each query's scores, not {rankings!r:.60}")
        return cls._of(rankings)

    @classmethod
    def from_pandas(cls, frame: "pd.DataFrame") -> Self:
        """Make a run from a data frame, whose rows may be in any order.

        Parameters
        ----------
        frame
            A row for each result, with the columns `query_id`, `doc_id` and `score`, or
            PyTerrier's `qid`, `docno` and `score`. Without scores, a column `rank` is used.

        Returns
        -------
        Run
            It is sorted as by `from_dict`.
        """
        return cls._of(frame)

    @classmethod
    def from_arrow(cls, table: "pa.Table") -> Self:
        """Make a run from an Arrow table.

        Parameters
        ----------
        table
            It has the columns that `from_pandas` takes.

        Returns
        -------
        Run
            It is sorted as by `from_dict`.
        """
        return cls._of(table)

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Give the run as plain dicts, as pytrec_eval, ir_measures and ranx take it.

        Returns
        -------
        dict
            For each query's id, the score of each document by its id, best first.
        """
        return {
            query: dict(zip(hits.ids, hits.scores.tolist(), strict=True))
            for query, hits in self.items()
        }

    def to_pandas(self) -> "pd.DataFrame":
        """Give the run as a data frame.

        Returns
        -------
        pandas.DataFrame
            A row for each result, with its `query_id`, `doc_id`, `rank` and `score`. These are
            the names that ir_measures uses. Each query's ranks count from 1, as in a run file.
        """
        require("pandas", "tables")
        frame: pd.DataFrame = self.to_arrow().to_pandas()
        return frame

    def to_arrow(self) -> "pa.Table":
        """Give the run as an Arrow table.

        Returns
        -------
        pyarrow.Table
            It has the rows and columns of `to_pandas`.
        """
        arrow = require("pyarrow", "tables")
        sizes = [len(hits) for hits in self.values()]
        queries = arrow.array(list(self), arrow.large_string())
        columns = {
            "query_id": queries.take(np.arange(len(self)).repeat(sizes)),
            "doc_id": id_column([hits.packed_ids for hits in self.values()]),
            "rank": places_within(sizes) + 1,
            "score": np.concatenate([np.empty(0), *(hits.scores for hits in self.values())]),
        }
        return arrow.table(columns)

    def write(self, path: PathLike, tag: str = "ir-lm") -> None:
        """Write a TREC run file, whose scores read back exactly.

        Parameters
        ----------
        path
            The file. It is compressed if its name says so, as `run.gz` does.
        tag
            One word for the last column, which names the system.
        """
        # Imported here, so that a search does not wait for the readers and writers of files.
        from ir_lm.formats.judgements.runs import write_run

        write_run(path, self, tag)

    def __repr__(self) -> str:
        if self.model is None:
            return f"Run({len(self):,} queries)"
        return f"Run({len(self):,} queries, {self.model})"

    def _repr_html_(self) -> str:
        rows = [
            [query, len(hits), ", ".join(hits[:_IDS_SHOWN].ids)]
            for query, hits in islice(self.items(), _QUERIES_SHOWN)
        ]
        return html_table(["query", "hits", "first ids"], rows, repr(self))

    @classmethod
    def _of(cls, given: object) -> Self:
        from ir_lm.formats.judgements.runs import as_run

        return cls((query, _as_hits(query, ranked)) for query, ranked in as_run(given).items())


def places_within(sizes: Sequence[int]) -> Int64Array:
    """Number the rows of each query from 0: the sizes 2 and 3 give 0, 1, 0, 1, 2."""
    counts = np.array(sizes, np.int64)
    first_rows: Int64Array = (counts.cumsum() - counts).repeat(counts)
    return np.arange(len(first_rows)) - first_rows


def _as_hits(query: str, ranked: RankedIds) -> Hits:
    if isinstance(ranked, Hits):
        return ranked
    packed_ids = pack_ids(ranked.ids)
    try:
        packed_ids.decode()
    except UnicodeDecodeError:
        raise InputError(f"query {query} has an id with half of a surrogate pair") from None
    scores = np.asarray(ranked.scores, np.float64)
    return Hits(None, "", np.full(len(scores), NO_ADDRESS, np.int64), scores, packed_ids)
