"""Cutting text into sentences and words. Unlike search, it keeps every word and stems none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ir_lm.analysis.words import fold_turkish, words_of
from ir_lm.errors import InputError
from ir_lm.language.text.tokens import END, MARKERS
from ir_lm.records import Document, Text, as_string
from ir_lm.strings import Strings

if TYPE_CHECKING:
    from regex import Pattern

END_OF_TEXT = 0xFF
"""A word of its own after each text. UTF-8 never holds this byte."""

UNSPACED = r"\p{Han}\p{Hira}\p{Kana}ー\p{Line_Break=SA}"
"""The scripts that put no spaces between words, as members of a `regex` character class."""

BREAK = MARKERS[END]
_SPACES_TO_NUL = bytes.maketrans(b" \t\r\f\v", bytes(5))
_CLOSERS = "\"')]}”’»"
_ABBREVIATION = re.compile(r"\W*(?:(?:[^\W\d]\.)+|(?:mr|mrs|ms|dr|prof|st|vs|fig)\.)")
_SINGLE_LINE_BREAK = re.compile(r"(?<!\n)\n(?![ \t]*\n)")
_MOST_REMEMBERED = 1 << 20


@cache
def unspaced_character() -> "Pattern[str]":
    """Matches a character, with its marks, of one of the unspaced scripts."""
    import regex

    return regex.compile(rf"[{UNSPACED}]\p{{M}}*")


class _Spellings(dict[str, str]):
    """For each run of characters between spaces, its words and sentence breaks."""

    def __init__(self, language: str) -> None:
        self._turkish = language == "tr"

    def __missing__(self, form: str) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        spelling = self[form] = self._spell((fold_turkish(form) if self._turkish else form).lower())
        return spelling

    def _spell(self, form: str) -> str:
        if (form.isascii() and form.isalnum()) or form in MARKERS:
            return form
        if form.isascii():
            spelling = " ".join(words_of(form))
        else:
            pieces = (" ".join(words_of(piece)) for piece in re.split("[。！？।؟]", form))
            spelling = unspaced_character().sub(r" \g<0> ", f" {BREAK} ".join(pieces))
        ends = form.rstrip(_CLOSERS).endswith((".", "!", "?"))
        return f"{spelling} {BREAK}" if ends and not _ABBREVIATION.fullmatch(form) else spelling


@dataclass(frozen=True)
class Splitter:
    """A line's end, `<s>` and `</s>` always end a sentence.

    Pretokenized text is otherwise only split on white space. Other text is case-folded, loses its
    punctuation, and also has a sentence end after each full stop, `!` and `?`.
    """

    pretokenized: bool = False
    language: str = "en"

    @cached_property
    def _spellings(self) -> _Spellings:
        return _Spellings(self.language)

    def spaced(self, text: Text) -> str:
        """The text as words and breaks, with white space between them."""
        if self.pretokenized or not isinstance(text, str):
            return as_string(text)
        forms = text.replace("\n", f" {BREAK} ").split()
        return " ".join(map(self._spellings.__getitem__, forms))

    def pack(self, texts: Sequence[Text], after_each: bytes) -> Strings:
        """The words and breaks of the texts, and an empty string for each space too many."""
        try:
            encoded = [*map(str.encode, map(self.spaced, texts)), b""]
        except UnicodeEncodeError as error:
            raise InputError(f"the text {error.object[:40]!a} is not valid Unicode") from None
        data = (b" %s " % after_each).join(encoded).replace(b"\n", b" %s " % BREAK.encode())
        return Strings.from_bytes(data.translate(_SPACES_TO_NUL))

    def words(self, text: Text) -> list[str]:
        """The words and breaks of one text."""
        return [word for word in self.pack([text], b"").tolist() if word]


def unwrapped(text: str) -> str:
    """The text with each paragraph on one line."""
    return _SINGLE_LINE_BREAK.sub(" ", text) if "\n" in text else text


def texts_of(documents: Iterable[Document], *, pretokenized: bool = False) -> Iterable[Text]:
    """Every field of the documents. Their lines are often wrapped in mid-sentence."""
    for document in documents:
        for text in document.fields.values():
            yield unwrapped(text) if isinstance(text, str) and not pretokenized else text
