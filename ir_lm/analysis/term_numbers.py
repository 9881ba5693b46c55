"""Turning a stream of texts into term numbers, with the scan on a second thread."""

from collections.abc import Sequence
from concurrent.futures import Future
from itertools import chain
from typing import NamedTuple

import numpy as np

from ir_lm.analysis.analyzer import GAP, Analyzer
from ir_lm.analysis.forms import END_OF_TEXT, Alphabet, edge_buffer, find_forms, pack_texts
from ir_lm.arrays import Array
from ir_lm.errors import InputError
from ir_lm.jit import kernel
from ir_lm.jit.workers import Workers
from ir_lm.records import Text
from ir_lm.strings import Interner, Strings
from ir_lm.strings.interner import GROUP, Table, intern_group
from ir_lm.strings.packed import PADDING

_END_FORM = 0
_LISTED = 1 << 31
"""Marks a form with no term or several. The bits below say where its list starts."""
_MAX_LIST_START = _LISTED - 1


class EncodedTexts(NamedTuple):
    terms: Strings
    """Term 0 is the gap that a stop word leaves."""
    tokens: Array
    sizes: Array
    """For each text, its positions and its length (which leaves out the gaps)."""


class Encoder:
    def __init__(self, analyzer: Analyzer, workers: Workers) -> None:
        self._analyzer, self._workers = analyzer, workers
        self._forms, self._terms = Interner(), Interner()
        self._forms.add(Strings.from_bytes(END_OF_TEXT + b"\0"))
        self._terms.add(Strings.of([GAP]))
        self._meanings = bytearray(np.uint32(_LISTED).tobytes())
        self._lists = bytearray(np.uint32(0).tobytes())
        self._tokens, self._sizes = bytearray(), bytearray()
        self._scanning: tuple[Future[Array], int] | None = None

    @property
    def positions(self) -> int:
        return len(self._tokens) // 4

    @property
    def terms(self) -> int:
        return len(self._terms)

    @property
    def nbytes(self) -> int:
        buffers = (self._tokens, self._sizes, self._meanings, self._lists)
        return sum(map(len, buffers)) + self._forms.nbytes + self._terms.nbytes

    def add(self, texts: Sequence[Text]) -> None:
        if self._analyzer.tokenizer_name or not all(map(str.__instancecheck__, texts)):
            self._advance(None)
            self._add_tokens(self._analyzer.positions_of_many(texts))
        else:
            self._advance((pack_texts(texts), len(texts)))  # type: ignore[arg-type]

    def finish(self) -> EncodedTexts:
        self._advance(None)
        sizes = np.frombuffer(self._sizes, np.uint32).reshape(-1, 2)
        return EncodedTexts(self._terms.strings(), np.frombuffer(self._tokens, np.uint32), sizes)

    def _advance(self, following: tuple[Array, int] | None) -> None:
        """Start the next scan, and while it runs turn the forms of the last one into terms."""
        scanned = self._scanning and (self._scanning[0].result(), self._scanning[1])
        known = self._forms.strings()
        new_forms = known.blob[known.starts[len(self._meanings) // 4] : known.starts[-1]].tobytes()
        self._scanning = following and (self._workers.start(self._scan, following[0]), following[1])
        if scanned:
            self._learn(new_forms.decode())
            self._expand(*scanned)

    def _scan(self, data: Array) -> Array:
        forms, edges = np.empty(len(data), np.uint32), edge_buffer(data)
        at = found = 0
        while True:
            at, found = _scan(
                data, at, self._analyzer.alphabet, edges, self._forms.table, forms, found
            )
            if at >= len(data) - PADDING:
                return forms[:found]
            self._forms.grow()

    def _learn(self, forms: str) -> None:
        terms, irregular = self._analyzer.analyse_forms(forms)
        numbers = self._terms.add(Strings.of(terms))
        done = shift = 0
        for form, count in irregular.items():
            self._meanings += numbers[done : form + shift].data
            list_start = len(self._lists) // 4
            if list_start > _MAX_LIST_START:
                raise InputError(
                    f"the distinct words of one segment give over {_MAX_LIST_START:,} terms;"
                    " use a smaller --memory"
                )
            self._meanings += np.uint32(_LISTED | list_start).tobytes()
            done = form + shift + count
            self._lists += np.uint32(count).tobytes() + numbers[form + shift : done].tobytes()
            shift += count - 1
        self._meanings += numbers[done:].data

    def _expand(self, forms: Array, texts: int) -> None:
        meanings = np.frombuffer(self._meanings, np.uint32)
        lists = np.frombuffer(self._lists, np.uint32)
        sizes, room, written = np.empty((texts, 2), np.uint32), len(forms), -1
        while written < 0:
            room *= 2
            tokens = np.empty(room, np.uint32)
            written = _expand(forms, meanings, lists, tokens, sizes)
        self._tokens += tokens[:written].data
        self._sizes += sizes.tobytes()

    def _add_tokens(self, texts: list[list[str]]) -> None:
        self._tokens += self._terms.add(Strings.of(list(chain.from_iterable(texts)))).data
        sizes = [(len(tokens), len(tokens) - tokens.count(GAP)) for tokens in texts]
        self._sizes += np.array(sizes, np.uint32).tobytes()


@kernel
def _scan(
    data: Array, at: int, letters: Alphabet, edges: Array, table: Table, forms: Array, found: int
) -> tuple[int, int]:
    """Number the forms from `at` on, stopping before a stretch that the table has no room for."""
    while at < len(data) - PADDING:
        following, count = find_forms(data, at, letters, edges)
        for done in range(0, count, GROUP):
            size = min(GROUP, count - done)
            if not intern_group(table, data, edges[2 * done :], size, forms[found + done :]):
                return at, found
        at, found = following, found + count
    return at, found


@kernel
def _expand(forms: Array, meanings: Array, lists: Array, tokens: Array, sizes: Array) -> int:
    """Replace each form by its terms. Returns how many there are, or -1 if they do not fit."""
    written = text = text_start = gaps = 0
    for index in range(len(forms)):
        meaning = meanings[forms[index]]
        if meaning < _LISTED:
            tokens[np.uint64(written)] = meaning
            written, gaps = written + 1, gaps + (meaning == 0)
        elif forms[index] == _END_FORM:
            sizes[text, 0], sizes[text, 1] = written - text_start, written - text_start - gaps
            text, text_start, gaps = text + 1, written, 0
        else:
            start = meaning - _LISTED
            if written + lists[start] + len(forms) - index > len(tokens):
                return -1
            for at in range(start + 1, start + 1 + lists[start]):
                tokens[written] = lists[at]
                written, gaps = written + 1, gaps + (lists[at] == 0)
    return written
