"""Reading a run, which is the ranked documents of each query, from a file or from objects."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from ir_lm import progress
from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError
from ir_lm.formats.io.columns import InputTable
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.keys import find_key
from ir_lm.formats.io.layout import Layout
from ir_lm.formats.io.sources import TextSource, source_name
from ir_lm.formats.io.splitting import ITERATIONS, Row, split_rows
from ir_lm.formats.io.tables import as_table
from ir_lm.formats.judgements.inputs import text_tables
from ir_lm.formats.judgements.pair_records import refuse_series_of_numbers
from ir_lm.formats.judgements.pairs import PairFormat, PairReader, Picks, as_number
from ir_lm.formats.judgements.ranked_lists import RankedIds, RankedList, RunBuilder
from ir_lm.formats.judgements.runs.by_columns import regular_table
from ir_lm.options import option, options_of
from ir_lm.records import Origin

_VALUE_NAMES = {"score": [["score"], ["sim", "similarity"]], "rank": [["rank"]]}
_TREC_NAMES = ("query", "Q0", "document", "rank", "score")
_RANKED_NAMES = ("query", "document", "rank", "score", "")
"""The columns of ColBERT, whose last is a label, if it is there. MS MARCO has the first three."""
_EXPECTED = "expected 'query Q0 document rank score tag'"
_ROWS_SAMPLED = 200
_THE_RUN = "the run"
"""What messages call a run that has no file."""


def read_run(
    source: object, *, columns: Picks | None = None, encoding: str = "utf-8"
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
    reader = PairReader(_FORMAT, columns)
    run = RunBuilder(source_name(source) if isinstance(source, str | os.PathLike) else _THE_RUN)
    with progress.task("Reading the run") as advance:
        for table in reader.read(source, encoding):
            _add_table(table, run)
            advance(table.size)
    return run.finish()


def _without_header(source: TextSource, layout: Layout, first: Row) -> Iterator[InputTable]:
    """TREC's line may lack its tag, and then has as many cells as ColBERT's with a label."""
    line, cells = first
    width = len(cells)
    is_labelled = width == 5 and cells[2] == "1" and not cells[3].isdigit()
    if width >= len(_TREC_NAMES) and not is_labelled:
        if cells[4] == "1" and as_number(cells[3]) % 1 > 0:
            named = option("columns", {"query": 1, "document": 3, "score": 4})
            problem = f"{_EXPECTED}, but the score seems to come before the rank; give {named}"
            raise InputError.at(source.name, line, problem)
        names = (*_TREC_NAMES, "tag")
        layout = replace(layout, names=names, further_cells="joined", fewest_cells=len(_TREC_NAMES))
        return _trec_tables(source, layout)
    if width == 4 and cells[1] in ITERATIONS and "." not in cells[3]:
        raise InputError.at(source.name, line, "this looks like judgements, which come first")
    if cells[2:3] != ["1"]:
        raise InputError.at(source.name, line, _not_ranked())
    return _counting_up(text_tables(source, replace(layout, names=_RANKED_NAMES[:width])))


def _trec_tables(source: TextSource, layout: Layout) -> Iterator[InputTable]:
    """Lines of plain words are read by columns, unless a block has an unusual one."""
    if layout.quotes != "text":
        yield from map(_with_ranks_checked, text_tables(source, layout))
        return
    for block in source.blocks():
        table = regular_table(block)
        if table is None:
            rows, _ = split_rows(block, False, layout)
            table = _with_ranks_checked(as_table(rows, layout, source.name))
        yield table


def _with_ranks_checked(table: InputTable) -> InputTable:
    """With a space in an id, the rank would pass for the score."""
    rows = zip(table.columns["rank"], table.columns["score"], table.columns["tag"], strict=True)
    for row, (rank, score, tag) in enumerate(rows):
        if not rank.lstrip("+-").replace(".", "", 1).isdigit():
            raise table.origin.error(row, f"{_EXPECTED}, but the rank is not a number")
        # An id such as "Apollo 11" moves the rank into the score, and the score into the tag.
        if score.isdigit() and " " in tag and not math.isnan(as_number(tag.split()[0])):
            problem = "but the id may hold a space; put tabs between the cells"
            raise table.origin.error(row, f"{_EXPECTED}, {problem}")
    return table


def _counting_up(tables: Iterable[InputTable]) -> Iterator[InputTable]:
    """Rows of `query document rank …`. Only counting up tells ranks from scores or grades."""
    last_rows: dict[str, tuple[int, float]] = {}
    for table in tables:
        cells = table.columns.get("score", ["0"] * table.size)
        scores = (as_number(cell.replace(",", ".")) for cell in cells)
        rows = zip(table.columns["query"], table.columns["rank"], scores, strict=True)
        for row, (query, rank, score) in enumerate(rows):
            last_rank, last_score = last_rows.get(query, (0, score))
            # A fourth column that grows with the rank is no score.
            if rank != str(last_rank + 1) or score > last_score:
                raise table.origin.error(row, _not_ranked())
            last_rows[query] = last_rank + 1, score
        yield table


def _not_ranked() -> str:
    problem = f"{_EXPECTED}, or 'query document rank', best first and ranked from 1"
    named = option("columns", {"query": 1, "document": 2, "score": 3})
    cure = f"add the header 'query_id doc_id score', or name the columns, as in {named}"
    return f"{problem}; {cure}, with rank in place of score if the lowest number is the best"


def _check_scores(table: InputTable, found: Mapping[str, Any]) -> None:
    """Refuse scores that are lowest at the first rank, as distances are."""
    rank_name = find_key(table.columns, ["rank"])
    if rank_name is None or "score" not in found:
        return
    sample = table.part(slice(_ROWS_SAMPLED)).columns
    ranks = map(as_number, sample[rank_name])
    scores = map(as_number, sample[found["score"]])
    rows = zip(sample[found["query"]], ranks, scores, strict=True)
    slopes = [
        (next_rank - rank) * (next_score - score)
        for (query, rank, score), (next_query, next_rank, next_score) in pairwise(rows)
        if query == next_query
    ]
    if sum(slope > 0 for slope in slopes) > 1 and not any(slope < 0 for slope in slopes):
        by_rank = option("columns", {"rank": rank_name})
        by_score = option("columns", {"score": found["score"]})
        problem = f"the ranks put the lowest scores first; choose {by_rank} or {by_score}"
        raise InputError.at(table.origin.source, None, problem)


def _counting_down(count: int) -> range:
    """The scores of documents that are only listed, best first."""
    return range(count, 0, -1)


_FORMAT = PairFormat(_THE_RUN, _VALUE_NAMES, _counting_down, _without_header, _check_scores)


def _add_table(table: InputTable, run: RunBuilder) -> None:
    """Add the rows, taking those together that follow each other with the same query."""
    if "score" in table.columns:
        scores = _scores(table.columns["score"], table.origin)
    elif "rank" in table.columns:  # A low rank is a high score.
        scores = -_scores(table.columns["rank"], table.origin)
    else:
        raise table.origin.error(0, "needs a column named score or rank")
    start = 0
    for query, alike in groupby(table.columns["query"]):
        rows = slice(start, start + len(list(alike)))
        run.add(query, table.columns["document"][rows], scores[rows], table.origin.part(rows))
        start = rows.stop


def _scores(values: list[Any], origin: Origin) -> Float64Array:
    try:
        scores = np.fromiter(values, np.float64, len(values))
    except (TypeError, ValueError, OverflowError):
        scores = np.array(list(map(as_number, values)))
    if np.isnan(scores).any():
        row = int(np.isnan(scores).argmax())
        problem = f"a score must be a number, written like -12.5, not {values[row]!r:.40}"
        raise origin.error(row, problem)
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
    refuse_series_of_numbers(results, name)
    items: list[Any] = list(results.items() if isinstance(results, Mapping) else results)
    if all(map(is_pair, items)):
        documents = [document for document, _ in items]
        scores = _scores([score for _, score in items], Origin(name))
    else:
        documents = items
        scores = np.arange(len(items), 0, -1, dtype=np.float64)
    ids = [given if type(given) is str else as_id(given, name, None) for given in documents]
    run = RunBuilder(_THE_RUN)
    run.add(query, ids, scores, Origin(_THE_RUN))
    return run.finish()[query]


def is_pair(item: object) -> bool:
    """Whether this is a tuple or a list of two things."""
    return isinstance(item, (tuple, list)) and len(item) == 2
