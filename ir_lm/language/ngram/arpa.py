"""Between the n-gram lists of an ARPA file and the trie.

The file lists n-grams in any order, with base-10 logarithms. The trie has them sorted, with natural
ones.
"""

import math
from collections.abc import Iterator

import numpy as np

from ir_lm.arrays import Int32Array, Int64Array
from ir_lm.errors import InputError, notices
from ir_lm.formats.io.sources import PathLike, source_name
from ir_lm.formats.language.arpa import ArpaSection, read_arpa
from ir_lm.language.ngram.trie import (
    MAX_ORDER,
    Trie,
    empty_trie,
    frozen_trie,
    nodes_of_length,
    order_of,
)
from ir_lm.language.text.tokens import ABSENT, END, MARKERS, START, UNKNOWN

_LN_10 = math.log(10)

_MISSING_UNKNOWN_LOG10 = -100.0
"""What KenLM gives an unknown word if the file has no `<unk>`."""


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

    trie = empty_trie(list(map(len, keys)))
    for length, level_keys in enumerate(keys, start=1):
        nodes = nodes_of_length(trie, length)
        contexts = nodes_of_length(trie, length - 1)
        trie.word[nodes] = level_keys % len(words)
        children = np.bincount(level_keys // len(words), minlength=contexts.stop - contexts.start)
        trie.first_child[contexts.start + 1 : contexts.stop + 1] = nodes.start + children.cumsum()
    trie.logprob[1:] = np.concatenate([section.logprob for section in sections]) * _LN_10
    backoffs = np.concatenate([section.backoff for section in sections])
    trie.backoff[1:] = backoffs[: len(trie.backoff) - 1] * _LN_10
    return words, frozen_trie(trie)


def sections_of(trie: Trie) -> Iterator[ArpaSection]:
    """The n-grams of each length from 1 up, spelt out in full."""
    starts = trie.level_starts
    ngrams = np.zeros((1, 0), np.int32)
    for length in range(1, order_of(trie) + 1):
        nodes = slice(starts[length], starts[length + 1])
        child_counts = np.diff(trie.first_child[starts[length - 1] : starts[length] + 1])
        contexts = np.repeat(ngrams, child_counts, axis=0)
        ngrams = np.column_stack([contexts, trie.word[nodes]])
        logprob = trie.logprob[nodes].astype(np.float64) / _LN_10
        backoff = trie.backoff[nodes].astype(np.float64) / _LN_10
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
    return ArpaSection(
        np.concatenate([section.words, ngrams]),
        np.concatenate([section.logprob, np.full(len(ngrams), logprob)]),
        np.concatenate([section.backoff, np.zeros(len(ngrams))]),
    )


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
        context = _find_ngrams(keys, len(words), ngrams[:, :-1])
        shortened = _find_ngrams(keys, len(words), ngrams[:, 1:])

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


def _find_ngrams(keys: list[Int64Array], vocabulary_size: int, ngrams: Int32Array) -> Int64Array:
    """The index of each n-gram in its sorted section, or ABSENT. It is found a word at a time."""
    indices = np.zeros(len(ngrams), np.int64)
    for level_keys, next_words in zip(keys, ngrams.T, strict=True):
        wanted = indices * vocabulary_size + next_words
        indices = np.searchsorted(level_keys, wanted)
        # A search may end past the last key, where it must find something that matches nothing.
        padded_keys = np.append(level_keys, np.iinfo(np.int64).max)
        indices[padded_keys[indices] != wanted] = ABSENT
    return indices
