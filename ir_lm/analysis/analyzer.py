"""The analyser: the settings that decide which terms a text holds, and the steps that use them.

Text becomes terms in four steps:

    text    "The TIDES' pull"
    forms   the, tides', pull       cut at spaces and punctuation (`forms.py`)
    words   the, tides, pull        normalised and case-folded (`words.py`)
    terms   GAP, tide, pull         stop words become gaps, and the rest are stemmed

A user's tokenizer replaces all of them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any, Generic, TypeVar

from ir_lm.analysis import languages, tokenizers
from ir_lm.analysis.forms import Alphabet, alphabet, split
from ir_lm.analysis.stemmer import (
    StoredTerms,
    doubt_about,
    installed_release,
    release_behind,
    require_same_stems,
    stem,
)
from ir_lm.analysis.tokenizers import Tokenizer
from ir_lm.analysis.words import fold_turkish, words_of
from ir_lm.arrays import Int64Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.records import Text

GAP = ""
"""Holds the position of a stop word."""

# Enough for the words of many thousands of queries, in a few tens of megabytes.
_MOST_CACHED_CHARACTERS = 1_000_000

# Stemmers that never change a word's first letter.
_KEEPING_INITIALS = ("english", "porter", "none")
_ENGLISH_STEMMERS = ("english", "porter")

Piece = TypeVar("Piece", str, bytes)


class _TermCache(Generic[Piece]):
    """The terms of the pieces of text that were met lately. Threads may share it."""

    def __init__(self) -> None:
        self._known: dict[Piece, tuple[str, ...]] = {}
        self._characters = 0

    def recall(
        self, pieces: set[Piece], analyse: Callable[[list[Piece]], Iterable[tuple[str, ...]]]
    ) -> Mapping[Piece, tuple[str, ...]]:
        """The terms of these pieces and more. Those that are new are analysed in one call."""
        # A full cache is replaced, never emptied, since another thread may be reading it.
        if self._characters > _MOST_CACHED_CHARACTERS:
            self._known = {}
            self._characters = 0
        known = self._known
        new = list(pieces.difference(known))
        if new:
            known.update(zip(new, analyse(new), strict=True))
            self._characters += sum(map(len, new))
        return known


@dataclass(frozen=True)
class Analyzer:
    """Turns documents, queries and snippets into terms. Make one with `create`."""

    language: str
    stopwords: frozenset[str]
    stemmer: str
    tokenizer_name: str | None = None
    tokenizer: Tokenizer | None = field(default=None, compare=False)
    """None if the index has none, or has one that was not passed again."""
    tokenizer_digest: str | None = None
    stemmer_version: str | None = None
    """The release of PyStemmer that was recorded with the stored terms, if one was."""
    stored_terms: StoredTerms | None = field(default=None, repr=False)
    """Evidence of their release, kept only if the installed one may stem them otherwise."""
    _by_form: _TermCache[bytes] = field(
        default_factory=_TermCache, init=False, compare=False, repr=False
    )
    _by_spaced_word: _TermCache[str] = field(
        default_factory=_TermCache, init=False, compare=False, repr=False
    )

    @classmethod
    def create(
        cls,
        language: str | None = None,
        stopwords: languages.StopwordChoice = None,
        stemmer: str | None = None,
        tokenizer: Tokenizer | None = None,
    ) -> "Analyzer":
        """Whatever is not given takes the language's default. A tokenizer replaces every step."""
        if tokenizer is not None:
            if not callable(tokenizer):
                raise ParameterError(f"a tokenizer is a function of a text, not {tokenizer!r:.60}")
            if (language, stopwords, stemmer) != (None, None, None):
                raise ParameterError(
                    "a tokenizer's tokens are indexed as they are, so it cannot be combined "
                    "with a language, stop words or a stemmer"
                )
            name = tokenizers.name_of(tokenizer)
            # A name that spells its tokenizer out says all that a digest would.
            digest = None if tokenizers.restored(name) else tokenizers.digest_of(tokenizer)
            return cls("en", frozenset(), "none", name, tokenizer, digest)
        code = languages.language_code(language or "en")
        unstopped = cls(code, frozenset(), languages.stemmer_name(stemmer, code))
        # Stop words are folded as the text's words will be, or they would never match.
        entries = map(unstopped._fold, languages.stopword_entries(stopwords, code))
        words = chain.from_iterable(words_of(entry.lower()) for entry in entries)
        version = None if unstopped.stemmer == "none" else installed_release()
        return replace(unstopped, stopwords=frozenset(words), stemmer_version=version)

    @classmethod
    def from_settings(
        cls,
        settings: Mapping[str, Any],
        tokenizer: Tokenizer | None,
        stored_terms: StoredTerms | None = None,
    ) -> "Analyzer":
        """The analyser that gave these `settings`, and that made the stored terms."""
        name = settings["tokenizer"]
        # What version 0.1.0 saved has neither of these.
        digest = settings.get("tokenizer_digest")
        version = settings.get("stemmer_version")
        if name and tokenizer is None:
            tokenizer = tokenizers.restored(name)
        if tokenizer is not None:
            tokenizers.require_same(tokenizer, name, digest)
        is_in_doubt = doubt_about(settings["stemmer"], version) is not None
        return cls(
            language=settings["language"],
            stopwords=frozenset(settings["stopwords"]),
            stemmer=settings["stemmer"],
            tokenizer_name=name,
            tokenizer=tokenizer,
            tokenizer_digest=digest,
            stemmer_version=version,
            stored_terms=stored_terms if is_in_doubt else None,
        )

    def settings(self) -> dict[str, Any]:
        """What an index records of it, as plain values. None of it is code."""
        return {
            "language": self.language,
            "stopwords": sorted(self.stopwords),
            "stemmer": self.stemmer,
            "stemmer_version": self._release_of_stems,
            "tokenizer": self.tokenizer_name,
            "tokenizer_digest": self.tokenizer_digest,
        }

    def __reduce__(self) -> tuple[object, ...]:
        # The evidence stays behind, so another process is told what it showed. Where it showed
        # nothing, that process must at least stem as this one does.
        version = self._release_of_stems or installed_release()
        tokenizing = (self.tokenizer_name, self.tokenizer, self.tokenizer_digest)
        stemmed_by = None if self.stemmer == "none" else version
        return type(self), (self.language, self.stopwords, self.stemmer, *tokenizing, stemmed_by)

    @property
    def alphabet(self) -> Alphabet:
        """The tables by which its language's text is cut into forms."""
        return alphabet(dotless_i=self.language == "tr")

    def terms(self, text: Text) -> list[str]:
        """The text's terms in order, without its stop words."""
        return [term for term in self.positions(text) if term != GAP]

    def positions(self, text: Text) -> list[str]:
        """The text's terms in order, with a GAP for each stop word."""
        return self.positions_of_many([text])[0]

    def positions_of_many(self, texts: Sequence[Text]) -> list[list[str]]:
        """The `positions` of each text. Words that were met lately cost only a look-up."""
        if self.tokenizer_name:
            return [self._tokens(text) for text in texts]
        spaced = [text.split() if isinstance(text, str) else () for text in texts]
        terms_of = self._by_spaced_word.recall(set().union(*spaced), self._analyse_spaced_words)
        positions = []
        for text, words in zip(texts, spaced, strict=True):
            if isinstance(text, str):
                positions.append([term for word in words for term in terms_of[word]])
            else:
                positions.append(self._tokens(text))
        return positions

    def find(self, text: str, terms: frozenset[str]) -> Iterator[tuple[int, int, str]]:
        """The start, end and term of each place in the text that gives one of these terms."""
        if self.tokenizer_name:
            return self._find_by_spaced_word(text, terms)
        return self._find_by_form(text, terms)

    def analyse_forms(self, forms: str) -> tuple[list[str], dict[int, int]]:
        """The terms of forms that each end in NUL, end to end, and the irregular forms.

        Nearly every form gives one term. The dict says how many each of the others gives, by its
        number among the forms.
        """
        words, irregular = self._words_of_forms(self._fold(forms).split("\0")[:-1])
        if not self.stopwords.isdisjoint(words):
            words = [GAP if word in self.stopwords else word for word in words]
        if self.stemmer == "none":
            return words, irregular
        doubt = doubt_about(self.stemmer, self.stemmer_version)
        if doubt and any(word.startswith(doubt.words) for word in words):
            require_same_stems(self.stemmer, self._release_of_stems)
        return stem(words, self.stemmer), irregular

    @cached_property
    def _release_of_stems(self) -> str | None:
        """The release of PyStemmer that makes the stored terms, as far as can be told."""
        if self.stored_terms is None:
            return self.stemmer_version
        installed = replace(self, stemmer_version=installed_release(), stored_terms=None)
        return release_behind(
            self.stored_terms, self.stemmer, self.stemmer_version, installed.positions_of_many
        )

    def _fold(self, text: str) -> str:
        return fold_turkish(text) if self.language == "tr" else text

    def _words_of_forms(self, forms: list[str]) -> tuple[list[str], dict[int, int]]:
        """As `analyse_forms`, before stopping and stemming. It changes the list."""
        # A form of ASCII letters and digits is its own word, so only the others are looked at.
        unusual = [
            number for number, form in enumerate(forms) if not (form.isalnum() and form.isascii())
        ]
        words: list[str] = []
        irregular = {}
        copied = 0
        for number in unusual:
            its_words = self._words_of_form(forms[number])
            if len(its_words) == 1:
                forms[number] = its_words[0]
                continue
            words += forms[copied:number] + its_words
            copied = number + 1
            irregular[number] = len(its_words)
        words += forms[copied:]
        return words, irregular

    def _words_of_form(self, form: str) -> list[str]:
        """Words part at an apostrophe, unless they are stop words or English possessives."""
        whole_words = words_of(form)
        if "'" not in "".join(whole_words):
            return whole_words
        words = []
        for word in whole_words:
            if word in self.stopwords:
                words.append(word)
            elif self.stemmer in _ENGLISH_STEMMERS:
                words += word.removesuffix("'s").split("'")
            else:
                words += word.split("'")
        return words

    def _split(self, texts: Sequence[str]) -> tuple[list[list[bytes]], Int64Array]:
        try:
            return split(texts, self.alphabet)
        except UnicodeEncodeError as error:
            raise InputError(f"the text {error.object[:40]!a} is not valid Unicode") from None

    def _analyse_spaced_words(self, words: list[str]) -> Iterator[tuple[str, ...]]:
        forms_by_word, _ = self._split(words)
        terms_of = self._by_form.recall(set().union(*forms_by_word), self._analyse_each_form)
        for forms in forms_by_word:
            yield tuple([term for form in forms for term in terms_of[form]])

    def _analyse_each_form(self, forms: list[bytes]) -> Iterator[tuple[str, ...]]:
        terms, irregular = self.analyse_forms(b"\0".join([*forms, b""]).decode())
        term_counts = (irregular.get(number, 1) for number in range(len(forms)))
        for start, stop in pairwise(accumulate(term_counts, initial=0)):
            yield tuple(terms[start:stop])

    def _tokens(self, text: Text) -> list[str]:
        """Ready-made tokens as they are, or those that the user's tokenizer makes of a text."""
        if isinstance(text, str):
            if self.tokenizer is None:
                raise ParameterError(
                    f"this index was built with the tokenizer {self.tokenizer_name!r}; "
                    "pass it again, in Python: Index.open(path, tokenizer=...)"
                )
            tokens = self.tokenizer(text)
            if isinstance(tokens, str) or not isinstance(tokens, Iterable):
                raise InputError(f"a tokenizer must give a list of strings, not {tokens!r:.60}")
            text = list(tokens)
        if not all(isinstance(token, str) for token in text):
            raise InputError(f"tokens must be strings, unlike those in {list(text)[:5]!r}")
        return list(text)

    def _find_by_form(self, text: str, terms: frozenset[str]) -> Iterator[tuple[int, int, str]]:
        places = self._possible_places(text, terms)
        forms = {form for _, form in places}
        terms_of = self._by_form.recall(forms, self._analyse_each_form)
        matches = {}
        for form in forms:
            if not terms.isdisjoint(terms_of[form]):
                matches[form] = len(form.decode()), min(terms.intersection(terms_of[form]))
        # Places count bytes and results count characters, so the text between is decoded.
        encoded = text.encode()
        last_byte = 0
        start = 0
        for byte, form in sorted(place for place in places if place[1] in matches):
            start += len(encoded[last_byte:byte].decode())
            last_byte = byte
            length, term = matches[form]
            yield start, start + length, term

    def _possible_places(self, text: str, terms: frozenset[str]) -> list[tuple[int, bytes]]:
        """The byte offset and form of each place that might give one of the terms."""
        (forms,), edges = self._split([text])
        places = zip(edges.data[::2], forms, strict=False)
        if self.stemmer not in _KEEPING_INITIALS or self.language == "tr":
            return list(places)
        # Most forms are plain ASCII and start as no term does, so they need no analysis.
        initials = {ord(term[0]) for term in terms if term}
        return [(byte, form) for byte, form in places if form[0] in initials or not form.isalnum()]

    def _find_by_spaced_word(
        self, text: str, terms: frozenset[str]
    ) -> Iterator[tuple[int, int, str]]:
        """A user's tokenizer gives no offsets, so each word between spaces is tried alone."""
        end = 0
        for word in text.split():
            start = text.index(word, end)
            end = start + len(word)
            matched = terms.intersection(self._tokens(word))
            if matched:
                yield start, end, min(matched)
