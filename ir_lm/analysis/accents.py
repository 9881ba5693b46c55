"""Folding the accents and variant letters that people leave out or mix up when they type."""

import unicodedata
from functools import cache

_VIETNAMESE_TONES = ("", "\u0300", "\u0301", "\u0303", "\u0309", "\u0323")
_VIETNAMESE_VOWELS = "".join(
    unicodedata.normalize("NFC", vowel + tone)
    for vowel in "aăâeêioôơuưy"
    for tone in _VIETNAMESE_TONES
)

# What a language's alphabet counts as letters of their own, and not as accented ones.
_OWN_LETTERS = {
    "cs": "čřšž",
    "da": "æøå",
    "eo": "ĉĝĥĵŝŭ",
    "es": "ñ",
    "et": "šžõäöü",
    "fi": "åäö",
    "hu": "öőüű",
    "lt": "čšž",
    "no": "æøå",
    "pl": "ąćęłńóśźż",
    "ro": "ăâîșțşţ",
    "sv": "åäö",
    "tr": "çğıöşü",
    "vi": "đ" + _VIETNAMESE_VOWELS,
}

# The letters that Unicode does not take apart, and those of other scripts than Latin and Greek.
_PLAIN_LETTERS = {
    **dict(zip("łøđðħŧı", "loddhti", strict=True)),
    **{"æ": "ae", "œ": "oe", "þ": "th"},
    # Cyrillic й, ї and ў are letters wherever they are used, so only these are folded.
    **dict(zip("ёѐѝ", "ееи", strict=True)),
    # Arabic alef with a hamza or the like, and the Arabic and Persian shapes of one letter.
    **dict.fromkeys("أإآٱ", "ا"),
    **dict.fromkeys("ىی", "ي"),
    **dict.fromkeys("ةۀ", "ه"),
    "ک": "ك",
}

_FIRST_CYRILLIC = "\u0400"
"""Latin, the combining accents and Greek come before it. Later scripts' marks make other words."""


class _Folding(dict[int, str]):
    """A table for `str.translate`, which works out each character when it first meets it."""

    def __init__(self, own_letters: str, keeps_length: bool) -> None:
        super().__init__((ord(letter), letter) for letter in own_letters)
        self._keeps_length = keeps_length

    def __missing__(self, code: int) -> str:
        base = unicodedata.normalize("NFD", chr(code))[0]
        if base >= _FIRST_CYRILLIC:
            base = chr(code)
        elif unicodedata.combining(base):
            base = ""
        plain = _PLAIN_LETTERS.get(base, base)
        self[code] = chr(code) if self._keeps_length and len(plain) != 1 else plain
        return self[code]


@cache
def _folding(language: str, *, keeps_length: bool) -> _Folding:
    return _Folding(_OWN_LETTERS.get(language, ""), keeps_length)


def without_accents(words: list[str], language: str) -> list[str]:
    """The words, in lower case and composed, without the accents that the language can spare.

    >>> without_accents(["école", "smörgås"], "en"), without_accents(["idé", "smörgås"], "sv")
    (['ecole', 'smorgas'], ['ide', 'smörgås'])
    """
    folding = _folding(language, keeps_length=False)
    return [word if word.isascii() else word.translate(folding) for word in words]


def aligned_without_accents(text: str, language: str) -> str:
    """A text without accents, as far as each character can keep its place: æ does not become ae."""
    return text if text.isascii() else text.translate(_folding(language, keeps_length=True))
