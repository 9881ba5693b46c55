"""A back-off n-gram model as arrays, and looking up what follows a history.

Each n-gram is a *node*, whose children are the n-grams that are one word longer. Nodes are numbered
by length and then by their words, so a node's children are adjacent and sorted. Node 0 is the empty
n-gram, and node w + 1 is the word w. The bigram model of `red fish` and `red` is:

    node          0      1     2    3     4    5     6        7         8         9
    n-gram      (root) <unk>  <s>  </s>  red  fish  <s> red  red </s>  red fish  fish </s>
    word          0      0     1    2     3    4     3        2         4         2
    first_child   1      6     6    7     7    9    10
    level_starts = [0, 1, 6, 10]

The children of `red` run from first_child[4] = 7 up to first_child[5] = 9. So log p(fish | red) is
logprob[8]. `red red` has no node, and the model *backs off* to the shorter context:
log p(red | red) = backoff[4] + logprob[4].
"""

import math
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float32Array, Float64Array, Int32Array, Int64Array, frozen
from ir_lm.errors import InputError
from ir_lm.jit import inline, kernel, portable, signed
from ir_lm.language.text.tokens import ABSENT, START

ROOT = 0
MAX_ORDER = 64

_MAX_NODES = 2**31
"""Nodes are numbered with 32-bit integers."""


class Trie(NamedTuple):
    """The arrays of the example above. The fields' names are part of the saved format.

    An n-gram without its first word, or without its last, is always in the trie too.
    """

    level_starts: Int64Array
    """The first node of each length from 0 to the order, and then the number of nodes."""
    word: Int32Array
    """Each node's last word."""
    logprob: Float32Array
    """The log probability of that word after the node's other words."""
    first_child: Int32Array
    """For the nodes shorter than the order, and one entry more to end the last range."""
    backoff: Float32Array
    """For the nodes shorter than the order, the log weight of a word that is not their child."""


@portable
def order_of(trie: Trie) -> int:
    """The length of the longest n-grams."""
    return len(trie.level_starts) - 2


@portable
def unigram_node(word: int) -> int:
    """The node of a single word."""
    return word + 1


def children(trie: Trie, node: int) -> slice:
    """The nodes that extend this one by a word."""
    return slice(trie.first_child[node], trie.first_child[node + 1])


def nodes_of_length(trie: Trie, length: int) -> slice:
    """The n-grams of one length."""
    return slice(trie.level_starts[length], trie.level_starts[length + 1])


def empty_trie(sizes: list[int]) -> Trie:
    """A trie with room for so many n-grams of each length from 1 up. Only the root is filled in."""
    level_starts = np.cumsum([0, 1, *sizes])
    nodes = level_starts[-1]
    if nodes >= _MAX_NODES:
        raise InputError("the model would pass the limit of 2 billion n-grams; lower its order")
    parents = level_starts[-2]
    first_child = np.zeros(parents + 1, np.int32)
    first_child[:2] = level_starts[1:3]
    return Trie(
        level_starts=level_starts,
        word=np.zeros(nodes, np.int32),
        logprob=np.zeros(nodes, np.float32),
        first_child=first_child,
        backoff=np.zeros(parents, np.float32),
    )


def frozen_trie(trie: Trie) -> Trie:
    """The trie with read-only arrays, like a saved one, so that both use the same kernels."""
    return Trie(
        frozen(trie.level_starts),
        frozen(trie.word),
        frozen(trie.logprob),
        frozen(trie.first_child),
        frozen(trie.backoff),
    )


@inline
def narrowed(trie: Trie, low: int, half: int, word: int) -> int:
    """One step of a binary search among nodes: `low`, or `low + half` if the word is not before it.

    A branch would be mispredicted half of the time. The compiler makes one of a comparison, even
    in a product, but not of a mask from a difference's sign.
    """
    is_before: int = (signed(word) - trie.word[low + half]) >> 63
    return low + (half & ~is_before)


@inline
def find_child(trie: Trie, node: int, word: int) -> int:
    """The node that extends this one by the word, or ABSENT."""
    if node == ROOT:
        return unigram_node(word)
    low = signed(trie.first_child[node])
    size = trie.first_child[node + 1] - low
    if size == 0:
        return ABSENT
    while size > 1:
        half = size >> 1
        low = narrowed(trie, low, half, word)
        size -= half
    return low if trie.word[low] == word else ABSENT


@kernel
def _find_ngram(trie: Trie, words: Int32Array) -> int:
    """The node of an n-gram, or ABSENT."""
    node = ROOT
    for word in words:
        node = find_child(trie, node, word)
        if node == ABSENT:
            break
    return node


class Followers(NamedTuple):
    """The distribution of the word after a history, without a list of the whole vocabulary."""

    words: Int32Array
    """The words that were seen after the history's last word."""
    probabilities: Float64Array
    """The probability of each of them after the whole history."""
    backoff: float
    """Any other word has this times its unigram probability."""


def followers_of(trie: Trie, history: Int32Array) -> Followers:
    """What comes after a history, worked out from its shortest context to its longest."""
    words = np.zeros(0, np.int32)
    probabilities = np.zeros(0)
    backoff = 1.0
    longest = min(order_of(trie) - 1, len(history))
    for length in range(1, longest + 1):
        context = _find_ngram(trie, history[-length:])
        if context == ABSENT:
            break
        seen = children(trie, context)
        if length == 1:
            # Whatever follows a longer context follows this one too.
            words = trie.word[seen]
            probabilities = np.zeros(len(words))
        # Every word backs off from this context, except those that were seen after it.
        weight = math.exp(trie.backoff[context])
        backoff *= weight
        probabilities *= weight
        seen_indices = words.searchsorted(trie.word[seen])
        probabilities[seen_indices] = np.exp(trie.logprob[seen], dtype=np.float64)
    probabilities[words == START] = 0.0
    return Followers(words, probabilities, backoff)
