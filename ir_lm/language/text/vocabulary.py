"""Numbering words: learning the numbers from a corpus, and encoding other text with them."""

import os
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Int32Array, Int64Array, UInt8Array, UInt32Array, frozen
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.io.sources import read_lines
from ir_lm.jit import kernel
from ir_lm.language.text.inputs import Texts, each_text, in_batches
from ir_lm.language.text.sentences import BREAK, Splitter
from ir_lm.language.text.tokens import ABSENT, END, MARKERS, START, UNKNOWN
from ir_lm.messages import shown
from ir_lm.options import option
from ir_lm.parameters import checked
from ir_lm.records import Text
from ir_lm.strings import Interner, Lookup, Strings

MAX_TOKENS = 1_000_000_000

WordList = Iterable[str] | os.PathLike[str]

_SPACED_WORD = re.compile(r"\S+", re.ASCII)
_END_OF_TEXT = 0xFF
"""A word of its own after each text of a batch. UTF-8 never holds this byte."""


class TokenStream(NamedTuple):
    """Some texts as one stream of tokens."""

    tokens: Int32Array
    """Every sentence between its markers. A text without words is one empty sentence."""
    tallies: Int64Array
    """A row for each text: how many tokens, sentences and unknown words it has."""


@dataclass(frozen=True)
class ModelVocabulary:
    """The words that a model knows, markers included, and how it cuts text into words."""

    lookup: Lookup
    splitter: Splitter

    def __len__(self) -> int:
        return len(self.lookup.strings)

    def __contains__(self, word: str) -> bool:
        return bool(self.lookup.find(Strings.of([word]))[0] != ABSENT)

    def spell(self, numbers: Int32Array | Int64Array) -> list[str]:
        """The word that has each number."""
        return self.lookup.strings.take(numbers).tolist()

    def numbers(self, text: Text) -> Int64Array:
        """The number of each word or marker of a text, or ABSENT."""
        return self.lookup.find(Strings.of(self.splitter.words(text)))

    def encode(self, texts: Sequence[Text]) -> TokenStream:
        """The tokens of the texts, with UNKNOWN for each word outside the vocabulary."""
        words = self.splitter.pack(texts, bytes([_END_OF_TEXT]))
        tokens, tallies = _mark_sentences(words.blob, words.starts, self.lookup.find(words))
        return TokenStream(frozen(tokens), tallies)

    def history(self, text: Text) -> Int32Array:
        """The start marker and the words of the text's last, unfinished sentence."""
        tokens = np.append(START, np.maximum(self.numbers(text), UNKNOWN)).astype(np.int32)
        tokens[tokens == END] = START
        last_start = np.flatnonzero(tokens == START)[-1]
        return tokens[last_start:]


def training_text(
    texts: Texts, splitter: Splitter, listed: WordList | None, min_count: int
) -> tuple[ModelVocabulary, Int32Array]:
    """A model's words, which are those listed or else those frequent enough, and its tokens."""
    min_count = checked(option("min_count"), min_count, 1, MAX_TOKENS, whole=True)
    if listed is not None and min_count > 1:
        raise ParameterError(f"give either {option('vocabulary')} or {option('min_count')}")
    # The list is read first, so that a fault in it does not wait for the whole corpus.
    chosen = None if listed is None else _listed_vocabulary(listed, splitter)
    found, tokens = learn_vocabulary(each_text(texts, pretokenized=splitter.pretokenized), splitter)
    if min_count > 1:
        chosen = _frequent_vocabulary(found, tokens, min_count)
    if chosen is None:
        return found, tokens
    return chosen, _renumbered(tokens, found, chosen)


