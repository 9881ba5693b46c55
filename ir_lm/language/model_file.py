"""The file that a model is saved in: named arrays and settings, checksummed and memory-mapped.

This module knows no kind of model. Each kind gives its own `ModelContents` and restores itself
from the opened file, whose setting `model` names the kind.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ir_lm.arrays import GenericArray
from ir_lm.formats.io.output import STANDARD_OUTPUT, check_output, check_same_kind
from ir_lm.formats.io.sources import PathLike, suffix_of
from ir_lm.formats.language.arpa import looks_like_arpa
from ir_lm.storage.files.arrayfile import MAGIC, ArrayFile, encode_arrays

FORMAT_VERSION = 1
_FILE_KIND = "language model"


class ModelContents(NamedTuple):
    """All that is saved of a model. The settings are stored as JSON."""

    arrays: Mapping[str, GenericArray]
    settings: Mapping[str, object]


def prefixed(prefix: str, arrays: Mapping[str, GenericArray]) -> dict[str, GenericArray]:
    """The arrays of one part of a model, under names such as `trie.word`."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def encode_model(contents: ModelContents) -> list[bytes | memoryview]:
    """The pieces of a model's file, to be written in order."""
    return encode_arrays(_FILE_KIND, FORMAT_VERSION, contents.arrays, contents.settings)


def open_model_file(path: PathLike) -> ArrayFile:
    """Map a saved model into memory, and check all of it against its checksums."""
    file = ArrayFile.open(Path(path), _FILE_KIND, FORMAT_VERSION)
    file.verify()
    return file


def is_arpa_destination(path: PathLike) -> bool:
    """Whether a model that is saved there is written as ARPA text."""
    return suffix_of(str(path)) == "arpa" or path == STANDARD_OUTPUT


def check_destination(path: PathLike) -> None:
    """Refuse a path that cannot be written, or whose file is anything but an earlier model."""
    check_output(path)
    check_same_kind(path, looks_like_arpa if is_arpa_destination(path) else _is_saved_model)


def _is_saved_model(head: bytes) -> bool:
    return head.startswith(MAGIC) and _FILE_KIND.encode() in head
