"""The analyser: the settings that decide which terms a text holds, and the steps that use them.

Text becomes terms in four steps:

    text    "The CAFÉ’s Wi-Fi"
    forms   the, cafÉ’s, wi-fi         cut at spaces and punctuation (`forms.py`)
    tidy    the, café, wi-fi           normalised and case-folded (`tidying.py`)
    words   the, café, wi-fi, wi, fi   parts, and the joined forms over them (`compounds.py`)
    terms   the, cafe, wifi, wi, fi    closed up, stemmed and without accents (`reduction.py`)

A stop word's term is a gap. Plain splitting gives no joined forms and keeps accents. A user's
tokenizer replaces all the steps.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, Generic, TypeVar

from ir_lm.analysis import languages, tokenizers
from ir_lm.analysis.forms import Alphabet, alphabet, locate, spaced_pieces, split
from ir_lm.analysis.occurrences import Occurrence, TypedWord, as_typed_words, occurrences_in
from ir_lm.analysis.reduction import GAP, Reducer
from ir_lm.analysis.sieve import heads_of, is_worth_sifting, sift
from ir_lm.analysis.stemmer import (
    StoredTerms,
    doubt_about,
    installed_release,
    release_behind,
    require_same_stems,
    stem,
)
from ir_lm.analysis.terms import plain_terms
from ir_lm.analysis.tidying import Tidier, without_points
from ir_lm.analysis.tokenizers import Tokenizer
from ir_lm.analysis.words import fold_turkish, words_of
from ir_lm.errors import InputError, ParameterError
from ir_lm.records import Text

SPLITTINGS = ("full", "plain")

# Enough for the words of many thousands of queries, in a few tens of megabytes.
_MOST_CACHED_CHARACTERS = 1_000_000

# Stemmers that change only the end of a word, as `sieve.py` relies on, and that need no accents.
_SIMPLE_STEMMERS = (*languages.ENGLISH_STEMMERS, "none")

Piece = TypeVar("Piece", str, bytes)
Result = TypeVar("Result")


class _Cache(Generic[Piece, Result]):
    """The analysis of the pieces of text that were met lately. Threads may share it."""

    def __init__(self) -> None:
        self._known: dict[Piece, Result] = {}
        self._characters = 0

    def recall(
        self, pieces: set[Piece], analyse: Callable[[list[Piece]], Iterable[Result]]
    ) -> Mapping[Piece, Result]:
        """The analysis of these pieces and more. Those that are new are analysed in one call."""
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
    """The words that are removed from documents and queries."""
    stemmer: str
    tokenizer_name: str | None = None
    tokenizer: Tokenizer | None = field(default=None, compare=False)
    """None if the index has none, or has one that was not passed again."""
    tokenizer_digest: str | None = None
    stemmer_version: str | None = None
    """The release of PyStemmer that was recorded with the stored terms, if one was."""
    splitting: str = "plain"
    """One of `SPLITTINGS`."""
    function_words: frozenset[str] = frozenset()
    """Words that are indexed, unstemmed, but that a query may do without."""
    stored_terms: StoredTerms | None = field(default=None, repr=False)
    """Evidence of their release, kept only if the installed one may stem them otherwise."""
    _by_form: _Cache[bytes, tuple[Occurrence, ...]] = field(
        default_factory=_Cache, init=False, compare=False, repr=False
    )
    _by_spaced_piece: _Cache[str, tuple[str, ...]] = field(
        default_factory=_Cache, init=False, compare=False, repr=False
    )

    @classmethod
    def create(
        cls,
        language: str | None = None,
        stopwords: languages.StopwordChoice = None,
        stemmer: str | None = None,
        tokenizer: Tokenizer | None = None,
        splitting: str | None = None,
    ) -> "Analyzer":
        """Whatever is not given takes the language's default. A tokenizer replaces every step."""
        if tokenizer is not None:
            if not callable(tokenizer):
                raise ParameterError(f"a tokenizer is a function of a text, not {tokenizer!r:.60}")
            if (language, stopwords, stemmer, splitting) != (None, None, None, None):
                raise ParameterError(
                    "a tokenizer's tokens are indexed as they are, so it cannot be combined "
                    "with a language, stop words, a stemmer or a way of splitting"
                )
            name = tokenizers.name_of(tokenizer)
            # A name that spells its tokenizer out says all that a digest would.
            digest = None if tokenizers.restored(name) else tokenizers.digest_of(tokenizer)
            return cls("en", frozenset(), "none", name, tokenizer, digest)
        code = languages.language_code(language or "en")
        stemmer = languages.stemmer_name(stemmer, code)
        splitting = splitting or "full"
        if splitting not in SPLITTINGS:
            raise ParameterError.unknown("way of splitting", splitting, SPLITTINGS)
        listed = _as_words(languages.stopword_entries(stopwords, code), code, splitting)
        are_indexed = stopwords is None
        return cls(
            language=code,
            stopwords=frozenset() if are_indexed else listed,
            stemmer=stemmer,
            stemmer_version=None if stemmer == "none" else installed_release(),
            splitting=splitting,
            function_words=listed if are_indexed else frozenset(),
        )

    @classmethod
    def from_settings(
        cls,
        settings: Mapping[str, Any],
        tokenizer: Tokenizer | None,
        stored_terms: StoredTerms | None = None,
    ) -> "Analyzer":
        """The analyser that gave these `settings`, and that made the stored terms."""
        # Version 0.1.0 saved none of the settings that are read with `get`.
        name = settings["tokenizer"]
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
            splitting=settings.get("splitting", "plain"),
            function_words=frozenset(settings.get("function_words", ())),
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
            "splitting": self.splitting,
            "function_words": sorted(self.function_words),
        }

    def __reduce__(self) -> tuple[object, ...]:
        # The evidence stays behind, so another process is told what it showed. Where it showed
        # nothing, that process must at least stem as this one does.
        version = self._release_of_stems or installed_release()
        stemmed_by = None if self.stemmer == "none" else version
        sent = replace(self, stemmer_version=stemmed_by, stored_terms=None)
        return type(self), tuple(getattr(sent, each.name) for each in fields(self) if each.init)

    @property
    def is_plain(self) -> bool:
        """Whether words are only runs of letters and digits, with their accents."""
        return self.splitting == "plain"

    @cached_property
    def alphabet(self) -> Alphabet:
        """The tables by which text is cut into forms."""
        return alphabet(dotless_i=self.language == "tr", is_plain=self.is_plain)

    @cached_property
    def tidier(self) -> Tidier:
        """What makes the forms tidy."""
        whole_words = self.stopwords | self.function_words
        return Tidier(self.language, self.stemmer, whole_words, is_plain=self.is_plain)

    @cached_property
    def reducer(self) -> Reducer:
        """What gives each word its term."""
        return Reducer(
            self.stopwords,
            self.function_words,
            self._stems,
            folded_language=None if self.is_plain else self.language,
            stem_needs_accents=self.stemmer not in _SIMPLE_STEMMERS,
        )

    @cached_property
    def function_terms(self) -> frozenset[str]:
        """The terms of the function words."""
        return frozenset(self.reducer.terms(list(self.function_words)))

    def forms(self, texts: Sequence[str]) -> list[list[bytes]]:
        """The forms of each text."""
        try:
            return split(texts, self.alphabet)
        except UnicodeEncodeError as error:
            raise _not_unicode(error) from None

    def terms(self, text: Text) -> list[str]:
        """Every term that the text would count as a document, in order, joined forms too."""
        return self.terms_of_many([text])[0]

    def terms_of_many(self, texts: Sequence[Text]) -> list[list[str]]:
        """The `terms` of each text."""
        if self.tokenizer_name:
            return [list(filter(None, self._tokens(text))) for text in texts]
        forms_by_text = self.forms([text if isinstance(text, str) else "" for text in texts])
        in_form = self._occurrences(set().union(*forms_by_text))
        terms = []
        for text, forms in zip(texts, forms_by_text, strict=True):
            if isinstance(text, str):
                with_gaps = [found.term for form in forms for found in in_form[form]]
            else:
                with_gaps = self._tokens(text)
            terms.append([term for term in with_gaps if term != GAP])
        return terms

    def terms_named_by(self, word: Text) -> list[str]:
        """The terms of what is meant as one word. `Wi-Fi` names its joined form alone."""
        positions = self.positions(word)
        if positions and isinstance(word, str) and not self.is_plain:
            joined = self.typed_words(word)[0].joined
            # Beside a single part, only symbols make another word; a lack of accents does not.
            if joined and joined.parts == len(positions) and (joined.parts > 1 or joined.is_exact):
                return [joined.term]
        return [term for term in positions if term != GAP]

    def positions(self, text: Text) -> list[str]:
        """The term at each position: a GAP for a stop word, and the parts of a joined form."""
        return self.positions_of_many([text])[0]

    def positions_of_many(self, texts: Sequence[Text]) -> list[list[str]]:
        """The `positions` of each text. Words that were met lately cost only a look-up."""
        if self.tokenizer_name:
            return [self._tokens(text) for text in texts]
        spaced = [spaced_pieces(text) if isinstance(text, str) else () for text in texts]
        terms_of = self._by_spaced_piece.recall(set().union(*spaced), self._analyse_pieces)
        positions = []
        for text, pieces in zip(texts, spaced, strict=True):
            if isinstance(text, str):
                positions.append([term for piece in pieces for term in terms_of[piece]])
            else:
                positions.append(self._tokens(text))
        return positions

    def typed_words(self, text: str) -> list[TypedWord]:
        """The word at each position of the text, with all that a query needs to know of it."""
        return self.typed_words_of_many([text])[0]

    def typed_words_of_many(self, texts: Sequence[str]) -> list[list[TypedWord]]:
        """The `typed_words` of each text."""
        if self.tokenizer_name:
            return [list(as_typed_words(self._tokenized(text), 0)) for text in texts]
        places_by_text = [list(places) for places in self._locate(texts)]
        forms = {form for places in places_by_text for _, form in places}
        in_form = self._occurrences(forms)
        return [
            [word for start, form in places for word in as_typed_words(in_form[form], start)]
            for places in places_by_text
        ]

    def find(self, text: str, terms: frozenset[str]) -> list[tuple[int, int, str]]:
        """The start, end and term of each place in the text that gives one of these terms."""
        if self.tokenizer_name:
            return sorted({found[:3] for found in self._tokenized(text) if found.term in terms})
        places = self._possible_places(text, terms)
        in_form = self._occurrences({form for _, form in places})
        matches = [
            (start + found.start, start + found.end, found.term)
            for start, form in places
            for found in in_form[form]
            if found.term in terms
        ]
        return sorted(matches)

    @cached_property
    def _release_of_stems(self) -> str | None:
        """The release of PyStemmer that makes the stored terms, as far as can be told."""
        if self.stored_terms is None:
            return self.stemmer_version
        installed = replace(self, stemmer_version=installed_release(), stored_terms=None)
        return release_behind(
            self.stored_terms, self.stemmer, self.stemmer_version, installed.terms_of_many
        )

    def _stems(self, words: list[str]) -> list[str]:
        if self.stemmer == "none":
            return words
        doubt = doubt_about(self.stemmer, self.stemmer_version)
        if doubt and any(word.startswith(doubt.words) for word in words):
            require_same_stems(self.stemmer, self._release_of_stems)
        return stem(words, self.stemmer)

    def _locate(self, texts: Sequence[str]) -> list[Iterable[tuple[int, bytes]]]:
        try:
            return list(locate(texts, self.alphabet))
        except UnicodeEncodeError as error:
            raise _not_unicode(error) from None

    def _analyse_pieces(self, pieces: list[str]) -> Iterator[tuple[str, ...]]:
        """The term at each position of each piece."""
        forms_by_piece = self.forms(pieces)
        in_form = self._occurrences(set().union(*forms_by_piece))
        for forms in forms_by_piece:
            yield tuple(
                [found.term for form in forms for found in in_form[form] if not found.covers]
            )

    def _occurrences(self, forms: set[bytes]) -> Mapping[bytes, tuple[Occurrence, ...]]:
        """The terms of these forms and more."""
        return self._by_form.recall(
            forms, lambda new: occurrences_in(new, self.tidier, self.reducer)
        )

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
        return plain_terms(text)

    def _possible_places(self, text: str, terms: frozenset[str]) -> list[tuple[int, bytes]]:
        """The start and form of each place that might give one of the terms."""
        can_sift = self.stemmer in _SIMPLE_STEMMERS and self.language != "tr"
        if not can_sift or not is_worth_sifting(text):
            (places,) = self._locate([text])
            return list(places)
        try:
            return sift(text, self.alphabet, heads_of(terms))
        except UnicodeEncodeError as error:
            raise _not_unicode(error) from None

    def _tokenized(self, text: str) -> Iterator[Occurrence]:
        """A user's tokenizer gives no offsets, so each word between spaces is tried alone."""
        end = 0
        for word in text.split():
            start = text.index(word, end)
            end = start + len(word)
            for term in self._tokens(word):
                yield Occurrence(start, end, term)


def _as_words(entries: list[str], language: str, splitting: str) -> frozenset[str]:
    """The entries of a list, spelt as a text's words will be, or they would never match."""
    folded = map(fold_turkish if language == "tr" else str.lower, entries)
    words = chain.from_iterable(map(words_of, folded))
    return frozenset(words if splitting == "plain" else map(without_points, words))


def _not_unicode(error: UnicodeEncodeError) -> InputError:
    return InputError(f"the text {error.object[:40]!a} is not valid Unicode")
