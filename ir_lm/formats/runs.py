"""Reading and writing runs: the ranked documents of each query."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from ir_lm import progress
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.columns import as_id
from ir_lm.formats.pairs import Pair, named_pairs, object_pairs, plain_rows
from ir_lm.formats.sources import Block, PathLike, open_text
from ir_lm.formats.writing import replacing

_SCORE_COLUMNS = ("score", "sim", "similarity", "rank")
_TREC_COLUMNS = 6
# The words of this much text stay in the processor's cache while they are used.
_PIECE_CHARACTERS = 1 << 16
# Shorter rankings are not worth loading a kernel for.
_KERNEL_HITS = 100
_UNWRITABLE = re.compile(r"[\s\0\ud800-\udfff]")
_decode_floats = msgspec.json.Decoder(list[float]).decode


class Ranked(Protocol):
    """Documents and their scores, best first."""

    @property
    def ids(self) -> Sequence[str]: ...

    @property
    def scores(self) -> NDArray[np.float64]: ...


class Ranking:
    """A query's documents, best first. Ids are kept in one string: a run has millions."""

    __slots__ = ("_ids", "scores")

    def __init__(self, ids: list[str], scores: NDArray[np.float64]) -> None:
        joined = "\n".join(ids)
        self._ids = joined if joined.count("\n") == len(ids) - 1 else ids
        self.scores = scores

    @property
    def ids(self) -> list[str]:
        return self._ids.split("\n") if isinstance(self._ids, str) else self._ids

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<Ranking of {len(self):,} documents>"


class _Stretch(NamedTuple):
    """Neighbouring rows of one query."""

    ranking: Ranking
    lines: Sequence[int | None]


_Stretches = dict[str, list[_Stretch]]


def read_run(path: PathLike, *, encoding: str = "utf-8") -> dict[str, Ranking]:
    """The ranking of each query, by score and then by id descending, as in trec_eval."""
    stretches: _Stretches = {}
    with open_text(path, encoding) as source, progress.task("Reading the run") as advance:
        if pairs := named_pairs(source, _SCORE_COLUMNS):
            return _from_pairs(pairs, source.name)
        opening = source.head[:100_000].decode(errors="replace").split("\n")
        first = next(plain_rows(enumerate(opening)), None)
        if first and len(first[1]) == 3:
            return _from_pairs(_rank_pairs(source.lines(), source.name), source.name)
        for block in source.blocks():
            for text, lines in _pieces(block):
                if not _add_regular(text, lines, stretches):
                    numbered = zip(lines, text.split("\n"), strict=False)
                    _add_pairs(_trec_pairs(numbered, source.name), source.name, stretches)
            advance(len(block.lines))
    return _rankings(stretches, source.name)


def as_run(given: Any) -> Mapping[str, Ranked]:
    """A run from a path, a DataFrame, named tuples, or a dict of hits, scores or id lists."""
    if isinstance(given, str | os.PathLike):
        return read_run(given)
    name = "the run"
    if hasattr(given, "ids"):
        raise InputError.at(name, None, "holds one query's hits; pass {query_id: hits}")
    if not isinstance(given, Mapping):
        return _from_pairs(object_pairs(given, _SCORE_COLUMNS, name), name)
    return {as_id(query, name, None): _as_ranked(query, hits) for query, hits in given.items()}


def _as_ranked(query: str, hits: Any) -> Ranked:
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
    stretch = _Stretch(Ranking(ids, np.array(scores, np.float64)), [None] * len(ids))
    return _ordered(query, [stretch], "the run")


def _pieces(block: Block) -> Iterator[tuple[str, range]]:
    text, start, line = block.text(), 0, block.lines.start
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARACTERS) + 1 or len(text)
        lines = range(line, line + text.count("\n", start, end))
        yield text[start:end], lines
        start, line = end, lines.stop


def _add_regular(text: str, lines: range, stretches: _Stretches) -> bool:
    """Take lines column by column, if all have six columns, one tag and a plain score."""
    words = text.split()
    if len(words) != _TREC_COLUMNS * len(lines) or '"' in text:
        return False
    queries, fillers, documents, scores, tags = (
        words[column::_TREC_COLUMNS] for column in (0, 1, 2, 4, 5)
    )
    if not tags.count(tags[0]) == fillers.count(fillers[0]) == len(lines):
        return False
    try:
        values = np.array(_decode_floats(f"[{','.join(scores)}]"), np.float64)
    except (msgspec.DecodeError, RecursionError):
        return False
    if len(values) != len(lines) or queries[0].endswith((",", ";", "#")):
        return False
    start = 0
    for query, group in groupby(queries):
        end = start + len(list(group))
        stretch = _Stretch(Ranking(documents[start:end], values[start:end]), lines[start:end])
        stretches.setdefault(query, []).append(stretch)
        start = end
    return True


