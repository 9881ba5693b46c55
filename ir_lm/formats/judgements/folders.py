"""Finding the topics and the judgements in a collection's folder, such as BEIR's or MTEB's."""

import re
from pathlib import Path

from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.io.collection_names import SPLITS, Role, role_of, words_of
from ir_lm.formats.io.sources import PathLike, without_compression
from ir_lm.messages import listed
from ir_lm.options import option

_SHARD = re.compile(r"-[0-9]+-of-[0-9]+.*")
"""As in Hugging Face's `test-00000-of-00002.parquet`."""


def files_of(role: Role, path: PathLike, split: str | None = None) -> list[PathLike]:
    """The path itself, or the file or the shards that a folder has for a split."""
    if not Path(path).is_dir():
        if split is not None and Path(path).exists():
            raise ParameterError(f"{option('split')} picks from a folder, but {path} is a file")
        return [path]
    files = files_by_label(role, Path(path))
    if not files:
        raise InputError.at(path, None, f"is a folder without {role}; name their file")
    wanted = split or "test"
    # BEIR's own names come first, as its folders often hold copies in other formats.
    beir_names = ("queries.jsonl", f"qrels/{wanted}.tsv")
    labels = [label for label in files if without_compression(label) in beir_names]
    names_split = re.compile(rf"(?<![a-z]){re.escape(wanted)}(?![a-z])", re.IGNORECASE)
    labels = labels or list(filter(names_split.search, files))
    if not labels and (role == "topics" or split is None):
        labels = [label for label in files if SPLITS.isdisjoint(words_of(label))]
    if len({_SHARD.sub("", label) for label in labels}) != 1:
        problem = f"has {'several' if labels else 'no'} files of {role} for the split {wanted!r}"
        cure = f"choose a {option('split')}, or name one of {listed(labels or files)}"
        raise InputError.at(path, None, f"{problem}; {cure}")
    return [files[label] for label in labels]


def files_by_label(role: Role, folder: Path) -> dict[str, Path]:
    """The files of one role in a folder and its subfolders, by their paths inside it."""
    top = folder.parent if folder.name in ("qrels", "queries") else folder
    paths = sorted([*folder.glob("[!.]*"), *folder.glob("[!.]*/[!.]*")])
    files = {path.relative_to(top).as_posix(): path for path in paths}
    labels = [label for label in files if role_of(label) == role]
    if role == "judgements" and not labels and (folder / "queries").is_dir():
        # MTEB keeps them in `data`.
        labels = [label for label in files if label.startswith("data/")]
    return {label: files[label] for label in labels if files[label].is_file()}
