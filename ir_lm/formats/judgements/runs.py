"""Reading and writing runs: the ranked documents of each query."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, islice, pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ir_lm import progress
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.io.output import replacing
from ir_lm.formats.io.sources import Block, PathLike, open_text, opening_lines
from ir_lm.formats.judgements.columns import as_id
from ir_lm.formats.judgements.pairs import (
    COMMENT,
    Pair,
    as_number,
    named_pairs,
    object_pairs,
    plain_rows,
)
from ir_lm.formats.judgements.ranked_lists import RankedIds, RankedList, RunBuilder, pack

__all__ = ["RankedIds", "RankedList", "as_run", "looks_like_run", "read_run", "write_run"]

_SCORE_COLUMNS = ("score", "sim", "similarity", "rank")
# This much stays in the processor's cache while it is taken apart.
_PIECE_BYTES = 1 << 18
# Shorter rankings are not worth loading a kernel for.
_KERNEL_HITS = 100
_TREC_LINE = re.compile(rb"\s*\S+[ \t]+Q?0[ \t]+\S+[ \t]+[0-9]+(?:[ \t]+\S+){2}")
_UNWRITABLE = re.compile(r"[\s\0\ud800-\udfff]")


def read_run(path: PathLike, *, encoding: str = "utf-8") -> dict[str, RankedList]:
    """The ranking of each query, by score and then by id descending, as in trec_eval."""
    with open_text(path, encoding) as source, progress.task("Reading the run") as advance:
        if pairs := named_pairs(source, _SCORE_COLUMNS):
            return _from_pairs(pairs, source.name)
        first = next(plain_rows(enumerate(opening_lines(source.head))), None)
        if first and len(first[1]) == 3:
            return _from_pairs(_rank_pairs(source.lines(), source.name), source.name)
        run = RunBuilder(source.name)
        for block in source.blocks():
            _add_block(block, run)
            advance(len(block.lines))
    return run.finish()


def as_run(given: Any) -> Mapping[str, RankedIds]:
    """A run from a path, a DataFrame, named tuples, or a dict of hits, scores or id lists."""
    if isinstance(given, str | os.PathLike):
        return read_run(given)
    name = "the run"
    if hasattr(given, "ids"):
        raise InputError.at(name, None, "holds one query's hits; pass {query_id: hits}")
    if not isinstance(given, Mapping):
        return _from_pairs(object_pairs(given, _SCORE_COLUMNS, name), name)
    return dict(_by_query(given.items()))


def _by_query(given: Iterable[tuple[Any, Any]]) -> Iterator[tuple[str, RankedIds]]:
    """Each query's id as text, and its ranking."""
    seen = set()
    for key, hits in given:
        query = as_id(key, "the run", None)
        if query in seen:
            raise InputError.at("the run", None, f"has query {query!r} twice; keep one")
        seen.add(query)
        yield query, _as_ranked(query, hits)


def _as_ranked(query: str, hits: Any) -> RankedIds:
    name = f"the run's query {query}"
    if hasattr(type(hits), "ids") or hasattr(hits, "ids"):
        return hits  # type: ignore[no-any-return]
    if isinstance(hits, str | set | frozenset) or not isinstance(hits, Iterable):
        raise InputError.at(name, None, "needs a dict of scores or a list of ids, best first")
    rows = list(hits.items() if isinstance(hits, Mapping) else hits)
    if all(isinstance(row, tuple | list) and len(row) == 2 for row in rows):
        scores = [_score(score, name, None) for _, score in rows]
        rows = [document for document, _ in rows]
    else:
        scores = list(range(len(rows), 0, -1))
    ids = [row if type(row) is str else as_id(row, name, None) for row in rows]
    run = RunBuilder("the run")
    run.add(query, ids, scores, [None] * len(ids))
    return run.finish()[query]


def _add_block(block: Block, run: RunBuilder) -> None:
    data = block.data if block.data.isascii() else block.text().encode()
    start, line = 0, block.lines.start
    while start < len(data):
        end = data.find(b"\n", start + _PIECE_BYTES) + 1 or len(data)
        count = add_regular_lines(data[start:end], line, run)
        if not count:
            lines = data[start:end].decode().split("\n")[:-1]
            _add_pairs(_trec_pairs(enumerate(lines, line), run.source), run)
            count = len(lines)
        start, line = end, line + count


def _trec_pairs(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Pair]:
    for line, cells in plain_rows(lines):
        # With a space in an id, the rank would pass for the score.
        if len(cells) < 5 or not _is_number(cells[3]):
            found = f"found {len(cells)} columns" if len(cells) < 5 else "the rank is not a number"
            hint = "; this looks like judgements, which come first" if len(cells) == 4 else ""
            problem = f"expected 'query Q0 document rank score tag', but {found}{hint}"
            raise InputError.at(source, line, problem)
        yield Pair(line, cells[0], cells[2], "score", cells[4])


