"""What an n-gram model makes of each word of a text, as KenLM's `full_scores` tells it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int32Array, Int64Array
from ir_lm.jit import kernel
from ir_lm.language.ngram.trie import ROOT, Trie, find_child, order_of
from ir_lm.language.text.tokens import ABSENT, END, MARKERS, START, UNKNOWN

_BREAKS = (MARKERS[START], MARKERS[END])


class WordScore(NamedTuple):
    """One word of a text, or the end of a sentence, which is written `</s>`."""

    word: str
    logprob: float
    """The natural logarithm of its probability after the words before it."""
    length: int
    """The length of the longest n-gram that ends with it and that the model has."""
    unknown: bool
    """Whether it was scored as `<unk>`."""


def list_word_scores(
    words: Sequence[str], tokens: Int32Array, logprobs: Float64Array, lengths: Int64Array
) -> list[WordScore]:
    """An entry for each token but the start markers. `words` is the text that they encode."""
    # An unknown word has no spelling in the model, so the text's own words are taken in turn.
    spellings = (word for word in words if word not in _BREAKS)
    scores = []
    for token, logprob, length in zip(
        tokens.tolist(), logprobs.tolist(), lengths.tolist(), strict=True
    ):
        if token != START:
            word = MARKERS[END] if token == END else next(spellings)
            scores.append(WordScore(word, logprob, length, token == UNKNOWN))
    return scores


@kernel
def longest_ngrams(trie: Trie, tokens: Int32Array) -> Int64Array:
    """For each token, the length of the longest n-gram of the trie that ends with it."""
    lengths = np.zeros(len(tokens), np.int64)
    for first in range(len(tokens)):
        node = ROOT
        for last in range(first, min(first + order_of(trie), len(tokens))):
            node = find_child(trie, node, tokens[last])
            if node == ABSENT or (last > first and tokens[last] == START):
                break
            lengths[last] = max(lengths[last], last - first + 1)
    return lengths
