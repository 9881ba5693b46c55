"""Which files of a folder or archive are documents, and what each is called.

A *page* is a file that is one document, and a *collection* is a file that holds many. A
*companion* is a file named like the topics, judgements or README that come with a collection.
Beside a collection it is left out, but among pages it is one more page.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from ir_lm.errors import InputError, notices
from ir_lm.formats.documents import detection, registry
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io.index_names import LOCK_NAME, MANIFEST_NAME
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike, read_head, suffix_of
from ir_lm.messages import listed, shown

NOT_TEXT = "not text"
NOT_DOCUMENTS = "topics, judgements or notes that go with a collection"

_README = re.compile(r"(?:^|/)(?:read_?me|licen[cs]e|copying)(?:\.[^/]*)?\Z", re.IGNORECASE)
_TOPICS_OR_JUDGEMENTS = re.compile(
    r"""(?:^|/)(?:
        (?:query|queries|topics)(?:[.-](?:text|dev|test|train))?(?:\.[^/]*)?  # queries.dev.tsv
      | (?=[^/]*qrel)[^/]*+(?:/[^/]*+)?                                       # qrels/test.tsv
      | [^/]*\.(?:qry|qry\.xml|rel|topics|dtd|readme)                         # cran.qry
    )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
# Hidden files, Office's lock files, and what macOS, Python and Spark leave behind.
_CLUTTER = re.compile(r"(?:^|/)(?:\.(?!\.?/)|~\$|(?:__MACOSX|__pycache__)(?:/|\Z)|_SUCCESS\Z)")
# An index may be kept inside the folder that it indexes.
_INDEX_FILES = {MANIFEST_NAME, LOCK_NAME}

_FILES_PROBED = 3
"""How many of a folder's largest files are opened to see whether it holds a collection."""
_LONGEST_PATH_SHOWN = 300
"""A longer "path" is probably a document's text, and a message cuts it short."""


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

    @classmethod
    def labelled(cls, path: str, label: str, *, found: bool) -> "SourceFile":
        """Describe a file whose page id is its label without the suffix."""
        label = _readable(label)
        return cls(path, label, detection.without_suffix(label), found)


def find_files(paths: Sequence[PathLike], options: ReadOptions) -> list[SourceFile]:
    """List the files that a user named, and those to read in the folders that they named."""
    files: list[SourceFile] = []
    for given in paths:
        path = os.fspath(given)
        if path == STANDARD_INPUT:
            files.append(SourceFile(path, "stdin", "stdin", found=False))
        elif not os.path.exists(path):  # noqa: PTH110 (Path raises on a very long name)
            name = shown(path) if len(path) > _LONGEST_PATH_SHOWN else path
            raise InputError(f"there is no file or folder {name}")
        elif Path(path).is_dir():
            files += _files_in_folder(path, options)
        else:
            files.append(SourceFile.labelled(path, Path(path).name, found=False))
    # Pages that would share an id keep their suffixes or, failing that, their whole paths.
    files = _with_shared_ids_replaced(files, lambda file: file.label)
    return _with_shared_ids_replaced(files, lambda file: _readable(file.path))


def is_wanted(label: str, options: ReadOptions) -> bool:
    """Whether a file of a folder or archive is no clutter, and passes the user's patterns."""
    if _CLUTTER.search(label) or _matches_any(label, options.exclude):
        return False
    return not options.include or _matches_any(label, options.include)


def is_companion(label: str) -> bool:
    """Whether the name is that of topics, judgements or a README."""
    if _README.search(label):
        return True
    if not _TOPICS_OR_JUDGEMENTS.search(label):
        return False
    format = registry.format_with_suffix(suffix_of(label))
    return not (format and format.one_document)  # `queries.md` is a page about queries.


def notice_left_out(source: str, labels: Sequence[str], reason: str) -> None:
    """Tell the user which files of a folder or archive are not read, if there are any."""
    if labels:
        notices.warning("%s: left out as %s: %s", source, reason, listed(labels, 5))


def _matches_any(label: str, patterns: Sequence[str]) -> bool:
    name = label.rpartition("/")[2]
    return any(fnmatchcase(label, pattern) or fnmatchcase(name, pattern) for pattern in patterns)


def _readable(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 spelt out."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def _with_shared_ids_replaced(
    files: list[SourceFile], fuller_id: Callable[[SourceFile], str]
) -> list[SourceFile]:
    uses = Counter(file.page_id for file in files)
    return [
        replace(file, page_id=fuller_id(file)) if uses[file.page_id] > 1 else file for file in files
    ]


def _files_in_folder(folder: str, options: ReadOptions) -> list[SourceFile]:
    files = [
        SourceFile.labelled(path, label, found=True)
        for path, label in _walk(folder)
        if is_wanted(label, options)
    ]
    if not options.include:  # What the user asks for is read, whatever it looks like.
        foreign = [file for file in files if detection.is_foreign(file.label)]
        files = _without(files, foreign, folder, NOT_TEXT)
        companions = [file for file in files if is_companion(file.label)]
        if companions and _has_collection(files, options):
            files = _without(files, companions, folder, NOT_DOCUMENTS)
    if not files:
        raise InputError.at(folder, None, "the folder holds no files to read")
    return files


def _without(
    files: list[SourceFile], left_out: list[SourceFile], folder: str, reason: str
) -> list[SourceFile]:
    notice_left_out(folder, [file.label for file in left_out], reason)
    unwanted = set(left_out)
    return [file for file in files if file not in unwanted]


def _walk(folder: str) -> Iterator[tuple[str, str]]:
    """Each file's path and label, in order. Links are followed, and no folder is seen twice."""
    seen: set[Path] = set()

    def refuse(error: OSError) -> None:
        raise InputError.at(error.filename, None, f"cannot be read: {error.strerror}")

    # os.walk goes into those folders that are left in the list which it gave.
    for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if here.resolve() in seen or not _INDEX_FILES.isdisjoint(names):
            subfolders.clear()
            continue
        seen.add(here.resolve())
        subfolders[:] = sorted(name for name in subfolders if not _CLUTTER.search(name))
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        for name in sorted(names):
            path = here / name
            # A broken link is kept, to be reported; a pipe or socket would block.
            if path.is_file() or not path.exists():
                yield str(path), prefix + name


def _has_collection(files: list[SourceFile], options: ReadOptions) -> bool:
    """Whether one of the largest files that are not companions holds many documents."""
    if options.format:
        return not registry.format_named(options.format).one_document
    others = [file for file in files if not is_companion(file.label) and Path(file.path).exists()]
    others.sort(key=lambda file: Path(file.path).stat().st_size, reverse=True)
    return any(
        detection.holds_many_documents(file.label, read_head(file.path))
        for file in others[:_FILES_PROBED]
    )
