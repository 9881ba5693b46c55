"""Reading relevance judgements: TREC's four columns, BEIR's three, SMART's pairs, and JSON."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.io.smart import smart_id
from ir_lm.formats.io.sources import PathLike, TextSource, open_text
from ir_lm.formats.judgements import cranfield
from ir_lm.formats.judgements.columns import as_id, unquoted
from ir_lm.formats.judgements.pairs import Pair, as_number, named_pairs, object_pairs, plain_rows

Qrels = dict[str, dict[str, int]]
Grades = Literal["auto", "given", "cranfield"]

_GRADE_COLUMNS = (
    *("relevance", "label", "rel", "grade", "judgement", "judgment", "relevancy", "relevant"),
    *("rating", "score"),
)
_HIGHEST_GRADE = 10**9
_QUOTED_DOCUMENT = re.compile(rb'\s*\S+\s+Q?0\s+"')


def read_qrels(
    path: PathLike,
    *,
    split: str | None = None,
    grades: Grades = "auto",
    encoding: str = "utf-8",
) -> Qrels:
    """The grade of each judged document, by query. Grades from 1 up are relevant.

    In a BEIR folder, `split` picks the file, and is `test` by default.
    `grades="cranfield"` reads 1 as the best grade and 4 as the least, as `auto` does for
    Cranfield's own file.
    """
    if grades not in get_args(Grades):
        raise ParameterError.unknown("way to read grades", grades, get_args(Grades))
    with open_text(qrels_file(path, split), encoding) as source:
        pairs = named_pairs(source, _GRADE_COLUMNS) or _plain_pairs(source)
        qrels = _collect(pairs, source.name)
    if grades == "auto" and cranfield.has_original_grades(qrels):
        notices.info(
            f"{source.name}: reading Cranfield's codes 1 (best) to 4 as grades 4 to 1, and -1 as"
            " not relevant; --grades given keeps them as they are"
        )
        grades = "cranfield"
    elif grades == "auto" and cranfield.resembles_original_grades(qrels):
        raise InputError.at(
            source.name,
            None,
            "resembles Cranfield's judgements, where 1 is the best grade, but is not that whole"
            " file; pass --grades cranfield if 1 is the best, or --grades given if 4 is",
        )
    return _from_cranfield_codes(qrels, source.name) if grades == "cranfield" else qrels


def qrels_file(path: PathLike, split: str | None = None) -> PathLike:
    """The path itself, or the file of that split in a BEIR folder."""
    if not Path(path).is_dir():
        if split is not None and Path(path).exists():
            raise ParameterError(f"--split picks a file in a BEIR folder, but {path} is a file")
        return path
    folder = Path(path) / "qrels" if (Path(path) / "qrels").is_dir() else Path(path)
    splits = {file.name.partition(".")[0]: file for file in sorted(folder.glob("*.tsv*"))}
    if not splits or folder.name != "qrels":
        raise InputError.at(path, None, "is a folder without qrels/*.tsv; name the judgements file")
    if (split or "test") not in splits:
        raise InputError.at(
            path, None, f"has no split {split or 'test'!r}; choose --split from {', '.join(splits)}"
        )
    return splits[split or "test"]


def as_qrels(given: Any) -> Qrels:
    """Judgements from a path, a DataFrame, named tuples, or a dict of grades or of id lists."""
    if isinstance(given, str | os.PathLike):
        return read_qrels(given)
    name = "the judgements"
    if not isinstance(given, Mapping):
        return _collect(object_pairs(given, _GRADE_COLUMNS, name), name)
    return _collect(_mapping_pairs(given, name), name)


def _mapping_pairs(given: Mapping[Any, Any], name: str) -> Iterator[Pair]:
    for query, judged in given.items():
        if isinstance(judged, str) or not isinstance(judged, Iterable) or hasattr(judged, "scores"):
            problem = f"query {query} needs a dict of grades or a list of relevant ids"
            raise InputError.at(name, None, f"{problem}; the run comes first, then the judgements")
        identifier = as_id(query, name, None)
        graded = judged if isinstance(judged, Mapping) else dict.fromkeys(judged, 1)
        for document, grade in graded.items():
            yield Pair(None, identifier, as_id(document, name, None), "grade", grade)


def _plain_pairs(source: TextSource) -> Iterator[Pair]:
    rows = list(plain_rows(source.lines()))
    if not rows:
        return
    first_line, first = rows[0]
    width = len(first)
    if width not in (2, 3, 4):
        is_run = width >= 6 and first[1].upper() in ("Q0", "0")
        hint = "; this looks like a run, and the judgements come first" if is_run else ""
        problem = f"expected 'query 0 document grade', but found {width} columns{hint}"
        raise InputError.at(source.name, first_line, problem)
    for line, cells in rows:
        if len(cells) != width:
            problem = f"has {len(cells)} columns, but line {first_line} has {width}"
            raise InputError.at(source.name, line, problem)
    if width == 3 and len(rows) > 1 and all(cells[1] in ("0", "Q0") for _, cells in rows):
        problem = "expected 'query 0 document grade', but the grade is missing"
        raise InputError.at(source.name, first_line, problem)
    if width == 2 and not any(map(str.isdigit, first[1])):
        problem = f"expected 'query 0 document grade', but found {' '.join(first)!r:.60}"
        raise InputError.at(source.name, first_line, problem)
    if width == 2 or (width == 4 and _is_smart([cells for _, cells in rows])):
        for line, cells in rows:
            query, document = map(smart_id, cells[:2]) if width == 4 else cells
            yield Pair(line, query, document, None, None)
    else:
        # R, for one, puts quotation marks around all text and no number.
        opens_quoted = width == 4 and _QUOTED_DOCUMENT.match(source.head)
        all_quoted = opens_quoted and all(cells[2].startswith('"') for _, cells in rows)
        for line, cells in rows:
            document = unquoted(cells[2]) if all_quoted else cells[-2]
            yield Pair(line, cells[0], document, "grade", cells[-1])


def _is_smart(rows: list[list[str]]) -> bool:
    """SMART writes `query document 0 0` for each relevant document."""
    return all(
        document.isdigit() and not (third + fourth).strip("0.")
        for _, document, third, fourth in rows
    ) and any(cells[1].strip("0") for cells in rows)


def _collect(pairs: Iterable[Pair], source: str) -> Qrels:
    qrels: Qrels = {}
    for line, query, document, column, value in pairs:
        grade = _grade(value, source, line) if column else 1
        if not (query and document):
            raise InputError.at(source, line, "an id is empty")
        earlier = qrels.setdefault(query, {}).setdefault(document, grade)
        if earlier != grade:
            problem = f"document {document} is judged both {earlier} and {grade} for query {query}"
            raise InputError.at(source, line, f"{problem}; keep one")
    if not qrels:
        raise InputError.at(source, None, "holds no judgements")
    return qrels


def _grade(value: Any, source: str, line: int | None) -> int:
    number = as_number(value)
    if number.is_integer() and abs(number) <= _HIGHEST_GRADE:
        return int(number)
    raise InputError.at(source, line, f"a grade must be a small whole number, not {value!r:.40}")


def _from_cranfield_codes(qrels: Qrels, source: str) -> Qrels:
    try:
        return {
            query: {document: cranfield.GRADES[code] for document, code in judged.items()}
            for query, judged in qrels.items()
        }
    except KeyError as error:
        problem = f"{error} is not one of Cranfield's codes; leave out --grades cranfield"
        raise InputError.at(source, None, problem) from None
