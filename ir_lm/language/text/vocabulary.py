"""Numbering words: learning the numbers from a corpus, and encoding other text with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Int32Array, Int64Array, UInt8Array, UInt32Array, frozen
from ir_lm.errors import InputError
from ir_lm.jit import kernel
from ir_lm.language.text.inputs import in_batches
from ir_lm.language.text.sentences import BREAK, Splitter
from ir_lm.language.text.tokens import ABSENT, END, MARKERS, START, UNKNOWN
from ir_lm.records import Text
from ir_lm.strings import Interner, Lookup, Strings

MAX_TOKENS = 1_000_000_000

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


def learn_vocabulary(
    texts: Iterable[Text], splitter: Splitter
) -> tuple[ModelVocabulary, Int32Array]:
    """The words of a corpus in order of first appearance, and its tokens."""
    interner = Interner()
    # Packed text holds empty strings. They are given the first number, so that taking 1 off every
    # number leaves none to them.
    interner.add(Strings.of(["", *MARKERS]))
    pieces = []
    size = 0
    with progress.task("Reading words") as advance:
        for batch in in_batches(texts):
            words = splitter.pack(batch, BREAK.encode())
            numbers = interner.add(words).astype(np.int64) - 1
            tokens, _ = _mark_sentences(words.blob, words.starts, numbers)
            # A copy lets go of the kernel's buffer, which is about twice the size.
            pieces.append(tokens.copy())
            advance(len(tokens))
            size += len(tokens)
            if size > MAX_TOKENS:
                raise InputError(f"the text is over the limit of {MAX_TOKENS:,} words")
    if not size:
        raise InputError("the text holds no words to train on")
    words = interner.strings().take(np.arange(1, len(interner)))
    return ModelVocabulary(Lookup.of(words), splitter), frozen(np.concatenate(pieces))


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
