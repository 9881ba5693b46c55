"""The last step of every reader of pages: tidy lines, with superscripts set apart from words."""

import re

RAISED = "\x0e"
LOWERED = "\x0f"
"""Readers put a superscript between these marks, which `as_lines` takes out."""
_SUPERSCRIPT_IN_WORD = re.compile(
    rf"""{RAISED}(
        (?<=[\dIVX].) (?:st|nd|rd|th|e|er|re|ère|ème)  # An ordinal.
      | (?<=[^\W\d].) (?<![^\W\d]{{3}}.) (?:[23]|\d?[-+−])  # A unit such as km2, or an ion.
      | (?<!\w.) \d++ (?=.[A-Z][a-z]?\b)  # An isotope.
    ){LOWERED}""",
    re.VERBOSE,
)
_RAISED_AFTER_TEXT = re.compile(rf"{RAISED}(?<=\S.)")
_LOWERED_BEFORE_WORD = re.compile(rf"{LOWERED}(?=\w)")


def as_lines(text: str) -> str:
    """Drop blank lines and the white space around the others, and part superscripts from words."""
    if RAISED in text or LOWERED in text:
        text = _SUPERSCRIPT_IN_WORD.sub(r"\1", text)
        text = _LOWERED_BEFORE_WORD.sub(" ", _RAISED_AFTER_TEXT.sub(" ", text))
        text = text.replace(RAISED, "").replace(LOWERED, "")
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))
