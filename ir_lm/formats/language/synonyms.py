"""Lists of synonyms in Solr's format, which Elasticsearch reads too.

# A comment has a line of its own, since C# is a word.
tv, television, telly           each of them finds them all
laptop => laptop, notebook      the right side is searched for in place of the left
1\\,000, thousand                a backslash makes text of the next character
"""

import re
from typing import NamedTuple

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.sources import PathLike, read_lines, source_name

_ARROW = re.compile(r"(?<!\\)=>")
_ENTRY = re.compile(r"(?:\\.|[^,])+")
_ESCAPED = re.compile(r"\\(.)")


class SynonymRule(NamedTuple):
    """A query that has any of the typed entries searches for all of those sought."""

    typed: tuple[str, ...]
    sought: tuple[str, ...]


def read_synonym_rules(path: PathLike) -> tuple[SynonymRule, ...]:
    """The rule of each line."""
    name = source_name(path)
    rules = []
    for number, line in read_lines(path):
        if line.lstrip().startswith("#") or not _entries(line):
            continue
        sides = list(map(_entries, _ARROW.split(line)))
        if len(sides) > 2 or not all(sides):
            raise InputError.at(name, number, "needs one => with entries on both sides of it")
        if len(sides) == len(sides[0]) == 1:
            raise InputError.at(name, number, "has one entry; put commas between the synonyms")
        rules.append(SynonymRule(sides[0], sides[-1]))
    if not rules:
        notices.warning("%s holds no synonyms", name)
    return tuple(rules)


def _entries(text: str) -> tuple[str, ...]:
    entries = (_ESCAPED.sub(r"\1", entry).strip() for entry in _ENTRY.findall(text))
    return tuple(filter(None, entries))
