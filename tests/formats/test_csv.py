"""Whatever Python's csv module writes, every reader gives back."""

import csv

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ir_lm import read_documents, read_qrels, read_run, read_topics
from ir_lm.formats.io import sources

PIECES = st.sampled_from(["a", "é", " ", '"', ",", ";", "\n", '" \n', '"  '])
# Spaces around a cell mean nothing, so each has a letter at both ends, or a quotation mark.
ENDS = st.sampled_from(["x", '"'])
CELLS = st.builds("{}{}{}".format, ENDS, st.lists(PIECES, max_size=6).map("".join), ENDS)
TABLES = st.lists(CELLS, min_size=1, max_size=30, unique=True)
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
    }
)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "FIRST_BLOCK_BYTES", 64)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 7)

    def write(rows, dialect):
        with (tmp_path / "table.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
        return tmp_path / "table.csv"

    return write


@given(TABLES, DIALECTS)
@example(['she said "go"  \nand went', '  \n"'], {})
def test_documents(write, cells, dialect):
    rows = [(f"d{number}", cell, cells[0]) for number, cell in enumerate(cells)]
    documents = read_documents(write([("id", "title", "text"), *rows], dialect))
    assert [(each.id, each.title, each.fields["text"]) for each in documents] == rows


@given(TABLES, DIALECTS)
def test_topics(write, cells, dialect):
    topics = {str(number): cell for number, cell in enumerate(cells)}
    assert read_topics(write([("qid", "query"), *topics.items()], dialect)) == topics


@given(TABLES, DIALECTS, st.booleans())
def test_judgements(write, cells, dialect, has_header):
    # Without a header, a judgement is one line.
    grades = {cell if has_header else cell.replace("\n", "n"): len(cell) for cell in cells}
    header = [("qid", "iteration", "docno", "grade")] if has_header else []
    rows = [(7, 0, document, grade) for document, grade in grades.items()]
    assert read_qrels(write(header + rows, dialect)) == {"7": grades}


@given(TABLES, DIALECTS, st.booleans())
def test_runs(write, cells, dialect, has_header):
    ids = cells if has_header else sorted({cell.replace("\n", "n") for cell in cells})
    header = [("qid", "Q0", "docno", "rank", "score", "tag")] if has_header else []
    rows = [(7, "Q0", document, rank, -rank, "t") for rank, document in enumerate(ids, 1)]
    assert read_run(write(header + rows, dialect))["7"].ids == ids


@given(TABLES)
def test_spaces_after_a_row_are_dropped_and_those_inside_it_kept(write, cells):
    rows = [(f"d{number}", cell) for number, cell in enumerate(cells)]
    path = write([("id", "text"), *rows], {"quoting": csv.QUOTE_ALL, "lineterminator": "  \n"})
    assert [(each.id, each.text) for each in read_documents(path)] == rows
