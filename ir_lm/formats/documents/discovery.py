"""Which files are to be read, of those that a user names and those in their folders.

A *page* is a file that is one document, and a *collection* is a file that holds many.
"""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from heapq import nlargest
from pathlib import Path

from ir_lm.errors import InputError, notices
from ir_lm.formats.documents import companions, registry
from ir_lm.formats.documents.companions import Evidence
from ir_lm.formats.documents.files import is_collection
from ir_lm.formats.documents.left_out import COMPANIONS, LeftOut
from ir_lm.formats.documents.listing import ListedFile, list_files
from ir_lm.formats.documents.naming import SourceFile, page_ids, portable, short_id
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.patterns import FilePatterns
from ir_lm.formats.io.collection_names import role_of
from ir_lm.formats.io.sources import STANDARD_INPUT, PathLike
from ir_lm.messages import listed, shown
from ir_lm.options import option

_FILES_PROBED = 5
"""How many of a folder's largest files are opened to see whether it holds a collection."""
_LONGEST_PATH_SHOWN = 300
"""A longer "path" is probably a document's text, and a message cuts it short."""


def find_files(paths: Sequence[PathLike], options: ReadOptions) -> list[SourceFile]:
    """List the files that a user named, and those to read in the folders that they named."""
    files: list[SourceFile] = []
    patterns = FilePatterns(options)
    folders = []
    named = [os.fspath(path) for path in paths]
    for path in _without_named_companions(named, options):
        if path == STANDARD_INPUT:
            files.append(SourceFile(path, "stdin", "stdin", found=False))
        elif not os.path.exists(path):  # noqa: PTH110 (Path raises on a very long name)
            name = shown(path) if len(path) > _LONGEST_PATH_SHOWN else path
            raise InputError(f"there is no file or folder {name}")
        elif Path(path).is_dir():
            folders.append(path)
            files += _files_in_folder(path, options, patterns)
        else:
            label = portable(Path(path).name)
            (page_id,) = page_ids([label], keep_suffixes=options.keep_suffixes)
            files.append(SourceFile(path, label, page_id, found=False))
    patterns.report(folders, (file.path for file in files))
    # Pages of several sources that would share an id keep their suffixes, or their whole paths.
    files = _with_shared_ids_replaced(files, lambda file: file.label)
    return _with_shared_ids_replaced(files, lambda file: portable(file.path))


def without_companions(
    files: list[ListedFile],
    options: ReadOptions,
    left_out: LeftOut,
    holds_many: Callable[[ListedFile], bool],
) -> list[ListedFile]:
    """Leave out a folder's topics, judgements and notes. `holds_many` tells a collection."""
    if options.include:
        return files
    conditions = [companions.left_out_beside(file.label) for file in files]
    if not any(conditions):
        return files
    judged = list(zip(files, conditions, strict=True))
    evidence = Evidence.NONE
    for shown_by_a_name in {companions.evidence_of(file.label, each) for file, each in judged}:
        evidence |= shown_by_a_name
    # Files are opened only if the names have left some companion in doubt.
    if any(Evidence.COLLECTION in each and not each & evidence for each in set(conditions)):
        others = [file for file, condition in judged if companions.is_likely_documents(condition)]
        if _has_collection(others, options, holds_many):
            evidence |= Evidence.COLLECTION
    kept = []
    for file, condition in judged:
        if condition and condition & evidence:
            left_out.add(file.label, COMPANIONS)
        else:
            kept.append(file)
    return kept


def probe(options: ReadOptions, file: ListedFile) -> bool:
    """Open a file of a folder to see whether it is a collection."""
    return is_collection(SourceFile(file.path, file.label, file.label, found=True), options)


def _without_named_companions(paths: list[str], options: ReadOptions) -> list[str]:
    """Leave out the topics and judgements that a wildcard such as `data/*` gives with a corpus."""
    if options.include or len(paths) == 1:
        return paths
    names = {path: Path(path).name for path in paths}
    if "corpus" not in map(role_of, names.values()):
        return paths
    left_out = LeftOut()
    for path, name in names.items():
        is_their_folder = name in ("queries", "qrels") and Path(path).is_dir()
        if is_their_folder or (companions.is_surely_companion(name) and Path(path).is_file()):
            left_out.add(path, COMPANIONS)
    left_out.report()
    return [path for path in paths if path not in left_out.because_of(COMPANIONS)]


def _files_in_folder(folder: str, options: ReadOptions, patterns: FilePatterns) -> list[SourceFile]:
    left_out = LeftOut()
    files = list_files(folder, options, patterns, left_out)
    files = without_companions(files, options, left_out, partial(probe, options))
    left_out.report(folder)
    if not files:
        patterns.report([folder])
        cure = f"; name any with {option('include')}" if left_out.because_of(COMPANIONS) else ""
        raise InputError.at(folder, None, f"the folder holds no files to read{cure}")
    labels = [file.label for file in files]
    ids = page_ids(labels, keep_suffixes=options.keep_suffixes)
    if not options.keep_suffixes:
        _notice_namesakes(folder, labels, ids)
    return [
        SourceFile(file.path, file.label, page_id, found=True, folder=folder)
        for file, page_id in zip(files, ids, strict=True)
    ]


def _notice_namesakes(folder: str, labels: list[str], ids: list[str]) -> None:
    """Name the pages whose short ids have gone to other files, since judgements may use those."""
    whole = set(labels).intersection(ids)
    namesakes = sorted(label for label in whole if short_id(label) != label)
    pages = [label for label in namesakes if not companions.is_named_as_collection(label)]
    if pages:
        notices.warning(
            "%s: these keep their suffixes in their ids, as other files have the same names: %s",
            folder,
            listed(pages, 5),
        )


def _has_collection(
    files: list[ListedFile], options: ReadOptions, holds_many: Callable[[ListedFile], bool]
) -> bool:
    """Whether one of the largest files that may hold many documents does so."""
    if options.format:
        return bool(files) and not registry.format_named(options.format).one_document
    candidates = [file for file in files if not companions.is_named_as_page(file.label)]
    largest = nlargest(_FILES_PROBED, candidates, key=lambda file: file.stamp.size)
    return any(map(holds_many, largest))


def _with_shared_ids_replaced(
    files: list[SourceFile], fuller_id: Callable[[SourceFile], str]
) -> list[SourceFile]:
    uses = Counter(file.page_id for file in files)
    return [
        replace(file, page_id=fuller_id(file)) if uses[file.page_id] > 1 else file for file in files
    ]
