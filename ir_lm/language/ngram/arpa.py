"""Between the n-gram lists of an ARPA file and the trie."""

import math
from collections.abc import Iterator

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import InputError, notices
from ir_lm.formats.io.sources import PathLike, source_name
from ir_lm.formats.language.arpa import Section, arpa_text, read_arpa
from ir_lm.language.ngram.estimation import empty_trie, freeze
from ir_lm.language.ngram.model import MAX_ORDER, NgramModel
from ir_lm.language.ngram.trie import Trie
from ir_lm.language.text.sentences import Splitter
from ir_lm.language.text.tokens import ABSENT, END, MARKERS, START, UNKNOWN
from ir_lm.language.text.vocabulary import Vocabulary
from ir_lm.strings import Lookup, Strings

_LN_10 = math.log(10)
_MISSING_UNKNOWN = -100.0


def from_arpa(path: PathLike) -> NgramModel:
    name = source_name(path)
    words, sections = read_arpa(path, MARKERS)
    if len(sections) > MAX_ORDER:
        raise InputError.at(name, None, f"its order is over the limit of {MAX_ORDER}")
    for marker in (START, END):
        if marker not in sections[0].words:
            raise InputError.at(name, None, f"{MARKERS[marker]} is not among the 1-grams")
    if UNKNOWN not in sections[0].words:
        if "<UNK>" in words:
            spelt = words.index("<UNK>")
            for section in sections:
                section.words[section.words == spelt] = UNKNOWN
                section.words[section.words > spelt] -= 1
            del words[spelt]
        else:
            notices.warning("%s has no <unk>; unknown words get a log10 probability of -100", name)
            sections[0] = _with_rows(sections[0], np.array([[UNKNOWN]]), _MISSING_UNKNOWN)
    vocabulary = Vocabulary(Lookup.of(Strings.of(words)), Splitter(pretokenized=True))
    return NgramModel(vocabulary, _build_trie(name, words, sections), "arpa")


def _with_rows(section: Section, rows: Array, logprob: float) -> Section:
    added = Section(rows, np.full(len(rows), logprob), np.zeros(len(rows)))
    return Section(*map(np.concatenate, zip(section, added, strict=True)))


def _build_trie(name: str, words: list[str], sections: list[Section]) -> Trie:
    """Pruning may have taken an n-gram's start or end away; they return with their old scores."""
    size = len(words)
    keys: list[Array] = []
    while (level := len(keys)) < len(sections):
        rows, logprob, backoff = sections[level]
        context, shortened = _find(keys, size, rows[:, :-1]), _find(keys, size, rows[:, 1:])
        missing = np.concatenate([rows[context == ABSENT, :-1], rows[shortened == ABSENT, 1:]])
        if len(missing):
            sections[level - 1] = _with_rows(
                sections[level - 1], np.unique(missing, axis=0), np.nan
            )
            keys.pop()
            continue
        if (blank := np.isnan(logprob)).any():
            shorter = sections[level - 1]
            logprob[blank] = shorter.backoff[context[blank]] + shorter.logprob[shortened[blank]]
        unsorted = context * size + rows[:, -1]
        order = np.argsort(unsorted)
        keys.append(unsorted[order])
        sections[level] = Section(rows[order], logprob[order], backoff[order])
        for twice in np.flatnonzero(np.diff(keys[-1]) == 0)[:1]:
            ngram = " ".join(words[word] for word in sections[level].words[twice])
            raise InputError.at(name, None, f"the n-gram {ngram!r} is listed twice")
    trie = empty_trie([level % size for level in keys], [level // size for level in keys])
    trie.logprob[1:] = np.concatenate([section.logprob for section in sections]) * _LN_10
    backoffs = np.concatenate([section.backoff for section in sections])
    trie.backoff[1:] = backoffs[: len(trie.backoff) - 1] * _LN_10
    return freeze(trie)


def _find(keys: list[Array], size: int, rows: Array) -> Array:
    """The place of each n-gram in its level, or ABSENT."""
    places = np.zeros(len(rows), np.int64)
    for level, column in zip(keys, rows.T, strict=True):
        wanted = places * size + column
        places = np.searchsorted(level, wanted)
        places[np.append(level, np.iinfo(np.int64).max)[places] != wanted] = ABSENT
    return places


def to_arpa(model: NgramModel) -> Iterator[str]:
    words = model.vocabulary.lookup.strings.tolist()
    return arpa_text(words, model.ngram_counts, _sections(model.trie))


def _sections(trie: Trie) -> Iterator[Section]:
    rows, starts = np.zeros((1, 0), np.int32), trie.level_starts
    for shorter, first, end in zip(starts, starts[1:], starts[2:], strict=False):
        followers = np.diff(trie.first_child[shorter : first + 1])
        rows = np.column_stack([np.repeat(rows, followers, axis=0), trie.word[first:end]])
        weights = (part[first:end] / np.float64(_LN_10) for part in (trie.logprob, trie.backoff))
        yield Section(rows, *weights)
