import datetime

import pytest

from ir_lm.errors import InputError
from ir_lm.formats.documents.source import read_documents

CLEAN = [("007", {"text": "red fox"}, {}), ("d2", {"text": "owl"}, {})]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "ID, Text \n007,red fox\n\n,\nd2,owl\n"),
        ("a.csv", 'text;id\n"red fox";007\nowl; d2\n'),
        ("a.csv", "Animals seen,\nsep=,\n,\nid,text\n007,red fox\nd2,owl\n"),
        ("a.csv", '"Animals" seen\nid,text\n007,"red fox" \nd2,owl\n'),
        ("a.csv", "Content,\nid,text\n007,red fox\nd2,owl\n"),
        ("a.csv", "id,text,\n007,red fox,\nd2,owl,,\n"),
        ("a.csv", "id,text\n007,red fox\n\ufeffid,text\nd2,owl\n"),
        ("a.csv", "id\ttext\n007\tred fox\nd2\towl\n"),
        ("a.csv", "007;red fox\nd2;owl\n"),
        ("a.tsv", "007\tred fox\nd2\towl\t\n"),
        ("a.tsv", '"id"\t"text"\n"007"\t"red fox"\nd2\towl'),
        ("a.txt", "007\tred fox\nd2\towl\n"),
    ],
)
def test_dialects(name, content, read):
    assert read(name, content) == CLEAN


def test_quotation_marks_in_unquoted_tsv_swallow_no_row(read, tiny_blocks):
    texts = ['"never closed', "plain, id, text, more", 'six feet 2"', '"Hi" she said', '"', "a\tb"]
    content = "".join(f"d{number}\t{text}\n" for number, text in enumerate(texts * 9))
    assert [fields["text"] for _, fields, _ in read("a.tsv", content)] == texts * 9


def test_a_first_row_that_could_be_a_header_gets_a_notice(read, caplog):
    read("a.tsv", "d1\tred fox\nd2\towl\n")
    read("a.csv", "1,hello, world\n2,bye\n")
    assert not caplog.messages
    assert len(read("a.tsv", "animal\tcall\nowl\thoot\n")) == 2
    assert "took this row for a document with the id 'animal'" in caplog.text


def test_a_header_is_noticed_whatever_ends_the_lines(read):
    with pytest.raises(InputError, match="looks like a header"):
        read("a.csv", "sku,blurb\r1,x\r")


def test_columns_can_be_named(read):
    assert read("a.tsv", "d1\tu\tT\tB\n", columns=["id", "url", "title", "body"]) == [
        ("d1", {"title": "T", "body": "B"}, {"url": "u"})
    ]
    assert read("a.csv", "sku,blurb\n1,x\n", id_field="sku", text_fields="blurb") == [
        ("1", {"blurb": "x"}, {})
    ]
    assert read("a.csv", "review\ngood\n", numbered=True, text_fields="review") == [
        ("a.csv:1", {"review": "good"}, {})
    ]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1998", 1998),
        ("-2.5", -2.5),
        ("2,5", 2.5),
        ("1,200.75", 1200.75),
        ("1.200,75", 1200.75),
        ("1\xa0200,75", 1200.75),
        ("1.10", "1.10"),
        ("01234", "01234"),
        ("1,234", "1,234"),
        ("$5", "$5"),
        ("−2,5", -2.5),
        ("−5 at night", "−5 at night"),
        ("(3.5)", "(3.5)"),
        ("3.5-", "3.5-"),
        ("１２．５", "１２．５"),
        ("12345678901234567890", "12345678901234567890"),
    ],
)
def test_numbers_in_metadata(cell, value, read, caplog):
    assert read("a.csv", f"id;text;n\nd;x;{cell}\n")[0][2] == {"n": value}
    assert not caplog.text  # A filter reads numbers that are stored as text.


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,a\n2,one, two\n", "line 3: expected 2 cells.*found 3.*quotation"),
        ("a.csv", 'id,text\n1,a\n2,"open\n3,c\n', "line 3: the row is not valid CSV"),
        ("a.tsv", "1\ta\nbroken line\n", "line 2: expected 2 cells.*found 1"),
        ("a.tsv", "one line\nanother\n", "line 1: expected an id.*format='lines'"),
        ("a.csv", "id,text,Text\n1,a,b\n", "line 1: two columns are called"),
        ("a.csv", "id,text\n1,a\n,b\n", "line 3: an id is empty"),
        ("a.csv", "sku,blurb\nA1,a\n", "line 1: .*looks like a header.*id_field="),
        ("a.csv", "Name,Comment\nx,hello\ny,bye\n", "line 1: .*looks like a header"),
        ("a.tsv", "question\tanswer\nwhy\tbecause\n", "line 1: .*looks like a header"),
        ("a.csv", "id,blurb\nA1,a\n", "found no text.*text_fields=.*'blurb'"),
        ("a.csv", "title,body\na,b\n", "found no id.*numbered=True"),
        ("a.tsv", "the text comes first here.\td1\n", "looks like text, not an id.*columns="),
    ],
)
def test_an_ambiguous_or_broken_table_is_refused(name, content, message, read):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_parquet(tmp_path, read):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    path = tmp_path / "a.parquet"
    day = datetime.date(2001, 2, 3)
    table = arrow.table({"_id": [1, 2, None], "text": ["é", None, "c"], "day": [day, None, day]})
    parquet.write_table(table.slice(0, 2), path, row_group_size=1)
    expected = [("1", {"text": "é"}, {"day": "2001-02-03"}), ("2", {}, {})]
    assert read("no-suffix", path.read_bytes()) == expected
    with pytest.raises(InputError, match="damaged or cut short"):
        read("cut.parquet", path.read_bytes()[:-9])
    parquet.write_table(table, path, row_group_size=2)
    with pytest.raises(InputError, match=r"a\.parquet, row 3: the id is missing"):
        list(read_documents(path))


def test_a_wide_row_of_words_is_not_taken_for_a_document(read):
    contacts = "Given Name,Surname,Town\nAda,Byron,London\n"
    with pytest.raises(InputError, match="looks like a header"):
        read("a.csv", contacts)
    assert read("a.csv", contacts, id_field="surname", text_fields=["town"])[0][0] == "Byron"
    assert len(read("a.csv", contacts, columns=["id", "text", "town"])) == 2
