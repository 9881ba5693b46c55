"""Stemming, and noticing when the installed PyStemmer is not the one that made stored terms.

A release may change a few stems of a language: 3.0 makes `intern` of `international`, and 3.1
makes `internat`. A query stemmed by one then misses the terms of the other. So the release is
recorded with the terms, and a word that the two may stem differently is stemmed only once the
stored terms have been found to agree with the installed release.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

import Stemmer

from ir_lm.errors import StorageError
from ir_lm.records import Text
from ir_lm.strings import Strings

Analyse = Callable[[Sequence[Text]], list[list[str]]]
"""Gives the terms of each text."""

LONGEST_STEMMED_WORD = 10_000
"""A longer word is its own term, since several stemmers take time quadratic in a word's length."""


class Doubt(NamedTuple):
    """How the words begin that two releases may stem differently, and how their stems begin."""

    words: tuple[str, ...]
    terms: tuple[str, ...]


_EVERY_WORD = Doubt(words=("",), terms=("",))

_COMPARED_RELEASES = ("3.0.0", "3.1.0")
"""Terms that record no release come from one of these."""

# Found by stemming, with both releases, real words and random strings of each algorithm's own
# affixes. Changes that concern apostrophes are left out, since none reaches a stemmer.
_CHANGED_ALGORITHMS = {
    "danish": _EVERY_WORD,
    "english": Doubt(words=("inter", "skis"), terms=("inter", "ski")),
    "finnish": _EVERY_WORD,
    "greek": _EVERY_WORD,
    "lithuanian": _EVERY_WORD,
}

# The stems of common English words, such as `interval`, that only one release makes.
_TELLTALE_STEMS = {
    "3.0.0": {"interc", "interf", "interst", "interv"},
    "3.1.0": {"interciti", "internal", "internat", "interstat", "interval"},
}


class StoredTerms:
    """Terms that were stemmed earlier, as evidence of the release that stemmed them."""

    def __init__(self, vocabularies: Callable[[], Iterable[Strings]]) -> None:
        self._vocabularies = vocabularies

    def beginning_with(self, beginnings: tuple[str, ...]) -> set[str]:
        """The terms that begin in one of these ways."""
        choices = "|".join(map(re.escape, beginnings))
        term = re.compile(f"\0((?:{choices})[^\0]*)".encode())
        packed = (b"\0" + terms.to_bytes() for terms in self._vocabularies())
        return {found.decode() for terms in packed for found in term.findall(terms) if found}

    def come_from(self, analyse: Analyse, doubt: Doubt) -> bool | None:
        """Whether their texts give the doubted terms again. None if the texts were not kept."""
        return None


@cache
def installed_release() -> str:
    """The version of the PyStemmer package. `Stemmer.version()` says 2.0.1 in release 3.0.0."""
    beside_module = distributions(name="pystemmer", path=[str(Path(Stemmer.__file__).parent)])
    return next((package.version for package in beside_module), Stemmer.version())


def doubt_about(algorithm: str, release: str | None) -> Doubt | None:
    """Where the installed release may differ from this one. None if it is known not to."""
    if algorithm == "none" or release == installed_release():
        return None
    compared = installed_release() in _COMPARED_RELEASES and release in (None, *_COMPARED_RELEASES)
    if compared and algorithm in Stemmer.algorithms():
        return _CHANGED_ALGORITHMS.get(algorithm)
    return _EVERY_WORD


def release_behind(
    stored: StoredTerms, algorithm: str, recorded: str | None, analyse: Analyse
) -> str | None:
    """The release that makes the stored terms: the installed one if it does, or None if unknown."""
    installed = installed_release()
    doubt = doubt_about(algorithm, recorded)
    if doubt is None or algorithm not in Stemmer.algorithms():
        return recorded
    agrees = stored.come_from(analyse, doubt)
    if agrees is not None:
        return installed if agrees else recorded or _another_release()
    if doubt == _EVERY_WORD:
        return recorded
    doubted_terms = stored.beginning_with(doubt.terms)
    if not doubted_terms:
        return installed
    return recorded or _release_with_telltales(doubted_terms)


def require_same_stems(algorithm: str, release: str | None) -> None:
    """Stop with the cure, unless the terms come from the installed release or an unknown one."""
    if algorithm not in Stemmer.algorithms():
        problem = f"has no {algorithm} stemmer"
    elif release not in (None, installed_release()):
        problem = f"may give other {algorithm} stems, so words would be missed"
    else:
        return
    release = release or _another_release()
    raise StorageError(
        f"this index or model holds the stems of PyStemmer {release}, but PyStemmer"
        f" {installed_release()} is installed here and {problem}. Either run `pip install"
        f" pystemmer=={release}`, or build it again; an index that keeps its text can be built"
        " from its own documents, with Index.build(index.documents(by_document=True), new_path)"
        " and its options"
    )


def stem(words: list[str], algorithm: str) -> list[str]:
    """The stem of each word, by the installed release. Only an empty word has an empty stem."""
    stemmable = words
    if max(map(len, words), default=0) > LONGEST_STEMMED_WORD:
        stemmable = [word if len(word) <= LONGEST_STEMMED_WORD else "" for word in words]
    stems: list[str] = Stemmer.Stemmer(algorithm, 0).stemWords(stemmable)
    if not all(stems) and stems.count("") > words.count(""):
        # Besides the words that are too long, some stemmers take a whole word for a suffix.
        stems = [stem or word for stem, word in zip(stems, words, strict=True)]
    return stems


def _another_release() -> str:
    """The likeliest source of unrecorded terms that the installed release does not make."""
    return [release for release in _COMPARED_RELEASES if release != installed_release()][-1]


def _release_with_telltales(terms: set[str]) -> str | None:
    releases = [release for release, stems in _TELLTALE_STEMS.items() if stems & terms]
    return releases[0] if len(releases) == 1 else None
