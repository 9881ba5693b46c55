"""The table reader finds a layout, and its quick ways give the same cells as its general one."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lm.errors import InputError
from ir_lm.formats.io import regular_rows, sources, tables
from ir_lm.formats.io.ids import as_id
from ir_lm.formats.io.keys import find_key, find_keys
from ir_lm.formats.io.layout import SEPARATORS, Layout, find_header, find_separator
from ir_lm.formats.io.sources import LineBlock, TextSource


def source(text):
    return TextSource("t", io.BytesIO(text.encode(errors="surrogateescape")))


def layout_of(text):
    header = find_header(text.encode(), lambda cells: find_key(cells, ["qid"]), SEPARATORS + " ")
    return header or Layout(find_separator(text.splitlines(), SEPARATORS + " "))


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ('My queries\n;;\n"Q-ID"; text\n1;a, b\n', Layout(";", ("Q-ID", "text"), range(3, 4))),
        ('qid,"two\nlines"\n1,a\n', Layout(",", ("qid", "two\nlines"), range(1, 3))),
        ("qid   docno\n1 a\n", Layout(" ", ("qid", "docno"), range(1, 2))),
        ("1\tby rank, qid, or both\n2\tb\n", Layout("\t")),
        ("7 , a, 1\n8, b, 0\n", Layout(",")),
        ("7 Q0 a,b 1\n", Layout(" ")),
    ],
)
def test_layouts(text, layout):
    assert layout_of(text) == layout


def test_rows_come_with_their_lines():
    text = 'Title\nqid,text\n1,"a\nb"\n,\nqid,text\n2,c,d\n'
    rows = tables.read_rows(source(text), layout_of(text))
    assert list(rows) == [(3, ["1", "a\nb"]), (7, ["2", "c", "d"])]


def test_a_phrase_keeps_its_marks_unless_a_spreadsheet_wrote_them():
    text = '1\t"a b"\n2\t"""a b"" c"\n"3"\t"a b"\n4\t"a" or "b"\n'
    rows = tables.read_rows(source(text), Layout("\t", quotes="phrases"))
    assert [cells[1] for _, cells in rows] == ['"a b"', '"a b" c', "a b", '"a" or "b"']


def outcome(text, layout, **options):
    """Each row with its line, and the message for each broken one."""
    broken = []
    rows = []
    for table in tables.read_tables(source(text), layout, broken.append, **options):
        rows += zip(table.origin.numbers, *table.columns.values(), strict=True)
    return rows, sorted(map(str, broken))


CELLS = st.sampled_from(
    ["a", "é", "b c"] * 12
    + ['"a"', '"a,\tb"', '"a\nb"', '"a ""b"""', '""'] * 3
    + [
        "",
        " ",
        " a",
        ' "a"',
        '"a" ',
        '"a',
        'a"',
        '"a" b',
        'a""',
        'a"b"',
        '"a"b"c"',
        "a\rb",
        "\ufeffa",
        "\udcff",
        "\n",
        "id",
        "#a",
        "\0",
    ]
)


@settings(max_examples=300)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=12), st.sampled_from(",\t "), st.integers(9, 60))
def test_all_splits_agree_wherever_blocks_are_cut(monkeypatch, rows, separator, block_bytes):
    text = "".join(separator.join(row) + "\n" for row in [("id", "a"), *rows])
    layout = Layout(separator, ("id", "a"), range(1, 2), comment="#")
    with monkeypatch.context() as patch:
        patch.setattr(tables, "split_unquoted", lambda *_: None)
        expected = outcome(text, layout)
    with monkeypatch.context() as patch:
        patch.setattr(tables, "_WORTH_KERNEL_BYTES", 0)
        patch.setattr(sources, "FIRST_BLOCK_BYTES", block_bytes)
        patch.setattr(sources, "BLOCK_BYTES", block_bytes)
        assert outcome(text, layout) == expected
        assert outcome(text, layout, may_compile=separator != " ") == expected


def test_what_a_program_writes_goes_to_the_quick_parser():
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows([("1", 'a, "b"\nc'), ("2", "")])
    block = LineBlock("t", range(5, 9), written.getvalue().encode() + b'3,"open\n')
    split = regular_rows.split_regular(block, Layout(",", names=("id", "text")))
    assert split == ([5, 7], [["1", "2"], ['a, "b"\nc', ""]], 3)


def test_an_exact_spelling_hides_the_others():
    assert find_keys(["id", "_id", "Doc No."], ["docno", "_id"]) == ["Doc No.", "_id"]


def test_ids():
    assert [as_id(value, "t") for value in ("007", 7, 7.0)] == ["007", "7", "7"]
    for value in ("", None, True, 7.5, 1.25e18, "a\0"):
        with pytest.raises(InputError, match=r"t, line 3: .*id"):
            as_id(value, "t", 3)
