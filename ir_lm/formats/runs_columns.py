"""Reading the lines of a well-formed run column by column, with no object for the unused ones."""

from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from ir_lm.formats.pairs import COMMENT
from ir_lm.formats.runs_order import RunBuilder

_COLUMNS = 6
_QUERY, _DOCUMENT, _RANK, _SCORE = 0, 2, 3, 4
_WIDEST = 256
_SPACE, _LINE_FEED, _COMMA, _ZERO = b" \n,0"
_decode_floats = msgspec.json.Decoder(list[float]).decode


def add_regular_lines(data: bytes, first_line: int, run: RunBuilder) -> int:
    """Add lines of valid UTF-8 and count them. Unless all are plain TREC lines, add none."""
    if b'"' in data:
        return 0
    text = np.frombuffer(b" " + data + b" " * _WIDEST, np.uint8)
    is_blank = text <= _SPACE
    edges = np.flatnonzero(is_blank[1:] != is_blank[:-1]) + 1
    line_ends = np.flatnonzero(text == _LINE_FEED)
    count = len(line_ends)
    if len(edges) != 2 * _COLUMNS * count:
        return 0
    controls = np.count_nonzero(text < _SPACE) - count
    if controls and controls != data.count(b"\t"):  # The others belong to ids, and are not blank.
        return 0
    starts, ends = edges.reshape(count, _COLUMNS, 2).T
    if (ends[-1] > line_ends).any() or (starts[0, 1:] < line_ends[:-1]).any():
        return 0
    if (text[starts[_RANK]] - _ZERO > 9).any() or (ends[_SCORE] - starts[0]).max() >= _WIDEST:
        return 0
    queries, documents, numbers = (
        _padded(text, starts[column], ends[column]) for column in (_QUERY, _DOCUMENT, _SCORE)
    )
    numbers[:-1, -1] = _COMMA
    try:
        scores = _decode_floats(b"[%b]" % numbers.tobytes())
    except (msgspec.DecodeError, RecursionError):
        return 0
    keys = queries.view(f"S{queries.shape[1]}").ravel()
    firsts = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist()]
    ids, names = documents.tobytes().decode().split(), keys[firsts].tobytes().decode().split()
    if not (len(ids) == len(scores) == count and len(names) == len(firsts)):
        return 0
    if any(name.startswith(COMMENT) or name.endswith((",", ";")) for name in names):
        return 0
    for name, (start, end) in zip(names, pairwise([*firsts, count]), strict=True):
        lines = range(first_line + start, first_line + end)
        run.add(name, ids[start:end], scores[start:end], lines)
    return count


def _padded(
    text: NDArray[np.uint8], starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> NDArray[np.uint8]:
    """A row of bytes for each word, filled up with at least one space."""
    lengths = ends - starts
    width = int(lengths.max()) + 1
    windows = np.ndarray(len(text) - width + 1, f"V{width}", text, strides=(1,))
    rows = windows[starts].view(np.uint8).reshape(-1, width)
    in_word = np.tri(width, k=-1, dtype=np.uint8).take(lengths, axis=0)
    padded: NDArray[np.uint8] = np.maximum(rows * in_word, np.uint8(_SPACE))
    return padded
