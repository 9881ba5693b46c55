"""Cutting the text of a ranking into its parts, and each part into a name and settings.

These two give the same parts. The first is what people type, and the second what `str` prints.

    jm:lambda=0.3+rm3:terms=10,documents=5
    jm(lambda=0.3) >> rm3(terms=10, documents=5)

Nothing inside quotes or brackets separates anything.
"""

import re
from typing import NamedTuple

from ir_lm.errors import ParameterError

# No name starts with a digit, so the plus of 1e+06 joins no parts.
_BETWEEN_PARTS = re.compile(r">>|\+(?![\d.])")
# A comma that no `name=` follows is in a value, as in weights=title:0.3,text:0.7.
_BETWEEN_SETTINGS = re.compile(r",(?=\s*(?:[\w.-]+\s*=|,|$))")
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_PART = re.compile(r"(?P<name>[^:(]*)(?::(?P<typed>.*)|\((?P<printed>.*)\))?", re.DOTALL)
_HIDDEN = "\0"


class WrittenPart(NamedTuple):
    """A model, stage or preset as it was written."""

    name: str
    settings: dict[str, str]
    """The text of each value, by the parameter's name as it was written."""
    has_colon: bool


def split_ranking(text: str) -> list[WrittenPart]:
    """The parts of a ranking, in order."""
    return [_read_part(part.strip()) for part in _split(text, _BETWEEN_PARTS)]


def split_setting(setting: str) -> tuple[str, str]:
    """The name and the value's text in a setting such as `mu=500`."""
    name, sign, value = setting.partition("=")
    if not sign:
        raise ParameterError(f"a parameter is given as name=value, not as {setting!r}")
    return name.strip(), value.strip()


def split_values(text: str) -> list[str]:
    """The values in a list such as `100,500`, in which one that holds commas is quoted."""
    return _split(text, re.compile(","))


def _read_part(text: str) -> WrittenPart:
    match = _PART.fullmatch(text)
    if match is None:
        raise _unreadable(text)
    settings: dict[str, str] = {}
    for setting in _split(match["typed"] or match["printed"] or "", _BETWEEN_SETTINGS):
        if not setting.strip():
            continue
        if "=" not in setting:
            raise _unreadable(text)
        name, value = split_setting(setting)
        if name in settings:
            raise _unreadable(text)
        settings[name] = value
    return WrittenPart(match["name"].strip(), settings, has_colon=match["typed"] is not None)


def _unreadable(text: str) -> ParameterError:
    return ParameterError(
        f"cannot read the model {text!r}; give each parameter one value, as in"
        " two-stage:mu=500,lambda=0.3"
    )


def _split(text: str, separator: re.Pattern[str]) -> list[str]:
    """The pieces between those separators that are outside quotes and brackets."""
    pieces = []
    start = 0
    for match in separator.finditer(_hide_enclosed(text)):
        pieces.append(text[start : match.start()])
        start = match.end()
    return [*pieces, text[start:]]


def _hide_enclosed(text: str) -> str:
    """A text of the same length, with whatever is in quotes or brackets blanked out."""
    unquoted = _QUOTED.sub(lambda quoted: _HIDDEN * len(quoted[0]), text)
    characters = []
    depth = 0
    for character in unquoted:
        if character in "([{":
            depth += 1
        characters.append(_HIDDEN if depth else character)
        if character in ")]}":
            depth -= 1
    if depth:
        raise ParameterError(f"cannot read the model {text!r}; its brackets do not match")
    return "".join(characters)
