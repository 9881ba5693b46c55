"""The results of a batch of queries."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ir_lm.display import html_table
from ir_lm.errors import require
from ir_lm.formats.io.sources import PathLike
from ir_lm.ranking.results.columns import id_column, places_within
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.smoothing import Model

_SHOWN = 10


class Run(dict[str, Hits]):
    """The hits of each query, and the model with its parameters resolved."""

    def __init__(
        self, rankings: Iterable[tuple[str, Hits]] = (), model: Model | Pipeline | None = None
    ) -> None:
        super().__init__(rankings)
        self.model = model

    def __repr__(self) -> str:
        return f"Run({len(self):,} queries, {self.model})"

    def _repr_html_(self) -> str:
        first = list(self.items())[:_SHOWN]
        rows = [[query, len(hits), ", ".join(hits.ids[:5])] for query, hits in first]
        return html_table(["query", "hits", "first ids"], rows, repr(self))

    def write(self, path: PathLike, tag: str = "ir-lm") -> None:
        """Write a TREC run file."""
        from ir_lm.formats.judgements.runs import write_run

        write_run(path, self, tag)

    def to_pandas(self) -> Any:
        require("pandas", "tables")
        return self.to_arrow().to_pandas()

    def to_arrow(self) -> Any:
        """The columns are named as ir_measures names them."""
        arrow, sizes = require("pyarrow", "tables"), [len(hits) for hits in self.values()]
        queries = arrow.array(list(self), arrow.large_string())
        columns = {
            "query_id": queries.take(np.arange(len(self)).repeat(sizes)),
            "doc_id": id_column([hits.packed_ids for hits in self.values()]),
            "rank": places_within(sizes) + 1,
            "score": np.concatenate([np.empty(0), *(hits.scores for hits in self.values())]),
        }
        return arrow.table(columns)
