"""Scoring a stream of tokens with a trie.

A large trie does not fit the processor's cache, so following one token's n-grams at a time would
mostly wait for memory. Instead, a batch of tokens is scored one n-gram length at a time: first as
unigrams, then as bigrams, and so on. The look-ups of one length are independent, so their waits
overlap.

Each pass starts from the *matches* of the length before: the positions at which an n-gram of the
trie ends. Such an n-gram is a context of the next token, whose score takes on its back-off weight.
If the context has that token as a child, the child's log probability replaces the score, and the
child is a match for the next pass.

Lists are filtered without branches: an entry is always written, and the count goes up only if the
entry is to stay.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int32Array, UInt32Array
from ir_lm.jit import inline, kernel, prefetch, unsigned
from ir_lm.language.ngram.trie import Trie, narrowed, order_of, unigram_node
from ir_lm.language.text.tokens import START

_BATCH_TOKENS = 1024
"""Enough look-ups to overlap, and few enough that what they prefetch stays in the cache."""


class _Lookups(NamedTuple):
    """Working lists for one batch. They hold matches and searches by turns."""

    position: UInt32Array
    """Where in the batch each match ends, or the token that each search is for."""
    node: UInt32Array
    """The n-gram of each match."""
    low: UInt32Array
    """The first of the nodes that each search has left."""
    size: UInt32Array
    """How many nodes it has left."""
    unfinished: UInt32Array
    """The searches that have more than one."""


@kernel
def score_tokens(trie: Trie, tokens: Int32Array) -> Float64Array:
    """The log probability of each token given those before it, and 0 for start markers."""
    order = order_of(trie)
    scores = np.empty(len(tokens), np.float64)
    room = min(len(tokens), _BATCH_TOKENS) + order + 1
    batch_scores = np.empty(room, np.float64)
    lookups = _Lookups(
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
    )
    for first in range(0, len(tokens), _BATCH_TOKENS):
        # A batch begins with the end of the one before, as context for its own first tokens.
        overlap = min(first, order - 1)
        batch = tokens[first - overlap : first + _BATCH_TOKENS]
        matches = len(batch)
        for position in range(matches):
            node = unigram_node(batch[position])
            lookups.position[position] = position
            lookups.node[position] = node
            batch_scores[position] = trie.logprob[node]
        for _ in range(1, order):
            searches = _back_off(trie, batch, lookups, matches, batch_scores)
            _search_together(trie, batch, lookups, searches)
            matches = _take_matches(trie, batch, lookups, searches, batch_scores)
        for position in range(overlap, len(batch)):
            is_start = batch[position] == START
            scores[first - overlap + position] = 0.0 if is_start else batch_scores[position]
    return scores


@inline
def _back_off(
    trie: Trie, batch: Int32Array, lookups: _Lookups, matches: int, scores: Float64Array
) -> int:
    """Add each match's back-off weight to the next token, and list a search of its children.

    Returns the number of searches.
    """
    for match in range(matches):
        prefetch(trie.first_child, lookups.node[match])
        prefetch(trie.backoff, lookups.node[match])
    searches = 0
    for match in range(matches):
        position = lookups.position[match] + 1
        context = lookups.node[match]
        if position < len(batch) and batch[position] != START:
            scores[position] += trie.backoff[context]
            low = trie.first_child[context]
            size = trie.first_child[context + 1] - low
            prefetch(trie.word, low + (size >> 1))
            lookups.position[searches] = position
            lookups.low[searches] = low
            lookups.size[searches] = size
            searches += size > 0
    return searches


@inline
def _search_together(trie: Trie, batch: Int32Array, lookups: _Lookups, searches: int) -> None:
    """Take one step of every binary search in turn, until each is down to a single node."""
    unfinished = 0
    for search in range(searches):
        lookups.unfinished[unfinished] = search
        unfinished += lookups.size[search] > 1
    while unfinished:
        turns = unfinished
        unfinished = 0
        for turn in range(turns):
            search = lookups.unfinished[turn]
            low = lookups.low[search]
            size = lookups.size[search]
            half = size >> 1
            new_low = narrowed(trie, low, half, batch[lookups.position[search]])
            new_size = size - half
            prefetch(trie.word, new_low + (new_size >> 1))
            lookups.low[search] = new_low
            lookups.size[search] = new_size
            lookups.unfinished[unsigned(unfinished)] = search
            unfinished += new_size > 1


@inline
def _take_matches(
    trie: Trie, batch: Int32Array, lookups: _Lookups, searches: int, scores: Float64Array
) -> int:
    """List the searches that found their token, and score those tokens. Returns how many did."""
    matches = 0
    for search in range(searches):
        position = lookups.position[search]
        node = lookups.low[search]
        prefetch(trie.logprob, node)
        lookups.position[matches] = position
        lookups.node[matches] = node
        matches += trie.word[node] == batch[position]
    for match in range(matches):
        scores[lookups.position[match]] = trie.logprob[lookups.node[match]]
    return matches
