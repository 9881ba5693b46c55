"""Documents in TSV and CSV, with or without a header, as programs and spreadsheets save them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ir_lm.errors import InputError, NoDocumentsError
from ir_lm.formats.documents.cells import typed_cells
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.roles import named_like_ids, prose_keys, word_count
from ir_lm.formats.io.columns import InputTable, counts_rows, is_pandas_header
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.io.layout import Layout, find_header, find_separator, first_rows
from ir_lm.formats.io.sources import TextSource, opening_lines
from ir_lm.formats.io.spreadsheets import CURE, changed_id
from ir_lm.formats.io.tables import column_names, read_tables
from ir_lm.messages import listed, shown
from ir_lm.options import option
from ir_lm.records import DocumentBatch

# The likeliest comes first.
_CSV_SEPARATORS = ",;\t|"
_TSV_SEPARATORS = "\t,;|"

_ROWS_SAMPLED = 20
_ID_AND_TAB = re.compile(r"\S[^\t]{0,255}\t")
_USUAL_NAMES = """
    answer article author category code comment date document file filename key label link message
    name number question review sentence sku subject topic tweet url value
"""
"""Words that head a column far more often than they are a whole id or text."""
_COLUMN_NAME = re.compile(r"(?:[^\W\d]{1,30}+[ .-]?){0,3}")
"""Up to three words without digits."""
_COLUMN_NUMBER = re.compile(r"(?<=[a-z_])[0-9]{1,2}\Z")
"""As in `sentence1`. In a row's first cell, the same would be an id."""
_CODE = re.compile(r"(?=\S*[0-9])[\w#.-]+")


def read_table(source: TextSource, rules: KeyRules, *, is_tsv: bool) -> Iterator[DocumentBatch]:
    """Read each row as a document. A header may show another separator than the format's own."""
    layout = _layout(source.head, rules, is_tsv)
    rows = first_rows(source.head)
    has_names = layout.further_cells != "joined"
    needs_two_cells = not has_names and not rules.options.numbered
    if needs_two_cells and rows and layout.separator.encode() not in source.head:
        raise InputError.at(
            source.name,
            min(rows),
            f"expected an id, {layout.separator!r} and the text, but each row has one cell;"
            f" for one document a line without ids, use {option('format', 'lines')}",
        )
    names = column_names(layout, source.name)
    id_keys = rules.id_keys(names)
    text_keys = rules.text_keys(names)
    for table in read_tables(source, layout, rules.broken, may_compile=True):
        if not has_names and rules.count == 0:
            _check_has_no_header(table, rules)
        columns = dict(table.columns)
        for name, cells in table.columns.items():
            if name in id_keys:
                columns[name] = list(map(str.strip, cells))
            elif name not in text_keys:
                columns[name] = typed_cells(cells, layout.separator)
        batch = rules.from_table(replace(table, columns=columns))
        if changed := changed_id(batch.ids):
            rules.findings.warn_once(
                f"{batch.origin.describe(batch.ids.index(changed))}: the id {shown(changed)} is"
                f" kept as it is, but a spreadsheet seems to have changed it; {CURE}",
                subject="changed ids",
            )
        yield batch


def evident_separator(head: bytes, rules: KeyRules) -> str | None:
    """Find the separator of a file that only its rows show to be a table. None if it is not one."""
    layout = _whole_header(head, rules, _CSV_SEPARATORS)
    if layout:
        return layout.separator
    return "\t" if has_tab_rows(head) else None


def has_tab_rows(head: bytes) -> bool:
    """Whether most of the first lines start with something short, like an id, and a tab."""
    rows = [line for line in opening_lines(head)[:_ROWS_SAMPLED] if line.strip()]
    return sum(bool(_ID_AND_TAB.match(row)) for row in rows) > len(rows) / 2


def _whole_header(head: bytes, rules: KeyRules, separators: str) -> Layout | None:
    """The layout under the first row that names both an id and a text, if one does."""

    def is_header(cells: list[str]) -> object:
        has_id = rules.options.numbered or rules.id_keys(cells)
        return not rules.options.columns and has_id and rules.text_keys(cells)

    return find_header(head, is_header, separators)


def _layout(head: bytes, rules: KeyRules, is_tsv: bool) -> Layout:
    separators = _TSV_SEPARATORS if is_tsv else _CSV_SEPARATORS
    layout = _whole_header(head, rules, separators)
    rows = first_rows(head)
    if not layout and not rules.options.columns:
        # A top row that names only one of the two is a header too, and the rules ask for the other.
        half = find_header(head, lambda row: rules.id_keys(row) or rules.text_keys(row), separators)
        layout = half if half and half.header.start == min(rows) else None
    if not layout:
        separator = "\t" if is_tsv else find_separator(rows.values(), separators)
        # Unless the columns are named, the first cell is the id and the rest of the row the text.
        usual_names = ("text",) if rules.options.numbered else ("id", "text")
        layout = Layout(separator, usual_names, further_cells="joined")
        if rules.options.columns:
            layout = Layout(separator, tuple(rules.options.columns))
    return layout if is_tsv else replace(layout, quotes="strict")


