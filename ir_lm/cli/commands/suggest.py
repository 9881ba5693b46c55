"""`ir-lm suggest`: queries from the collection's own phrases."""

from typing import Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import JsonOption
from ir_lm.cli.output import print_json, printable
from ir_lm.errors import notices


def suggest(
    index: str,
    text: str,
    /,
    *,
    n: Annotated[int, Parameter(name=["-n", "-k"])] = 10,
    group: bool = False,
    as_json: JsonOption = False,
) -> None:
    """Complete a query, or group its keywords, with the collection's own phrases.

    Parameters
    ----------
    index
        The index's folder.
    text
        What is typed so far. End it with a space to say that its last word is finished.
    n
        The most suggestions to print.
    group
        Only group the words, given in any order, and print one phrase or word a line.
    """
    from ir_lm.index import Index

    opened = Index.open(index)
    lines = opened.group_keywords(text) if group else opened.suggest(text, n)
    if not lines:
        notices.warning("the collection has no phrase that goes on from this")
    if as_json:
        print_json(lines)
    else:
        for line in lines:
            print(printable(line))
