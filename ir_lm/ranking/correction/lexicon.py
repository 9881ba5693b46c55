"""The live documents' words with their counts, and those that are a slip or two from a typed one.

Each word has a *signature*: a bit for each letter that it has, and another for each that it has
twice. One slip sets at most one bit and clears at most one, so nearly all words are ruled out by
their signatures alone. The words are kept on *shelves*, by length and then by the order of
magnitude of their counts, so that a search reads only those that are long and common enough.

All this takes one pass over the words, and nothing is stored with the index. The *lasting* list is
of the large segments as they were written, and outlives commits. A short second list has the words
whose counts have *changed* since, by deletions or through small segments.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ir_lm.analysis.accents import aligned_without_accents
from ir_lm.arrays import (
    BoolArray,
    Cube,
    Float64Array,
    Int64Array,
    Matrix,
    UInt8Array,
    UInt16Array,
    UInt32Array,
    frozen,
)
from ir_lm.jit import inline, kernel, part, signed, subroutine, unsigned
from ir_lm.ranking.correction.slips import (
    DEAREST_SLIP,
    code_points,
    like_letters,
    plain_letter,
    plain_letters,
    slip_cost,
)
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.words import live_counts
from ir_lm.storage.segment.postings.frequencies import read_frequencies
from ir_lm.storage.segment.segment import Segment
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.strings import Interner, Lookup, Strings
from ir_lm.strings.lookup import ABSENT
from ir_lm.strings.packed import span

LONGEST = 40
"""The most letters of a word that is mended or offered."""

_MAGNITUDES = 16
"""A count's magnitude is its number of binary digits, but never more than this less one."""

_COMMON_WORDS = 3000
_LEAST_USE = 0.02
"""A form that is rarer than this beside another may be only a slip for it."""

_LETTER_BITS = 32
_EDGE = _LETTER_BITS
"""Among the letters of a trigram, the start or the end of a word."""
_PRIOR_LETTERS = 10
_SMALL_A = ord("a")
_SMALL_Z = ord("z")
_APOSTROPHE = ord("’")


class NearWord(NamedTuple):
    """A word that may have been meant."""

    word: str
    occurrences: int
    cost: float
    """That of the slips which would have given the typed word."""


class _Shelves(NamedTuple):
    """The words that are all letters, in the order of their shelves."""

    starts: Int64Array
    """Where each shelf starts. Its number is `length * _MAGNITUDES + magnitude`."""
    numbers: Int64Array
    signatures: Int64Array


class _WordList:
    """Some distinct words with their counts, on their shelves."""

    def __init__(self, lookup: Lookup, counts: Int64Array) -> None:
        self.lookup = lookup
        self.counts = counts
        words = lookup.strings
        shelves = np.zeros(len(words), np.uint16)
        signatures = np.zeros(len(words), np.int64)
        self.trigrams = np.zeros((_EDGE + 1,) * 3, np.int64)
        plain = plain_letters()
        _sign_all(words.blob, words.starts, counts, plain, shelves, signatures, self.trigrams)
        # What is never offered is on shelf 0, since no word has the length 0.
        numbers = shelves.argsort(kind="stable")
        sizes = np.bincount(shelves, minlength=(LONGEST + 1) * _MAGNITUDES)
        self._shelves = _Shelves(np.append(0, sizes.cumsum()), numbers, signatures[numbers])

    def counts_of(self, words: Strings) -> Int64Array:
        """The count of each word, which is 0 if it is not listed."""
        numbers = self.lookup.find(words)
        counts = np.zeros(len(words), np.int64)
        counts[numbers != ABSENT] = self.counts[numbers[numbers != ABSENT]]
        return counts

    def near(self, typed: str, slips: int, least_count: int) -> tuple[Int64Array, Float64Array]:
        """The numbers and costs of the words within so many slips that may be so common."""
        words = self.lookup.strings
        return _find_near(
            words.blob,
            words.starts,
            *self._shelves,
            code_points(typed),
            slips,
            min(least_count.bit_length(), _MAGNITUDES - 1),
            like_letters(),
            plain_letters(),
        )


