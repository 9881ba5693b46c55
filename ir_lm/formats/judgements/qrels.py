"""Reading relevance judgements: TREC's four columns, BEIR's three, SMART's pairs, and JSON."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, get_args

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.io.layout import BLANKS
from ir_lm.formats.io.smart import smart_id
from ir_lm.formats.io.sources import TextSource, source_name
from ir_lm.formats.io.splitting import unquoted
from ir_lm.formats.io.spreadsheets import spreadsheet_remark
from ir_lm.formats.judgements import cranfield, pairs
from ir_lm.formats.judgements.columns import InputTable, Row, open_tables
from ir_lm.formats.judgements.folders import files_of
from ir_lm.formats.judgements.pairs import ITERATIONS, Columns, Pair, PairReader
from ir_lm.options import option, options_of

Qrels = dict[str, dict[str, float]]
"""The grade of each judged document, by query. A whole grade is an int."""
Grades = Literal["auto", "given", "cranfield"]

_GRADE_NAMES = [
    ("relevance", "rel", "grade", "judgement", "judgment", "relevancy"),
    ("label",),
    ("relevant", "rating"),
    ("score",),
]
_NAMES_BY_WIDTH = {2: ("qid", "docno"), 3: ("qid", "docno", "rel"), 4: ("qid", "", "docno", "rel")}
_USUAL_GRADES = {str(grade): grade for grade in range(5)}
"""These are looked up, which is quicker than parsing them."""
_TRUTH_VALUES = {"true": 1, "false": 0}
"""A column of booleans, as pandas, R and spreadsheets write it, in any case."""
_HIGHEST_GRADE = 10**9
_THE_JUDGEMENTS = "the judgements"
"""What messages call judgements that have no file."""


def read_qrels(
    source: object,
    *,
    split: str | None = None,
    grades: Grades = "auto",
    columns: Columns | None = None,
    encoding: str = "utf-8",
) -> Qrels:
    r"""Read relevance judgements in TREC's, BEIR's or SMART's format, as a table, or as JSON.

    Parameters
    ----------
    source
        A file, which may be compressed; a folder such as BEIR's; `-` for standard input; or a
        DataFrame, records or a dict.
    split
        Which judgements of a folder to read. The default is `"test"`.
    grades
        `"given"` keeps the grades as they are. `"cranfield"` reads 1 as the best and 4 as the
        least, as `"auto"` does for Cranfield's own file alone.
    columns
        The name or number of the column of `"query"`, `"document"` or `"grade"`, as in
        `{"document": "sku"}`. With `{"grade": None}`, every row is relevant.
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
    reader = PairReader({"grade": _GRADE_NAMES}, columns)
    name = _THE_JUDGEMENTS
    if isinstance(source, Mapping):
        found = pairs.nested_pairs(source.items(), "grade", name)
    elif isinstance(source, str | os.PathLike):
        files = files_of("judgements", source, split)
        name = source_name(files[0] if len(files) == 1 else source)
        found = (pair for file in files for pair in _pairs(file, reader, encoding))
    else:
        found = _pairs(source, reader, encoding)
    qrels = _collect(found, name)
    if grades == "cranfield" or (grades == "auto" and _has_cranfield_codes(qrels, name)):
        return _from_cranfield_codes(qrels, name)
    return qrels


def as_qrels(given: object) -> Qrels:
    """The judgements that another function was given. Those in memory keep their grades."""
    with options_of("read_qrels"):
        return read_qrels(given, grades="auto" if isinstance(given, str | os.PathLike) else "given")


def judged_documents(qrels: Qrels) -> list[str]:
    """Each document that is judged for any query, once, in the order of the judgements."""
    return list(dict.fromkeys(document for grades in qrels.values() for document in grades))


def _pairs(given: object, reader: PairReader, encoding: str) -> Iterator[Pair]:
    with open_tables(given, encoding, _THE_JUDGEMENTS, _NAMES_BY_WIDTH[3]) as tables:
        if isinstance(tables, TextSource):
            layout = reader.layout(tables.head)
            table = pairs.text_table(tables, layout)
            is_named = reader.picked or (layout and layout.names)
            tables = [table if is_named else _named(table)] if table.names else []
        for table in tables:
            yield from reader.pairs(table)


