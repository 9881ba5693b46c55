"""Reading a run, which is the ranked documents of each query, from a file or from objects."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from ir_lm import progress
from ir_lm.errors import InputError
from ir_lm.formats.io.sources import LineBlock, PathLike, TextSource, open_text, opening_lines
from ir_lm.formats.judgements.columns import as_id
from ir_lm.formats.judgements.pairs import Pair, as_number, named_pairs, object_pairs, plain_rows
from ir_lm.formats.judgements.ranked_lists import RankedIds, RankedList, RunBuilder
from ir_lm.formats.judgements.runs.by_columns import add_regular_lines

_SCORE_COLUMNS = ("score", "sim", "similarity", "rank")
_PIECE_BYTES = 1 << 17
"""How much is taken apart at once. Smaller pieces take more calls of NumPy. The arrays of larger
ones leave the processor's cache, and their memory is asked of the system afresh each time."""
_THE_RUN = "the run"
"""What messages call a run that has no file."""


def read_run(path: PathLike, *, encoding: str = "utf-8") -> dict[str, RankedList]:
    """Read a run in TREC's or MS MARCO's format, as a table with a header, or as JSON.

    Parameters
    ----------
    path
        The file, which may be compressed, or `-` for standard input.
    encoding
        The encoding of the file.

    Returns
    -------
    dict
        For each query, a mapping from each document to its score, which also has `ids` and
        `scores`. The order is trec_eval's: by score, and then by id descending.

    Examples
    --------
    >>> from ir_lm import read_run, write_run
    >>> write_run("mine.run", {"7": {"a": -2.5, "b": -1.25}})
    >>> run = read_run("mine.run")
    >>> run["7"].ids, run["7"]["a"]
    (['b', 'a'], -2.5)
    """
    with open_text(path, encoding) as source, progress.task("Reading the run") as advance:
        pairs = named_pairs(source, _SCORE_COLUMNS)
        if pairs is None and _has_three_columns(source):
            pairs = _ms_marco_pairs(source)
        if pairs is not None:
            return _from_pairs(pairs, source.name)
        run = RunBuilder(source.name)
        for block in source.blocks():
            _add_trec_block(block, run)
            advance(len(block.lines))
    return run.finish()


def _has_three_columns(source: TextSource) -> bool:
    _, cells = next(plain_rows(enumerate(opening_lines(source.head))), (0, []))
    return len(cells) == 3


def _ms_marco_pairs(source: TextSource) -> Iterator[Pair]:
    """Lines of `query document rank`. Only counting up tells ranks from scores or grades."""
    last_ranks: dict[str, int] = {}
    for line, cells in plain_rows(source.lines()):
        query = cells[0]
        rank = last_ranks.get(query, 0) + 1
        if len(cells) != 3 or cells[2] != str(rank):
            raise InputError.at(
                source.name,
                line,
                "expected 'query Q0 document rank score tag', or 'query document rank' with ranks"
                " counting from 1; for scores, add the header 'query_id doc_id score'",
            )
        last_ranks[query] = rank
        yield line, query, cells[1], "rank", rank


def _add_trec_block(block: LineBlock, run: RunBuilder) -> None:
    """Add TREC lines a piece at a time: by columns, or line by line if the piece is irregular."""
    # Decoding checks the bytes, and drops byte-order marks.
    data = block.data if block.data.isascii() else block.text().encode()
    start = 0
    first_line = block.lines.start
    while start < len(data):
        line_end = data.find(b"\n", start + _PIECE_BYTES)
        end = len(data) if line_end < 0 else line_end + 1
        piece = data[start:end]
        count = add_regular_lines(piece, first_line, run)
        if count == 0:
            lines = piece.decode().split("\n")[:-1]
            _add_pairs(_trec_pairs(enumerate(lines, first_line), run.source), run)
            count = len(lines)
        start = end
        first_line += count


