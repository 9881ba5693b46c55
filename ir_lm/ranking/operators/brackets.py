"""Telling Indri's brackets for synonyms, `{a b}` and `<a b>`, from those of ordinary text."""

import re

from ir_lm.errors import QuerySyntaxError

OPEN = "\x02"
CLOSE = "\x03"
"""Control characters stand for the brackets, so that no bracket of the text is taken for one."""

_MARK = re.compile(
    r"""
      (?P<space>\s+)
    | (?P<parenthesis>[()])
    # A bracket opens at the start of a word, so not in x<y. Arrows and <= open nothing.
    | (?<![^\s(){}<>"“”:+-]) (?P<opening> \{ | <(?!=|-\W) )
    | (?P<closing> \} | (?<![-=])>(?![\w=]) )
    """,
    re.VERBOSE,
)
_OPENING_OF = {"}": "{", ">": "<"}
_NUMBER = re.compile(r"\s*+[-+$€£.]?\d")
_NO_OPERAND = re.compile(r"\s*+\Z|\.\w")


def mark_synonyms(text: str, unquoted: str) -> str:
    """The text with OPEN and CLOSE in place of each pair of brackets around several words.

    `unquoted` is the text with the insides of its phrases blanked out.
    """
    characters = list(text.replace(OPEN, " ").replace(CLOSE, " "))
    unclosed: dict[str, list[int]] = {"{": [], "<": []}
    first_character = len(text) - len(text.lstrip())
    last_space = -1
    depth = 0
    for mark in _MARK.finditer(unquoted):
        if mark["space"]:
            last_space = mark.start()
        elif mark["parenthesis"]:
            depth += 1 if mark[0] == "(" else -1
        elif mark["opening"]:
            unclosed[mark[0]].append(mark.start())
        elif unclosed[_OPENING_OF[mark[0]]]:
            start = unclosed[_OPENING_OF[mark[0]]].pop()
            end = mark.start()
            # Inside an operator, or at the query's start, a < has nothing before it to compare.
            is_nested = depth > 0 or unclosed["{"]
            may_compare = mark[0] == ">" and not is_nested and start > first_character
            has_several_words = last_space > start
            if has_several_words and not (may_compare and _compares(text, start, end)):
                characters[start] = OPEN
                characters[end] = CLOSE
    for start in unclosed["{"]:
        # A brace that stands alone is only punctuation.
        if text[start + 1 : start + 2].strip():
            raise QuerySyntaxError(text, start, "this { is never closed")
    return "".join(characters)


def _compares(text: str, less: int, greater: int) -> bool:
    """Whether the signs at these places are comparisons, as in `age < 5 and weight > 20`."""
    if not text[greater - 1].isspace() or _NO_OPERAND.match(text, greater + 1):
        return False
    if _NUMBER.match(text, less + 1) or _NUMBER.match(text, greater + 1):
        return True
    raise QuerySyntaxError(
        text, less, "< … > may be synonyms or comparisons; write #syn(…), or leave the signs out"
    )
