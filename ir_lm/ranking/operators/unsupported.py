"""Refusing the syntax of Indri and Lucene that we lack, which would otherwise pass for words."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ir_lm.errors import QuerySyntaxError
from ir_lm.options import option

_AS_TEXT = "; if it is text, put it in quotation marks"
_END = r"(?![^\s)}>,;])"
"""Matches at the end of a word."""
_NEARNESS = "there is no ~ for nearness; write #od3(a b) in order, or #uw8(a b) in any"
_RANGE = "a range is a filter, such as {where}"
_WILDCARD = f"there are no wildcards; list the words, as in #syn(color colour){_AS_TEXT}"

# Each pattern matches at the place to point to. Its context spares ordinary text, such as
# 10^6, ~5 mg, 1990~1995, A* search, 2*3, "why?" and page.php?id=3.
_PROBLEMS = {
    # moon.(title,body), and #combine[passage200:100](moon)
    r"\.(?<=[\w)}>\"“”]\.)\w*+\((?=\w++(?:,\w++)++\))": (
        "a context is one field; for a mixture of two, write #wsum(1 word.(f1) 1 word.(f2))"
    ),
    r"#\w++\[(?!\w++\])": "only the name of a field may stand here, as in #combine[title](a b)",
    r"#(?i:any)\b": "there is no #any; name the words to find in the field, as in word.field",
    # [2000 TO 2010], and year:>2000
    r"[\[{](?=\s*+[^\s\[{]++\s++TO\s++[^\s\[\]{}]++\s*+[\]}])": _RANGE,
    r":(?<=\w:)[<>]=?\d": _RANGE,
    # title:(moon tide)
    r":(?<=\w:)\(": "a field applies to one word or phrase; write field:a field:b",
    # moon^2
    rf"\^(?<!\b10\^)(?<!\b\d\^)(?<!\\\^)\.?\d[\d.]*+{_END}": (
        f"there is no ^ for weights; write #weight(2 a 1 b){_AS_TEXT}"
    ),
    # "moon tide"~5, with or without a space
    r"~(?<=[\"“”)]~)": _NEARNESS,
    r"[\"“”]\s++~\d": _NEARNESS,
    # +-moon
    r"(?<![^\s(])(?:\+-|-\+)(?=[^\W\d]|[\"“„#])": f"write either + or -, not both{_AS_TEXT}",
    # colour~ and colour~2
    rf"~(?<=[^\W\d]~)[\d.]*+{_END}": (
        f"there is no ~ for similar spellings; list them, as in #syn(color colour){_AS_TEXT}"
    ),
    # tid*, *ide and t?de
    r"\*(?<=[\w:]\*)(?<!\b[A-Z]\*)(?![\d*])": _WILDCARD,
    r"\*(?<![\w*\\]\*)(?=[^\W\d])": _WILDCARD,
    rf"\?(?<=[a-z]\?)\?*+[a-z]++{_END}": _WILDCARD,
    # /ti[dl]e/ and /colou?r/
    rf"/(?<![^\s(:+-]/)[^\s/\[|?]*+[\[|?][^\s/]*+/{_END}": (
        "there are no regular expressions; list the words, as in #syn(color colour)"
    ),
    r"!(?<![^\s(]!)(?=[\w\"“„#])": f"there is no ! for forbidding; write -word{_AS_TEXT}",
}
_PATTERNS = {re.compile(pattern): problem for pattern, problem in _PROBLEMS.items()}
# moon.title,body
_FIELD_LIST = re.compile(r"\.(?<=\S\.)(\w++,[\w,]*+)")
# title: moon
_LOOSE_FIELD = re.compile(r"(?<![^\s(){<+-])(\w++):(?![\w\"“„#{<])")

CONNECTIVES = {
    "AND": "write +a +b to require both",
    "&&": "write +a +b to require both",
    "OR": "write a b for either, or #syn(a b)",
    "NOT": "write -word to forbid a word",
}
"""Lucene's Boolean operators, and what to write for each."""


def check_supported(text: str, unquoted: str, fields: Sequence[str]) -> None:
    """Stop at syntax that we lack. `unquoted` is the text with its phrases blanked out."""
    for pattern, problem in _PATTERNS.items():
        found = pattern.search(unquoted)
        if found:
            problem = problem.format(where=option("where", "year>=2000"))
            raise QuerySyntaxError(text, found.start(), problem)
    for found in _FIELD_LIST.finditer(unquoted):
        if any(name in fields for name in found[1].lower().split(",")):
            # Indri's reference says "in all of these fields", and its wiki "in any of them".
            problem = "name one field at a time; for either of two, write #syn(word.f1 word.f2)"
            raise QuerySyntaxError(text, found.start(), problem)
    for found in _LOOSE_FIELD.finditer(unquoted):
        if found[1].lower() in fields:
            problem = f"write the word straight after {found[0]}, or leave the colon out"
            raise QuerySyntaxError(text, found.start(), problem)


def connective_places(words: Sequence[str]) -> list[int]:
    """Which of these neighbouring words join others as Lucene's operators do."""
    places = [
        place
        for place, word in enumerate(words[:-1])
        if word in CONNECTIVES and (place > 0 or word == "NOT")
    ]
    return [] if places and _is_prose_in_capitals(words) else places


def _is_prose_in_capitals(words: Sequence[str]) -> bool:
    """Old topics are typed in capitals. Unlike `NASA AND ESA`, they have words side by side."""
    in_capitals = all(word == word.upper() for word in words) and "&&" not in words
    return in_capitals and any(
        first.isupper() and second.isupper() and CONNECTIVES.keys().isdisjoint((first, second))
        for first, second in pairwise(words)
    )
