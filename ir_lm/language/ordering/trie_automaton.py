"""The automaton of a back-off n-gram model for one bag.

Its states are the trie's contexts that the bag can make, visited shortest first. A state's row
begins as that of the context without its first word, plus the back-off weight. Only the words that
the trie has after the context then need looking up.
"""

from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float32Array, Int32Array, Int64Array
from ir_lm.jit import allocating, inline, kernel, prefetch, unsigned
from ir_lm.language.ngram.trie import ROOT, Trie, find_child, order_of, unigram_node
from ir_lm.language.ordering.automaton import IMPOSSIBLE, Automaton
from ir_lm.language.suffix.attested import EMPTY_STRING, START_STRING, tally_columns
from ir_lm.language.text.tokens import ABSENT, END, MAX_CELLS, START

_LARGEST_SCANNED_VOCABULARY = 1024
"""Up to this size, as in a model of classes, reading a node's children beats searching them."""

# How many states ahead to ask for a node's entries, and then for its children's. Further ahead
# hides more of the wait for memory, but more often runs past the states that are known so far.
_NODE_LOOKAHEAD = 12
_CHILDREN_LOOKAHEAD = 6
_ENTRIES_PER_CACHE_LINE = 16


class _ColumnGroups(NamedTuple):
    """The bag's columns, grouped by word, as words of one class are. The first leads its group."""

    leaders: Int64Array
    next_in_group: Int64Array
    """For each column, another of its group, or ABSENT after the last."""
    stock: Int64Array
    """For a leader, how often the bag has its word."""
    leader_of: Int64Array
    """For each word of a small vocabulary, its leader or ABSENT. Empty for a large one."""