def _is_number(text: str) -> bool:
    return text.lstrip("+-").replace(".", "", 1).isdigit()


def _rank_pairs(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Pair]:
    """MS MARCO's `query document rank`. Only counting up tells ranks from scores or grades."""
    last: dict[str, int] = {}
    for line, cells in plain_rows(lines):
        rank = last[cells[0]] = last.get(cells[0], 0) + 1
        if cells[2:] != [str(rank)]:
            raise InputError.at(
                source,
                line,
                "expected 'query Q0 document rank score tag', or 'query document rank' with ranks"
                " counting from 1; for scores, add the header 'query_id doc_id score'",
            )
        yield Pair(line, cells[0], cells[1], "rank", rank)


def _score(value: Any, source: str, line: int | None) -> float:
    if math.isnan(score := as_number(value)):
        problem = f"a score must be a number, written like -12.5, not {value!r:.40}"
        raise InputError.at(source, line, problem)
    return score


def _add_pairs(pairs: Iterable[Pair], run: RunBuilder) -> None:
    source = run.source
    for query, group in groupby(pairs, key=lambda pair: pair.query):
        lines, _, ids, names, values = zip(*group, strict=True)
        if not (query and all(ids)):
            raise InputError.at(source, lines[ids.index("") if query else 0], "an id is empty")
        if None in names:
            raise InputError.at(source, lines[0], "needs a column named score or rank")
        sign = -1 if names[0] == "rank" else 1
        scores = [sign * _score(v, source, line) for v, line in zip(values, lines, strict=True)]
        run.add(query, ids, scores, lines)


def _from_pairs(pairs: Iterable[Pair], source: str) -> dict[str, RankedList]:
    run = RunBuilder(source)
    _add_pairs(pairs, run)
    return run.finish()


def looks_like_run(head: bytes) -> bool:
    return _TREC_LINE.match(head) is not None


def write_run(path: PathLike, rankings: Any, tag: str = "ir-lm") -> None:
    """Write a TREC run whose scores read back exactly. `-` is standard output.

    `rankings` is any run that `evaluate` takes, or `(query, hits)` pairs, which are written as
    they come. The file is replaced only when it is complete, and is compressed if its name says so.
    """
    if not tag or _UNWRITABLE.search(tag):
        raise ParameterError(f"a run's tag is one word, without white space; {tag!r} is not")
    with replacing(path) as file:
        for query, ranking in _rankings_to_write(rankings):
            _check_writable("query", query)
            if query.startswith(COMMENT):
                raise InputError(
                    f"the query id {query!r} cannot go into a run file, where a line that starts"
                    " with # is a comment; use ids that start otherwise"
                )
            file.write(_lines(query, ranking, tag))


def _rankings_to_write(given: Any) -> Iterable[tuple[str, RankedIds]]:
    if isinstance(given, Mapping):
        return _by_query(given.items())
    is_table_or_hits = hasattr(given, "columns") or hasattr(given, "ids")
    if is_table_or_hits or isinstance(given, str) or not isinstance(given, Iterable):
        return as_run(given).items()
    rest = iter(given)
    first = list(islice(rest, 1))
    rows = chain(first, rest)
    if all(isinstance(row, tuple | list) and len(row) == 2 for row in first):
        return _by_query(rows)
    return as_run(rows).items()


def _lines(query: str, ranking: RankedIds, tag: str) -> bytes | memoryview:
    scores = np.asarray(ranking.scores, np.float64)
    if len(scores) >= _KERNEL_HITS:
        from ir_lm.formats.judgements.run_lines import run_lines

        packed = bytes(getattr(ranking, "packed_ids", None) or pack(ranking.ids))
        if packed.isascii() or not _UNWRITABLE.search(
            packed.replace(b"\0", b"").decode(errors="surrogatepass")
        ):
            lines = run_lines(f"{query} Q0 ".encode(), packed, scores, f" {tag}\n".encode())
            if lines is not None:
                return lines
    ids = ranking.ids
    if not all(ids) or _UNWRITABLE.search("".join(ids)):
        for document in ids:
            _check_writable("document", document)
    if np.isnan(scores).any():
        raise InputError(f"query {query} has a score that is not a number")
    rows = enumerate(zip(ids, scores.tolist(), strict=True), 1)
    return "".join(
        [f"{query} Q0 {document} {rank} {score!r} {tag}\n" for rank, (document, score) in rows]
    ).encode()


def _check_writable(kind: str, identifier: str) -> None:
    if not identifier or _UNWRITABLE.search(identifier):
        raise InputError(
            f"the {kind} id {identifier!r} cannot go into a run file, whose columns are parted by"
            " white space; use ids without any"
        )


# Reading the lines of a well-formed run column by column, with no object for the unused ones.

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
