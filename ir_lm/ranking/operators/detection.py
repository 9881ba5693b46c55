"""Noticing Indri's operators in queries that are about to be read as plain words."""

import re
from collections.abc import Iterable

from ir_lm.errors import InputError
from ir_lm.options import option

_OPERATOR = re.compile(
    r"""
    # Indri's own words, perhaps with a field or options: #combine[title]( or Galago's #od:1(
      \#(?:combine|wsum|wand|w?syn|filre[qj]|scoreif(?:not)?|sdm|od\d*|uw\d*)
        (?:\[[^\s\#\]]*+\]|:[^\s\#(]*+)?\s*+\(
    | \#weight(?:\[[^\s\#\]]*+\])?\s*+\((?=\s*+[-.\d])
    # These could be hashtags before a remark, so they count only without a space.
    | \#(?:and|or|not|max|sum|band|term|prior|less|greater|between|equals|date[a-z]*+|base64)\(
    # People write "#1 (in sales)" and "#1(2010)", so a window has no space, and two words.
    | \#\d++\((?=\s*+[^\s()\#]++\s++[^\s)])
    """,
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)


def evident_operator(query: object) -> str | None:
    """The first thing in a query that is evidently one of Indri's operators, such as `#uw8(`."""
    if not isinstance(query, str) or "#" not in query:
        return None
    found = _OPERATOR.search(query)
    return found[0] if found else None


def check_plain(queries: Iterable[tuple[object, object]]) -> None:
    """Stop if any of these (id, query) pairs is written with operators.

    It is for batches whose caller has not said whether to read operators. Nobody looks at each
    of their results, so a notice would not be seen.
    """
    for name, query in queries:
        # Few queries have the sign, and it is quicker to look for than to call.
        if isinstance(query, str) and "#" in query and (operator := evident_operator(query)):
            raise InputError(
                f"query {name} is written with operators, such as {operator:.40}…); read them with"
                f" {option('operators', True)}, or as plain words with {option('operators', False)}"
            )


def plain_notice(query: object) -> str | None:
    """What to tell someone whose one query has operators, and was read as plain words."""
    operator = evident_operator(query)
    if not operator:
        return None
    return f"{operator:.40}…) was read as plain words; {option('operators', True)} reads it"
