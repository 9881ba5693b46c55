"""Query likelihood inside Whoosh, and Whoosh's indexes, analysers and ranking inside ir-lm.

Whoosh has no type annotations, so its objects are `Any` throughout this package.
"""

import warnings

from ir_lm.errors import require

with warnings.catch_warnings(action="ignore"):
    # Python warns of Whoosh 2.7.4's old spellings whenever it compiles them.
    for _module in ("whoosh", "whoosh.fields", "whoosh.codec.whoosh3", "whoosh.lang.porter2"):
        require(_module, "whoosh")

from ir_lm.integrations.whoosh.analysis import WhooshTokenizer
from ir_lm.integrations.whoosh.baseline import WhooshBaseline
from ir_lm.integrations.whoosh.lengths import CountedText
from ir_lm.integrations.whoosh.reader import import_whoosh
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
