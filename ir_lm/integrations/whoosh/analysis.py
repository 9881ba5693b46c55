"""A Whoosh analyser as our tokenizer.

An index records its tokenizer's name and no code. So the name spells out the settings of Whoosh's
usual components, and `restore` makes the analyser again when the index is opened.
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


class _Recipe(NamedTuple):
    settings: Callable[[Any], list[Any] | None]
    """None where this instance holds something that cannot be written down."""
    make: Callable[..., Any]


def _stem_settings(stems: Any) -> list[Any] | None:
    names = [name for name, function in _STEMMERS.items() if function is stems.stemfn]
    return [names[0], stems.lang, sorted(stems.ignore)] if names else None


_RECIPES = {
    "RegexTokenizer": _Recipe(
        lambda it: [it.expression.pattern, int(it.expression.flags), it.gaps],
        lambda pattern, flags, gaps: analysis.RegexTokenizer(re.compile(pattern, flags), gaps),
    ),
    "IDTokenizer": _Recipe(lambda _: [], analysis.IDTokenizer),
    "NgramTokenizer": _Recipe(lambda it: [it.min, it.max], analysis.NgramTokenizer),
    "LowercaseFilter": _Recipe(lambda _: [], analysis.LowercaseFilter),
    "StripFilter": _Recipe(lambda _: [], analysis.StripFilter),
    "StopFilter": _Recipe(
        lambda it: (
            [" ".join(sorted(it.stops)), it.min, it.max]
            if not any(" " in word for word in it.stops)
            else None
        ),
        lambda stops, least, most: analysis.StopFilter(stops.split(" "), least, most),
    ),
    "StemFilter": _Recipe(
        _stem_settings,
        lambda name, language, ignore: analysis.StemFilter(_STEMMERS[name], language, ignore),
    ),
    "NgramFilter": _Recipe(
        lambda it: [it.min, it.max, {-1: "start", 1: "end"}.get(it.at)], analysis.NgramFilter
    ),
    "CharsetFilter": _Recipe(
        lambda it: [] if it.charmap == accent_map else None,
        lambda: analysis.CharsetFilter(accent_map),
    ),
}


class WhooshTokenizer:
    """Pass it as `tokenizer=`. Documents and queries both get the analyser's `index` mode."""

    def __init__(self, analyzer: Any) -> None:
        if isinstance(analyzer, type) or not callable(analyzer):
            raise ParameterError(
                f"expected a Whoosh analyser such as StemmingAnalyzer(), not {analyzer!r:.60}"
            )
        self.analyzer = analyzer
        parts = getattr(analyzer, "items", [analyzer])
        steps = list(map(_written, parts))
        self.is_restorable = None not in steps
        if self.is_restorable:
            self.__qualname__ = _PREFIX + msgspec.json.encode(steps).decode()
        else:
            self.__qualname__ = f"Whoosh {' | '.join(type(part).__name__ for part in parts)}"

    def __call__(self, text: str) -> list[str]:
        return terms_of(self.analyzer, text)

    def __repr__(self) -> str:
        return f"WhooshTokenizer({self.analyzer!r})"


def terms_of(analyzer: Any, text: Any) -> list[str]:
    """The terms that Whoosh would index for a text, or for a list of ready-made tokens."""
    return [token.text for token in tokens(text, analyzer, {"mode": "index"})]


def _written(part: Any) -> list[Any] | None:
    name = type(part).__name__
    if name not in _RECIPES or type(part) is not getattr(analysis, name):
        return None
    settings = _RECIPES[name].settings(part)
    return None if settings is None else [name, *settings]


def restore(name: str) -> WhooshTokenizer:
    """The tokenizer that has this name."""
    try:
        steps = msgspec.json.decode(name.removeprefix(_PREFIX), type=list[list[Any]])
        parts = [_RECIPES[kind].make(*settings) for kind, *settings in steps]
        return WhooshTokenizer(analysis.CompositeAnalyzer(*parts))
    except Exception as error:
        raise ParameterError(f"the recorded Whoosh analyser cannot be made: {error!r}") from None
