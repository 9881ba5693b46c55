"""Which key is the id and which are searched: the evident choice or a stop, and the notices."""

import json
import logging

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from ir_lm import Index
from ir_lm.errors import InputError, NoDocumentsError, ParameterError
from ir_lm.formats.documents.source import as_batches, read_documents, with_options

PROSE = "the heron waits by the weir until dusk"


def rows(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def held(documents, **options):
    return [
        document for batch in as_batches(with_options(documents, options)) for document in batch
    ]


@pytest.fixture(params=["jsonl", "json", "csv", "parquet", "dicts", "frame", "arrow"])
def flat(request, tmp_path):
    """Reads columns in each form that records can have."""

    def read(columns, **options):
        path = tmp_path / f"a.{request.param}"
        frame = pd.DataFrame(columns)
        writers = {
            "jsonl": lambda: path.write_text(lines(rows(columns))),
            "json": lambda: path.write_text(json.dumps(rows(columns))),
            "csv": lambda: frame.to_csv(path, index=False),
            "parquet": lambda: pyarrow.parquet.write_table(pa.table(columns), path),
        }
        if request.param in writers:
            writers[request.param]()
        objects = {"dicts": rows(columns), "frame": frame, "arrow": pa.table(columns)}
        return held(objects.get(request.param, path), **options)

    return read


@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        ({"docid": ["D1", "D1"], "pid": ["p1", "p2"]}, ["p1", "p2"]),
        ({"id": ["a", "b"], "_id": ["a", "b"]}, ["a", "b"]),
        ({"docid": [0, 1], "docno": ["FT-3", "FT-9"]}, ["FT-3", "FT-9"]),
        ({"id": [1, 2], "user_id": [8, 8]}, ["1", "2"]),
        ({"id": ["a", "b"], "user_id": [8, 9]}, ["a", "b"]),
        ({"Unnamed: 0": [0, 1], "Doc No": ["a", "b"]}, ["a", "b"]),
    ],
)
def test_the_evident_id_is_taken(flat, columns, ids):
    assert [document.id for document in flat({**columns, "text": ["x", "y"]})] == ids


@pytest.mark.parametrize(
    "columns",
    [
        {"docid": ["D1", "D2"], "pid": ["p1", "p2"]},
        {"id": [0, 1], "product_id": ["B07", "B31"]},
        {"id": [1, 2], "itemId": ["B07", "B31"]},
        {"id": ["a", "b"], "_id": ["5f1", "5f2"]},
    ],
)
def test_two_possible_ids_need_the_option(flat, columns):
    first, second = columns
    columns = {**columns, "text": ["x", "y"]}
    with pytest.raises(InputError, match=f"could be '{first}'.* or '{second}'.*id_field="):
        flat(columns)
    assert [document.id for document in flat(columns, id_field=second)] == columns[second]


def test_a_frames_index_is_its_id_unless_a_column_could_be():
    frame = pd.DataFrame({"sku": ["B07", "B31"], "text": ["x", "y"]}, index=[4, 9])
    with pytest.raises(InputError, match="its index or 'sku'"):
        held(frame)
    assert [each.id for each in held(frame, id_field="index")] == ["4", "9"]
    assert [each.id for each in held(frame, id_field="sku")] == ["B07", "B31"]
    assert [each.id for each in held(frame.set_index("sku"))] == ["B07", "B31"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Herons wait by weirs\td1\nEels swim\td2\nTides\td3\n", "looks like text"),
        ("苍鹭在河边等到黄昏\td1\n鳗鱼游向大海去产卵\td2\n", "looks like text"),
        ("0\td17\therons\n1\td4\teels\n", "row's number or the next cell"),
    ],
)
def test_a_first_cell_that_may_be_no_id_needs_the_columns(read, content, message):
    with pytest.raises(InputError, match=f"{message}.*columns="):
        read("a.tsv", content)


def test_numbers_as_ids(read, caplog):
    assert read("a.jsonl", lines([{"id": 101.0, "text": "x"}] * 2))[0][0] == "101"
    with pytest.raises(InputError, match="lost its last digits"):
        read("a.jsonl", lines([{"id": 1.25e18, "text": "x"}]))
    for changed in ("101.0", "1.25E+18"):
        assert read("a.csv", f"id,text\n{changed},x\n")[0][0] == changed
        assert f"'{changed}' is kept as it is" in caplog.text


def test_a_description_is_searched_where_there_is_no_other_text(flat):
    columns = {"id": ["a", "b"], "title": ["T", "U"], "description": ["oak", "elm"]}
    assert flat(columns)[0].fields == {"title": "T", "description": "oak"}
    assert flat({**columns, "body": ["x", "y"]})[0].metadata == {"description": "oak"}


