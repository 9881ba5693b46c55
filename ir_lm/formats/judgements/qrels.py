"""Reading relevance judgements: TREC's four columns, BEIR's three, SMART's pairs, and JSON."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import Any, Literal, get_args

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.formats.io.columns import InputTable
from ir_lm.formats.io.keys import folded
from ir_lm.formats.io.layout import BLANKS, Layout
from ir_lm.formats.io.smart import smart_id
from ir_lm.formats.io.sources import TextSource, source_name
from ir_lm.formats.io.splitting import ITERATIONS, Row, unquoted
from ir_lm.formats.io.spreadsheets import spreadsheet_remark
from ir_lm.formats.judgements import cranfield
from ir_lm.formats.judgements.folders import files_of
from ir_lm.formats.judgements.inputs import text_tables
from ir_lm.formats.judgements.pair_records import has_column_names
from ir_lm.formats.judgements.pairs import PairFormat, PairReader, Picks, as_number
from ir_lm.messages import shown
from ir_lm.options import option, options_of
from ir_lm.records import Origin

Qrels = dict[str, dict[str, float]]
"""The grade of each judged document, by query. A whole grade is an int."""
Grades = Literal["auto", "given", "cranfield"]

_GRADE_NAMES = [
    ("relevance", "rel", "grade", "judgement", "judgment", "relevancy"),
    ("label",),
    ("relevant", "isrelevant", "rating"),
    ("score",),
]
_NOT_BESIDE_GRADES = re.compile("^rank$|relevan|(?:judge?ment|label|grade)$")
_NAMES_BY_WIDTH = {
    2: ("query", "document"),
    3: ("query", "document", "grade"),
    4: ("query", "iteration", "document", "grade"),
}
_USUAL_GRADES = {"true": 1, "false": 0, **{str(grade): grade for grade in range(5)}}
"""Truth values, as pandas, R and spreadsheets write them, and the grades that need no parsing."""
_HIGHEST_GRADE = 10**9


def read_qrels(
    source: object,
    *,
    split: str | None = None,
    grades: Grades = "auto",
    columns: Picks | None = None,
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
    reader = PairReader(_FORMAT, columns)
    name = _FORMAT.name
    tables: Iterable[InputTable]
    if isinstance(source, Mapping) and has_column_names(source):
        tables = reader.read([source], encoding)
    elif isinstance(source, Mapping):
        tables = [reader.nested(source.items(), name)]
    elif isinstance(source, str | os.PathLike):
        files = files_of("judgements", source, split)
        name = source_name(files[0] if len(files) == 1 else source)
        tables = (table for file in files for table in reader.read(file, encoding))
    else:
        tables = reader.read(source, encoding)
    qrels = _collect(tables, name)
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


def _without_header(source: TextSource, layout: Layout, first: Row) -> Iterator[InputTable]:
    """Name the columns by their number. Some formats of three or four show only as a whole."""
    line, cells = first
    width = len(cells)

    def refusal(finding: str) -> InputError:
        problem = f"expected 'query 0 document grade', but {finding}"
        return InputError.at(source.name, line, f"{problem}; {option('columns')} names others")

    is_colbert = width == 4 and cells[1] not in ITERATIONS and cells[2] == "1" and "." in cells[3]
    if is_colbert or (width >= 6 and cells[1].upper() in ITERATIONS):
        raise InputError.at(source.name, line, "this looks like a run; the judgements come first")
    if width not in _NAMES_BY_WIDTH:
        raise refusal(f"found {width} columns")
    # Without a digit, the line is more likely a header or a topic's text.
    if not any(map(str.isdigit, cells[1] if width == 2 else "".join(cells))):
        raise refusal(f"found {' '.join(cells)!r:.60}")
    layout = replace(layout, names=_NAMES_BY_WIDTH[width], fewest_cells=width)
    tables = list(text_tables(source, layout))

    def whole(name: str) -> Iterator[str]:
        return (cell for table in tables for cell in table.columns[name])

    has_several_rows = sum(table.size for table in tables) > 1
    if width == 3 and has_several_rows and all(cell in ITERATIONS for cell in whole("document")):
        raise refusal("the grade is missing")
    if width == 4 and _is_smart(whole):
        return (_mapped(table, smart_id, ["query", "iteration"]) for table in tables)
    is_words = width == 4 and layout.separator == BLANKS
    if is_words and all(cell.startswith('"') for cell in whole("document")):
        # R, for one, puts quotation marks around all text and no number.
        return (_mapped(table, unquoted, ["query", "document", "grade"]) for table in tables)
    return iter(tables)


def _is_smart(whole: Callable[[str], Iterator[str]]) -> bool:
    """SMART writes `query document 0 0` for each relevant document."""
    if any(cell.strip("0.") for cell in chain(whole("document"), whole("grade"))):
        return False
    # If the second column is all zeros too, this is TREC's format, about a document named 0.
    are_numbers = all(map(str.isdigit, whole("iteration")))
    return are_numbers and any(cell.strip("0") for cell in whole("iteration"))


def _mapped(table: InputTable, change: Callable[[str], str], names: list[str]) -> InputTable:
    """The named columns, changed, as the query, the document and perhaps the grade."""
    columns = [list(map(change, table.columns[name])) for name in names]
    return replace(table, columns=dict(zip(_NAMES_BY_WIDTH[len(names)], columns, strict=True)))


def _check_grade(table: InputTable, found: Mapping[str, Any]) -> None:
    """BEIR calls its grades `score`, but so does a run to which someone has added judgements."""
    rivals = [name for name in table.columns if _NOT_BESIDE_GRADES.search(folded(name))]
    if folded(found.get("grade")) == "score" and rivals:
        problem = f"beside {shown(rivals[0])}, the score may be a run's and not the grade"
        raise table.refusal(problem, option("columns", {"grade": "NAME"}))


_FORMAT = PairFormat(
    "the judgements", {"grade": _GRADE_NAMES}, partial(repeat, 1), _without_header, _check_grade
)


def _collect(tables: Iterable[InputTable], source: str) -> Qrels:
    """Gather the rows by query. A row without a grade is relevant."""
    qrels: Qrels = {}
    for table in tables:
        values = table.columns.get("grade", ["1"] * table.size)
        rows = zip(table.columns["query"], table.columns["document"], values, strict=True)
        for row, (query, document, value) in enumerate(rows):
            grade = _grade(value, table.origin, row)
            earlier = qrels.setdefault(query, {}).setdefault(document, grade)
            if earlier != grade:
                problem = f"is judged both {earlier} and {grade} for query {query}"
                cure = spreadsheet_remark([query, document]) or "keep one"
                raise table.origin.error(row, f"document {document} {problem}; {cure}")
    if not qrels:
        raise InputError.at(source, None, "holds no judgements")
    return qrels


def _grade(value: object, origin: Origin, row: int) -> float:
    if isinstance(value, str) and value.lower() in _USUAL_GRADES:
        return _USUAL_GRADES[value.lower()]
    if type(value) is int and abs(value) <= _HIGHEST_GRADE:
        return value
    number = as_number(value)
    if abs(number) <= _HIGHEST_GRADE:
        return int(number) if number.is_integer() else number
    problem = f"a grade must be a small number, written like 2 or 0.5, not {value!r:.40}"
    cure = f"replace labels by their grades, or choose another column with {option('columns')}"
    raise origin.error(row, f"{problem}; {cure}")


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
