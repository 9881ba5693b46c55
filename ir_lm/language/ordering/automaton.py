"""What a model says about one bag, as tables, so that every search serves every model."""

from typing import NamedTuple

import numpy as np

from ir_lm.jit import Array, inline, kernel
from ir_lm.language.tokens import ABSENT, END, START
from ir_lm.language.trie import ROOT, Trie, find_child

MAX_CELLS = 1 << 21
IMPOSSIBLE = -1e4
"""Stands for the log of 0, so that orders still compare by how many such steps they take."""


class Automaton(NamedTuple):
    """A row for each state, and a column for each distinct word and then for the sentence's end.

    A state is the longest end of the words so far that the model knows; state 0 is the empty one.
    An order's score is the sum of the gains along it.
    """

    gain: Array
    target: Array
    start: int
    whole: bool
    """False if long contexts were left out to bound the memory."""


def ngram_automaton(trie: Trie, words: Array, counts: Array) -> Automaton:
    """Log probabilities under a back-off model. Several columns may hold the same word."""
    distinct, column = np.unique(words, return_inverse=True)
    times = np.bincount(column, counts).astype(np.int64)
    gain, target, whole = _walk_trie(trie, np.append(distinct, END).astype(np.int64), times)
    column = np.append(column, len(distinct))
    start = int(len(trie.level_starts) > 3)
    return Automaton(gain.take(column, axis=1), target.take(column, axis=1), start, whole)


@kernel
def _walk_trie(trie: Trie, words: Array, counts: Array) -> tuple[Array, Array, bool]:
    """Visit the bag's contexts, shortest first. Each row starts from that of its back-off state."""
    columns, contexts = len(words), len(trie.backoff)
    room = MAX_CELLS // columns
    gain, target = np.empty((room, columns), np.float64), np.empty((room, columns), np.int32)
    seen = np.empty((room, columns), np.bool_)
    node, shortened = np.empty(room, np.int64), np.empty(room, np.int64)
    parent, last = np.empty(room, np.int64), np.empty(room, np.int64)
    node[0], node[1], shortened[1], parent[1], last[1] = ROOT, START + 1, 0, 0, ABSENT
    state, states, whole = 0, 2 if contexts > 1 else 1, True
    used = np.zeros(columns, np.int64)
    while state < states:
        _count_used(state, parent, last, used, 1)
        for column in range(columns):
            child = ABSENT
            if state == 0:
                child, target[0, column] = words[column] + 1, 0
            else:
                shorter = shortened[state]
                gain[state, column] = gain[shorter, column] + trie.backoff[node[state]]
                target[state, column] = target[shorter, column]
                if seen[shorter, column]:
                    child = find_child(trie, node[state], words[column])
            seen[state, column] = child != ABSENT
            if child != ABSENT:
                gain[state, column] = trie.logprob[child]
                if child < contexts and column < len(counts) and used[column] < counts[column]:
                    if states < room:
                        node[states], shortened[states] = child, target[state, column]
                        parent[states], last[states], target[state, column] = state, column, states
                        states += 1
                    else:
                        whole = False
            gain[state, column] = max(gain[state, column], IMPOSSIBLE)
        _count_used(state, parent, last, used, -1)
        state += 1
    return gain[:states], target[:states], whole


@inline
def _count_used(state: int, parent: Array, last: Array, used: Array, sign: int) -> None:
    while state and last[state] != ABSENT:
        used[last[state]] += sign
        state = parent[state]