def _named(table: InputTable) -> InputTable:
    """Name the columns of a file without a header, which shows its format only as a whole."""
    rows = list(table.rows)
    width = _checked_width(rows, table.source)
    if width == 4 and _is_smart(rows):
        width = 2
        rows = [(line, [smart_id(cells[0]), smart_id(cells[1])]) for line, cells in rows]
    elif (
        width == 4
        and table.separator == BLANKS
        and all(cells[2].startswith('"') for _, cells in rows)
    ):
        # R, for one, puts quotation marks around all text and no number.
        rows = [(line, list(map(unquoted, cells))) for line, cells in rows]
    return table._replace(names=_NAMES_BY_WIDTH[width], rows=rows)


def _checked_width(rows: list[Row], source: str) -> int:
    """The number of columns that all rows have, once it is known that they can be judgements."""
    first_line, first = rows[0]
    width = len(first)

    def refusal(finding: str) -> InputError:
        problem = f"expected 'query 0 document grade', but {finding}"
        return InputError.at(source, first_line, f"{problem}; {option('columns')} names others")

    is_colbert = width == 4 and first[1] not in ITERATIONS and first[2] == "1" and "." in first[3]
    if is_colbert or (width >= 6 and first[1].upper() in ITERATIONS):
        raise InputError.at(source, first_line, "this looks like a run; the judgements come first")
    if width not in _NAMES_BY_WIDTH:
        raise refusal(f"found {width} columns")
    # Without a digit, the line is more likely a header or a topic's text.
    if not any(map(str.isdigit, first[1] if width == 2 else "".join(first))):
        raise refusal(f"found {' '.join(first)!r:.60}")
    for line, cells in rows:
        if len(cells) != width:
            problem = f"has {len(cells)} columns, but line {first_line} has {width}"
            raise InputError.at(source, line, problem)
    if width == 3 and len(rows) > 1 and all(cells[1] in ITERATIONS for _, cells in rows):
        raise refusal("the grade is missing")
    return width


def _is_smart(rows: list[Row]) -> bool:
    """SMART writes `query document 0 0` for each relevant document."""
    for _, (_, document, third, fourth) in rows:
        if not document.isdigit() or (third + fourth).strip("0."):
            return False
    # If the second column is all zeros too, this is TREC's format, about a document named 0.
    return any(cells[1].strip("0") for _, cells in rows)


def _collect(found: Iterable[Pair], source: str) -> Qrels:
    """Gather the rows by query. A row without a value is relevant."""
    qrels: Qrels = {}
    for line, query, document, column, value in found:
        grade = _grade(value, source, line) if column else 1
        earlier = qrels.setdefault(query, {}).setdefault(document, grade)
        if earlier != grade:
            problem = f"document {document} is judged both {earlier} and {grade} for query {query}"
            cure = spreadsheet_remark([query, document]) or "keep one"
            raise InputError.at(source, line, f"{problem}; {cure}")
    if not qrels:
        raise InputError.at(source, None, "holds no judgements")
    return qrels


def _grade(value: object, source: str, line: int | None) -> float:
    if type(value) is str and value in _USUAL_GRADES:
        return _USUAL_GRADES[value]
    if isinstance(value, str) and value.lower() in _TRUTH_VALUES:
        return _TRUTH_VALUES[value.lower()]
    number = pairs.as_number(value)
    if abs(number) <= _HIGHEST_GRADE:
        return int(number) if number.is_integer() else number
    problem = f"a grade must be a small number, written like 2 or 0.5, not {value!r:.40}"
    cure = f"replace labels by their grades, or choose another column with {option('columns')}"
    raise InputError.at(source, line, f"{problem}; {cure}")


def _has_cranfield_codes(qrels: Qrels, source: str) -> bool:
    """Whether these are Cranfield's own judgements. A mere resemblance is refused."""
    if cranfield.has_original_grades(qrels):
        notices.warning(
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