class SpellingLexicon:
    """The words of one snapshot. `least_counts` raises the counts of some, and adds the missing.

    A word's number is its place in the lasting list or, past the end of that, in the changed one.
    """

    def __init__(self, snapshot: Snapshot, least_counts: Mapping[str, int]) -> None:
        stored = partial(_stored_words, snapshot.large_segments)
        self._lasting = snapshot.recall_of_large(_WordList, stored)
        raised = Strings.of(list(least_counts))
        changes = [*_changes(snapshot), (raised, np.zeros(len(raised), np.int64))]
        changed, counts = _united(changes)
        before = _WordList(changed, self._lasting.counts_of(changed.strings))
        counts += before.counts
        numbers = changed.find(raised)
        counts[numbers] = np.maximum(counts[numbers], np.array([*least_counts.values()], np.int64))
        self._changed = _WordList(changed, counts)

        self._counts = np.concatenate([self._lasting.counts, counts])
        outdated = self._lasting.lookup.find(changed.strings)
        self._counts[outdated[outdated != ABSENT]] = 0
        trigrams = self._lasting.trigrams - before.trigrams + self._changed.trigrams
        self._letter_costs = -np.log(_letter_probabilities(trigrams))

    def counts(self, words: Sequence[str]) -> list[int]:
        """How often each word occurs."""
        wanted = Strings.of(words)
        lasting = self._lasting.lookup.find(wanted).tolist()
        changed = self._changed.lookup.find(wanted).tolist()
        first = len(self._lasting.counts)
        pairs = zip(lasting, changed, strict=True)
        numbers = (old if new == ABSENT else first + new for old, new in pairs)
        return [0 if number == ABSENT else self._counts.item(number) for number in numbers]

    def cost_of_letters(self, word: str) -> float:
        """Minus the log probability that a new word is spelt so, by the trigrams of the others."""
        letters = code_points(aligned_without_accents(word, language="")) % _LETTER_BITS
        padded = np.concatenate([[_EDGE, _EDGE], letters, [_EDGE]])
        return float(self._letter_costs[padded[:-2], padded[1:-1], padded[2:]].sum())

    def near(self, typed: str, slips: int, least_count: int, most: int) -> list[NearWord]:
        """The `most` likeliest other words within so many slips, of those as common as asked."""
        lasting, lasting_costs = self._lasting.near(typed, slips, least_count)
        changed, changed_costs = self._changed.near(typed, slips, least_count)
        is_current = self._counts[lasting] > 0
        numbers = np.concatenate([lasting[is_current], changed + len(self._lasting.counts)])
        costs = np.concatenate([lasting_costs[is_current], changed_costs])
        if not len(numbers):
            return []
        counts = self._counts[numbers]
        merits = np.where(counts >= least_count, np.log(counts) - costs, -np.inf)
        # Ties at the cut are all read, so that the choice does not depend on the words' numbers.
        cut = np.partition(merits, -most)[-most] if len(merits) > most else -np.inf
        found = [
            (-merits[place], NearWord(self._word(numbers[place]), int(counts[place]), costs[place]))
            for place in np.flatnonzero((merits >= cut) & (counts >= least_count)).tolist()
        ]
        return [near for _, near in sorted(found)[:most]]

    def share_taking(self, ending: str, other_ending: str) -> float:
        """Of the common words with one ending, the share that are also in use with the other.

        It is 1 where there are none to judge by.
        """
        alike = {word: count for word, count in self._common.items() if word.endswith(ending)}
        counts = self.counts([word.removesuffix(ending) + other_ending for word in alike])
        taking = np.greater_equal(counts, _LEAST_USE * np.array(list(alike.values()))).sum()
        return (1 + int(taking)) / (1 + len(alike))

    @cached_property
    def _common(self) -> dict[str, int]:
        """A few thousand of the commonest words, with their counts."""
        counts = self._counts
        cut = (
            np.partition(counts, -_COMMON_WORDS)[-_COMMON_WORDS]
            if len(counts) > _COMMON_WORDS
            else 0
        )
        numbers = np.flatnonzero(counts > cut)
        return dict(zip(map(self._word, numbers.tolist()), counts[numbers].tolist(), strict=True))

    def _word(self, number: int) -> str:
        lasting = self._lasting.lookup.strings
        if number < len(lasting):
            return lasting[number]
        return self._changed.lookup.strings[number - len(lasting)]


def _words_of(segment: Segment) -> tuple[Strings, Int64Array]:
    """A segment's words and their counts, live or dead. Without stemming, its terms will do."""
    if segment.has(SPELLINGS):
        return segment.reader(SPELLINGS).words, segment.reader(SPELLINGS).counts
    return segment.terms.strings, read_frequencies(segment.data)[:, 1].astype(np.int64)


def _stored_words(segments: Sequence[Segment]) -> _WordList:
    lookup, counts = _united(list(map(_words_of, segments)))
    return _WordList(lookup, counts)


def _changes(snapshot: Snapshot) -> Iterator[tuple[Strings, Int64Array]]:
    """Words, with what each segment adds to their counts in the lasting list or takes away."""
    for segment in snapshot.segments:
        is_large = segment in snapshot.large_segments
        if is_large and not segment.deletions:
            continue
        words, stored = _words_of(segment)
        has_spellings = segment.has(SPELLINGS)
        live = live_counts(segment) if has_spellings else segment.frequencies[:, 1].astype(np.int64)
        change = live - stored if is_large else live
        numbers = np.flatnonzero(change)
        yield words.take(numbers), change[numbers]


def _united(parts: Sequence[tuple[Strings, Int64Array]]) -> tuple[Lookup, Int64Array]:
    """The distinct words of all the parts, with the sums of their counts."""
    if len(parts) == 1:
        words, counts = parts[0]
        return Lookup.of(words), counts
    interner = Interner(max((len(words) for words, _ in parts), default=0))
    numbers = [interner.add(words) for words, _ in parts]
    totals = np.zeros(len(interner), np.int64)
    for united_numbers, (_, counts) in zip(numbers, parts, strict=True):
        totals[united_numbers] += counts
    words = interner.strings()
    return Lookup.of(Strings(frozen(words.blob), frozen(words.starts))), totals


