"""From a surface form to its words, by Unicode's rules."""

import unicodedata
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regex import Pattern


@cache
def _patterns() -> tuple["Pattern[str]", "Pattern[str]", "Pattern[str]"]:
    import regex

    letters = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"
    return (
        regex.compile(r"\p{Default_Ignorable_Code_Point}"),
        regex.compile(r"\p{S}"),
        regex.compile(f"{letters}(?:'{letters})*"),
    )


def fold_turkish(text: str) -> str:
    # Composed first: the I of a decomposed İ or Î is not the capital of ı.
    return unicodedata.normalize("NFC", text).replace("İ", "i").replace("I", "ı").lower()


def words_of(form: str) -> list[str]:
    """Normalised, case-folded words. An apostrophe between letters is kept."""
    invisible, symbol, word = _patterns()
    if not form.isascii():
        form = form.replace("’", "'").replace("ʼ", "'")
        if not form.isalpha():
            # Symbols go first, or normalising would glue the letters of ™ to its word.
            form = symbol.sub(" ", invisible.sub("", form))
        form = unicodedata.normalize("NFKC", form).casefold().replace("i\u0307", "i")
        form = unicodedata.normalize("NFC", form)
    return [form] if form.isalpha() else word.findall(form)
