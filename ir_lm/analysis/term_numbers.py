"""Turning a stream of texts into term numbers, with the scan on a second thread.

Analysis is slow, so it is done once for each distinct form. A kernel numbers the forms of a batch,
Python analyses those that are new, and a second kernel replaces each form by its *meaning*:

    text       "tides, the tide"
    forms      1 (tides), 2 (the), 3 (tide)
    meanings   form 1 is term 1 (tide), form 2 is term 0 (the gap), form 3 is term 1
    tokens     1, 0, 1

The few forms that give no term or several, such as "o'clock", mean a list of terms instead.
"""

from collections.abc import Sequence
from concurrent.futures import Future
from itertools import chain
from typing import NamedTuple, TypeGuard

import numpy as np

from ir_lm.analysis.analyzer import GAP, Analyzer
from ir_lm.analysis.forms import END_OF_TEXT, Alphabet, edge_buffer, find_forms, pack_texts
from ir_lm.arrays import Int64Array, UInt8Array, UInt32Array
from ir_lm.errors import InputError
from ir_lm.jit import kernel, unsigned
from ir_lm.jit.workers import Workers
from ir_lm.options import option
from ir_lm.records import Text
from ir_lm.strings import Interner, Strings
from ir_lm.strings.interner import GROUP, InternTable, intern_group
from ir_lm.strings.packed import PADDING

_END_OF_TEXT_FORM = 0
_GAP_TERM = 0

# Marks a meaning that is a list. The bits below say where it starts: its length, then its terms.
_IS_LIST = 1 << 31
_MAX_LIST_START = _IS_LIST - 1

_NUMBER_BYTES = 4
_NO_ROOM = -1


class EncodedTexts(NamedTuple):
    """All the texts that an `TermEncoder` was given."""

    terms: Strings
    """Term 0 is the gap that a stop word leaves."""
    tokens: UInt32Array
    """The term numbers of all the texts, end to end."""
    sizes: UInt32Array
    """A row for each text: its positions, and its length, which leaves out the gaps."""


class _PackedTexts(NamedTuple):
    """A batch that is ready to be scanned."""

    data: UInt8Array
    text_count: int


class _Scan(NamedTuple):
    """A batch whose forms another thread is numbering."""

    forms: Future[UInt32Array]
    text_count: int