def _trec_pairs(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Pair]:
    """Lines of `query Q0 document rank score tag`, where the tag may be missing."""
    expected = "expected 'query Q0 document rank score tag'"
    for line, cells in plain_rows(lines):
        if len(cells) < 5:
            hint = "; this looks like judgements, which come first" if len(cells) == 4 else ""
            raise InputError.at(source, line, f"{expected}, but found {len(cells)} columns{hint}")
        # With a space in an id, the rank would pass for the score.
        if not _is_number(cells[3]):
            raise InputError.at(source, line, f"{expected}, but the rank is not a number")
        yield line, cells[0], cells[2], "score", cells[4]


def _is_number(text: str) -> bool:
    return text.lstrip("+-").replace(".", "", 1).isdigit()


def _from_pairs(pairs: Iterable[Pair], source: str) -> dict[str, RankedList]:
    run = RunBuilder(source)
    _add_pairs(pairs, run)
    return run.finish()


def _add_pairs(pairs: Iterable[Pair], run: RunBuilder) -> None:
    """Add the rows, taking those together that follow each other with the same query."""
    source = run.source
    for query, rows in groupby(pairs, key=itemgetter(1)):
        lines, _, ids, columns, values = zip(*rows, strict=True)
        if not query or "" in ids:
            row = ids.index("") if query else 0
            raise InputError.at(source, lines[row], "an id is empty")
        if None in columns:
            raise InputError.at(source, lines[0], "needs a column named score or rank")
        scores = [_score(value, source, line) for value, line in zip(values, lines, strict=True)]
        if columns[0] == "rank":
            # A low rank is a high score.
            scores = [-rank for rank in scores]
        run.add(query, ids, scores, lines)


def _score(value: object, source: str, line: int | None) -> float:
    score = as_number(value)
    if math.isnan(score):
        problem = f"a score must be a number, written like -12.5, not {value!r:.40}"
        raise InputError.at(source, line, problem)
    return score


def as_run(given: object) -> Mapping[str, RankedIds]:
    """A run from a path, a DataFrame, named tuples, or a dict of hits, scores or id lists."""
    if isinstance(given, str | os.PathLike):
        return read_run(given)
    if hasattr(given, "ids"):
        raise InputError.at(_THE_RUN, None, "holds one query's hits; pass {query_id: hits}")
    if isinstance(given, Mapping):
        return dict(ranked_by_query(given.items()))
    return _from_pairs(object_pairs(given, _SCORE_COLUMNS, _THE_RUN), _THE_RUN)


def ranked_by_query(given: Iterable[tuple[object, Any]]) -> Iterator[tuple[str, RankedIds]]:
    """Each query's id as text, with its hits, scores or ids as a ranked list."""
    seen = set()
    for key, results in given:
        query = as_id(key, _THE_RUN, None)
        if query in seen:
            raise InputError.at(_THE_RUN, None, f"has query {query!r} twice; keep one")
        seen.add(query)
        # The class is asked first, since asking hits for their ids would make them all.
        is_ranked = hasattr(type(results), "ids") or hasattr(results, "ids")
        yield query, results if is_ranked else _ranked_list(query, results)


def _ranked_list(query: str, results: object) -> RankedList:
    """One query's results, from a dict of scores, (id, score) pairs, or ids with the best first."""
    name = f"the run's query {query}"
    if isinstance(results, str | set | frozenset) or not isinstance(results, Iterable):
        raise InputError.at(name, None, "needs a dict of scores or a list of ids, best first")
    items: list[Any] = list(results.items() if isinstance(results, Mapping) else results)
    if all(map(is_pair, items)):
        documents = [document for document, _ in items]
        scores = [_score(score, name, None) for _, score in items]
    else:
        documents = items
        scores = list(range(len(items), 0, -1))
    ids = [given if type(given) is str else as_id(given, name, None) for given in documents]
    run = RunBuilder(_THE_RUN)
    run.add(query, ids, scores, [None] * len(ids))
    return run.finish()[query]


def is_pair(item: object) -> bool:
    """Whether this is a tuple or a list of two things."""
    return isinstance(item, (tuple, list)) and len(item) == 2
