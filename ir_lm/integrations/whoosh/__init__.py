"""Query likelihood inside Whoosh, and Whoosh's indexes, analysers and ranking inside ir-lm."""

from ir_lm.errors import require

require("whoosh", "whoosh")

from ir_lm.integrations.whoosh.analysis import WhooshTokenizer
from ir_lm.integrations.whoosh.baseline import WhooshBaseline
from ir_lm.integrations.whoosh.lengths import CountedText
from ir_lm.integrations.whoosh.reading import import_whoosh
from ir_lm.integrations.whoosh.weighting import (
    DirichletWeighting,
    JelinekMercerWeighting,
    LikelihoodQuery,
)

__all__ = [
    "CountedText",
    "DirichletWeighting",
    "JelinekMercerWeighting",
    "LikelihoodQuery",
    "WhooshBaseline",
    "WhooshTokenizer",
    "import_whoosh",
]
