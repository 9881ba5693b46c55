"""From a surface form to its words, by Unicode's rules."""

import unicodedata
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from regex import Pattern

_SHORT_TEXT = 128
"""Up to this many characters, even the worst order of marks costs little."""


class _Patterns(NamedTuple):
    invisible: "Pattern[str]"
    symbol: "Pattern[str]"
    word: "Pattern[str]"
    word_or_end: "Pattern[str]"
    long_run_of_marks: "Pattern[str]"


@cache
def _patterns() -> _Patterns:
    # Imported late, since a query of plain ASCII words needs none of them.
    import regex

    letters = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
    word = f"{letters}(?:'{letters})*"
    return _Patterns(
        invisible=regex.compile(r"\p{Default_Ignorable_Code_Point}"),
        # A plus sign may belong to a word, as in C++.
        symbol=regex.compile(r"[^\P{S}+]"),
        word=regex.compile(word),
        word_or_end=regex.compile(rf"{word}|\0"),
        # The half-width voicing signs are letters that decompose into marks. A character that
        # `regex` takes for unassigned may be a mark to a newer Python.
        long_run_of_marks=regex.compile(r"[\p{M}\uFF9E\uFF9F\p{Cn}]{32,}"),
    )


def normalize(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """What `unicodedata.normalize` gives, without its quadratic cost on a long run of marks.

    Python orders marks by insertion, which is quick once they are in order. So they are sorted
    here first.
    """
    if len(text) > _SHORT_TEXT and not text.isascii():
        compatible = form in ("NFKC", "NFKD")
        runs = _patterns().long_run_of_marks
        text = runs.sub(lambda run: _in_canonical_order(run[0], compatible), text)
    return unicodedata.normalize(form, text)


def _in_canonical_order(marks: str, compatible: bool) -> str:
    """The marks decomposed, and sorted by combining class between those that have none."""
    decomposed = "".join(
        unicodedata.normalize("NFKD" if compatible else "NFD", mark) for mark in marks
    )
    stretches = groupby(decomposed, key=lambda mark: unicodedata.combining(mark) > 0)
    return "".join("".join(sorted(stretch, key=unicodedata.combining)) for _, stretch in stretches)


def fold_turkish(text: str) -> str:
    """The text in lower case as Turkish has it, where I is the capital of ı and İ that of i."""
    # Composed first: the I of a decomposed İ or Î is not the capital of ı.
    return normalize("NFC", text).replace("İ", "i").replace("I", "ı").lower()


def normalised(text: str) -> str:
    """The text case-folded and in one Unicode form, with spaces for symbols and one apostrophe."""
    return _folded(_without_symbols(text))


def _without_symbols(text: str) -> str:
    """Symbols go before normalising, which would glue the letters of ™ to its word."""
    text = text.replace("’", "'").replace("ʼ", "'")
    if text.isalpha():
        return text
    patterns = _patterns()
    return patterns.symbol.sub(" ", patterns.invisible.sub("", text))


def _folded(text: str) -> str:
    # Folding İ leaves a dot to combine with the i, which has one already.
    return normalize("NFC", normalize("NFKC", text).casefold().replace("i\u0307", "i"))


def words_of(form: str) -> list[str]:
    """Normalised, case-folded runs of letters and digits. An apostrophe inside one is kept."""
    if not form.isascii():
        form = normalised(form)
    return [form] if form.isalpha() else _patterns().word.findall(form)


def words_of_each(forms: str) -> str:
    """As `words_of` for forms in lower case that each end in NUL, with spaces between the words."""
    if not forms.isascii():
        each = (form if form.isascii() else _without_symbols(form) for form in forms.split("\0"))
        forms = _folded("\0".join(each))
    return (
        " ".join(_patterns().word_or_end.findall(forms)).replace(" \0", "\0").replace("\0 ", "\0")
    )