def ngram_automaton(trie: Trie, words: Int32Array | Int64Array, counts: Int64Array) -> Automaton:
    """Log probabilities under a back-off model. Several columns may hold the same word."""
    column_words = np.append(words, END).astype(np.int64, copy=False)
    most_states = MAX_CELLS // len(column_words)
    # Small tables nearly always do, and spare the system mapping fresh memory for every bag.
    likely_states = min(len(column_words) ** 3 // 2 + 256, most_states)
    gain, target, complete = _fill_tables(trie, column_words, counts, likely_states)
    if not complete and likely_states < most_states:
        gain, target, complete = _fill_tables(trie, column_words, counts, most_states)
    start = START_STRING if order_of(trie) > 1 else EMPTY_STRING
    return Automaton(gain, target, start, complete)


@kernel
def _fill_tables(
    trie: Trie, words: Int64Array, counts: Int64Array, room: int
) -> tuple[Float32Array, Int32Array, bool]:
    """The gains and targets of at most `room` states, and whether those are all the states."""
    columns = len(words)
    context_nodes = len(trie.backoff)
    gain = np.empty((room, columns), np.float32)
    target = np.empty((room, columns), np.int32)
    groups = _group_columns(words, counts, trie.first_child[1] - 1)
    used = np.zeros(columns, np.int64)
    matched_leaders = np.empty(columns + 1, np.int64)
    matched_nodes = np.empty(columns + 1, np.int64)

    # The states form a tree like that of `AttestedStrings`, and each has its node in the trie.
    node = np.empty(room, np.int32)
    shortened = np.empty(room, np.int32)
    parent = np.empty(room, np.int32)
    last_column = np.empty(room, np.int32)
    node[EMPTY_STRING] = ROOT
    shortened[EMPTY_STRING] = EMPTY_STRING
    node[START_STRING] = unigram_node(START)
    shortened[START_STRING] = EMPTY_STRING
    parent[START_STRING] = EMPTY_STRING
    last_column[START_STRING] = ABSENT
    for column in range(columns):
        gain[EMPTY_STRING, column] = 0.0
        target[EMPTY_STRING, column] = EMPTY_STRING

    states = 2 if order_of(trie) > 1 else 1
    complete = True
    state = 0
    while state < states:
        _prefetch_ahead(trie, node, state, states)
        shorter = unsigned(shortened[state])
        backoff = trie.backoff[node[state]]
        for column in range(columns):
            gain[unsigned(state), column] = max(gain[shorter, column] + backoff, IMPOSSIBLE)
            target[unsigned(state), column] = target[shorter, column]

        matches = _find_children(trie, node[state], words, groups, matched_leaders, matched_nodes)
        # An n-gram of the full order is no context, and so no state.
        children_are_states = matches > 0 and matched_nodes[0] < context_nodes
        if children_are_states:
            tally_columns(state, parent, last_column, used, 1)
        for match in range(matches):
            column = matched_leaders[match]
            child = matched_nodes[match]
            next_state = target[state, column]
            if children_are_states and used[column] < groups.stock[column]:
                if states < room:
                    node[states] = child
                    shortened[states] = next_state
                    parent[states] = state
                    last_column[states] = column
                    next_state = states
                    states += 1
                else:
                    complete = False
            while column != ABSENT:
                gain[state, column] = max(trie.logprob[child], IMPOSSIBLE)
                target[state, column] = next_state
                column = groups.next_in_group[column]
        if children_are_states:
            tally_columns(state, parent, last_column, used, -1)
        state += 1
    return gain[:states], target[:states], complete


@inline
def _prefetch_ahead(trie: Trie, node: Int32Array, state: int, states: int) -> None:
    """Ask for what later states will read. Each would otherwise wait for memory four times."""
    far_node = node[min(state + _NODE_LOOKAHEAD, states - 1)]
    prefetch(trie.first_child, far_node)
    prefetch(trie.backoff, far_node)
    near_node = node[min(state + _CHILDREN_LOOKAHEAD, states - 1)]
    first_child = trie.first_child[near_node]
    for line in range(2):
        prefetch(trie.word, first_child + _ENTRIES_PER_CACHE_LINE * line)
        prefetch(trie.logprob, first_child + _ENTRIES_PER_CACHE_LINE * line)


@allocating
def _group_columns(words: Int64Array, counts: Int64Array, vocabulary_size: int) -> _ColumnGroups:
    """Group the columns that have the same word. `counts` has no entry for the end marker's."""
    leaders = np.empty(len(words), np.int64)
    next_in_group = np.full(len(words), ABSENT)
    stock = np.zeros(len(words), np.int64)
    is_small = vocabulary_size <= _LARGEST_SCANNED_VOCABULARY
    leader_of = np.full(vocabulary_size if is_small else 0, ABSENT)
    groups = 0
    for column in range(len(words)):
        leader = 0
        while words[leader] != words[column]:
            leader += 1
        if leader == column:
            leaders[groups] = column
            groups += 1
        else:
            next_in_group[column] = next_in_group[leader]
            next_in_group[leader] = column
        if column < len(counts):
            stock[leader] += counts[column]
        if is_small:
            leader_of[words[column]] = leader
    return _ColumnGroups(leaders[:groups], next_in_group, stock, leader_of)


@inline
def _find_children(
    trie: Trie,
    node: int,
    words: Int64Array,
    groups: _ColumnGroups,
    matched_leaders: Int64Array,
    matched_nodes: Int64Array,
) -> int:
    """List the leader and the node of each word of the bag that follows a node, and count them."""
    # To save a branch, an entry is always written, and kept only if it is a match.
    matches = 0
    if len(groups.leader_of):
        for child in range(trie.first_child[node], trie.first_child[node + 1]):
            leader = groups.leader_of[unsigned(trie.word[unsigned(child)])]
            matched_leaders[unsigned(matches)] = leader
            matched_nodes[unsigned(matches)] = child
            matches += leader != ABSENT
    else:
        for leader in groups.leaders:
            child = find_child(trie, node, words[leader])
            matched_leaders[matches] = leader
            matched_nodes[matches] = child
            matches += child != ABSENT
    return matches