def test_the_choice_is_summed_up(flat, caplog):
    caplog.set_level(logging.INFO)
    columns = {"_id": ["a", "b"], "text": ["x", "y"], "year": [1, 2], "shelf": [3, 4]}
    flat(columns)
    flat(columns, metadata_fields=["year"])
    assert caplog.messages == [
        "id: '_id'; searched: 'text'; only stored: 'year', 'shelf'",
        "id: '_id'; searched: 'text'; only stored: 'year'; left out: 'shelf'",
    ]


@pytest.mark.parametrize(
    ("value", "key"),
    [
        ({"body": PROSE}, "story.body"),
        ([PROSE], "story"),
        ([{"p": PROSE}], "story.p"),
        ("苍鹭在河边一直等到黄昏然后飞回树林里的巢中", "story"),
    ],
)
def test_unsearched_prose_is_warned_of_with_the_option_that_searches_it(value, key, caplog):
    records = [{"id": "a", "title": "T", "story": value}]
    held(records)
    assert f"text_fields={['title', key]}" in caplog.text
    assert key in held(records, text_fields=["title", key])[0].fields


def test_dotted_keys(read):
    record = {"head": {"no": 7}, "story": {"by": "Ann", "parts": [{"p": "one"}, {"p": "two"}]}}
    options = {"id_field": "head.no", "text_fields": ["Story.parts.p"]}
    expected = ("7", {"story.parts.p": "one\ntwo"}, {"story": {"by": "Ann"}})
    assert read("a.json", json.dumps(record), **options) == [expected]
    assert read("a.jsonl", lines([record] * 2), **options) == [expected] * 2
    before = json.dumps(record)
    (document,) = held([record], **options, metadata_fields=["story.by"])
    assert document.metadata == {"story.by": "Ann"}
    assert json.dumps(record) == before
    with pytest.raises(InputError, match=r"'story\.by', 'story\.parts\.p'"):
        held([record], id_field="head.no", text_fields="story")


BROKEN = {
    "a.jsonl": (
        b'{"id": "z", "text": "cut\n{"id": "a", "text": "x"}\n{"id": "b", "text": "x"}\n'
        b'{"text": "x"}\n{"id": "y", "text": "\xff"}\n{"id": "c", "text": "x"}\n',
        [1, 4, 5],
    ),
    "a.csv": (b'id,text\nz,"open\na,x\ny,one,two\nb,x\n,x\nw,\xff\nc,"x"\n', [2, 4, 6, 7]),
    "a.tsv": (b"a\tx\nstray\nb\tx\nc\tx\n", [2]),
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_records_stop_or_are_skipped_and_listed(name, write, caplog):
    content, broken_lines = BROKEN[name]
    path = write(name, content)
    with pytest.raises(InputError, match=f"line {broken_lines[0]}: .*skip_broken=True"):
        list(read_documents(path))
    assert [each.id for each in read_documents(path, skip_broken=True)] == ["a", "b", "c"]
    for line in broken_lines:
        assert f"skipped {path}, line {line}:" in caplog.text
    assert caplog.messages[-1] == f"broken records skipped: {len(broken_lines)}"


def test_a_record_without_an_id_is_skipped_in_every_form(flat):
    columns = {"id": ["a", None, "c"], "text": ["x", "y", "z"]}
    assert [each.text for each in flat(columns, skip_broken=True)] == ["x", "z"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", "[1, 2]"),
        ("a.json", "{}"),
        ("a.json", json.dumps({"name": "kit", "description": PROSE})),
        ("a.csv", "id,cost\n1,20\n"),
        ("a.tsv", "query-id\tcorpus-id\tscore\n1\t7\t1\n"),
    ],
)
def test_a_sound_file_without_documents_is_told_from_a_broken_one(read, name, content):
    with pytest.raises(NoDocumentsError):
        read(name, content, skip_broken=True)


def test_an_index_takes_the_options_for_records_frames_and_paths(write):
    options = {"id_field": "sku", "text_fields": ["blurb"]}
    index = Index.build(pd.DataFrame({"sku": [1], "blurb": ["oak"]}), **options)
    index.add(iter([{"sku": 2, "blurb": "oak"}]), **options)
    index.add(write("a.csv", "sku,blurb\n3,oak\n"), **options)
    index.add(iter([]), **options)
    assert sorted(index.search("oak").ids) == ["1", "2", "3"]
    with pytest.raises(InputError, match="no document has 'blrb'"):
        index.add([{"sku": 4, "blurb": "x"}], id_field="sku", text_fields=["blurb", "blrb"])
    with pytest.raises(ParameterError, match="not for ids with their texts"):
        index.add({"5": "x"}, **options)
    with pytest.raises(ParameterError, match="only for files"):
        index.add([{"id": 6, "text": "x"}], encoding="cp1252")
