"""What a file is called: its label, and its id if it is one document."""

import os
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ir_lm.formats.io.sources import suffix_of, without_compression

# Judgements refer to ids, so this list never changes. Any other format keeps its suffix, and so a
# PDF or a Word file can appear beside a page of the same name without touching that page's id.
_DROPPED_SUFFIXES = """
    md markdown txt text rst html htm xhtml xml sgml sgm
    jsonl ndjson jsonlines json tsv tab csv parquet pq trec
"""
_PRECEDENCE = {suffix: rank for rank, suffix in enumerate(_DROPPED_SUFFIXES.split())}


class Stamp(NamedTuple):
    """What the file system says of a file. An edit changes at least one of these."""

    size: int
    modified: int
    """In nanoseconds. Programs can set it back, as those that copy or unpack do."""
    status_changed: int
    """In nanoseconds. No program can set it back, but Windows does not tell it, and has 0."""

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        """Take the stamp from what `stat` returns."""
        # On Windows, `stat` and `fstat` put different times into this field.
        status_changed = 0 if sys.platform == "win32" else status.st_ctime_ns
        return cls(status.st_size, status.st_mtime_ns, status_changed)


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file to read.

    In the folder `notes`, the file `birds/owl.md` has the path `notes/birds/owl.md`, the label
    `birds/owl.md` and the page id `birds/owl`.
    """

    path: str
    """Where it is, as messages say it."""
    label: str
    """Its path inside the folder or archive that it was found in, or else its name."""
    page_id: str
    """Its id, should it prove to be one document."""
    found: bool
    """Whether it was found in a folder or archive, not named by the user."""
    folder: str | None = None
    """The folder that the label starts from, unless the file is on its own or in an archive."""


def portable(name: str) -> str:
    """Spell a path alike on every system.

    Its parts are joined by `/`, its accents are composed (macOS may store them apart), and any
    bytes that are not UTF-8 are spelt out.
    """
    name = name.replace(os.sep, "/")
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def short_id(label: str) -> str:
    """Drop a label's suffix if it is one of those that ids leave out, so `v1.2` stays whole."""
    name = without_compression(label)
    return name.rpartition(".")[0] if suffix_of(label) in _PRECEDENCE else name


def page_ids(labels: Sequence[str], *, keep_suffixes: bool) -> list[str]:
    """Give each of a folder's files its id as a page.

    Of files that differ only in a dropped suffix, one has the short id and the rest their labels.

    >>> page_ids(["a.html", "a.md", "a.pdf", "b.txt"], keep_suffixes=False)
    ['a.html', 'a', 'a.pdf', 'b']
    """
    if keep_suffixes:
        return list(labels)
    ids = list(map(short_id, labels))
    if len(set(ids)) == len(ids):
        return ids

    def claim(number: int) -> tuple[int, int, int]:
        # Shorter ids go first, since the label `a.txt` may be the short id of `a.txt.md`.
        label = labels[number]
        return len(ids[number]), _PRECEDENCE.get(suffix_of(label), -1), len(label)

    taken = set()
    for number in sorted(range(len(ids)), key=claim):
        if ids[number] in taken:
            ids[number] = labels[number]
        taken.add(ids[number])
    return ids