def _check_has_no_header(table: InputTable, rules: KeyRules) -> None:
    """Before rows are read as an id and a text each, stop or warn if they look like more."""
    options = rules.options
    separator = table.separator
    ids = [cell.strip() for cell in table.columns.get("id", [])[:_ROWS_SAMPLED]]
    texts = table.columns["text"][:_ROWS_SAMPLED]
    first_row = [*ids[:1], *map(str.strip, texts[0].split(separator))]
    is_header = (
        _could_be_names(first_row)
        and table.size > 1
        and _differs_from_rows(first_row, ids, separator)
    )
    error_type = InputError
    if ids and (options.id_field or options.text_fields):
        problem = f"found no header with the names given; the first row is {listed(first_row)}"
    elif (is_header or is_pandas_header(first_row)) and not options.text_fields:
        error_type = InputError if prose_keys("text", texts[1:]) else NoDocumentsError
        problem = f"the first row ({listed(first_row)}) looks like a header with unfamiliar names"
        problem += f"; {_if_header(rules)}"
    elif sum(map(_is_text_before_id, ids, texts)) > len(ids) / 2:
        problem = f"the first cell ({shown(ids[0])}) looks like text, not an id"
    elif _has_ids_after_row_numbers(ids, texts, separator):
        problem = f"the id could be the row's number or the next cell ({shown(first_row[1])})"
    else:
        _notice_missing_header(table, first_row, ids, texts, rules)
        return
    example = option("columns", ["id", "text"])
    cure = f"{_name_columns()}, as in {example}"
    raise error_type.at(table.origin.describe(0), None, f"{problem}; {cure}")


def _notice_missing_header(
    table: InputTable, first_row: list[str], ids: list[str], texts: list[str], rules: KeyRules
) -> None:
    """Say how a table without a header was read, where the user may have meant otherwise."""
    place = table.origin.describe(0)
    # CSV nearly always has a header, which has a letter and does not start with a number.
    is_csv_of_words = table.separator != "\t" and ids and not ids[0].isdigit()
    has_letter = any(map(str.isalpha, "".join(first_row)))
    if has_letter and (is_csv_of_words or _could_be_names(first_row)):
        with_id = f" with the id {shown(ids[0])}" if ids else ""
        remark = f"took this row for a document{with_id}; {_if_header(rules)}"
        rules.findings.warn_once(f"{place}: {remark}", "header")
    elif ids and all("\t" in text for text in texts):
        remark = f"all cells after the id are searched as one text; to choose, {_name_columns()}"
        rules.findings.warn_once(f"{place}: {remark}", "further cells")


def _if_header(rules: KeyRules) -> str:
    picks = ["text_fields"] if rules.options.numbered else ["id_field", "text_fields"]
    return f"if it is a header, pick columns with {' and '.join(map(option, picks))}"


def _name_columns() -> str:
    return f"name the columns of a table that has no header with {option('columns')}"


def _could_be_names(row: list[str]) -> bool:
    """Whether each cell is a few words, as the name of a column is."""
    unnumbered = [row[0], *(_COLUMN_NUMBER.sub("", cell) for cell in row[1:])]
    return all(map(_COLUMN_NAME.fullmatch, unnumbered))


def _differs_from_rows(first_row: list[str], ids: list[str], separator: str) -> bool:
    """Whether a row of words is likelier to be a header than an id and a text like those below."""
    is_wide_csv = separator != "\t" and len(first_row) > 2
    has_usual_name = find_keys(first_row, _USUAL_NAMES.split()) or named_like_ids(first_row[:1])
    others_have_digits = ids and all(re.search(r"\d", other) for other in ids[1:])
    return bool(is_wide_csv or has_usual_name or others_have_digits)


def _is_text_before_id(first: str, rest: str) -> bool:
    return bool(rest) and len(first) > len(rest) and word_count(first) > word_count(rest)


def _has_ids_after_row_numbers(ids: list[str], texts: list[str], separator: str) -> bool:
    """Whether rows go `0, d17, text`, as pandas writes them with its index."""
    parts = [text.partition(separator) for text in texts]
    codes = {code for code, _, rest in parts if rest and _CODE.fullmatch(code)}
    return counts_rows(ids) and len(codes) == len(ids)
