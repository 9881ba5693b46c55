"""The one place that knows older formats. It presents their files as those of the current format.

It works in memory and writes nothing, so an old index can be read where it cannot be written. A
commit writes a current manifest but keeps the old segments that it does not merge, so each file is
upgraded by its own version.

Format 1 differs from format 2 in these ways:

- Its manifest has a switch, `minimal`, in place of a list of components, and no order of fields.
- Three arrays of the postings have other names.
- A segment records no order of fields apart from its columns, which are in order of arrival.
- Each token takes 32 bits.
- A segment may give one field many columns.
- Its deletions have a flag for every document, and the counts that are left for every term.
- No stored text is abridged, and a chunk lacks the two items for that. Their defaults serve.
- It lists bulky metadata in full. The current reader takes that as it is.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np

from ir_lm.arrays import GenericArray, UInt32Array, frozen
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.files.manifest import FileEntry, FileListing, Manifest, decode_manifest, unseal
from ir_lm.storage.segment.deletions import listed_frequencies
from ir_lm.storage.segment.fields import align_fields, arrange, in_column_order
from ir_lm.storage.segment.postings.frequencies import read_frequencies, read_repeats
from ir_lm.storage.segment.token_codes import SAME_NUMBERS, TOKEN_ARRAYS, encode_tokens
from ir_lm.storage.tallies import added_up

_MINIMAL_COMPONENTS_1 = ["postings", "ids"]
_FULL_COMPONENTS_1 = ["postings", "ids", "positions", "metadata", "stored_text"]
_RENAMED_SINCE_1 = {
    "cell_starts": "block_starts",
    "cell_peaks": "block_max_counts",
    "posting_windows": "posting_blocks",
}


class _Settings1(msgspec.Struct):
    analyzer: dict[str, Any]
    minimal: bool


class _Manifest1(FileListing, frozen=True):
    settings: _Settings1


def read_manifest(data: bytes, folder: Folder) -> Manifest:
    """The manifest that these bytes hold, in whichever version."""
    version, content = unseal(data, folder)
    if version > 1:
        return decode_manifest(content, Manifest, folder)
    old = decode_manifest(content, _Manifest1, folder)
    return Manifest(
        segments=old.segments,
        statistics=old.statistics,
        analyzer=old.settings.analyzer,
        components=_MINIMAL_COMPONENTS_1 if old.settings.minimal else _FULL_COMPONENTS_1,
        field_order=[],
    )


def load_segment(folder: Folder, entry: FileEntry) -> ArrayFile:
    """A segment's file, with the arrays and settings of the current format."""
    file = folder.load(entry)
    if file.version == 1:
        _upgrade_segment_1(file)
    return file


def load_deletions(folder: Folder, entry: FileEntry, segment: ArrayFile) -> ArrayFile:
    """The file of a segment's deletions, with the arrays of the current format."""
    file = folder.load(entry)
    if file.version == 1:
        sizes = {"dead_documents": file.size_of("dead"), "lost_frequencies": file.size_of("dead")}
        file.derive(sizes, partial(_list_the_dead, segment))
        # Only a writer needs these, and they take a sort.
        file.derive({"lost_repeats": file.size_of("dead")}, partial(_subtract_repeats, segment))
    return file


def _list_the_dead(segment: ArrayFile, file: ArrayFile) -> Mapping[str, GenericArray]:
    lost = listed_frequencies(read_frequencies(segment) - read_frequencies(file))
    dead = np.flatnonzero(file.read("dead", np.bool_))
    return {"dead_documents": dead.astype(np.uint32), "lost_frequencies": lost}


def _subtract_repeats(segment: ArrayFile, file: ArrayFile) -> Mapping[str, GenericArray]:
    rows = np.concatenate([read_repeats(segment), read_repeats(file) * [1, 1, -1]])
    return {"lost_repeats": added_up(rows, keys=2).astype(np.uint32)}


def _upgrade_segment_1(file: ArrayFile) -> None:
    file.rename(_RENAMED_SINCE_1)
    columns = file.settings["fields"]
    file.settings["field_order"] = list(dict.fromkeys(columns))
    if "tokens" not in file:
        return
    # Encoding copies every token, so it waits until the positions are first needed.
    sizes = dict.fromkeys(TOKEN_ARRAYS, 0) | {"token_codes": file.size_of("tokens") // 2}
    if len(set(columns)) < len(columns):
        sizes["field_bounds"] = file.size_of("field_bounds")
        file.rename({"field_bounds": "unfolded_bounds"})
        file.settings["fields"] = in_column_order(columns)
    file.derive(sizes, partial(_encode_positions, columns))


def _encode_positions(columns: Sequence[str], file: ArrayFile) -> Mapping[str, GenericArray]:
    """A segment's tokens as codes, and new bounds if those gave a field several columns."""
    tokens = file.read("tokens", np.uint32)
    if "unfolded_bounds" not in file:
        return encode_tokens(tokens, SAME_NUMBERS).arrays()
    tokens = tokens.copy()
    bounds = _fold_columns(tokens, columns, file)
    return {**encode_tokens(tokens, SAME_NUMBERS).arrays(), "field_bounds": frozen(bounds)}


def _fold_columns(tokens: UInt32Array, columns: Sequence[str], file: ArrayFile) -> UInt32Array:
    """Move the tokens so that each field has one column, and return their new bounds."""
    old_bounds = file.read("unfolded_bounds", np.uint32)
    # The kernel that moves the tokens checks no bounds, and `verify` comes here before its checks.
    rises = (old_bounds[:, :-1] <= old_bounds[:, 1:]).all()
    if old_bounds.shape[1] != len(columns) + 1 or not rises or old_bounds.max() > len(tokens):
        raise file.damaged("its fields do not agree with the rest")
    fields, (run,) = align_fields([(columns, np.diff(old_bounds))])
    bounds = np.zeros((len(old_bounds), len(fields) + 1), np.uint32)
    arrange(tokens, run, old_bounds[:, 0].astype(np.int64), bounds)
    return bounds
