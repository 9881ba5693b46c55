"""Reading a run, which is the ranked documents of each query, from a file or from objects."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from ir_lm import progress
from ir_lm.errors import InputError
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.sources import LineBlock, TextSource, opening_lines, source_name
from ir_lm.formats.judgements.columns import InputTable, Row, open_tables
from ir_lm.formats.judgements.pairs import (
    ITERATIONS,
    Columns,
    Pair,
    PairReader,
    as_number,
    peeked,
    text_table,
    word_rows,
)
from ir_lm.formats.judgements.ranked_lists import LineNumbers, RankedIds, RankedList, RunBuilder
from ir_lm.formats.judgements.runs.by_columns import add_regular_lines
from ir_lm.options import option, options_of

_VALUE_NAMES = {"score": [["score"], ["sim", "similarity"]], "rank": [["rank"]]}
_TREC_NAMES = ("qid", "", "docno", "rank", "score")
_RANKED_NAMES = ("qid", "docno", "rank", "score", "")
"""The columns of ColBERT, whose last is a label, if it is there. MS MARCO has the first three."""
_EXPECTED = "expected 'query Q0 document rank score tag'"
_PIECE_BYTES = 1 << 17
"""How much is taken apart at once. Smaller pieces take more calls of NumPy. The arrays of larger
ones leave the processor's cache, and their memory is asked of the system afresh each time."""
_THE_RUN = "the run"
"""What messages call a run that has no file."""


def read_run(
    source: object, *, columns: Columns | None = None, encoding: str = "utf-8"
) -> dict[str, RankedList]:
    """Read a run in TREC's, MS MARCO's or ColBERT's format, as a table, or as JSON.

    Parameters
    ----------
    source
        A file, which may be compressed; `-` for standard input; or a DataFrame or records.
    columns
        The name or number of the column of `"query"`, `"document"`, and `"score"` or `"rank"`, as
        in `{"score": "bm25"}`.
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
    reader = PairReader(_VALUE_NAMES, columns)
    run = RunBuilder(source_name(source) if isinstance(source, str | os.PathLike) else _THE_RUN)
    with open_tables(source, encoding, _THE_RUN, ("qid", "docno", "score")) as tables:
        if isinstance(tables, TextSource):
            _add_text(tables, reader, run)
        else:
            for table in tables:
                _add_pairs(reader.pairs(table), run)
    return run.finish()


def _add_text(source: TextSource, reader: PairReader, run: RunBuilder) -> None:
    layout = reader.layout(source.head)
    _, words = next(word_rows(enumerate(opening_lines(source.head))), (0, []))
    if layout is None and not reader.picked and _is_trec(words):
        with progress.task("Reading the run") as advance:
            for block in source.blocks():
                _add_trec_block(block, run)
                advance(len(block.lines))
        return
    first, table = peeked(text_table(source, layout))
    if not first:
        return
    if reader.picked or (layout and layout.names):
        pairs = reader.pairs(table)
    elif _is_trec(first):
        rows = _trec_rows(table.rows, source.name)
        pairs = reader.pairs(table._replace(names=_TREC_NAMES, rows=rows))
    else:
        names = _RANKED_NAMES[: max(len(first), 3)]
        pairs = reader.pairs(table._replace(names=names, rows=_counted_rows(table)))
    _add_pairs(pairs, run)


def _is_trec(cells: Sequence[str]) -> bool:
    """TREC's line may lack its tag, and then has as many cells as ColBERT's with a label."""
    is_labelled = len(cells) == 5 and cells[2] == "1" and not cells[3].isdigit()
    return len(cells) >= 5 and not is_labelled


def _counted_rows(table: InputTable) -> Iterator[Row]:
    """Rows of `query document rank …`. Only counting up tells ranks from scores or grades."""
    last_ranks: dict[str, int] = {}
    above: Sequence[str] = []
    for line, cells in table.rows:
        rank = last_ranks.get(cells[0], 0) + 1
        is_judgement = len(cells) == 4 and cells[1] in ITERATIONS and "." not in cells[3]
        follows = len(cells) == len(above) > 3 and cells[0] == above[0]
        # A fourth column that grows with the rank is no score.
        rises = follows and as_number(cells[3]) > as_number(above[3])
        if cells[2:3] != [str(rank)] or rises or (is_judgement and not above):
            problem = f"{_EXPECTED}, or 'query document rank', best first and ranked from 1"
            named = option("columns", {"query": 1, "document": 2, "score": 3})
            cure = f"add the header 'query_id doc_id score', or name the columns, as in {named}"
            if is_judgement:
                cure = "this looks like judgements, which come first"
            raise InputError.at(table.source, line, f"{problem}; {cure}")
        last_ranks[cells[0]] = rank
        above = cells
        yield line, cells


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
            rows = _trec_rows(word_rows(enumerate(lines, first_line)), run.source)
            _add_pairs(((line, row[0], row[2], "score", row[4]) for line, row in rows), run)
            count = len(lines)
        start = end
        first_line += count


def _trec_rows(rows: Iterable[Row], source: str) -> Iterator[Row]:
    """Rows of `query Q0 document rank score`, without the tag and whatever follows it."""
    for line, cells in rows:
        if len(cells) < len(_TREC_NAMES):
            raise InputError.at(source, line, f"{_EXPECTED}, but found {len(cells)} columns")
        # With a space in an id, the rank would pass for the score.
        if not cells[3].lstrip("+-").replace(".", "", 1).isdigit():
            raise InputError.at(source, line, f"{_EXPECTED}, but the rank is not a number")
        yield line, cells[: len(_TREC_NAMES)]


def _add_pairs(pairs: Iterable[Pair], run: RunBuilder) -> None:
    """Add the rows, taking those together that follow each other with the same query."""
    source = run.source
    for query, rows in groupby(pairs, key=itemgetter(1)):
        lines, _, ids, columns, values = zip(*rows, strict=True)
        if None in columns:
            raise InputError.at(source, lines[0], "needs a column named score or rank")
        scores = _scores(values, source, lines)
        if columns[0] == "rank":
            # A low rank is a high score.
            scores = [-rank for rank in scores]
        run.add(query, ids, scores, lines)


def _scores(values: Sequence[Any], source: str, lines: LineNumbers) -> list[float]:
    try:
        scores = list(map(float, values))
    except (TypeError, ValueError, OverflowError):
        scores = list(map(as_number, values))
    if any(map(math.isnan, scores)):
        row = list(map(math.isnan, scores)).index(True)
        problem = f"a score must be a number, written like -12.5, not {values[row]!r:.40}"
        raise InputError.at(source, lines[row], problem)
    return scores


def as_run(given: object) -> Mapping[str, RankedIds]:
    """A run from a path, a DataFrame, named tuples, or a dict of hits, scores or id lists."""
    if hasattr(given, "ids"):
        raise InputError.at(_THE_RUN, None, "holds one query's hits; pass {query_id: hits}")
    if isinstance(given, Mapping):
        return dict(ranked_by_query(given.items()))
    with options_of("read_run"):
        return read_run(given)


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
        scores = _scores([score for _, score in items], name, [None] * len(items))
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
