"""Laying out topics in text as a table: CSV, TSV, or lines of an id and a query."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.columns import (
    InputTable,
    counts_from,
    is_pandas_header,
    numbered,
)
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.io.layout import (
    BLANKS,
    SEPARATORS,
    Layout,
    find_header,
    find_separator,
    first_rows,
)
from ir_lm.formats.io.sources import TextSource, suffix_of
from ir_lm.formats.io.splitting import Row, kept_rows
from ir_lm.formats.io.tables import as_table, read_rows
from ir_lm.formats.judgements.inputs import (
    COMMENT,
    PANDAS_HEADER,
    QUERY_COLUMNS,
    trimmed,
    trimmed_cells,
)
from ir_lm.formats.judgements.topics.fields import TopicPicks
from ir_lm.messages import listed, shown
from ir_lm.options import option

_REMARK = "# "
"""What starts a comment where a query may start a line."""
_JUDGEMENT_OR_RESULT = re.compile(r"\S+\s+Q?0\s+\S+\s+-?[0-9]+(\s+\S+\s+\S+)?")
_MARKED_ID = re.compile(r"#(?:\S*[0-9]\S*|N/A|[A-Z]+[!?])")
"""An id such as `#7`, or the error that a spreadsheet writes in place of one."""
_LIST_NUMBER = re.compile(r"[0-9]+[.)]")
_ID_FIRST = re.compile(r'\s*+"?+(?!#\w*+[(\[])[^\s:,;|]*[0-9]')
"""Without a tab, only a digit tells an id from a query's first word. An operator is no id."""
_PRIORITY = re.compile(r"[^:]*:[0-9]+:")
"""The Million Query track writes `id:priority:query`."""


def laid_out(source: TextSource, picks: TopicPicks) -> Iterator[InputTable]:
    """Read a text file as one table, unless it has no rows."""
    lines = list(first_rows(source.head, _REMARK).values())
    if not lines:
        return iter([])
    if all(map(_JUDGEMENT_OR_RESULT.fullmatch, lines)):
        raise InputError.at(source.name, None, "looks like judgements or a run, not topics")
    layout = _header(source.head, lines[0], picks)
    if layout:
        layout, rows = _under_header(source, layout, picks)
    else:
        layout, rows = _without_header(source, lines, picks)
    return trimmed([as_table(rows, layout, source.name)] if rows else [], layout)


def _under_header(
    source: TextSource, layout: Layout, picks: TopicPicks
) -> tuple[Layout, list[Row]]:
    is_query_first = picks.names_text(layout.names[:1])
    layout = _for_topics(layout, is_query_first=is_query_first)
    rows = _rows(source, layout)
    for line, cells in rows:
        if len(cells) == 1 < len(layout.names) and not _may_be_id(cells[0]):
            problem = f"expected {len(layout.names)} cells but found 1, which is no id"
            raise InputError.at(source.name, line, problem)
    if len(layout.names) == 2 and not is_query_first:
        rows = _rejoined(rows, layout.separator, source.name)
    return layout, rows


def _header(head: bytes, first_line: str, picks: TopicPicks) -> Layout | None:
    def names_text(cells: list[str]) -> bool:
        # A query may hold such names as words, but then its own id comes first.
        return picks.names_text(cells) and not _ID_FIRST.match(cells[0])

    def names_both(cells: list[str]) -> bool:
        return picks.names_id(cells) and names_text(cells)

    def opens_file(cells: list[str]) -> bool:
        names_id = len(cells) > 1 and bool(find_keys(cells[:1], [*QUERY_COLUMNS, "id"]))
        return (names_id or names_text(cells)) and all(cell in first_line for cell in cells)

    return (
        find_header(head, names_both)
        # Queries hold spaces, so spaces can part only an id from a single text.
        or find_header(head, lambda cells: len(cells) == 2 and names_both(cells), BLANKS)
        # With only one known name, only the first line is sure not to be a topic.
        or find_header(head, opens_file)
    )


def _without_header(
    source: TextSource, lines: list[str], picks: TopicPicks
) -> tuple[Layout, list[Row]]:
    """The id is the first cell, unless the user says otherwise."""
    separator = find_separator(lines, f"{SEPARATORS}:{BLANKS}")
    with_id = sum(_ID_FIRST.match(line) is not None for line in lines)
    # Queries that are to be numbered have ids to drop only if every one has.
    has_ids = with_id == len(lines) if picks.by_position else with_id > len(lines) / 2
    has_numbers = picks.id_field is not None or picks.field[:1].isdigit()
    is_query_first = picks.field == "1"
    if "\t" in lines[0]:
        separator = "\t"
    elif is_query_first and separator not in set(SEPARATORS):
        separator = ""  # A space or a colon belongs to the query.
    elif not (has_ids or has_numbers):
        separator = "," if suffix_of(source.name) == "csv" else ""
        is_query_first = picks.by_position or not separator
    has_priorities = separator == ":" and len(lines) > 1 and all(map(_PRIORITY.match, lines))
    layout = _for_topics(Layout(separator), is_query_first=is_query_first)
    rows = _rows(source, layout, most_cells=3 if has_priorities else 2)
    widths = {len(cells) for _, cells in rows}
    # A table's rows are all as wide as each other, so a short one shows typed lines.
    if {2} < widths - {1} and separator != "\t" and not is_query_first:
        rows = _rejoined(rows, separator, source.name)
        widths = {2}
    names = list(numbered(max(widths, default=1)))
    if picks.id_field is None and not (is_query_first and picks.by_position):
        names[0] = "id"
        _check_ids(rows, source.name, picks)
        if _LIST_NUMBER.fullmatch(lines[0].split()[0]):
            rows = [(line, [first.rstrip(".)"), *others]) for line, (first, *others) in rows]
    if not has_numbers and len(set(names) - {"id"}) == 1:
        names[-1] = "text"
    return replace(layout, names=tuple(names)), rows