def _letter_probabilities(trigrams: Int64Array) -> Float64Array:
    """Each letter's probability after two others. Each order is smoothed with the one below."""
    probabilities = np.full(len(trigrams), 1 / len(trigrams))
    for counts in (trigrams.sum(axis=(0, 1)), trigrams.sum(axis=0), trigrams):
        totals = counts.sum(axis=-1, keepdims=True)
        probabilities = (counts + _PRIOR_LETTERS * probabilities) / (totals + _PRIOR_LETTERS)
    return probabilities


@subroutine
def _decode(blob: UInt8Array, starts: UInt32Array, number: int, letters: Int64Array) -> int:
    """Write out a word's code points, and return how many. It is 0 unless all are letters."""
    start, size = span(starts, number)
    length = 0
    for position in range(start, start + size):
        byte = signed(blob[unsigned(position)])
        if byte >> 6 == 0b10:
            # In UTF-8, each byte of a character after its first adds six bits.
            letters[length - 1] = (letters[length - 1] << 6) | (byte & 0x3F)
            if letters[length - 1] == _APOSTROPHE:
                return 0
        elif length == LONGEST or not (_SMALL_A <= byte <= _SMALL_Z or byte > 127):
            return 0
        else:
            # The first byte of a longer character starts with a 1 for each of its bytes.
            bits = 7 if byte < 128 else 5 - (byte >= 0xE0) - (byte >= 0xF0)
            letters[length] = byte & ((1 << bits) - 1)
            length += 1
    return length


@inline
def _signature(letters: Int64Array, length: int, plain: Int64Array) -> int:
    """The signature of so many letters. The second bit of each lies above all the first ones."""
    signature = 0
    for place in range(length):
        bit = 1 << (plain_letter(letters[place], plain) % _LETTER_BITS)
        signature |= bit | ((signature & bit) << _LETTER_BITS)
    return signature


@inline
def _has_at_most(bits: int, count: int) -> bool:
    """Whether at most one bit is set, or at most two if `count` is 2."""
    rest = bits & (bits - 1)
    return (rest & (rest - 1) if count == 2 else rest) == 0


@kernel
def _sign_all(
    blob: UInt8Array,
    starts: UInt32Array,
    counts: Int64Array,
    plain: Int64Array,
    shelves: UInt16Array,
    signatures: Int64Array,
    trigrams: Cube[Int64Array],
) -> None:
    """Give each live word that is all letters its shelf and signature, and count its trigrams."""
    letters = np.empty(LONGEST, np.int64)
    for number in range(len(counts)):
        length = _decode(blob, starts, number, letters)
        if length and counts[number] > 0:
            magnitude = 1
            while magnitude < _MAGNITUDES - 1 and counts[number] >> magnitude:
                magnitude += 1
            shelves[number] = length * _MAGNITUDES + magnitude
            signatures[number] = _signature(letters, length, plain)
            first = second = signed(_EDGE)
            for place in range(length):
                third = plain_letter(letters[place], plain) % _LETTER_BITS
                trigrams[first, second, third] += 1
                first = second
                second = third
            trigrams[first, second, _EDGE] += 1


@kernel
def _find_near(
    blob: UInt8Array,
    starts: UInt32Array,
    shelf_starts: Int64Array,
    numbers: Int64Array,
    signatures: Int64Array,
    typed: Int64Array,
    slips: int,
    least_magnitude: int,
    alike: Matrix[BoolArray],
    plain: Int64Array,
) -> tuple[Int64Array, Float64Array]:
    """The numbers and the costs of the other words that cost no more than one slip can, or two."""
    letters = np.empty(LONGEST, np.int64)
    table = np.empty((LONGEST + 1, LONGEST + 1), np.float64)
    lengths = range(max(len(typed) - slips, 1), min(len(typed) + slips, LONGEST) + 1)
    room = 0
    for length in lengths:
        first = shelf_starts[length * _MAGNITUDES + least_magnitude]
        room += shelf_starts[(length + 1) * _MAGNITUDES] - first
    found = np.empty(room, np.int64)
    costs = np.empty(room, np.float64)
    count = 0
    wanted = _signature(typed, len(typed), plain)
    for length in lengths:
        first = shelf_starts[length * _MAGNITUDES + least_magnitude]
        for place in range(first, shelf_starts[(length + 1) * _MAGNITUDES]):
            signature = signatures[unsigned(place)]
            gains_few = _has_at_most(signature & ~wanted, slips)
            if gains_few & _has_at_most(wanted & ~signature, slips):
                _decode(blob, starts, numbers[place], letters)
                costs[count] = slip_cost(part(letters, 0, length), typed, alike, plain, table)
                found[count] = numbers[place]
                count += 0 < costs[count] <= slips * DEAREST_SLIP
    return found[:count], costs[:count]
