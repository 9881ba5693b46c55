"""The languages that can be named, with the stemmer and function words of each."""

from collections.abc import Iterable
from importlib.resources import files
from os import PathLike
from pathlib import Path

import Stemmer

from ir_lm.errors import ParameterError

StopwordChoice = str | PathLike[str] | Iterable[str] | None
"""The words to remove: `"none"`, `"lucene"`, `"function-words"`, a file or some words."""

FUNCTION_WORDS = "function-words"
"""The name of the language's own list."""

ENGLISH_STEMMERS = ("english", "porter")

_NAMES = """
ar arabic, ca catalan, cs czech, da danish, de german, el greek, en english, eo esperanto,
es spanish, et estonian, eu basque, fa persian, fi finnish, fr french, ga irish, hi hindi,
hu hungarian, hy armenian, id indonesian, it italian, lt lithuanian, ne nepali, nl dutch,
no norwegian, pl polish, pt portuguese, ro romanian, ru russian, sr serbian, st sesotho,
sv swedish, ta tamil, tr turkish, yi yiddish, zh chinese, ja japanese, ko korean, th thai,
he hebrew, vi vietnamese
"""
_UNSTEMMED = ("zh", "ja", "ko", "th", "he", "vi")
LANGUAGES = {
    code: name
    for code, name in map(str.split, _NAMES.split(","))
    if code in _UNSTEMMED or name in Stemmer.algorithms()
}
"""The English name of each language that can be chosen, by its code."""

WITH_DECIMAL_POINT = (
    "en",
    "ar",
    "fa",
    "ga",
    "hi",
    "ne",
    "st",
    "ta",
    "yi",
    "zh",
    "ja",
    "ko",
    "th",
    "he",
)
"""These write 1,000.5. The other languages write 1.000,5."""


def language_code(language: str) -> str:
    """The two-letter code for a code, a locale such as pt-BR, or an English name."""
    wanted = str(language).lower().replace("_", "-").partition("-")[0]
    for code, name in LANGUAGES.items():
        if wanted in (code, name):
            return code
    raise ParameterError.unknown("language", language, LANGUAGES)


def stemmer_name(stemmer: str | None, language: str) -> str:
    """A Snowball algorithm or "none". By default, the language's own."""
    if stemmer in (None, "snowball"):
        return "none" if language in _UNSTEMMED else LANGUAGES[language]
    name = LANGUAGES.get(stemmer, stemmer)
    if name != "none" and name not in Stemmer.algorithms():
        raise ParameterError.unknown("stemmer", stemmer, ["none", *Stemmer.algorithms()])
    return name


def stopword_entries(choice: StopwordChoice, language: str) -> list[str]:
    """The words of a named list, a file or a collection. By default, the language's own."""
    if choice is None or (isinstance(choice, str) and choice in ("lucene", FUNCTION_WORDS)):
        name = "lucene" if choice == "lucene" else language
        bundled = files("ir_lm.analysis") / "stopwords" / f"{name}.txt"
        return bundled.read_text("utf-8").split() if bundled.is_file() else []
    if not isinstance(choice, str | PathLike):
        words = list(choice) if isinstance(choice, Iterable) else [choice]
        if not all(isinstance(word, str) for word in words):
            raise ParameterError(
                f"stop words must be none, lucene, {FUNCTION_WORDS}, a file or a list of words,"
                f" not {choice!r:.60}"
            )
        return words
    if choice == "none":
        return []
    if not Path(choice).exists():
        raise ParameterError(
            f"stop words must be none, lucene, {FUNCTION_WORDS} or a file; there is no {choice}"
        )
    from ir_lm.formats.language.stopwords import read_stopwords

    return read_stopwords(Path(choice))