def _check_ids(rows: list[Row], source: str, picks: TopicPicks) -> None:
    """Refuse first cells that may be queries, or a header."""
    ids = [cells[0] for _, cells in rows]
    is_name = len(rows) > 2 and len(rows[0][1]) > 1 and not any(map(str.isdigit, ids[0]))
    if is_name and all(map(_may_be_id, ids[1:])):
        cure = f"give the names in it to {option('id_field')} and {option('field')}"
        raise InputError.at(source, rows[0][0], f"seems to be a header; {cure}")
    if len(rows) > 1 and is_pandas_header(rows[0][1]):
        raise InputError.at(source, rows[0][0], PANDAS_HEADER)
    seconds = {cells[1] for _, cells in rows if len(cells) > 2 and _may_be_id(cells[1])}
    if counts_from(0, ids) and len(seconds) == len(ids):
        problem = f"the id could be the row's number or the next cell ({shown(rows[0][1][1])})"
        cure = f"choose {option('id_field', '1')} or {option('id_field', '2')}"
        raise InputError.at(source, rows[0][0], f"{problem}; {cure}")
    for first, (line, cells) in zip(ids, rows, strict=True):
        needs_digit = picks.by_position or len(cells) == 1
        if len(first.split()) > 1 or (needs_digit and not _may_be_id(first)):
            problem = f"expected an id, a tab and a query, but found {shown(first)}"
            cure = f"if no line has an id, {option('ids', 'position')} numbers them from 1"
            if len(cells) > 1:
                cure += f", and {option('field', '1')} makes this the query"
                cure += f"; else give the id's column to {option('id_field')}"
            raise InputError.at(source, line, f"{problem}; {cure}")


def _may_be_id(cell: str) -> bool:
    return len(cell.split()) == 1 and _ID_FIRST.match(cell) is not None


def _for_topics(layout: Layout, *, is_query_first: bool) -> Layout:
    """A query may be a phrase, be missing, or start with # as an operator or a hashtag does."""
    comment = _REMARK if is_query_first else COMMENT
    layout = replace(layout, fewest_cells=1, comment=comment)
    return layout if layout.quotes == "strict" else replace(layout, quotes="phrases")


def _rows(source: TextSource, layout: Layout, most_cells: int = 2) -> list[Row]:
    """The trimmed cells of each row. Spaces and colons part a line into `most_cells` at most."""
    if layout.separator in set(SEPARATORS) or layout.quotes == "strict":
        every_row = list(read_rows(source, replace(layout, comment=None)))
        rows = list(kept_rows(every_row, layout))
        if len(rows) < len(every_row):
            _notice_marked_ids(every_row, rows, source.name)
    else:
        lines = ((line, text) for line, text in source.lines() if line >= layout.header.stop)
        parted = ((line, _parted(text, layout.separator, most_cells)) for line, text in lines)
        rows = list(kept_rows(parted, layout))
    return [(line, trimmed_cells(cells)) for line, cells in rows]


def _notice_marked_ids(every_row: list[Row], kept: list[Row], source: str) -> None:
    """Name the comments that have the cells of a topic, since the # may belong to its id."""
    kept_lines = {line for line, _ in kept}
    marked = [
        cells[0]
        for line, cells in every_row
        if line not in kept_lines and _MARKED_ID.fullmatch(cells[0]) and any(cells[1:])
    ]
    if marked:
        remark = "if any is a topic, give it an id without #"
        notices.warning("%s: left out as comments: %s; %s", source, listed(marked), remark)


def _parted(line: str, separator: str, most_cells: int) -> list[str]:
    if not separator or not _ID_FIRST.match(line):
        return [line]
    return line.split(separator.strip() or None, most_cells - 1)


def _rejoined(rows: list[Row], separator: str, source: str) -> list[Row]:
    """Rows of an id and one query, which came apart where it holds a comma or the like."""
    parted = [row for row in rows if separator != "\t" and len(row[1]) > 2]
    if parted:
        notices.warning(f"{source}, line {parted[0][0]}: taking {separator!r} as part of the query")
    for _, cells in parted:
        cells[1:] = [f"{separator} ".join(filter(None, cells[1:]))]
    return rows
