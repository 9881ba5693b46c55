"""Printing results, with any control codes in users' text made harmless."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from ir_lm.display import printable, printable_json, text_table

if TYPE_CHECKING:
    from ir_lm.evaluation.tables import Table, TableFormat
    from ir_lm.ranking.results.hit import Hit
    from ir_lm.ranking.results.hits import Hits

_BOLD = "\x1b[1m"
_PLAIN = "\x1b[0m"
_UNDER_HIT = " " * 5


def print_lines(lines: Iterable[str]) -> None:
    """Print each text on a line of its own."""
    for line in lines:
        print(printable(line))


def print_json(value: object) -> None:
    """Print as JSON, with infinities as null."""
    # msgspec needs a hook for a subclass of str, such as a term.
    encoded = msgspec.json.encode(value, enc_hook=str.__str__)
    print(printable_json(msgspec.json.format(encoded).decode()))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns."""
    print(text_table(header, rows))


def print_figures(table: "Table", style: "TableFormat") -> None:
    """Print a table of evaluation figures in the style that `--table` names."""
    write = getattr(table, f"to_{style}")
    print(write(), end="")


def explained(hit: "Hit") -> dict[str, object]:
    """A hit for JSON, with the rows of its explanation and, beside them, the rest of that."""
    working = hit.explain().to_dict()
    return hit.to_dict() | {"explanation": working.pop("rows"), "working": working}


def _can_show_bold() -> bool:
    """Whether the output is a terminal that obeys escape codes, as Windows' old one does not."""
    if sys.platform == "win32" and sys.stdout.isatty():
        from rich.console import Console

        return not Console().legacy_windows
    return sys.stdout.isatty()


def print_hits(hits: "Hits", *, explain: bool = False, whole: bool = False) -> None:
    """Print each hit with its snippet, or whole. Matches are bold in a terminal, or bracketed."""
    from ir_lm.storage.segment.stored_text import STORED_TEXT

    marks = (_BOLD, _PLAIN) if _can_show_bold() else ("[", "]")
    has_text = hits.prepared.snapshot.has(STORED_TEXT)
    for hit in hits:
        title = " ".join(hit.title.split()) if has_text else ""
        print(printable(f"{hit.rank:>3}  {hit.score:9.4f}  {hit.id}  {title}").rstrip())
        if whole:
            for marked in hit.highlighted.values():
                text = marked.marked(*marks, partial(printable, keep_lines=True))
                print(textwrap.indent(f"{text}\n", _UNDER_HIT))
        snippet = hit.snippet if has_text and not whole else None
        if snippet is not None and snippet.text:
            print(_UNDER_HIT + snippet.marked(*marks, printable))
        if explain:
            print(textwrap.indent(f"{hit.explain()}\n", _UNDER_HIT))
