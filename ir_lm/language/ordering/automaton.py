"""What a model says about one bag, as tables, so that every search serves every model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.jit import allocating, inline, kernel, prefetch
from ir_lm.language.ngram.trie import ROOT, Trie, find_child
from ir_lm.language.suffix.search import count_used
from ir_lm.language.text.tokens import ABSENT, END, MAX_CELLS, START

_LARGEST_SCANNED_VOCABULARY = 1024
IMPOSSIBLE = np.float32(-1e4)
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
    columns, most = np.append(words, END), MAX_CELLS // (len(words) + 1)
    # Small tables nearly always do, and spare the system mapping fresh memory for every bag.
    for room in sorted({min(len(columns) ** 3 // 2 + 256, most), most}):
        gain, target, whole = _walk_trie(trie, columns, counts, room)
        if whole:
            break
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


class _Columns(NamedTuple):
    """The bag's columns, grouped by word. The first of each group leads it."""

    leaders: Array
    next_alike: Array
    stock: Array
    """For a leader, how often the bag has its word."""
    leader_of: Array
    """For each word of a small vocabulary, its leader or ABSENT. Empty for a large one."""


@kernel
def _walk_trie(trie: Trie, words: Array, counts: Array, room: int) -> tuple[Array, Array, bool]:
    """Visit the bag's contexts, shortest first. Each row starts from that of its back-off state."""
    width, contexts = len(words), len(trie.backoff)
    gain, target = np.empty((room, width), np.float32), np.empty((room, width), np.int32)
    node, shortened = np.empty(room, np.int32), np.empty(room, np.int32)
    parent, last = np.empty(room, np.int32), np.empty(room, np.int32)
    columns = _group_columns(words, counts, trie.first_child[1] - 1)
    used, found = np.zeros(width, np.int64), np.empty((width + 1, 2), np.int64)
    node[0], shortened[0] = ROOT, 0
    node[1], shortened[1], parent[1], last[1] = START + 1, 0, 0, ABSENT
    for column in range(width):
        gain[0, column], target[0, column] = 0.0, 0
    state, states, whole = 0, 2 if contexts > 1 else 1, True
    while state < states:
        _prefetch_ahead(trie, node, state, states)
        shorter, backoff = np.uint32(shortened[state]), trie.backoff[node[state]]
        for column in range(width):
            gain[np.uint32(state), column] = max(gain[shorter, column] + backoff, IMPOSSIBLE)
            target[np.uint32(state), column] = target[shorter, column]
        matches = _find_children(trie, node[state], words, columns, found)
        grows = matches > 0 and found[0, 1] < contexts
        if grows:
            count_used(state, parent, last, used, 1)
        for match in range(matches):
            column, child = found[match, 0], found[match, 1]
            following = target[state, column]
            if grows and used[column] < columns.stock[column]:
                whole &= states < room
                if states < room:
                    node[states], shortened[states] = child, following
                    parent[states], last[states] = state, column
                    following, states = np.int32(states), states + 1
            while column != ABSENT:
                gain[state, column] = max(trie.logprob[child], IMPOSSIBLE)
                target[state, column], column = following, columns.next_alike[column]
        if grows:
            count_used(state, parent, last, used, -1)
        state += 1
    return gain[:states], target[:states], whole


@inline
def _prefetch_ahead(trie: Trie, node: Array, state: int, states: int) -> None:
    """States are scattered over the trie, and each would wait for memory four times."""
    later = node[min(state + 12, states - 1)]
    prefetch(trie.first_child, later)
    prefetch(trie.backoff, later)
    child = trie.first_child[node[min(state + 6, states - 1)]]
    for line in range(2):
        prefetch(trie.word, child + 16 * line)
        prefetch(trie.logprob, child + 16 * line)


@allocating
def _group_columns(words: Array, counts: Array, vocabulary: int) -> _Columns:
    leaders, groups = np.empty(len(words), np.int64), 0
    next_alike, stock = np.full(len(words), ABSENT), np.zeros(len(words), np.int64)
    leader_of = np.full(vocabulary if vocabulary <= _LARGEST_SCANNED_VOCABULARY else 0, ABSENT)
    for column in range(len(words)):
        leader = 0
        while words[leader] != words[column]:
            leader += 1
        stock[leader] += counts[column] if column < len(counts) else 0
        if leader == column:
            leaders[groups], groups = column, groups + 1
        else:
            next_alike[column], next_alike[leader] = next_alike[leader], column
        if len(leader_of):
            leader_of[words[column]] = leader
    return _Columns(leaders[:groups], next_alike, stock, leader_of)


@inline
def _find_children(trie: Trie, node: int, words: Array, columns: _Columns, found: Array) -> int:
    """List a leader and a node for each of the bag's words that follows this node."""
    matches = 0
    if len(columns.leader_of):
        # With so few words in the model, passing over the children beats searching them.
        for child in range(trie.first_child[node], trie.first_child[node + 1]):
            leader = columns.leader_of[np.uint32(trie.word[np.uint32(child)])]
            found[np.uint32(matches), 0], found[np.uint32(matches), 1] = leader, child
            matches += leader != ABSENT
    else:
        for leader in columns.leaders:
            child = find_child(trie, node, words[leader])
            found[matches, 0], found[matches, 1] = leader, child
            matches += child != ABSENT
    return matches
