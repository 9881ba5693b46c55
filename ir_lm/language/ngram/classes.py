"""N-gram models of word classes, which know the shape of sentences whose words are new together.

A corpus that lacks `the owl slept` may still have many sentences of the same classes, such as
`a dog ran`. Only ordering uses these models.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Int32Array, frozen
from ir_lm.language.ngram.counts import count_ngrams
from ir_lm.language.ngram.estimators import KneserNeyEstimator, estimate
from ir_lm.language.ngram.exchange import cluster_words
from ir_lm.language.ngram.trie import Trie
from ir_lm.language.suffix.array import sort_suffixes
from ir_lm.language.text.tokens import END, START

_WEIGHT_BY_CLASSES = {40: 0.17, 80: 0.17, 160: 0.17, 400: 0.22}
"""A model is made for each number of classes. Chosen on the Penn Treebank's validation split."""

_ORDER = 4

_SAMPLE_TOKENS = 1_200_000
"""Classes are learnt from no more than this, which bounds the time that they take."""


class ClassModel(NamedTuple):
    """An n-gram model whose words are classes."""

    class_of: Int32Array
    """The class of each word."""
    trie: Trie
    weight: float
    """The weight of its log probability, when words are ordered."""


def learn_class_models(tokens: Int32Array, vocabulary_size: int) -> list[ClassModel]:
    """Models of a corpus, from the one with the fewest classes to the one with the most."""
    sample = _sample_sentences(tokens)
    clusterings = cluster_words(sample, vocabulary_size, _WEIGHT_BY_CLASSES)
    models = []
    for class_of, weight in zip(clusterings, _WEIGHT_BY_CLASSES.values(), strict=True):
        class_tokens = frozen(class_of[sample])
        classes_used = int(class_of.max()) + 1
        positions = sort_suffixes(class_tokens)
        trie, levels = count_ngrams(class_tokens, positions, classes_used, _ORDER)
        trie, _ = estimate(trie, levels, KneserNeyEstimator())
        models.append(ClassModel(frozen(class_of), trie, weight))
    return models


def _sample_sentences(tokens: Int32Array) -> Int32Array:
    """Evenly spaced sentences, of at most _SAMPLE_TOKENS in all."""
    if len(tokens) <= _SAMPLE_TOKENS:
        return tokens
    lengths = np.diff(np.flatnonzero(tokens == START), append=len(tokens))
    # A sentence is taken each time that its number, times the share wanted, passes a whole number.
    taken = (np.arange(len(lengths)) * _SAMPLE_TOKENS) % len(tokens) < _SAMPLE_TOKENS
    sample = tokens[np.repeat(taken, lengths)][:_SAMPLE_TOKENS]
    # The cut may fall inside a sentence.
    sample[-1] = END
    return sample
