"""Which files of a folder or archive are documents, and what each is called."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from ir_lm.errors import InputError, notices
from ir_lm.formats.documents import detection
from ir_lm.formats.documents.options import COLLECTION_FORMATS, ReadOptions
from ir_lm.formats.io.index_names import LOCK_NAME, MANIFEST_NAME
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike
from ir_lm.messages import listed, shown

_README = re.compile(r"(?:^|/)(?:read_?me|licen[cs]e|copying)(?:\.[^/]*)?\Z", re.IGNORECASE)
_TOPICS_OR_JUDGEMENTS = re.compile(
    r"""(?:^|/)(?: (?:query|queries|topics)(?:[.-](?:text|dev|test|train))?(?:\.[^/]*)?
                 | (?=[^/]*qrel)[^/]*+(?:/[^/]*+)?
                 | [^/]*\.(?:qry|qry\.xml|rel|topics|dtd|readme) )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_CLUTTER = re.compile(r"(?:^|/)(?:\.(?!\.?/)|~\$|(?:__MACOSX|__pycache__)(?:/|\Z)|_SUCCESS\Z)")

# An index may be kept inside the folder that it indexes.
_INDEX_FILES = {MANIFEST_NAME, LOCK_NAME}

NOT_TEXT = "not text"
NOT_DOCUMENTS = "topics, judgements or notes that go with a collection"


@dataclass(frozen=True, slots=True)
class Entry:
    """A file to read."""

    path: str
    """Where it is, as messages say it."""
    label: str
    """Its path inside the folder or archive that it was found in, or else its name."""
    page_id: str
    """Its id, should it prove to be one document."""
    found: bool
    """Whether it was found in a folder or archive, not named by the user."""


def is_companion(label: str) -> bool:
    """Whether the name is that of topics, judgements or a README."""
    if detection.suffix_of(label) in ("md", "markdown", "html", "htm"):
        return _README.search(label) is not None
    return bool(_README.search(label) or _TOPICS_OR_JUDGEMENTS.search(label))


def is_wanted(label: str, options: ReadOptions) -> bool:
    def matches(patterns: Sequence[str]) -> bool:
        name = label.rpartition("/")[2]
        return any(fnmatchcase(label, each) or fnmatchcase(name, each) for each in patterns)

    if _CLUTTER.search(label) or matches(options.exclude):
        return False
    return not options.include or matches(options.include)


def notice_skipped(source: str, labels: Sequence[str], reason: str) -> None:
    if labels:
        notices.warning("%s: left out as %s: %s", source, reason, listed(labels, 5))


def readable(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 spelt out."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def find_entries(paths: Sequence[PathLike], options: ReadOptions) -> list[Entry]:
    entries: list[Entry] = []
    for path in [os.fspath(path) for path in paths]:
        if path == STANDARD_INPUT:
            entries.append(Entry(path, "stdin", "stdin", found=False))
        elif not os.path.exists(path):  # noqa: PTH110 (Path raises on a very long name)
            raise InputError(
                f"there is no file or folder {shown(path) if len(path) > 300 else path}"
            )
        elif Path(path).is_dir():
            entries += _folder_entries(path, options)
        else:
            entries.append(new_entry(path, Path(path).name, found=False))
    return _with_distinct_ids(entries)


def new_entry(path: str, label: str, *, found: bool) -> Entry:
    label = readable(label)
    return Entry(path, label, detection.without_suffix(label), found)


def _with_distinct_ids(entries: list[Entry]) -> list[Entry]:
    """Pages that would share an id keep their suffixes or, failing that, their whole paths."""
    for fuller in ("label", "path"):
        uses = Counter(entry.page_id for entry in entries)
        entries = [
            replace(entry, page_id=readable(getattr(entry, fuller)))
            if uses[entry.page_id] > 1
            else entry
            for entry in entries
        ]
    return entries


def _folder_entries(folder: str, options: ReadOptions) -> list[Entry]:
    entries = [
        new_entry(path, label, found=True)
        for path, label in _walk(folder)
        if is_wanted(label, options)
    ]
    if not options.include:
        entries = _without(entries, folder, NOT_TEXT, [e for e in entries if is_foreign(e.label)])
        companions = [entry for entry in entries if is_companion(entry.label)]
        if companions and _has_collection(entries, options):
            entries = _without(entries, folder, NOT_DOCUMENTS, companions)
    if not entries:
        raise InputError.at(folder, None, "the folder holds no files to read")
    return entries


def is_foreign(label: str) -> bool:
    return detection.suffix_of(label) in detection.FOREIGN_SUFFIXES


def _without(entries: list[Entry], folder: str, reason: str, skipped: list[Entry]) -> list[Entry]:
    notice_skipped(folder, [entry.label for entry in skipped], reason)
    unwanted = set(skipped)
    return [entry for entry in entries if entry not in unwanted]


def _walk(folder: str) -> Iterator[tuple[str, str]]:
    """Each file's path and label, in order. Links are followed, and no folder is seen twice."""
    seen: set[Path] = set()

    def refuse(error: OSError) -> None:
        raise InputError.at(error.filename, None, f"cannot be read: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if here.resolve() in seen or not _INDEX_FILES.isdisjoint(files):
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = sorted(name for name in folders if not _CLUTTER.search(name))
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        for name in sorted(files):
            path = here / name
            # A broken link is kept, to be reported; a pipe or socket would block.
            if path.is_file() or not path.exists():
                yield str(path), prefix + name


def _has_collection(entries: list[Entry], options: ReadOptions) -> bool:
    """Whether one of the largest files holds many documents. If none does, a README is a page."""
    if options.format:
        return options.format in COLLECTION_FORMATS
    others = [
        entry for entry in entries if not is_companion(entry.label) and Path(entry.path).exists()
    ]
    for entry in sorted(others, key=lambda entry: -Path(entry.path).stat().st_size)[:3]:
        start = detection.read_head(entry.path)
        if detection.container_format(entry.label, start):
            return True
        if detection.text_format(entry.label, start) in COLLECTION_FORMATS:
            return True
    return False
