"""Reading relevance judgements: TREC's four columns, BEIR's three, SMART's pairs, and JSON."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, get_args

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.io.smart import smart_id
from ir_lm.formats.io.sources import PathLike, TextSource, open_text
from ir_lm.formats.judgements import cranfield
from ir_lm.formats.judgements.columns import NumberedRow, as_id, unquoted
from ir_lm.formats.judgements.pairs import Pair, as_number, named_pairs, object_pairs, plain_rows
from ir_lm.options import option

Qrels = dict[str, dict[str, int]]
"""The grade of each judged document, by query."""
Grades = Literal["auto", "given", "cranfield"]

_GRADE_COLUMNS = (
    "relevance",
    "label",
    "rel",
    "grade",
    "judgement",
    "judgment",
    "relevancy",
    "relevant",
    "rating",
    "score",
)
_HIGHEST_GRADE = 10**9
_QUOTED_DOCUMENT = re.compile(rb'\s*\S+\s+Q?0\s+"')
_THE_JUDGEMENTS = "the judgements"
"""What messages call judgements that have no file."""


def read_qrels(
    path: PathLike,
    *,
    split: str | None = None,
    grades: Grades = "auto",
    encoding: str = "utf-8",
) -> Qrels:
    r"""Read relevance judgements in TREC's, BEIR's or SMART's format, as a table, or as JSON.

    Parameters
    ----------
    path
        A file, which may be compressed; a BEIR folder; or `-` for standard input.
    split
        Which file of a BEIR folder to read. The default is `"test"`.
    grades
        `"given"` keeps the grades as they are. `"cranfield"` reads 1 as the best and 4 as the
        least, as `"auto"` does for Cranfield's own file alone.
    encoding
        The encoding of the file.

    Returns
    -------
    dict
        `{query: {document: grade}}`. Grades from 1 up are relevant.

    Examples
    --------
    >>> from pathlib import Path
    >>> from ir_lm import read_qrels
    >>> _ = Path("qrels.txt").write_text("7 0 a 2\n7 0 b 0\n")
    >>> read_qrels("qrels.txt")
    {'7': {'a': 2, 'b': 0}}
    """
    if grades not in get_args(Grades):
        raise ParameterError.unknown("way to read grades", grades, get_args(Grades))
    with open_text(qrels_file(path, split), encoding) as source:
        pairs = named_pairs(source, _GRADE_COLUMNS) or _plain_pairs(source)
        qrels = _collect(pairs, source.name)
    if grades == "cranfield" or (grades == "auto" and _has_cranfield_codes(qrels, source.name)):
        return _from_cranfield_codes(qrels, source.name)
    return qrels


def qrels_file(path: PathLike, split: str | None = None) -> PathLike:
    """The path itself, or the file of that split in a BEIR folder."""
    folder = Path(path)
    if not folder.is_dir():
        if split is not None and folder.exists():
            raise ParameterError(
                f"{option('split')} picks a file in a BEIR folder, but {path} is a file"
            )
        return path
    if (folder / "qrels").is_dir():
        folder /= "qrels"
    files = {file.name.partition(".")[0]: file for file in sorted(folder.glob("*.tsv*"))}
    if not files or folder.name != "qrels":
        raise InputError.at(path, None, "is a folder without qrels/*.tsv; name the judgements file")
    split = split or "test"
    if split not in files:
        problem = f"has no split {split!r}; choose {option('split')} from {', '.join(files)}"
        raise InputError.at(path, None, problem)
    return files[split]


def as_qrels(given: object) -> Qrels:
    """Judgements from a path, a DataFrame, named tuples, or a dict of grades or of id lists."""
    if isinstance(given, str | os.PathLike):
        return read_qrels(given)
    if isinstance(given, Mapping):
        return _collect(_mapping_pairs(given), _THE_JUDGEMENTS)
    return _collect(object_pairs(given, _GRADE_COLUMNS, _THE_JUDGEMENTS), _THE_JUDGEMENTS)


def judged_documents(qrels: Qrels) -> list[str]:
    """Each document that is judged for any query, once, in the order of the judgements."""
    return list(dict.fromkeys(document for grades in qrels.values() for document in grades))


def _mapping_pairs(given: Mapping[object, object]) -> Iterator[Pair]:
    for key, judged in given.items():
        # What has scores is a run, given in the place of the judgements.
        if isinstance(judged, str) or not isinstance(judged, Iterable) or hasattr(judged, "scores"):
            raise InputError.at(
                _THE_JUDGEMENTS,
                None,
                f"query {key} needs a dict of grades or a list of relevant ids; the run comes"
                " first, then the judgements",
            )
        query = as_id(key, _THE_JUDGEMENTS, None)
        grades = judged if isinstance(judged, Mapping) else dict.fromkeys(judged, 1)
        for document, grade in grades.items():
            yield None, query, as_id(document, _THE_JUDGEMENTS, None), "grade", grade


def _plain_pairs(source: TextSource) -> Iterator[Pair]:
    """The rows of a file without a header. Its format shows only once all of them are read."""
    rows = list(plain_rows(source.lines()))
    if not rows:
        return
    width = _checked_width(rows, source.name)
    if width == 2:
        for line, (query, document) in rows:
            yield line, query, document, None, None
    elif width == 4 and _is_smart(rows):
        for line, cells in rows:
            yield line, smart_id(cells[0]), smart_id(cells[1]), None, None
    else:
        is_quoted = width == 4 and _quotes_every_document(rows, source.head)
        for line, cells in rows:
            document = unquoted(cells[-2]) if is_quoted else cells[-2]
            yield line, cells[0], document, "grade", cells[-1]


def _checked_width(rows: list[NumberedRow], source: str) -> int:
    """The number of columns that all rows have, once it is known that they can be judgements."""
    first_line, first = rows[0]
    width = len(first)

    def refusal(finding: str) -> InputError:
        return InputError.at(
            source, first_line, f"expected 'query 0 document grade', but {finding}"
        )

    if width not in (2, 3, 4):
        is_run = width >= 6 and first[1].upper() in ("Q0", "0")
        hint = "; this looks like a run, and the judgements come first" if is_run else ""
        raise refusal(f"found {width} columns{hint}")
    for line, cells in rows:
        if len(cells) != width:
            problem = f"has {len(cells)} columns, but line {first_line} has {width}"
            raise InputError.at(source, line, problem)
    if width == 3 and len(rows) > 1 and all(cells[1] in ("0", "Q0") for _, cells in rows):
        raise refusal("the grade is missing")
    # Without a digit, the second word is more likely a topic's text than a document's id.
    if width == 2 and not any(map(str.isdigit, first[1])):
        raise refusal(f"found {' '.join(first)!r:.60}")
    return width


def _is_smart(rows: list[NumberedRow]) -> bool:
    """SMART writes `query document 0 0` for each relevant document."""
    for _, (_, document, third, fourth) in rows:
        if not document.isdigit() or (third + fourth).strip("0."):
            return False
    # If the second column is all zeros too, this is TREC's format, about a document named 0.
    return any(cells[1].strip("0") for _, cells in rows)


def _quotes_every_document(rows: list[NumberedRow], head: bytes) -> bool:
    """R, for one, puts quotation marks around all text and no number."""
    opens_quoted = _QUOTED_DOCUMENT.match(head) is not None
    return opens_quoted and all(cells[2].startswith('"') for _, cells in rows)


def _collect(pairs: Iterable[Pair], source: str) -> Qrels:
    """Gather the rows by query. A row without a value is relevant."""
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


def _grade(value: object, source: str, line: int | None) -> int:
    number = as_number(value)
    if number.is_integer() and abs(number) <= _HIGHEST_GRADE:
        return int(number)
    raise InputError.at(source, line, f"a grade must be a small whole number, not {value!r:.40}")


def _has_cranfield_codes(qrels: Qrels, source: str) -> bool:
    """Whether these are Cranfield's own judgements. A mere resemblance is refused."""
    if cranfield.has_original_grades(qrels):
        notices.info(
            f"{source}: reading Cranfield's codes 1 (best) to 4 as grades 4 to 1, and -1 as"
            f" not relevant; {option('grades', 'given')} keeps them as they are"
        )
        return True
    if cranfield.resembles_original_grades(qrels):
        raise InputError.at(
            source,
            None,
            "resembles Cranfield's judgements, where 1 is the best grade, but is not that whole"
            f" file; pass {option('grades', 'cranfield')} if 1 is the best, or"
            f" {option('grades', 'given')} if 4 is",
        )
    return False


def _from_cranfield_codes(qrels: Qrels, source: str) -> Qrels:
    try:
        return {
            query: {document: cranfield.GRADES[code] for document, code in codes.items()}
            for query, codes in qrels.items()
        }
    except KeyError as error:
        cure = f"leave out {option('grades', 'cranfield')}"
        problem = f"{error} is not one of Cranfield's codes; {cure}"
        raise InputError.at(source, None, problem) from None
