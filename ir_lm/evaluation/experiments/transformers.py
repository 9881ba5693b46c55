"""PyTerrier's transformers as systems of an experiment."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ir_lm.errors import ParameterError, require


def is_transformer(system: object) -> bool:
    """Whether it is one of PyTerrier's. Nobody can have made one without importing that."""
    pyterrier = sys.modules.get("pyterrier")
    return pyterrier is not None and isinstance(system, pyterrier.Transformer)


@dataclass(frozen=True)
class TransformerSystem:
    """The `OutsideSystem` of a transformer from queries to results."""

    transformer: Any

    def search_many(self, queries: Mapping[str, str], *, k: int) -> object:
        """Its results as a data frame. The transformer itself decides how many it finds."""
        pandas = require("pandas", "pyterrier")
        topics = pandas.DataFrame({"qid": list(queries), "query": list(queries.values())})
        try:
            results = self.transformer(topics)
        except sys.modules["pyterrier"].validate.InputValidationError as error:
            raise ParameterError(
                f"{self.transformer} needs more than queries, so put a retriever before it: {error}"
            ) from None
        if not {"qid", "docno", "score"} <= set(results.columns):
            raise ParameterError(
                f"{self.transformer} gives no results, which have a qid, a docno and a score;"
                " put a retriever after it"
            )
        return results[["qid", "docno", "score"]]
