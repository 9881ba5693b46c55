"""The analyser: the settings that decide which terms a text holds, and the steps that use them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

from ir_lm.analysis import forms as splitting
from ir_lm.analysis import languages, tokenizers
from ir_lm.analysis import stemmer as stemming
from ir_lm.analysis.tokenizers import Tokenizer
from ir_lm.analysis.words import fold_turkish, words_of
from ir_lm.errors import InputError, ParameterError
from ir_lm.records import Text

GAP = ""
"""Holds the position of a stop word."""

_MOST_REMEMBERED_CHARACTERS = 1_000_000


class _Memory:
    """The terms of the pieces of text that were met lately."""

    def __init__(self) -> None:
        self._known: dict[Any, tuple[str, ...]] = {}
        self._characters = 0

    def recall(
        self, pieces: set[Any], analyse: Callable[[list[Any]], Iterable[tuple[str, ...]]]
    ) -> Mapping[Any, tuple[str, ...]]:
        # A full memory is replaced, never emptied, since another thread may be reading it.
        if self._characters > _MOST_REMEMBERED_CHARACTERS:
            self._known, self._characters = {}, 0
        known = self._known
        if new := list(pieces.difference(known)):
            known.update(zip(new, analyse(new), strict=True))
            self._characters += sum(map(len, new))
        return known


_KEEPING_INITIALS = ("english", "porter", "none")
"""Stemmers that never change a word's first letter."""


