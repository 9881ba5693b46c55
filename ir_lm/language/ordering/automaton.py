"""What a model says about one bag, as tables, so that every search serves every model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.jit import Array, allocating, inline, kernel
from ir_lm.language.suffix_search import count_used
from ir_lm.language.tokens import ABSENT, END, MAX_CELLS, START
from ir_lm.language.trie import ROOT, Trie, find_child

_LARGEST_SCANNED_VOCABULARY = 1024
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


class Found(NamedTuple):
    path: list[int]
    """The columns in order."""
    score: float
    proven: bool
    hypotheses: int


def ngram_automaton(trie: Trie, words: Array, counts: Array) -> Automaton:
    """Log probabilities under a back-off model. Several columns may hold the same word."""
    gain, target, whole = _walk_trie(trie, np.append(words, END), counts)
    return Automaton(gain, target, int(len(trie.backoff) > 1), whole)


def combine_columns(automaton: Automaton, sequences: Sequence[Sequence[int]]) -> Automaton:
    """The automaton whose columns each take a sequence of the given one's steps."""
    gains, targets = [], []
    for columns in [*sequences, [-1]]:
        gain, state = np.zeros(len(automaton.gain), np.float32), np.arange(len(automaton.gain))
        for column in columns:
            gain, state = gain + automaton.gain[state, column], automaton.target[state, column]
        gains.append(gain)
        targets.append(state)
    return automaton._replace(gain=np.stack(gains, 1), target=np.stack(targets, 1, dtype=np.int32))


@kernel
def _walk_trie(trie: Trie, words: Array, counts: Array) -> tuple[Array, Array, bool]:
    """Visit the bag's contexts, shortest first. Each row starts from that of its back-off state."""
    columns, contexts = len(words), len(trie.backoff)
    room = MAX_CELLS // columns
    gain, target = np.empty((room, columns), np.float32), np.empty((room, columns), np.int32)
    node, shortened = np.empty(room, np.int32), np.empty(room, np.int32)
    parent, last = np.empty(room, np.int32), np.empty(room, np.int32)
    leader, stock = _group_columns(words, counts)
    vocabulary = trie.first_child[1] - 1
    leader_of = np.full(vocabulary if vocabulary <= _LARGEST_SCANNED_VOCABULARY else 0, columns)
    for column in range(columns if len(leader_of) else 0):
        leader_of[words[column]] = leader[column]
    used, child = np.zeros(columns, np.int64), np.empty(columns + 1, np.int64)
    node[0], node[1], shortened[0], shortened[1], parent[1], last[1] = (
        ROOT,
        START + 1,
        0,
        0,
        0,
        ABSENT,
    )
    for column in range(columns):
        gain[0, column], target[0, column] = 0.0, 0
    state, states, whole = 0, 2 if contexts > 1 else 1, True
    while state < states:
        _find_children(trie, node[state], words, leader_of, child)
        count_used(state, parent, last, used, 1)
        shorter, backoff = shortened[state], trie.backoff[node[state]]
        for column in range(columns):
            found, first = child[leader[column]], leader[column]
            value = gain[shorter, column] + backoff if found == ABSENT else trie.logprob[found]
            gain[state, column] = max(value, IMPOSSIBLE)
            target[state, column] = target[shorter if first == column else state, first]
            if 0 <= found < contexts and used[column] < stock[column]:
                whole &= states < room
                if states < room:
                    node[states], shortened[states] = found, target[state, column]
                    parent[states], last[states], target[state, column] = state, column, states
                    states += 1
        count_used(state, parent, last, used, -1)
        state += 1
    return gain[:states], target[:states], whole


@allocating
def _group_columns(words: Array, counts: Array) -> tuple[Array, Array]:
    """For each column, the first with its word; and in that one, how many the bag has in all."""
    leader, stock = np.zeros(len(words), np.int64), np.zeros(len(words), np.int64)
    for column in range(len(words)):
        while words[leader[column]] != words[column]:
            leader[column] += 1
        stock[leader[column]] += counts[column] if column < len(counts) else 0
    return leader, stock


@inline
def _find_children(trie: Trie, node: int, words: Array, leader_of: Array, child: Array) -> None:
    """With few words in the model, passing over a node's children beats searching them."""
    for column in range(len(words)):
        child[column] = ABSENT if len(leader_of) else find_child(trie, node, words[column])
    if len(leader_of):
        for follower in range(trie.first_child[node], trie.first_child[node + 1]):
            child[leader_of[trie.word[follower]]] = follower
