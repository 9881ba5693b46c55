"""Numbering words: learning the numbers from a corpus, and encoding other text with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Array, frozen
from ir_lm.errors import InputError
from ir_lm.jit import kernel
from ir_lm.language.model import in_batches
from ir_lm.language.text.sentences import BREAK, END_OF_TEXT, Splitter
from ir_lm.language.text.tokens import ABSENT, END, MARKERS, START, UNKNOWN
from ir_lm.records import Text
from ir_lm.strings import Interner, Lookup, Strings

MAX_TOKENS = 1_000_000_000


class Encoded(NamedTuple):
    tokens: Array
    """Every sentence between its markers. A text without words is one empty sentence."""
    tallies: Array
    """For each text: its tokens, its sentences and its unknown words."""


@dataclass(frozen=True)
class Vocabulary:
    lookup: Lookup
    splitter: Splitter

    def __len__(self) -> int:
        return len(self.lookup.strings)

    def __contains__(self, word: str) -> bool:
        return bool(self.lookup.find(Strings.of([word]))[0] != ABSENT)

    def spell(self, numbers: Array) -> list[str]:
        return self.lookup.strings.take(numbers).tolist()

    def numbers(self, text: Text) -> Array:
        """The number of each word or marker of a text, or ABSENT."""
        return self.lookup.find(Strings.of(self.splitter.words(text)))

    def encode(self, texts: Sequence[Text]) -> Encoded:
        words = self.splitter.pack(texts, bytes([END_OF_TEXT]))
        return Encoded(*map(frozen, _frame(words.blob, words.starts, self.lookup.find(words))))

    def history(self, text: Text) -> Array:
        """The start marker and the words of the text's last, unfinished sentence."""
        numbers = np.append(START, np.maximum(self.numbers(text), UNKNOWN)).astype(np.int32)
        numbers[numbers == END] = START
        return numbers[np.flatnonzero(numbers == START)[-1] :]


def learn(texts: Iterable[Text], splitter: Splitter) -> tuple[Vocabulary, Array]:
    """The words of a corpus in order of first appearance, and its tokens."""
    interner, pieces, size = Interner(), [np.zeros(0, np.int32)], 0
    interner.add(Strings.of(["", *MARKERS]))
    with progress.task("Reading words") as advance:
        for batch in in_batches(texts):
            words = splitter.pack(batch, BREAK.encode())
            numbers = interner.add(words).astype(np.int64) - 1
            pieces.append(_frame(words.blob, words.starts, numbers)[0].copy())
            advance(len(pieces[-1]))
            if (size := size + len(pieces[-1])) > MAX_TOKENS:
                raise InputError(f"the text is over the limit of {MAX_TOKENS:,} words")
    if not size:
        raise InputError("the text holds no words to train on")
    words = interner.strings().take(np.arange(1, len(interner)))
    return Vocabulary(Lookup.of(words), splitter), frozen(np.concatenate(pieces))


@kernel
def _frame(blob: Array, starts: Array, numbers: Array) -> tuple[Array, Array]:
    """Put markers around each run of words, and tally each text."""
    tokens, tallies = np.empty(2 * len(numbers), np.int32), np.empty((len(numbers), 3), np.int64)
    written = texts = text_start = sentences = unknown = 0
    inside = False
    for place, number in enumerate(numbers):
        initial = blob[starts[place]]
        if initial == 0:
            continue
        is_word = initial != END_OF_TEXT and number != START and number != END
        if not inside and (is_word or (initial == END_OF_TEXT and not sentences)):
            tokens[written], written, sentences, inside = START, written + 1, sentences + 1, True
        if inside:
            tokens[written] = max(number, UNKNOWN) if is_word else END
            written, unknown, inside = written + 1, unknown + (is_word & (number < 0)), is_word
        if initial == END_OF_TEXT:
            tallies[texts, 0], tallies[texts, 1] = written - text_start, sentences
            tallies[texts, 2] = unknown
            texts, text_start, sentences, unknown = texts + 1, written, 0, 0
    return tokens[:written], tallies[:texts]
