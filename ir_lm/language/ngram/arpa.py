"""Between the n-gram lists of an ARPA file and the trie.

The file lists n-grams in any order, with base-10 logarithms. The trie has them sorted, with natural
ones.
"""

import math
from collections.abc import Iterator

import numpy as np

from ir_lm.arrays import Int32Array, Int64Array, Matrix
from ir_lm.errors import InputError, notices
from ir_lm.formats.io.sources import PathLike, source_name
from ir_lm.formats.language.arpa import ArpaSection, read_arpa
from ir_lm.jit import kernel
from ir_lm.language.ngram.trie import (
    MAX_ORDER,
    ROOT,
    Trie,
    empty_trie,
    find_child,
    frozen_trie,
    nodes_of_length,
    order_of,
)
from ir_lm.language.text.tokens import ABSENT, END, MARKERS, START, UNKNOWN

_LN_10 = math.log(10)

_MISSING_UNKNOWN_LOG10 = -100.0
"""What KenLM gives an unknown word if the file has no `<unk>`."""

_NGRAMS_AT_ONCE = 1 << 14
"""How many are written together. More would be no faster, and take more memory."""


def read_trie(path: PathLike) -> tuple[list[str], Trie]:
    """The words of an ARPA file in the order of their numbers, and its model."""
    name = source_name(path)
    words, sections = read_arpa(path, MARKERS)
    if len(sections) > MAX_ORDER:
        raise InputError.at(name, None, f"its order is over the limit of {MAX_ORDER}")
    for marker in (START, END):
        if marker not in sections[0].words:
            raise InputError.at(name, None, f"{MARKERS[marker]} is not among the 1-grams")
    if UNKNOWN not in sections[0].words:
        _supply_unknown(name, words, sections)
    keys = _sort_sections(name, words, sections)

    trie = _trie_of(keys, len(words))
    for length, section in enumerate(sections, start=1):
        nodes = nodes_of_length(trie, length)
        trie.logprob[nodes] = section.logprob * _LN_10
        if length < len(sections):
            trie.backoff[nodes] = section.backoff * _LN_10
    return words, frozen_trie(trie)


def sections_of(trie: Trie) -> list[Iterator[ArpaSection]]:
    """The n-grams of each length from 1 up, spelt out in full, some thousands at a time."""
    return [_pieces_of(trie, length) for length in range(1, order_of(trie) + 1)]


def _pieces_of(trie: Trie, length: int) -> Iterator[ArpaSection]:
    level = nodes_of_length(trie, length)
    for start in range(level.start, level.stop, _NGRAMS_AT_ONCE):
        stop = min(start + _NGRAMS_AT_ONCE, level.stop)
        # The words are read from the last back, by going from each node to its parent.
        ngrams = np.empty((stop - start, length), np.int32)
        nodes = np.arange(start, stop, dtype=np.int32)
        for column in reversed(range(length)):
            ngrams[:, column] = trie.word[nodes]
            nodes = trie.first_child.searchsorted(nodes, side="right").astype(np.int32) - 1
        logprob = trie.logprob[start:stop].astype(np.float64) / _LN_10
        backoff = trie.backoff[start:stop].astype(np.float64) / _LN_10
        yield ArpaSection(ngrams, logprob, backoff)


def _supply_unknown(name: str, words: list[str], sections: list[ArpaSection]) -> None:
    """Give a file without `<unk>` that word: its own `<UNK>`, or else a very unlikely one."""
    if "<UNK>" not in words:
        notices.warning("%s has no <unk>; unknown words get a log10 probability of -100", name)
        unknown = np.array([[UNKNOWN]], np.int32)
        sections[0] = _with_ngrams(sections[0], unknown, _MISSING_UNKNOWN_LOG10)
        return
    number = words.index("<UNK>")
    del words[number]
    for section in sections:
        section.words[section.words == number] = UNKNOWN
        section.words[section.words > number] -= 1


def _with_ngrams(section: ArpaSection, ngrams: Int32Array, logprob: float) -> ArpaSection:
    """The section with more n-grams, which have this log probability and no back-off weight."""
    added = ArpaSection(ngrams, np.full(len(ngrams), logprob), np.zeros(len(ngrams)))
    return ArpaSection.joined([section, added])


def _sort_sections(name: str, words: list[str], sections: list[ArpaSection]) -> list[Int64Array]:
    """Put each section into the trie's order, and return the sorted keys of each.

    An n-gram's *key* is the index of its context in the section before, times the number of words,
    plus its last word.

    The trie needs each n-gram's context, and the n-gram without its first word, but pruning may
    have taken them away. They are put back, with the score that backing off gave them.
    """
    keys: list[Int64Array] = []
    while len(keys) < len(sections):
        level = len(keys)
        ngrams, logprob, backoff = sections[level]
        shorter_trie = _trie_of(keys, len(words))
        context = _find_ngrams(shorter_trie, ngrams, 0, level)
        shortened = _find_ngrams(shorter_trie, ngrams, 1, level)

        pruned = np.concatenate([ngrams[context == ABSENT, :-1], ngrams[shortened == ABSENT, 1:]])
        if len(pruned):
            # Add them to the section before, as yet without scores, and go back to sort it again.
            distinct = np.unique(pruned, axis=0)
            sections[level - 1] = _with_ngrams(sections[level - 1], distinct, np.nan)
            keys.pop()
            continue
        unscored = np.isnan(logprob)
        if unscored.any():
            shorter = sections[level - 1]
            weights = shorter.backoff[context[unscored]]
            logprob[unscored] = weights + shorter.logprob[shortened[unscored]]

        unsorted_keys = context * len(words) + ngrams[:, -1]
        key_order = np.argsort(unsorted_keys)
        keys.append(unsorted_keys[key_order])
        sections[level] = ArpaSection(ngrams[key_order], logprob[key_order], backoff[key_order])

        repeated = np.flatnonzero(np.diff(keys[level]) == 0)
        if len(repeated):
            ngram = " ".join(words[word] for word in sections[level].words[repeated[0]])
            raise InputError.at(name, None, f"the n-gram {ngram!r} is listed twice")
    return keys


def _trie_of(keys: list[Int64Array], vocabulary_size: int) -> Trie:
    """A trie without weights, given the sorted keys of each length."""
    trie = empty_trie(list(map(len, keys)))
    for length, level_keys in enumerate(keys, start=1):
        nodes = nodes_of_length(trie, length)
        parents = nodes_of_length(trie, length - 1)
        contexts = level_keys // vocabulary_size
        trie.word[nodes] = level_keys - contexts * vocabulary_size
        children = np.bincount(contexts, minlength=parents.stop - parents.start)
        trie.first_child[parents.start + 1 : parents.stop + 1] = nodes.start + children.cumsum()
    return trie


@kernel
def _find_ngrams(trie: Trie, ngrams: Matrix[Int32Array], first: int, length: int) -> Int64Array:
    """Where each row's `length` words from the column `first` are in their level, or ABSENT."""
    nodes = np.full(len(ngrams), ROOT)
    # A column at a time, so that the look-ups are independent and their waits for memory overlap.
    for column in range(first, first + length):
        for row, node in enumerate(nodes):
            if node != ABSENT:
                nodes[row] = find_child(trie, node, ngrams[row, column])
    for row, node in enumerate(nodes):
        if node != ABSENT:
            nodes[row] = node - trie.level_starts[length]
    return nodes
