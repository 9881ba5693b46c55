"""A model whose context is as long as the corpus has seen."""

from typing import Any

import numpy as np

from ir_lm.arrays import Array, frozen
from ir_lm.jit import kernel
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.suffix.search import Suffixes, distinct_followers, narrow
from ir_lm.language.text.tokens import START

DISCOUNT = 0.95
_MOST_CONTEXTS = 256


class VariableLengthModel(NgramModel):
    """Backs off from the longest context seen to the n-gram model, by absolute discounting.

    Contexts of `order` words or more are counted in the suffix index. One that occurs wherever
    the next shorter one does adds no evidence and is passed over.
    """

    kind = "variable-length"

    @classmethod
    def over(cls, model: NgramModel) -> "VariableLengthModel":
        return cls(model.vocabulary, model.trie, model.smoothing, model.corpus, model.classes)

    def _token_scores(self, tokens: Array) -> Array:
        scores = super()._token_scores(tokens)
        _lengthen_contexts(self.corpus.suffixes, self.order, tokens, scores)
        return scores

    def _distribution(self, history: Array) -> Array:
        probabilities = super()._distribution(history)
        for followers in self._followers(history):
            counts = np.bincount(followers, minlength=len(probabilities))
            distinct = np.count_nonzero(counts)
            probabilities = discounted(counts, len(followers), distinct, probabilities)
        return probabilities

    def _next_word(self, history: Array, random: np.random.Generator) -> int:
        for followers in reversed(self._followers(history)):
            word = int(random.choice(followers))
            if random.random() * np.count_nonzero(followers == word) >= DISCOUNT:
                return word
        return super()._next_word(history, random)

    def _followers(self, history: Array) -> list[Array]:
        """The word after each occurrence of each long context, the shortest context first."""
        tokens, positions, _ = suffixes = self.corpus.suffixes
        contexts = _lengthen_contexts(suffixes, self.order, frozen(history), np.zeros(len(history)))
        long = contexts[contexts[:, 2] >= self.order]
        return [tokens[positions[low:high] + depth] for low, high, depth in long]


@kernel
def discounted(count: Any, total: Any, followers: Any, shorter: Any) -> Any:
    """p(word | context), from its count there and its probability after the shorter context."""
    return (np.maximum(count - DISCOUNT, 0.0) + DISCOUNT * followers * shorter) / total


@kernel
def _lengthen_contexts(suffixes: Suffixes, order: int, tokens: Array, scores: Array) -> Array:
    """Correct the n-gram scores, and return the last contexts as rows of (low, high, depth)."""
    contexts, longer = (
        np.zeros((_MOST_CONTEXTS, 3), np.int64),
        np.zeros((_MOST_CONTEXTS, 3), np.int64),
    )
    size = 1
    for place, word in enumerate(tokens):
        if word == START:
            size = 1
        kept = 1
        for number in range(size):
            low, high, depth = contexts[number, 0], contexts[number, 1], contexts[number, 2]
            start, stop = narrow(suffixes, low, high, depth, np.int64(word))
            if depth >= order:
                followers = distinct_followers(suffixes, low, high, depth)
                shorter = np.exp(scores[place])
                scores[place] = np.log(discounted(stop - start, high - low, followers, shorter))
            repeats = depth >= order and stop - start == longer[kept - 1, 1] - longer[kept - 1, 0]
            if start < stop and not repeats and kept < _MOST_CONTEXTS:
                longer[kept, 0], longer[kept, 1], longer[kept, 2] = start, stop, depth + 1
                kept += 1
        contexts, longer, size = longer, contexts, kept
    return contexts[:size]