def _trec_pairs(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Pair]:
    for line, cells in plain_rows(lines):
        # With a space in an id, the rank would pass for the score.
        if len(cells) < _TREC_COLUMNS - 1 or not _is_number(cells[3]):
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
    with suppress(TypeError, ValueError, OverflowError):
        score = float(value.replace("−", "-") if isinstance(value, str) else value)
        if score == score:
            return score
    raise InputError.at(source, line, f"a score must be a number, not {value!r:.40}")


def _add_pairs(pairs: Iterable[Pair], source: str, stretches: _Stretches) -> None:
    for query, group in groupby(pairs, key=lambda pair: pair.query):
        lines, _, ids, names, values = zip(*group, strict=True)
        if not (query and all(ids)):
            raise InputError.at(source, lines[ids.index("") if query else 0], "an id is empty")
        if None in names:
            raise InputError.at(source, lines[0], "needs a column named score or rank")
        scores = np.array([_score(v, source, line) for v, line in zip(values, lines, strict=True)])
        ranking = Ranking(list(ids), -scores if names[0] == "rank" else scores)
        stretches.setdefault(query, []).append(_Stretch(ranking, lines))


def _from_pairs(pairs: Iterable[Pair], source: str) -> dict[str, Ranking]:
    stretches: _Stretches = {}
    _add_pairs(pairs, source, stretches)
    return _rankings(stretches, source)


def _rankings(stretches: _Stretches, source: str) -> dict[str, Ranking]:
    if not stretches:
        raise InputError.at(source, None, "holds no results")
    return {query: _ordered(query, stretches.pop(query), source) for query in list(stretches)}


def _ordered(query: str, stretches: list[_Stretch], source: str) -> Ranking:
    ids: list[str] = []
    for stretch in stretches:
        ids += stretch.ranking.ids
    if len(set(ids)) < len(ids):
        _refuse_repeat(query, ids, [line for part in stretches for line in part.lines], source)
    scores = np.concatenate([stretch.ranking.scores for stretch in stretches])
    if (scores[1:] > scores[:-1]).any():
        order = np.argsort(-scores, kind="stable")
        ids, scores = [ids[place] for place in order.tolist()], scores[order]
    tied = np.diff(scores[1:] == scores[:-1], prepend=False, append=False)
    for first, last in np.flatnonzero(tied).reshape(-1, 2).tolist():
        ids[first : last + 1] = sorted(ids[first : last + 1], reverse=True)
    return Ranking(ids, scores)


def _refuse_repeat(query: str, ids: list[str], lines: list[int | None], source: str) -> None:
    seen: dict[str, int | None] = {}
    for document, line in zip(ids, lines, strict=True):
        if document in seen:
            where = f" on line {seen[document]}" if seen[document] else ""
            problem = f"query {query} already has document {document}{where}; keep one"
            raise InputError.at(source, line, problem)
        seen[document] = line


def write_run(
    path: PathLike,
    rankings: Iterable[tuple[str, Ranked]] | Mapping[str, Ranked],
    tag: str = "ir-lm",
) -> None:
    """Write a TREC run whose scores read back exactly. `-` is standard output.

    The file is replaced only when it is complete, and is compressed if its name says so.
    """
    if not tag or _UNWRITABLE.search(tag):
        raise ParameterError(f"a run's tag is one word, without white space; {tag!r} is not")
    with replacing(path) as file:
        for query, ranking in rankings.items() if isinstance(rankings, Mapping) else rankings:
            _check_writable("query", str(query))
            file.write(_lines(str(query), ranking, tag))


def _lines(query: str, ranking: Ranked, tag: str) -> bytes | memoryview:
    scores = np.asarray(ranking.scores, np.float64)
    if len(scores) >= _KERNEL_HITS:
        from ir_lm.formats.runs_kernel import run_lines

        packed = getattr(ranking, "packed_ids", None)
        if packed is None:
            packed = "\0".join([*ranking.ids, ""]).encode(errors="surrogatepass")
        packed = bytes(packed)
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
