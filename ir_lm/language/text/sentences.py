"""Cutting text into sentences and words. Unlike search, it keeps every word and stems none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ir_lm.analysis.words import fold_turkish, words_of
from ir_lm.errors import InputError
from ir_lm.language.text.tokens import END, MARKERS
from ir_lm.records import Text, as_string
from ir_lm.strings import Strings

if TYPE_CHECKING:
    from regex import Pattern

BREAK = MARKERS[END]
"""Stands among the words wherever a sentence ends."""

UNSPACED = r"\p{Han}\p{Hira}\p{Kana}ー\p{Line_Break=SA}"
"""The scripts that put no spaces between words, as members of a `regex` character class."""

_SPACES_TO_NUL = bytes.maketrans(b" \t\r\f\v", b"\0\0\0\0\0")
_CLOSING_PUNCTUATION = "\"')]}”’»"
_ABBREVIATION = re.compile(r"\W*(?:(?:[^\W\d]\.)+|(?:mr|mrs|ms|dr|prof|st|vs|fig)\.)")

_OTHER_FULL_STOPS = re.compile("[。！？।؟]")
"""These end a sentence even when no space follows them."""

_MOST_REMEMBERED = 1 << 20
"""How many forms keep their spelling. More would save work on a huge corpus, and cost memory."""


@cache
def unspaced_character() -> "Pattern[str]":
    """Matches a character, with its marks, of one of the unspaced scripts."""
    import regex

    return regex.compile(rf"[{UNSPACED}]\p{{M}}*")


class _SpellingCache(dict[str, str]):
    """The words and breaks of each *form*, which is a run of characters between spaces.

    For instance, the form `Well-known!` is spelt `well known </s>`.
    """

    def __init__(self, language: str) -> None:
        self._turkish = language == "tr"

    def __missing__(self, form: str) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        folded = fold_turkish(form) if self._turkish else form
        spelling = _spell(folded.lower())
        self[form] = spelling
        return spelling


def _spell(form: str) -> str:
    """The words and breaks of a form in lower case, with spaces between them."""
    if (form.isascii() and form.isalnum()) or form in MARKERS:
        return form
    if form.isascii():
        spelling = " ".join(words_of(form))
    else:
        sentences = [" ".join(words_of(piece)) for piece in _OTHER_FULL_STOPS.split(form)]
        spelling = unspaced_character().sub(r" \g<0> ", f" {BREAK} ".join(sentences))
    if _ends_sentence(form):
        return f"{spelling} {BREAK}"
    return spelling


def _ends_sentence(form: str) -> bool:
    has_stop = form.rstrip(_CLOSING_PUNCTUATION).endswith((".", "!", "?"))
    return has_stop and not _ABBREVIATION.fullmatch(form)


@dataclass(frozen=True)
class Splitter:
    """The rules by which a model cuts text. A line's end, `<s>` and `</s>` always end a sentence.

    Pretokenized text is otherwise only split on white space. Other text is case-folded, loses its
    punctuation, and also has a sentence end after each full stop, `!` and `?`.
    """

    pretokenized: bool = False
    language: str = "en"

    @cached_property
    def _spellings(self) -> _SpellingCache:
        return _SpellingCache(self.language)

    def spaced(self, text: Text) -> str:
        """The text as words and breaks, with white space between them."""
        if self.pretokenized or not isinstance(text, str):
            return as_string(text)
        forms = text.replace("\n", f" {BREAK} ").split()
        return " ".join(map(self._spellings.__getitem__, forms))

    def pack(self, texts: Sequence[Text], after_each: bytes) -> Strings:
        """The words and breaks of all the texts, with `after_each` as a word after each text.

        Each space becomes the NUL that ends a packed string, so that no Python string is made for
        any word. Two spaces in a row therefore give an empty string, which callers pass over.
        """
        try:
            encoded = list(map(str.encode, map(self.spaced, texts)))
        except UnicodeEncodeError as error:
            raise InputError(f"the text {error.object[:40]!a} is not valid Unicode") from None
        separator = b" %s " % after_each
        data = separator.join([*encoded, b""])
        data = data.replace(b"\n", b" %s " % BREAK.encode())
        return Strings.from_bytes(data.translate(_SPACES_TO_NUL))

    def words(self, text: Text) -> list[str]:
        """The words and breaks of one text."""
        return [word for word in self.pack([text], b"").tolist() if word]