class TermEncoder:
    """Takes batches of texts, and gives them all back as term numbers."""

    def __init__(self, analyzer: Analyzer, workers: Workers) -> None:
        self._analyzer = analyzer
        self._workers = workers
        self._scan: _Scan | None = None
        self._forms = Interner()
        self._forms.add(Strings.from_bytes(END_OF_TEXT + b"\0"))
        self._terms = Interner()
        self._terms.add(Strings.of([GAP]))
        # These four are arrays of 32-bit numbers, kept as bytes since those grow in place.
        # The end of a text means the first list, which is empty.
        self._meanings = bytearray(np.uint32(_IS_LIST).tobytes())
        self._lists = bytearray(np.uint32(0).tobytes())
        self._tokens = bytearray()
        self._sizes = bytearray()

    @property
    def positions(self) -> int:
        """How many tokens there are so far, without those of the batch being scanned."""
        return len(self._tokens) // _NUMBER_BYTES

    @property
    def terms(self) -> int:
        """How many distinct terms there are so far."""
        return len(self._terms)

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        buffers = (self._tokens, self._sizes, self._meanings, self._lists)
        return sum(map(len, buffers)) + self._forms.nbytes + self._terms.nbytes

    def add(self, texts: Sequence[Text]) -> None:
        """Take one more batch. The work on it may go on after this returns."""
        if not self._analyzer.tokenizer_name and _are_strings(texts):
            self._advance(_PackedTexts(pack_texts(texts), len(texts)))
            return
        self._advance(None)
        self._add_tokens(self._analyzer.positions_of_many(texts))

    def finish(self) -> EncodedTexts:
        """Wait for the last batch, and give the result."""
        self._advance(None)
        tokens = np.frombuffer(self._tokens, np.uint32)
        sizes = np.frombuffer(self._sizes, np.uint32).reshape(-1, 2)
        return EncodedTexts(self._terms.strings(), tokens, sizes)

    def _advance(self, batch: _PackedTexts | None) -> None:
        """Start to scan this batch, and meanwhile turn the last scan's forms into terms."""
        last = self._scan
        self._scan = None
        if last:
            last.forms.result()
        # Between two scans is the one time when no other thread changes the table of forms.
        new_forms = self._forms_without_meaning()
        if batch:
            forms = self._workers.start(self._number_forms, batch.data)
            self._scan = _Scan(forms, batch.text_count)
        if last:
            self._add_meanings(new_forms.decode())
            self._add_forms(last.forms.result(), last.text_count)

    def _forms_without_meaning(self) -> bytes:
        forms = self._forms.strings()
        first = len(self._meanings) // _NUMBER_BYTES
        return forms.blob[forms.starts[first] : forms.starts[-1]].tobytes()

    def _number_forms(self, data: UInt8Array) -> UInt32Array:
        forms = np.empty(len(data), np.uint32)
        edges = edge_buffer(data)
        letters = self._analyzer.alphabet
        position = 0
        found = 0
        while True:
            table = self._forms.table
            position, found = _intern_forms(data, position, letters, edges, table, forms, found)
            if position >= len(data) - PADDING:
                return forms[:found]
            self._forms.grow()

    def _add_meanings(self, forms: str) -> None:
        """Analyse new forms, which each end in NUL, and note what each one means."""
        terms, irregular = self._analyzer.analyse_forms(forms)
        numbers = self._terms.add(Strings.of(terms))
        forms_done = 0
        terms_done = 0
        for form, term_count in irregular.items():
            # Each form since the last irregular one means exactly one term.
            first_term = terms_done + form - forms_done
            self._meanings += numbers[terms_done:first_term].data
            forms_done = form + 1
            terms_done = first_term + term_count
            self._add_list(numbers[first_term:terms_done])
        self._meanings += numbers[terms_done:].data

    def _add_list(self, terms: UInt32Array) -> None:
        list_start = len(self._lists) // _NUMBER_BYTES
        if list_start > _MAX_LIST_START:
            raise InputError(
                f"the distinct words of one segment give over {_MAX_LIST_START:,} terms;"
                f" use a smaller {option('memory')}"
            )
        self._meanings += np.uint32(_IS_LIST | list_start).tobytes()
        self._lists += np.uint32(len(terms)).tobytes() + terms.tobytes()

    def _add_forms(self, forms: UInt32Array, text_count: int) -> None:
        meanings = np.frombuffer(self._meanings, np.uint32)
        lists = np.frombuffer(self._lists, np.uint32)
        sizes = np.empty((text_count, 2), np.uint32)
        room = len(forms)
        written = _NO_ROOM
        while written == _NO_ROOM:
            room *= 2
            tokens = np.empty(room, np.uint32)
            written = _replace_forms(forms, meanings, lists, tokens, sizes)
        self._tokens += tokens[:written].data
        self._sizes += sizes.tobytes()

    def _add_tokens(self, texts: list[list[str]]) -> None:
        tokens = Strings.of(list(chain.from_iterable(texts)))
        self._tokens += self._terms.add(tokens).data
        sizes = [(len(text), len(text) - text.count(GAP)) for text in texts]
        self._sizes += np.array(sizes, np.uint32).tobytes()


def _are_strings(texts: Sequence[Text]) -> TypeGuard[Sequence[str]]:
    # `isinstance` without a Python loop, since this sees every document.
    return all(map(str.__instancecheck__, texts))


@kernel
def _intern_forms(
    data: UInt8Array,
    position: int,
    letters: Alphabet,
    edges: Int64Array,
    table: InternTable,
    forms: UInt32Array,
    found: int,
) -> tuple[int, int]:
    """Append the numbers of the forms from `position` to the `found` that `forms` has.

    It stops before a stretch that the table has no room for, and returns both counts.
    """
    while position < len(data) - PADDING:
        following, count = find_forms(data, position, letters, edges)
        for done in range(0, count, GROUP):
            size = min(GROUP, count - done)
            if not intern_group(table, data, edges[2 * done :], size, forms[found + done :]):
                return position, found
        position = following
        found += count
    return position, found


@kernel
def _replace_forms(
    forms: UInt32Array,
    meanings: UInt32Array,
    lists: UInt32Array,
    tokens: UInt32Array,
    sizes: UInt32Array,
) -> int:
    """Write each form's terms, and each text's sizes. Returns how many tokens, or _NO_ROOM."""
    written = 0
    text = 0
    text_start = 0
    gaps = 0
    for index in range(len(forms)):
        meaning = meanings[forms[index]]
        if meaning < _IS_LIST:
            tokens[unsigned(written)] = meaning
            written += 1
            gaps += meaning == _GAP_TERM
        elif forms[index] == _END_OF_TEXT_FORM:
            sizes[text, 0] = written - text_start
            sizes[text, 1] = written - text_start - gaps
            text += 1
            text_start = written
            gaps = 0
        else:
            list_start = meaning - _IS_LIST
            term_count = lists[list_start]
            # Room is kept for a token from each later form, so the common case needs no check.
            if written + term_count + len(forms) - index > len(tokens):
                return _NO_ROOM
            for entry in range(list_start + 1, list_start + 1 + term_count):
                tokens[written] = lists[entry]
                written += 1
                gaps += lists[entry] == _GAP_TERM
    return written