def learn_vocabulary(
    texts: Iterable[Text], splitter: Splitter
) -> tuple[ModelVocabulary, Int32Array]:
    """The words of a corpus in order of first appearance, and its tokens."""
    interner = Interner()
    # Packed text holds empty strings. They are given the first number, so that taking 1 off every
    # number leaves none to them.
    interner.add(Strings.of(["", *MARKERS]))
    # It grows in place. Pieces, once they were joined and freed, would stay in the process's heap.
    corpus = array("i")
    with progress.task("Reading words") as advance:
        for batch in in_batches(texts):
            words = splitter.pack(batch, BREAK.encode())
            numbers = interner.add(words).astype(np.int64) - 1
            tokens, _ = _mark_sentences(words.blob, words.starts, numbers)
            corpus.frombytes(tokens.tobytes())
            advance(len(tokens))
            if len(corpus) > MAX_TOKENS:
                raise InputError(f"the text is over the limit of {MAX_TOKENS:,} words")
    if not corpus:
        raise InputError("the text holds no words to train on")
    words = interner.strings().take(np.arange(1, len(interner)))
    return ModelVocabulary(Lookup.of(words), splitter), frozen(np.frombuffer(corpus, np.int32))


def _listed_vocabulary(words: WordList, splitter: Splitter) -> ModelVocabulary:
    """The vocabulary that a user lists, or keeps in a file. Each word is spelt as text would be."""
    name = option("vocabulary")
    if isinstance(words, os.PathLike):
        words = [line for _, line in read_lines(words)]
    elif isinstance(words, str) or not isinstance(words, Iterable):
        raise ParameterError(f"{name} takes a list of words, or the pathlib.Path of a file of them")
    entries = list(words)
    for entry in entries:
        # A second column may hold counts, which must not become words.
        if not isinstance(entry, str) or len(_SPACED_WORD.findall(entry)) > 1:
            raise InputError(f"{name} takes one word a line or item, and not {shown(entry)}")
    spelt = dict.fromkeys([*MARKERS, *splitter.words(" ".join(entries))])
    if len(spelt) == len(MARKERS):
        raise InputError(f"{name} holds no words")
    return ModelVocabulary(Lookup.of(Strings.of(list(spelt))), splitter)


def _frequent_vocabulary(
    vocabulary: ModelVocabulary, tokens: Int32Array, min_count: int
) -> ModelVocabulary:
    """The markers, and the words that are among the tokens at least so many times."""
    is_kept = np.bincount(tokens, minlength=len(vocabulary)) >= min_count
    is_kept[: len(MARKERS)] = True
    words = vocabulary.lookup.strings.take(np.flatnonzero(is_kept))
    if len(words) == len(MARKERS):
        raise InputError(f"no word occurs {min_count:,} times; lower {option('min_count')}")
    return ModelVocabulary(Lookup.of(words), vocabulary.splitter)


def _renumbered(tokens: Int32Array, old: ModelVocabulary, new: ModelVocabulary) -> Int32Array:
    """The same text in another vocabulary, with UNKNOWN for each word outside it."""
    numbers = np.maximum(new.lookup.find(old.lookup.strings), UNKNOWN).astype(np.int32)
    return frozen(numbers[tokens])


@kernel
def _mark_sentences(
    blob: UInt8Array, starts: UInt32Array, numbers: Int64Array
) -> tuple[Int32Array, Int64Array]:
    """Put markers around each run of words, and return the fields of `TokenStream`.

    `blob` and `starts` are the packed words, and `numbers` has the number of each.
    """
    tokens = np.empty(2 * len(numbers), np.int32)
    tallies = np.empty((len(numbers), 3), np.int64)
    written = 0
    texts = 0
    in_sentence = False
    # These three describe the text that is being read.
    text_start = 0
    sentences = 0
    unknown = 0
    for position, number in enumerate(numbers):
        first_byte = blob[starts[position]]
        if first_byte == 0:  # An empty string, from two spaces in a row.
            continue
        ends_text = first_byte == _END_OF_TEXT
        is_word = not ends_text and number != START and number != END
        if not in_sentence and (is_word or (ends_text and sentences == 0)):
            tokens[written] = START
            written += 1
            sentences += 1
            in_sentence = True
        if is_word:
            tokens[written] = max(number, UNKNOWN)
            written += 1
            unknown += number == ABSENT
        elif in_sentence:
            tokens[written] = END
            written += 1
            in_sentence = False
        if ends_text:
            tallies[texts, 0] = written - text_start
            tallies[texts, 1] = sentences
            tallies[texts, 2] = unknown
            texts += 1
            text_start = written
            sentences = 0
            unknown = 0
    return tokens[:written], tallies[:texts]
