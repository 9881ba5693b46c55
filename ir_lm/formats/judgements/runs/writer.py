"""Writing a run in TREC's format, with scores that read back exactly."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, islice

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.io.output import replacing
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.judgements.inputs import COMMENT
from ir_lm.formats.judgements.ranked_lists import RankedIds, pack_ids
from ir_lm.formats.judgements.runs.reader import as_run, is_pair, ranked_by_query

_KERNEL_RESULTS = 100
"""A query with fewer results is not worth loading a kernel for."""
_TREC_LINE = re.compile(rb"\s*\S+[ \t]+Q?0[ \t]+\S+[ \t]+[0-9]+(?:[ \t]+\S+){2}")
# White space parts the columns, and UTF-8 cannot hold a lone surrogate.
_UNWRITABLE = re.compile(r"[\s\0\ud800-\udfff]")


def looks_like_run(head: bytes) -> bool:
    """Whether a file that starts so is a TREC run, which a new one may replace."""
    return _TREC_LINE.match(head) is not None


def write_run(path: PathLike, rankings: object, tag: str = "ir-lm") -> None:
    """Write a run in TREC's format, with the fewest digits that read back as the same scores.

    Parameters
    ----------
    path
        The file, or `-` for standard output. It is replaced only when the new one is complete,
        and is compressed if its name ends in `.gz`, `.bz2`, `.xz` or `.zst`.
    rankings
        Any run that `evaluate` takes, or `(query, hits)` pairs, which are written as they come.
        A list of ids gets scores that count down to 1.
    tag
        The run's name, for the last column. It is one word.

    Examples
    --------
    >>> from ir_lm import write_run
    >>> from pathlib import Path
    >>> write_run("mine.run", {"7": {"a": -2.5, "b": -1.25}}, tag="mine")
    >>> Path("mine.run").read_text().splitlines()
    ['7 Q0 b 1 -1.25 mine', '7 Q0 a 2 -2.5 mine']
    """
    if not tag or _UNWRITABLE.search(tag):
        raise ParameterError(f"a run's tag is one word, without white space; {tag!r} is not")
    with replacing(path) as file:
        for query, ranked in _queries_to_write(rankings):
            _check_writable("query", query)
            if query.startswith(COMMENT):
                raise InputError(
                    f"the query id {query!r} cannot go into a run file, where a line that starts"
                    " with # is a comment; use ids that start otherwise"
                )
            file.write(_lines(query, ranked, tag))


def _queries_to_write(given: object) -> Iterable[tuple[str, RankedIds]]:
    """Each query with its results. A stream of them is never held whole."""
    if isinstance(given, Mapping):
        return ranked_by_query(given.items())
    is_table_or_hits = hasattr(given, "columns") or hasattr(given, "ids")
    if is_table_or_hits or isinstance(given, str) or not isinstance(given, Iterable):
        return as_run(given).items()
    # The first item tells (query, hits) pairs from (query, document, score) rows.
    rest = iter(given)
    first = list(islice(rest, 1))
    items = chain(first, rest)
    if not first or is_pair(first[0]):
        return ranked_by_query(items)
    return as_run(items).items()


def _lines(query: str, ranked: RankedIds, tag: str) -> bytes | memoryview:
    """One query's lines. Python writes, or refuses, whatever the kernel declines."""
    scores = np.asarray(ranked.scores, np.float64)
    if len(scores) >= _KERNEL_RESULTS:
        lines = _lines_by_kernel(query, ranked, scores, tag)
        if lines is not None:
            return lines
    ids = ranked.ids
    if not all(ids) or _UNWRITABLE.search("".join(ids)):
        for document in ids:
            _check_writable("document", document)
    if np.isnan(scores).any():
        raise InputError(f"query {query} has a score that is not a number")
    rows = enumerate(zip(ids, scores.tolist(), strict=True), 1)
    texts = [f"{query} Q0 {document} {rank} {score!r} {tag}\n" for rank, (document, score) in rows]
    return "".join(texts).encode()


def _lines_by_kernel(
    query: str, ranked: RankedIds, scores: Float64Array, tag: str
) -> memoryview | None:
    # Importing it loads Numba.
    from ir_lm.formats.judgements.runs.lines import run_lines

    packed_ids = bytes(getattr(ranked, "packed_ids", None) or pack_ids(ranked.ids))
    # The kernel knows only the white space of ASCII.
    if not packed_ids.isascii():
        characters = packed_ids.replace(b"\0", b"").decode(errors="surrogatepass")
        if _UNWRITABLE.search(characters):
            return None
    return run_lines(f"{query} Q0 ".encode(), packed_ids, scores, f" {tag}\n".encode())


def _check_writable(kind: str, identifier: str) -> None:
    if not identifier or _UNWRITABLE.search(identifier):
        raise InputError(
            f"the {kind} id {identifier!r} cannot go into a run file, whose columns are parted by"
            " white space; use ids without any"
        )