@dataclass(frozen=True)
class Analyzer:
    language: str
    stopwords: frozenset[str]
    stemmer: str
    tokenizer_name: str | None = None
    tokenizer: Tokenizer | None = field(default=None, compare=False)
    tokenizer_digest: str | None = None
    stemmer_version: str | None = None
    """The release of PyStemmer that was recorded with the stored terms, if one was."""
    stored_terms: stemming.StoredTerms | None = field(default=None, repr=False)
    """Evidence of their release, kept only if the installed one may stem them otherwise."""
    _by_form: _Memory = field(default_factory=_Memory, init=False, compare=False, repr=False)
    _by_word: _Memory = field(default_factory=_Memory, init=False, compare=False, repr=False)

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
        plain = cls(code, frozenset(), languages.stemmer_name(stemmer, code))
        entries = map(plain._fold, languages.stopword_entries(stopwords, code))
        words = chain.from_iterable(words_of(entry.lower()) for entry in entries)
        version = None if plain.stemmer == "none" else stemming.installed_release()
        return replace(plain, stopwords=frozenset(words), stemmer_version=version)

    @classmethod
    def from_settings(
        cls,
        settings: Mapping[str, Any],
        tokenizer: Tokenizer | None,
        stored_terms: stemming.StoredTerms | None = None,
    ) -> "Analyzer":
        """The analyser that gave these `settings`, and that made the stored terms."""
        name = settings["tokenizer"]
        # Version 0.1.0 recorded neither of these.
        digest = settings.get("tokenizer_digest")
        version = settings.get("stemmer_version")
        if name and tokenizer is None:
            tokenizer = tokenizers.restored(name)
        if tokenizer is not None:
            tokenizers.require_same(tokenizer, name, digest)
        return cls(
            language=settings["language"],
            stopwords=frozenset(settings["stopwords"]),
            stemmer=settings["stemmer"],
            tokenizer_name=name,
            tokenizer=tokenizer,
            tokenizer_digest=digest,
            stemmer_version=version,
            stored_terms=stored_terms
            if stemming.doubt_about(settings["stemmer"], version)
            else None,
        )

    def settings(self) -> dict[str, Any]:
        return {
            "language": self.language,
            "stopwords": sorted(self.stopwords),
            "stemmer": self.stemmer,
            "stemmer_version": self._release_of_stems,
            "tokenizer": self.tokenizer_name,
            "tokenizer_digest": self.tokenizer_digest,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        # The evidence stays behind, so another process is told what it showed. Where it showed
        # nothing, that process must at least stem as this one does.
        version = self._release_of_stems or stemming.installed_release()
        tokenizing = (self.tokenizer_name, self.tokenizer, self.tokenizer_digest)
        stemmed_by = None if self.stemmer == "none" else version
        return type(self), (self.language, self.stopwords, self.stemmer, *tokenizing, stemmed_by)

    @property
    def alphabet(self) -> splitting.Alphabet:
        return splitting.alphabet(dotless_i=self.language == "tr")

    def terms(self, text: Text) -> list[str]:
        return [term for term in self.positions(text) if term != GAP]

    def positions(self, text: Text) -> list[str]:
        """The terms, with a GAP for each stop word."""
        return self.positions_of_many([text])[0]

    def positions_of_many(self, texts: Sequence[Text]) -> list[list[str]]:
        if self.tokenizer_name:
            return [self._tokens(text) for text in texts]
        spaced = [text.split() if isinstance(text, str) else () for text in texts]
        terms_of = self._by_word.recall(set().union(*spaced), self._analyse_spaced_words)
        return [
            [term for word in words for term in terms_of[word]]
            if isinstance(text, str)
            else self._tokens(text)
            for text, words in zip(texts, spaced, strict=True)
        ]

    def find(self, text: str, terms: frozenset[str]) -> Iterator[tuple[int, int, str]]:
        """The start, end and term of each place in the text that gives one of these terms."""
        if self.tokenizer_name:
            yield from self._find_by_word(text, terms)
            return
        (forms,), edges = self._split([text])
        placed = zip(edges.data[::2], forms, strict=False)
        if self.stemmer in _KEEPING_INITIALS and self.language != "tr":
            # Most forms are plain ASCII and start as no term does, so they need no analysis.
            initials = {ord(term[0]) for term in terms if term}
            places = [it for it in placed if it[1][0] in initials or not it[1].isalnum()]
        else:
            places = list(placed)
        distinct = {form for _, form in places}
        terms_of = self._by_form.recall(distinct, self._analyse_each_form)
        wanted = {
            form: (len(form.decode()), min(terms.intersection(terms_of[form])))
            for form in distinct
            if not terms.isdisjoint(terms_of[form])
        }
        data, offset, start = text.encode(), 0, 0
        for edge, form in sorted(place for place in places if place[1] in wanted):
            start, offset = start + len(data[offset:edge].decode()), edge
            length, term = wanted[form]
            yield start, start + length, term

    def analyse_forms(self, forms: str) -> tuple[list[str], dict[int, int]]:
        """The terms of forms that are each ended by NUL, end to end.

        Nearly every form gives one term. The dict holds how many each of the others gives.
        """
        words, irregular, done = [], {}, 0
        listed = self._fold(forms).split("\0")[:-1]
        for at in [at for at, form in enumerate(listed) if not (form.isalnum() and form.isascii())]:
            own = self._words(listed[at])
            if len(own) == 1:
                listed[at] = own[0]
            else:
                words += listed[done:at] + own
                irregular[at], done = len(own), at + 1
        words += listed[done:]
        if not self.stopwords.isdisjoint(words):
            words = [GAP if word in self.stopwords else word for word in words]
        if self.stemmer == "none":
            return words, irregular
        doubt = stemming.doubt_about(self.stemmer, self.stemmer_version)
        if doubt and any(word.startswith(doubt.words) for word in words):
            stemming.require_same_stems(self.stemmer, self._release_of_stems)
        return stemming.stem(words, self.stemmer), irregular

    @cached_property
    def _release_of_stems(self) -> str | None:
        """The release of PyStemmer that makes the stored terms, as far as can be told."""
        if self.stored_terms is None:
            return self.stemmer_version
        installed = replace(self, stemmer_version=stemming.installed_release(), stored_terms=None)
        return stemming.release_behind(
            self.stored_terms, self.stemmer, self.stemmer_version, installed.positions_of_many
        )

    def _fold(self, text: str) -> str:
        return fold_turkish(text) if self.language == "tr" else text

    def _words(self, form: str) -> list[str]:
        words = words_of(form)
        if "'" not in "".join(words):
            return words
        whole, words = words, []
        for word in whole:
            if word in self.stopwords:
                words.append(word)
            elif self.stemmer in ("english", "porter"):
                words += word.removesuffix("'s").split("'")
            else:
                words += word.split("'")
        return words

    def _split(self, texts: Sequence[str]) -> tuple[list[list[bytes]], Any]:
        try:
            return splitting.split(texts, self.alphabet)
        except UnicodeEncodeError as error:
            raise InputError(f"the text {error.object[:40]!a} is not valid Unicode") from None

    def _analyse_spaced_words(self, words: list[str]) -> Iterator[tuple[str, ...]]:
        forms, _ = self._split(words)
        terms_of = self._by_form.recall(set().union(*forms), self._analyse_each_form)
        return (tuple([term for form in own for term in terms_of[form]]) for own in forms)

    def _analyse_each_form(self, forms: list[bytes]) -> Iterator[tuple[str, ...]]:
        terms, irregular = self.analyse_forms(b"\0".join([*forms, b""]).decode())
        edges = accumulate((irregular.get(at, 1) for at in range(len(forms))), initial=0)
        return (tuple(terms[start:stop]) for start, stop in pairwise(edges))

    def _tokens(self, text: Text) -> list[str]:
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

    def _find_by_word(self, text: str, terms: frozenset[str]) -> Iterator[tuple[int, int, str]]:
        """A custom tokenizer gives no offsets, so each spaced word is tried alone."""
        end = 0
        for word in text.split():
            start = text.index(word, end)
            end = start + len(word)
            if matched := terms.intersection(self._tokens(word)):
                yield start, end, min(matched)
