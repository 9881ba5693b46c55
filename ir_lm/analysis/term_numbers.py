"""Turning a stream of texts into term numbers, with the kernels on a second thread.

Analysis is slow, so it is done once for each distinct form, and stemming once for each distinct
word. A kernel numbers the forms of a batch, those that are new are analysed, and a second kernel
replaces each form by its *meaning*, which is the tokens of its words (see `tokens.py`):

    text       "tides, the tide"
    forms      1 (tides), 2 (the), 3 (tide)
    meanings   form 1 is term 1 (tide), form 2 is term 2 (the), form 3 is term 1
    tokens     1, 2, 1

Most forms mean one token. Others mean none or several, as `wi-fi` does.
"""

from collections.abc import Sequence
from concurrent.futures import Future
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from ir_lm.analysis.analyzer import Analyzer
from ir_lm.analysis.compounds import find_words
from ir_lm.analysis.forms import END_OF_TEXT, Alphabet, edge_buffer, find_forms, pack_encoded
from ir_lm.analysis.growing import GrowingArray
from ir_lm.analysis.reduction import GAP, as_reducible
from ir_lm.analysis.tokens import term_of, token_of
from ir_lm.arrays import Int64Array, Matrix, UInt8Array, UInt32Array
from ir_lm.jit import kernel, prefetch, signed, unsigned
from ir_lm.jit.workers import Workers
from ir_lm.records import Text
from ir_lm.strings import Interner, Strings
from ir_lm.strings.interner import GROUP, InternTable, intern_group
from ir_lm.strings.packed import PADDING

_END_OF_TEXT_FORM = 0
_GAP_TERM = 0

_NOT_ONE_TOKEN = 2**32 - 1
_NO_VARIANT = 2**32 - 1
_NO_ROOM = -1

_FORMS_AHEAD = 32
"""How far ahead a form's meaning is prefetched. A rare form's is seldom in the cache."""


class WordCounts(NamedTuple):
    """The distinct words of some texts, in lower case but otherwise as they were written."""

    words: Strings
    terms: UInt32Array
    """The number of each word's term."""
    counts: Int64Array
    """How often each word occurred."""


class EncodedTexts(NamedTuple):
    """All the texts that a `TermEncoder` was given."""

    terms: Strings
    """Term 0 is the gap that a stop word leaves."""
    tokens: UInt32Array
    """The tokens of all the texts, end to end."""
    sizes: UInt32Array
    """A row for each text: its tokens, and its length, which leaves out the gaps."""
    words: WordCounts
    """Ready-made tokens, and those of a user's tokenizer, have none."""


class TextTerms(NamedTuple):
    """The terms of some texts."""

    strings: Strings
    """The terms that the tokens refer to."""
    tokens: UInt32Array
    """The tokens of the texts, end to end."""
    sizes: UInt32Array
    """How many tokens each text has."""
    encoded: Sequence[bytes] = ()
    """The texts in UTF-8, if the analysis has made that already."""


class _Meanings(NamedTuple):
    """What each form means, as the kernel takes it."""

    by_form: UInt32Array
    """Two numbers for each form, side by side so that they cost one cache miss.

    The first is its token, or `_NOT_ONE_TOKEN`. The second is how often it has occurred.
    """
    starts: UInt32Array
    """Where each form's tokens start in `tokens`, and where the last stop."""
    tokens: UInt32Array


