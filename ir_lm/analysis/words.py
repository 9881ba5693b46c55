"""From a surface form to its words, by Unicode's rules."""

import unicodedata
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from regex import Pattern

_SHORT_TEXT = 128
"""Up to this many characters, even the worst order of marks costs little."""


@cache
def _patterns() -> tuple["Pattern[str]", "Pattern[str]", "Pattern[str]"]:
    import regex

    letters = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
    return (
        regex.compile(r"\p{Default_Ignorable_Code_Point}"),
        regex.compile(r"\p{S}"),
        regex.compile(f"{letters}(?:'{letters})*"),
    )


@cache
def _long_run_of_marks() -> "Pattern[str]":
    import regex

    # The half-width voicing signs are letters that decompose into marks. A character that `regex`
    # takes for unassigned may be a mark to a newer Python.
    return regex.compile(r"[\p{M}\uFF9E\uFF9F\p{Cn}]{32,}")


def normalize(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """What `unicodedata.normalize` gives, without its quadratic cost on a long run of marks.

    Python orders marks by insertion, which is quick once they are in order. So they are sorted
    here first.
    """
    if len(text) > _SHORT_TEXT and not text.isascii():
        compatible = form in ("NFKC", "NFKD")
        text = _long_run_of_marks().sub(lambda run: _in_canonical_order(run[0], compatible), text)
    return unicodedata.normalize(form, text)


def _in_canonical_order(marks: str, compatible: bool) -> str:
    """The marks decomposed, and sorted by combining class between those that have none."""
    decomposed = "".join(
        unicodedata.normalize("NFKD" if compatible else "NFD", mark) for mark in marks
    )
    stretches = groupby(decomposed, key=lambda mark: unicodedata.combining(mark) > 0)
    return "".join("".join(sorted(each, key=unicodedata.combining)) for _, each in stretches)


def fold_turkish(text: str) -> str:
    # Composed first: the I of a decomposed İ or Î is not the capital of ı.
    return normalize("NFC", text).replace("İ", "i").replace("I", "ı").lower()


def words_of(form: str) -> list[str]:
    """Normalised, case-folded words. An apostrophe between letters is kept."""
    invisible, symbol, word = _patterns()
    if not form.isascii():
        form = form.replace("’", "'").replace("ʼ", "'")
        if not form.isalpha():
            # Symbols go first, or normalising would glue the letters of ™ to its word.
            form = symbol.sub(" ", invisible.sub("", form))
        form = normalize("NFKC", form).casefold().replace("i\u0307", "i")
        form = normalize("NFC", form)
    return [form] if form.isalpha() else word.findall(form)
