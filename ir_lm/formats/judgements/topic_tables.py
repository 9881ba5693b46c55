"""Topics that take a row each: in a table with a header, or as lines of an id and a query."""

import re
from collections.abc import Iterable, Iterator

from ir_lm.errors import InputError
from ir_lm.formats.io.rows import SEPARATORS
from ir_lm.formats.io.sources import TextSource, opening_lines
from ir_lm.formats.judgements import columns
from ir_lm.formats.judgements.columns import Header, NumberedRow, find_column
from ir_lm.formats.judgements.topic_fields import ID_COLUMNS, RawTopic
from ir_lm.options import option

_JUDGEMENT_OR_RESULT = re.compile(r"\S+\s+Q?0\s+\S+\s+-?[0-9]+(\s+\S+\s+\S+)?\s*")
_LIST_NUMBER = re.compile(r"[0-9]+[.)]")
_ID_FIRST = re.compile(
    r"""
    \s*+"?+
    (?!\#\w*+[(\[])         # An operator, such as #uw8(, is no id.
    (?=[^\s:,;|]*[0-9])     # Without a tab, only a digit tells an id from a query's first word.
    [^\s:,;|]++ \s*?
    (?P<separator>[:,;|] | \s(?![\s:,;|]) | $)
    """,
    re.VERBOSE,
)


def table_topics(source: TextSource, header: Header) -> Iterator[RawTopic]:
    """The topics below a header."""
    id_key = find_column(header.keys, ID_COLUMNS) or ""
    named_width = max(number for number, key in enumerate(header.keys, 1) if key)
    for line, cells in columns.split_rows(source, header.separator, header.line):
        if header.separator == "\t":
            cells = _tab_cells(cells)
        if any(map(str.strip, cells[len(header.keys) :])):
            # An unquoted separator can only belong to the query when that is the one text.
            if named_width > 2 or header.keys[0] != id_key:
                problem = f"has {len(cells)} columns, but the header names {named_width}"
                raise InputError.at(source.name, line, problem)
            cells = [cells[0], _rejoined(cells[1:], header.separator)]
        fields = dict(zip(header.keys, map(str.strip, cells), strict=False))
        identifier = fields.pop(id_key, "")
        if not identifier or _is_stray(cells):
            raise InputError.at(source.name, line, "the topic has no id")
        yield RawTopic(line, identifier, fields)


def line_topics(source: TextSource, *, may_lack_ids: bool) -> Iterator[RawTopic]:
    """Lines of an id and a query, without a header. The first line shows what parts them."""
    separator = _line_separator(source)
    rows: Iterable[NumberedRow]
    if separator and separator in SEPARATORS:
        rows = columns.split_rows(source, separator)
    else:
        rows = ((number, [line]) for number, line in source.lines() if line.strip())
    for line, cells in rows:
        if _is_remark(cells[0]):
            continue
        if not separator and may_lack_ids:
            cells = ["", *cells]
        elif separator in (" ", ":") and _ID_FIRST.match(cells[0]):
            cells = cells[0].split(":" if separator == ":" else None, maxsplit=1)
        elif separator == "\t":
            cells = _tab_cells(cells)
        identifier = cells[0].strip()
        if _LIST_NUMBER.fullmatch(identifier):
            identifier = identifier[:-1]
        if _is_stray(cells) or (separator and not identifier):
            raise InputError.at(
                source.name,
                line,
                f"expected an id, a tab and a query, but found {cells[0][:60]!r}; if no line has"
                f" an id, {option('ids', 'position')} numbers them from 1",
            )
        yield RawTopic(line, identifier, {"text": _rejoined(cells[1:], separator)})


def _line_separator(source: TextSource) -> str:
    """What follows the id on the first line, or nothing if that line has no id."""
    lines = opening_lines(source.head)
    first = next((line for line in lines if line.strip(" \t,;") and not _is_remark(line)), "")
    opening = [first, *filter(None, lines[1:5])]
    if all(map(_JUDGEMENT_OR_RESULT.fullmatch, opening)):
        raise InputError.at(source.name, None, "looks like judgements or a run, not like topics")
    if "\t" in first.strip():
        return "\t"
    match = _ID_FIRST.match(first)
    if match is None:
        return "," if ".csv" in source.name.lower() and "," in first else ""
    if not match["separator"]:
        # An id alone is a row of TSV whose query is empty.
        return "\t"
    return match["separator"].strip() or " "


def _tab_cells(cells: list[str]) -> list[str]:
    """Quotation marks are part of a query, unless they show a spreadsheet's hand."""
    identifier = columns.unquoted(cells[0])
    quotes_everything = identifier != cells[0].strip()
    row = [identifier]
    for cell in cells[1:]:
        text = columns.unquoted(cell) if quotes_everything or '""' in cell else cell
        row.append(text.replace("\n", " "))
    return row


def _rejoined(cells: list[str], separator: str) -> str:
    """A query that was split because it holds the separator."""
    parts = filter(None, map(str.strip, cells))
    return f"{separator.strip()} ".join(parts)


def _is_stray(cells: list[str]) -> bool:
    """Whether a row is a lone cell that cannot be the id of an empty query."""
    return len(cells) == 1 and (len(cells[0].split()) > 1 or not _ID_FIRST.match(cells[0]))


def _is_remark(text: str) -> bool:
    # Without the space, it could be an operator such as #combine.
    return text.startswith("# ")
