"""A Whoosh analyser as our tokenizer.

An index records its tokenizer's name and no code. So the name spells out the settings of Whoosh's
usual components, and `restore` makes the analyser again when the index is opened:

    IDTokenizer() | NgramFilter(2, 4)    whoosh:[["IDTokenizer"],["NgramFilter",2,4,null]]

These names are stored, so the order of each component's settings must never change.
"""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import msgspec
from whoosh import analysis
from whoosh.formats import tokens
from whoosh.support.charset import accent_map

from ir_lm.errors import ParameterError

_PREFIX = "whoosh:"
_STEMMERS = {
    name: import_module(f"whoosh.lang.{name}").stem for name in ("porter", "porter2", "lovins")
}
_NGRAM_ENDS = {-1: "start", 1: "end"}
"""The `at` that an n-gram filter was given, by the number that it keeps."""

_Settings = list[object] | None
"""A component's settings, or None if it holds something that cannot be written down."""


class WhooshTokenizer:
    """A Whoosh analyser, to pass to `Index.build` as `tokenizer`.

    Documents and queries both get the analyser's `index` mode.

    Parameters
    ----------
    analyzer
        Any Whoosh analyser, such as `StemmingAnalyzer()`.

    Attributes
    ----------
    is_restorable : bool
        Whether an index can record the analyser. If not, give it to `Index.open` again.

    Examples
    --------
    >>> from whoosh.analysis import StemmingAnalyzer
    >>> WhooshTokenizer(StemmingAnalyzer())("The rising tides")
    ['rise', 'tide']
    """

    def __init__(self, analyzer: Any) -> None:
        if isinstance(analyzer, type) or not callable(analyzer):
            raise ParameterError(
                f"expected a Whoosh analyser such as StemmingAnalyzer(), not {analyzer!r:.60}"
            )
        self.analyzer = analyzer
        components = getattr(analyzer, "items", [analyzer])
        descriptions = [_describe(component) for component in components]
        self.is_restorable = None not in descriptions
        # An index knows a tokenizer by its `__qualname__`, as it would a function.
        if self.is_restorable:
            self.__qualname__ = _PREFIX + msgspec.json.encode(descriptions).decode()
        else:
            names = [type(component).__name__ for component in components]
            self.__qualname__ = f"Whoosh {' | '.join(names)}"

    def __call__(self, text: str) -> list[str]:
        """The terms of the text."""
        return terms_of(self.analyzer, text)

    def __repr__(self) -> str:
        return f"WhooshTokenizer({self.analyzer!r})"


def terms_of(analyzer: Any, text: str | list[str]) -> list[str]:
    """The terms that Whoosh would index for a text, or for a list of ready-made tokens."""
    return [token.text for token in tokens(text, analyzer, {"mode": "index"})]


def restore(name: str) -> WhooshTokenizer:
    """The tokenizer that an index has recorded under this name."""
    try:
        descriptions = msgspec.json.decode(name.removeprefix(_PREFIX), type=list[list[Any]])
        components = [_RECIPES[kind].make(*settings) for kind, *settings in descriptions]
        return WhooshTokenizer(analysis.CompositeAnalyzer(*components))
    except Exception as error:
        # The name comes from a file, and Whoosh may refuse its settings in any way.
        raise ParameterError(f"the recorded Whoosh analyser cannot be made: {error!r}") from None


def _describe(component: object) -> list[object] | None:
    """The component's kind and settings, if they are enough to make it again."""
    kind = type(component).__name__
    # A user's own class may have the same name as one of Whoosh's.
    if kind not in _RECIPES or type(component) is not getattr(analysis, kind):
        return None
    settings = _RECIPES[kind].settings(component)
    return None if settings is None else [kind, *settings]


class _Recipe(NamedTuple):
    """How to write down one kind of component, and how to make it from what was written."""

    settings: Callable[[Any], _Settings]
    make: Callable[..., object]


def _no_settings(component: object) -> _Settings:
    return []


def _regex_settings(tokenizer: Any) -> _Settings:
    return [tokenizer.expression.pattern, int(tokenizer.expression.flags), tokenizer.gaps]


def _regex_tokenizer(pattern: str, flags: int, gaps: bool) -> object:
    return analysis.RegexTokenizer(re.compile(pattern, flags), gaps)


def _ngram_tokenizer_settings(tokenizer: Any) -> _Settings:
    return [tokenizer.min, tokenizer.max]


def _ngram_filter_settings(ngram_filter: Any) -> _Settings:
    return [ngram_filter.min, ngram_filter.max, _NGRAM_ENDS.get(ngram_filter.at)]


def _stop_settings(stop_filter: Any) -> _Settings:
    if any(" " in word for word in stop_filter.stops):
        return None
    return [" ".join(sorted(stop_filter.stops)), stop_filter.min, stop_filter.max]


def _stop_filter(words: str, shortest: int, longest: int | None) -> object:
    return analysis.StopFilter(words.split(" "), shortest, longest)


def _stem_settings(stem_filter: Any) -> _Settings:
    for name, stemmer in _STEMMERS.items():
        if stemmer is stem_filter.stemfn:
            return [name, stem_filter.lang, sorted(stem_filter.ignore)]
    return None


def _stem_filter(stemmer: str, language: str | None, ignored: list[str]) -> object:
    return analysis.StemFilter(_STEMMERS[stemmer], language, ignored)


def _accent_settings(charset_filter: Any) -> _Settings:
    return [] if charset_filter.charmap == accent_map else None


def _accent_filter() -> object:
    return analysis.CharsetFilter(accent_map)


_RECIPES = {
    "RegexTokenizer": _Recipe(_regex_settings, _regex_tokenizer),
    "IDTokenizer": _Recipe(_no_settings, analysis.IDTokenizer),
    "NgramTokenizer": _Recipe(_ngram_tokenizer_settings, analysis.NgramTokenizer),
    "LowercaseFilter": _Recipe(_no_settings, analysis.LowercaseFilter),
    "StripFilter": _Recipe(_no_settings, analysis.StripFilter),
    "StopFilter": _Recipe(_stop_settings, _stop_filter),
    "StemFilter": _Recipe(_stem_settings, _stem_filter),
    "NgramFilter": _Recipe(_ngram_filter_settings, analysis.NgramFilter),
    "CharsetFilter": _Recipe(_accent_settings, _accent_filter),
}
