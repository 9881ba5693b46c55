"""N-gram models of word classes, which know the shape of sentences whose words are new together."""

from typing import NamedTuple

import numpy as np

from ir_lm.jit import Array, frozen
from ir_lm.language.clustering import cluster_words
from ir_lm.language.counting import count_ngrams
from ir_lm.language.estimation import KneserNey, estimate
from ir_lm.language.suffix_array import sort_suffixes
from ir_lm.language.tokens import END, START
from ir_lm.language.trie import Trie

_WEIGHTS = {40: 0.17, 80: 0.17, 160: 0.17, 400: 0.22}
"""By the number of classes. Chosen on the Penn Treebank's validation split."""
_ORDER = 4
_SAMPLE_TOKENS = 1_200_000


class ClassModel(NamedTuple):
    class_of: Array
    trie: Trie
    weight: float
    """Of its log probability, when words are ordered."""


def learn_classes(tokens: Array, words: int) -> list[ClassModel]:
    """Coarse to fine models. A large corpus is sampled, which bounds the time."""
    sample, models = _sample(tokens), []
    for classes, weight in _WEIGHTS.items():
        class_of = frozen(cluster_words(sample, words, classes))
        text = frozen(class_of[sample])
        levels = count_ngrams(text, sort_suffixes(text), int(class_of.max()) + 1, _ORDER)
        models.append(ClassModel(class_of, estimate(levels, KneserNey())[0], weight))
    return models


def _sample(tokens: Array) -> Array:
    """Evenly spaced sentences."""
    if len(tokens) <= _SAMPLE_TOKENS:
        return tokens
    lengths = np.diff(np.flatnonzero(tokens == START), append=len(tokens))
    taken = np.arange(len(lengths)) * _SAMPLE_TOKENS % len(tokens) < _SAMPLE_TOKENS
    sample = tokens[np.repeat(taken, lengths)][:_SAMPLE_TOKENS]
    # The cut may fall inside a sentence.
    sample[-1] = END
    return sample