class _Lexicon:
    """The distinct words and terms that have been met, and what each form means."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._words = Interner()
        self.terms = Interner()
        self.terms.add(Strings.of([GAP]))
        self._term_of_word = GrowingArray()
        self._variant_of_word = GrowingArray()
        # The first form is the end of a text, which means no token.
        self._by_form = GrowingArray(_NOT_ONE_TOKEN, 0)
        self._starts = GrowingArray(0, 0)
        self._tokens = GrowingArray()
        self._word_of_token = GrowingArray()

    @property
    def forms(self) -> int:
        """How many forms have a meaning."""
        return len(self._starts) - 1

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        by_word = (self._term_of_word, self._variant_of_word)
        by_form = (self._by_form, self._starts, self._tokens, self._word_of_token)
        arrays = sum(numbers.view().nbytes for numbers in (*by_word, *by_form))
        return arrays + self._words.nbytes + self.terms.nbytes

    def replace_forms(self, forms: UInt32Array, sizes: UInt32Array, tokens: GrowingArray) -> int:
        """Count the forms of some texts, and write their sizes, and their tokens in spare room.

        Returns how many tokens there are. No form may be added meanwhile.
        """
        meanings = _Meanings(self._by_form.view(), self._starts.view(), self._tokens.view())
        room = len(forms)
        written = _NO_ROOM
        while written == _NO_ROOM:
            room *= 2
            written = _replace_forms(forms, meanings, tokens.spare(room), sizes)
        return written

    def word_counts(self) -> WordCounts:
        """The words, with the counts of the forms that have them."""
        counts = self._by_form.view()[1::2].repeat(np.diff(self._starts.view()))
        totals = np.bincount(self._word_of_token.view(), counts, len(self._words))
        return WordCounts(self._words.strings(), self._term_of_word.view(), totals.astype(np.int64))

    def number_terms(self, terms: list[str]) -> UInt32Array:
        """The number of each term."""
        return self.terms.add(Strings.of(terms))

    def add_forms(self, forms: Strings) -> None:
        """Analyse the next forms, and note what each one means."""
        found = find_words(self._analyzer.tidier.tidy(forms), is_plain=self._analyzer.is_plain)
        words = self._number_words(found.spellings)

        # A part's unaccented variant goes before it, as a joined form of that one part would.
        variants = self._variant_of_word.view()[words]
        varying = np.flatnonzero((variants != _NO_VARIANT) & (found.covers == 0))
        words = np.insert(words, varying, variants[varying])
        covers = np.insert(found.covers, varying, 1)
        ends = found.ends + varying.searchsorted(found.ends)

        tokens = token_of(self._term_of_word.view()[words].astype(np.int64), covers)
        is_one_token = np.diff(ends, prepend=0) == 1
        by_form = np.zeros((len(forms), 2), np.uint32)
        by_form[:, 0] = _NOT_ONE_TOKEN
        by_form[is_one_token, 0] = tokens[ends[is_one_token] - 1]
        self._by_form.extend(by_form)
        self._starts.extend(len(self._tokens) + ends)
        self._tokens.extend(tokens)
        self._word_of_token.extend(words)

    def _number_words(self, spellings: Strings) -> UInt32Array:
        """The number of each word. Those that are new get their terms."""
        known = len(self._words)
        numbers = self._words.add(spellings)
        words = as_reducible(_strings_from(self._words, known))
        terms = self._analyzer.reducer.terms(words)
        self._term_of_word.extend(self.number_terms(terms))
        self._variant_of_word.extend(np.full(len(words), _NO_VARIANT))
        variants = self._analyzer.reducer.variants(words, terms)
        if variants:
            their_numbers = self._number_words(Strings.of([word for word, _ in variants.values()]))
            self._variant_of_word.view()[known + np.array(list(variants))] = their_numbers
        return numbers


class _Scan(NamedTuple):
    """A batch whose forms another thread is numbering."""

    forms: Future[UInt32Array]
    text_count: int


class _Replacement(NamedTuple):
    """A batch whose forms another thread is replacing by their tokens."""

    token_count: Future[int]
    form_count: int
    sizes: UInt32Array


class TermEncoder:
    """Takes batches of texts, and gives them all back as term numbers.

    A batch takes three steps, of which only the middle one needs Python and the calling thread:
    its forms are numbered, the new ones are analysed, and each is replaced by its tokens.
    `most_tokens` is about how many there may come to be, if that is known.
    """

    def __init__(self, analyzer: Analyzer, workers: Workers, most_tokens: int = 0) -> None:
        self._analyzer = analyzer
        self._workers = workers
        self._scan: _Scan | None = None
        self._replacement: _Replacement | None = None
        self._forms = Interner()
        self._forms.add(Strings.from_bytes(END_OF_TEXT + b"\0"))
        self._lexicon = _Lexicon(analyzer)
        self._tokens = GrowingArray(expected=most_tokens)
        self._sizes = GrowingArray()
        self._texts_taken = 0
        self._tokens_taken = 0

    @property
    def positions(self) -> int:
        """About how many tokens there are so far, without those of the batch being scanned."""
        return len(self._tokens) + (self._replacement.form_count if self._replacement else 0)

    @property
    def terms(self) -> int:
        """How many distinct terms there are so far."""
        return len(self._lexicon.terms)

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        arrays = (self.positions + len(self._sizes)) * np.uint32().nbytes
        return arrays + self._forms.nbytes + self._lexicon.nbytes

    def add(self, texts: Sequence[Text]) -> Sequence[bytes]:
        """Take one more batch, and return its UTF-8 if that was made. The work on it may go on."""
        if self._analyzer.tokenizer_name:
            self._add_tokens(self._analyzer.positions_of_many(texts))
            return ()
        try:
            encoded = list(map(str.encode, cast("Sequence[str]", texts)))
        except TypeError:
            # Some are lists of tokens. To find that out beforehand would cost a pass over them all.
            self._add_mixed(texts)
            return ()
        self._advance(encoded)
        return encoded

    def take(self, count: int) -> TextTerms | None:
        """A copy of the terms of the next so many texts, or None if they are not yet all known."""
        sizes = self._sizes.view()[2 * self._texts_taken :: 2][:count].copy()
        if len(sizes) < count:
            return None
        tokens = self._tokens.view()[self._tokens_taken :][: sizes.sum()].copy()
        self._texts_taken += count
        self._tokens_taken += len(tokens)
        return TextTerms(self._lexicon.terms.strings(), tokens, sizes)

    def finish(self) -> EncodedTexts:
        """Wait for the last batch, and give the result."""
        self._advance(None)
        sizes = self._sizes.view().reshape(-1, 2)
        terms = self._lexicon.terms.strings()
        return EncodedTexts(terms, self._tokens.view(), sizes, self._lexicon.word_counts())

    def _advance(self, batch: list[bytes] | None) -> None:
        """Start to scan this batch, and take the earlier ones a step on. With None, finish them."""
        last = self._scan
        self._scan = None
        if last:
            last.forms.result()
        # Between two scans is the one time when no other thread changes the table of forms.
        new_forms = _strings_from(self._forms, self._lexicon.forms)
        if batch:
            forms = self._workers.start(self._number_forms, batch)
            self._scan = _Scan(forms, len(batch))
        self._collect_tokens()
        if last:
            self._lexicon.add_forms(new_forms)
            self._start_replacing(last.forms.result(), last.text_count)
        if not batch:
            self._collect_tokens()

    def _number_forms(self, texts: list[bytes]) -> UInt32Array:
        data = pack_encoded(texts)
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

    def _start_replacing(self, forms: UInt32Array, text_count: int) -> None:
        sizes = np.empty((text_count, 2), np.uint32)
        token_count = self._workers.start(self._lexicon.replace_forms, forms, sizes, self._tokens)
        self._replacement = _Replacement(token_count, len(forms), sizes)

    def _collect_tokens(self) -> None:
        """Wait for the batch whose forms are being replaced, and keep its tokens."""
        if self._replacement is None:
            return
        self._tokens.keep(self._replacement.token_count.result())
        self._sizes.extend(self._replacement.sizes)
        self._replacement = None

    def _add_tokens(self, texts: list[list[str]]) -> None:
        self._tokens.extend(self._lexicon.number_terms(list(chain.from_iterable(texts))))
        sizes = [(len(text), len(text) - text.count(GAP)) for text in texts]
        self._sizes.extend(np.array(sizes, np.uint32))

    def _add_mixed(self, texts: Sequence[Text]) -> None:
        """Add the strings and then the lists of tokens, and put them back in their order."""
        self._advance(None)
        first_token = len(self._tokens)
        first_size = len(self._sizes)
        self.add([text for text in texts if isinstance(text, str)])
        self._advance(None)
        lists = [text for text in texts if not isinstance(text, str)]
        self._add_tokens(self._analyzer.positions_of_many(lists))

        tokens = self._tokens.view()[first_token:]
        sizes = self._sizes.view()[first_size:].reshape(-1, 2)
        places = np.argsort([not isinstance(text, str) for text in texts], kind="stable")
        tokens[:] = tokens[np.argsort(places.repeat(sizes[:, 0]), kind="stable")]
        sizes[places] = sizes.copy()


def _strings_from(interner: Interner, first: int) -> Strings:
    """A copy of an interner's strings from this number on."""
    strings = interner.strings()
    return Strings.from_bytes(strings.blob[strings.starts[first] : strings.starts[-1]].tobytes())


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
    forms: UInt32Array, meanings: _Meanings, tokens: UInt32Array, sizes: Matrix[UInt32Array]
) -> int:
    """Count the forms, and write their tokens and each text's sizes.

    Returns how many tokens there are, or `_NO_ROOM` with nothing counted.
    """
    by_form, starts, their_tokens = meanings
    written = 0
    text = 0
    text_start = 0
    gaps = 0
    for index in range(len(forms)):
        prefetch(by_form, 2 * forms[unsigned(min(index + _FORMS_AHEAD, len(forms) - 1))])
        form = forms[index]
        token = by_form[2 * form]
        by_form[2 * form + 1] += 1
        if token != _NOT_ONE_TOKEN:
            tokens[unsigned(written)] = token
            written += 1
            gaps += token == _GAP_TERM
        elif form == _END_OF_TEXT_FORM:
            sizes[text, 0] = written - text_start
            sizes[text, 1] = written - text_start - gaps
            text += 1
            text_start = written
            gaps = 0
        else:
            start = signed(starts[form])
            stop = signed(starts[form + 1])
            # Room is kept for a token from each later form, so the common case needs no check.
            if written + (stop - start) + (len(forms) - index) > len(tokens):
                for counted in range(index + 1):
                    by_form[2 * forms[counted] + 1] -= 1
                return _NO_ROOM
            for entry in range(start, stop):
                tokens[written] = their_tokens[entry]
                written += 1
                gaps += term_of(their_tokens[entry]) == _GAP_TERM
    return written
