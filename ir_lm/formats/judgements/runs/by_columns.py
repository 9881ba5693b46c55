"""Reading the lines of a well-formed TREC run column by column, with NumPy.

Splitting every line in Python would make six strings a line, of which only one is kept. Here the
words' edges are found in the bytes, and each of the three columns that matter is cut out whole:

    7 Q0 d12 1 -20.5 tag          queries  "7 7 "
    7 Q0 d3 2 -21 tag             ids      "d12 d3  "
                                  scores   "-20.5,-21   ", which a JSON parser reads

Anything unusual is declined, and left to the table reader.
"""

import msgspec
import numpy as np

from ir_lm.arrays import Int64Array, UInt8Array
from ir_lm.formats.io.columns import Columns, InputTable
from ir_lm.formats.io.layout import BLANKS
from ir_lm.formats.io.sources import LineBlock
from ir_lm.formats.judgements.inputs import COMMENT
from ir_lm.records import Origin

_COLUMNS = 6
_QUERY, _Q0, _DOCUMENT, _RANK, _SCORE, _TAG = range(_COLUMNS)
_WIDEST = 256
"""Every word is padded to the longest of its column, so one very long word would cost memory."""
_SPACE, _LINE_FEED, _COMMA, _ZERO = b" \n,0"
_decode_floats = msgspec.json.Decoder(list[float]).decode


def regular_table(block: LineBlock) -> InputTable | None:
    """Read the queries, documents and scores of a block, if all its lines are plain TREC lines."""
    # Decoding checks the bytes, and drops byte-order marks.
    data = block.data if block.data.isascii() else block.text().encode()
    # With blanks at both ends, every word has two edges and room to be padded.
    text = np.frombuffer(b" " + data + b" " * _WIDEST, np.uint8)
    edges = _word_edges(text, data)
    if edges is None:
        return None
    starts, ends = edges
    count = len(block.lines)
    scores = _parse_scores(_padded(text, starts[_SCORE], ends[_SCORE]))
    ids = _padded(text, starts[_DOCUMENT], ends[_DOCUMENT]).tobytes().decode().split()
    queries = _queries(_padded(text, starts[_QUERY], ends[_QUERY]))
    # A word with white space beyond ASCII, or a score with a comma, has come apart.
    if not len(queries) == len(ids) == len(scores) == count:
        return None
    if (text[starts[_QUERY]] == ord(COMMENT)).any():
        return None
    columns: Columns = {"query": queries, "document": ids, "score": scores}
    return InputTable(columns, count, Origin(block.source, block.lines), BLANKS)


def _word_edges(text: UInt8Array, data: bytes) -> tuple[Int64Array, Int64Array] | None:
    """Where the words start and end, by column and line, or None unless the lines are regular."""
    is_blank = text <= _SPACE
    edges = np.flatnonzero(is_blank[1:] != is_blank[:-1]) + 1
    line_ends = np.flatnonzero(text == _LINE_FEED)
    count = len(line_ends)
    if len(edges) != 2 * _COLUMNS * count:
        return None
    # Control codes other than tabs belong to ids, and must not be taken for blanks.
    controls = np.count_nonzero(text < _SPACE) - count
    if controls and controls != data.count(b"\t"):
        return None

    starts, ends = edges.reshape(count, _COLUMNS, 2).T
    # The total is right, but one line could have seven words and another five.
    if (ends[_TAG] > line_ends).any() or (starts[_QUERY, 1:] < line_ends[:-1]).any():
        return None
    # Bytes are unsigned, so one below "0" wraps round to a large number.
    if (text[starts[_RANK]] - _ZERO > 9).any():
        return None
    if (ends[_SCORE] - starts[_QUERY]).max() >= _WIDEST:
        return None
    return starts, ends


def _padded(text: UInt8Array, starts: Int64Array, ends: Int64Array) -> UInt8Array:
    """A row of bytes for each word, filled up with at least one space."""
    lengths = ends - starts
    width = int(lengths.max()) + 1
    # A view whose item i is the `width` bytes from byte i, so that one look-up copies a row.
    slices = np.ndarray(len(text) - width + 1, f"V{width}", text, strides=(1,))
    rows = slices[starts].view(np.uint8).reshape(-1, width)
    # Row n of the triangle is n ones and then zeros.
    is_in_word = np.tri(width, k=-1, dtype=np.uint8).take(lengths, axis=0)
    padded: UInt8Array = np.maximum(rows * is_in_word, np.uint8(_SPACE))
    return padded


def _parse_scores(words: UInt8Array) -> list[float]:
    """The padded words as numbers, or nothing if any is not a number as JSON writes them."""
    words[:-1, -1] = _COMMA
    try:
        return _decode_floats(b"[%b]" % words.tobytes())
    except (msgspec.DecodeError, RecursionError):
        return []


def _queries(words: UInt8Array) -> list[str]:
    """The padded words as strings, of which lines that follow each other share one."""
    keys = words.view(f"S{words.shape[1]}").ravel()
    first_rows = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    queries = keys[first_rows].tobytes().decode().split()
    if len(queries) != len(first_rows):
        return []
    repeats = np.diff(first_rows, append=len(keys))
    shared: list[str] = np.array(queries, object).repeat(repeats).tolist()
    return shared
