"""A back-off n-gram model as arrays, and scoring with it."""

import math
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import inline, kernel, prefetch
from ir_lm.language.text.tokens import ABSENT, START

ROOT = 0
_BLOCK = 1024


class Trie(NamedTuple):
    """N-grams numbered by length, then by their words. Node 0 is empty; node w + 1 is word w.

    An n-gram without its first word, or without its last, is always in the trie too.
    """

    level_starts: Array
    """The first node of each length from 0 to the order, and then the number of nodes."""
    word: Array
    logprob: Array
    first_child: Array
    """For the nodes shorter than the order, and one entry more to end the last range."""
    backoff: Array


@inline
def find_child(trie: Trie, node: int, word: int) -> int:
    if node == ROOT:
        return word + 1
    low = np.int64(trie.first_child[node])
    size = trie.first_child[node + 1] - low
    if size == 0:
        return ABSENT
    while size > 1:
        half = size >> 1
        low += half * (trie.word[low + half] <= word)
        size -= half
    return int(low) if trie.word[low] == word else ABSENT


@kernel
def score_tokens(trie: Trie, tokens: Array) -> Array:
    """The log probability of each token given those before it; 0 for start markers."""
    order = len(trie.level_starts) - 2
    scores = np.empty(len(tokens), np.float64)
    room = min(len(tokens), _BLOCK) + order + 1
    places, nodes = np.empty(room, np.uint32), np.empty(room, np.uint32)
    lows, sizes = np.empty(room, np.uint32), np.empty(room, np.uint32)
    waiting, block_scores = np.empty(room, np.uint32), np.empty(room, np.float64)
    for first in range(0, len(tokens), _BLOCK):
        overlap = min(first, order - 1)
        block = tokens[first - overlap : first + _BLOCK]
        # `places` and `nodes` list where an n-gram of the current length ends, and which it is.
        found = len(block)
        for place in range(found):
            places[place], nodes[place] = place, block[place] + 1
            block_scores[place] = trie.logprob[block[place] + 1]
        for _ in range(1, order):
            for match in range(found):
                prefetch(trie.first_child, nodes[match])
                prefetch(trie.backoff, nodes[match])
            asked = 0
            for match in range(found):
                place, context = places[match] + 1, nodes[match]
                if place < len(block) and block[place] != START:
                    block_scores[place] += trie.backoff[context]
                    places[asked], lows[asked] = place, trie.first_child[context]
                    sizes[asked] = trie.first_child[context + 1] - lows[asked]
                    prefetch(trie.word, lows[asked] + (sizes[asked] >> 1))
                    asked += sizes[asked] > 0
            _narrow_together(trie.word, block, places, lows, sizes, waiting, asked)
            found = 0
            for query in range(asked):
                places[found], nodes[found] = places[query], lows[query]
                prefetch(trie.logprob, lows[query])
                found += trie.word[lows[query]] == block[places[query]]
            for match in range(found):
                block_scores[places[match]] = trie.logprob[nodes[match]]
        for place in range(overlap, len(block)):
            scores[first - overlap + place] = 0.0 if block[place] == START else block_scores[place]
    return scores


@inline
def _narrow_together(
    words: Array,
    block: Array,
    places: Array,
    lows: Array,
    sizes: Array,
    waiting: Array,
    asked: int,
) -> None:
    """Many binary searches a step at a time, so that their waits for memory overlap."""
    unfinished = 0
    for query in range(asked):
        waiting[unfinished] = query
        unfinished += sizes[query] > 1
    while unfinished:
        count, unfinished = unfinished, 0
        for turn in range(count):
            search = waiting[turn]
            low, size = lows[search], sizes[search]
            half = size >> 1
            lows[search] = low = low + half * (words[low + half] <= block[places[search]])
            prefetch(words, low + (size - half >> 1))
            sizes[search], waiting[np.uint32(unfinished)] = size - half, search
            unfinished += size - half > 1


def children(trie: Trie, node: int) -> slice:
    return slice(trie.first_child[node], trie.first_child[node + 1])


class Followers(NamedTuple):
    """What comes after a history: the words seen after its last one, and then all the others."""

    words: Array
    probabilities: Array
    backoff: float
    """Any other word has this times its unigram probability."""


def followers_of(trie: Trie, history: Array) -> Followers:
    words, probabilities, backoff = np.zeros(0, np.int32), np.zeros(0), 1.0
    for length in range(1, min(len(trie.level_starts) - 3, len(history)) + 1):
        context = _find(trie, history[-length:])
        if context == ABSENT:
            break
        seen, weight = children(trie, context), math.exp(trie.backoff[context])
        if length == 1:
            words, probabilities = trie.word[seen], np.zeros(seen.stop - seen.start)
        probabilities, backoff = probabilities * weight, backoff * weight
        places = words.searchsorted(trie.word[seen])
        probabilities[places] = np.exp(trie.logprob[seen], dtype=np.float64)
    probabilities[words == START] = 0.0
    return Followers(words, probabilities, backoff)


@kernel
def _find(trie: Trie, words: Array) -> int:
    node = ROOT
    for word in words:
        node = find_child(trie, node, word)
        if node == ABSENT:
            break
    return node
