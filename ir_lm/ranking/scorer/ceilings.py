"""Upper bounds that the top-k kernel can search by, for gains that it cannot work out itself.

The kernel adds up a gain for each word. `#syn(tide wave)` has one gain for both words, but

    log(1 + x + y)  ≤  log(1 + x) + log(1 + y)

so the kernel's sum is a *ceiling* on it, if each word is given the term boost of the whole. Only
the documents with the highest ceilings then need their own scores.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.storage.reader.vocabulary import Terms


class Ceiling(NamedTuple):
    """A gain is at most slack + weight · f(boost_d · Σ term_boost · count), over these words.

    Here f is the model's curve. A language model has log(1 + x), and a weight of 1. A word may
    stand more than once.
    """

    words: Sequence[str] = ()
    terms: Sequence[Terms] = ()
    """Those words' rows, in any number of parts."""
    term_boosts: Float64Array = np.empty(0)
    slack: float = 0.0
    weight: float = 1.0

    @classmethod
    def of_mixture(cls, parts: Sequence[tuple[float, "Ceiling"]], slack: float) -> "Ceiling":
        """The words of all the parts, with the term boosts of each multiplied by its share."""
        return cls(
            [word for _, part in parts for word in part.words],
            [terms for _, part in parts for terms in part.terms],
            np.concatenate([share * part.term_boosts for share, part in parts]),
            slack,
        )


NO_GAIN = Ceiling()
"""The ceiling of a gain that is never above 0."""

UNBOUNDED = Ceiling(slack=math.inf)
"""The ceiling of a gain that may be anything, for which a search must score every match."""
