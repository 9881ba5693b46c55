import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm.errors import InputError, ParameterError

GOOD = '{"id": "a", "text": "one"}\n{"id": "b", "text": "two"}\n'


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("key", ["id", "_id", "docno", "docid", "doc_id", "ID", " Doc ID "])
def test_usual_id_keys(key, read):
    assert read("a.jsonl", lines({key: 7, "Body": "x"}, {key: "007", "Body": "y"})) == [
        ("7", {"body": "x"}, {}),
        ("007", {"body": "y"}, {}),
    ]


def test_title_comes_first_and_the_rest_is_metadata(read):
    record = {
        "text": "t",
        "_id": "1",
        "Headline": "h",
        "year": 9,
        "metadata": {"year": 8, "u": [1]},
    }
    for _, fields, metadata in read("a.jsonl", lines(record, record)):
        assert list(fields.items()) == [("title", "h"), ("text", "t")]
        assert metadata == {"year": 9, "metadata.year": 8, "u": [1]}


RECORDS = st.builds(
    lambda key, identifier, rest: {key: identifier, **rest},
    st.sampled_from(["id", "id", "_id"]),
    st.integers(0, 2**70) | st.just("é"),
    st.fixed_dictionaries(
        {},
        optional={
            "title": st.none() | st.text(max_size=3),
            "text": st.text(max_size=9),
            "tags": st.lists(st.integers(), max_size=2),
            'a"b': st.booleans(),
        },
    ),
)


@given(st.lists(RECORDS, max_size=30))
def test_records_may_differ_in_their_keys(read, tiny_blocks, records):
    records = [{"id": "first", "text": "x"}] * 2 + records
    expected = [
        (
            str(record.get("id", record.get("_id"))),
            {key: record[key] for key in ("title", "text") if record.get(key)},
            {key: record[key] for key in ("tags", 'a"b') if key in record},
        )
        for record in records
    ]
    assert read("a.jsonl", lines(*records)) == expected


def test_every_record_may_have_a_key_of_its_own(read):
    found = read("a.jsonl", lines(*({"id": n, "text": "x", f"k{n}": n} for n in range(500))))
    assert [metadata for _, _, metadata in found] == [{f"k{n}": n} for n in range(500)]


def test_named_keys(read):
    content = lines({"sku": "s", "id": 1, "name": "n", "title": "t", "year": 2, "shelf": 3})
    options = {"id_field": "SKU", "text_fields": ["name", "title"]}
    assert read("a.jsonl", content, **options, metadata_fields=["year", "name"]) == [
        ("s", {"title": "t", "name": "n"}, {"name": "n", "year": 2})
    ]
    assert read("a.jsonl", content, **options, metadata_fields=[])[0][2] == {}
    with pytest.raises(InputError, match="no document has 'nmae'"):
        read("a.jsonl", content, text_fields=["title", "nmae"])


def test_ids_are_made_only_when_asked(read):
    content = lines({"text": "x"}, {"text": "y"})
    assert [found[0] for found in read("a.jsonl", content, numbered=True)] == [
        "a.jsonl:1",
        "a.jsonl:2",
    ]
    with pytest.raises(InputError, match=r"line 1: found no id.*id_field=.*'text'.*numbered=True"):
        read("a.jsonl", content)


def test_unsearched_prose_gets_one_notice(read, caplog, tiny_blocks):
    record = {"id": 1, "title": "t", "story": "it was a dark and stormy night", "city": "San José"}
    read("a.jsonl", lines(record) * 20)
    assert len(caplog.messages) == 1
    assert "'story' looks like prose" in caplog.text


def test_what_pythons_own_writer_leaves_is_read(read, caplog):
    record = {"id": "c", "text": ["half \ud83d", 3], "score": float("nan"), "by": "\ud83d"}
    assert read("a.jsonl", GOOD + lines(record))[2] == (
        "c",
        {"text": "half \ufffd\n3"},
        {"score": None, "by": "\ufffd"},
    )
    assert "line 3: half of a character" in caplog.text


def test_an_object_keyed_by_id(read):
    assert read("a.json", '{"x": {"title": "t"}, "y": {"text": "u"}}') == [
        ("x", {"title": "t"}, {}),
        ("y", {"text": "u"}, {}),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "c", "text": "cut', "not valid JSON: unterminated string"),
        ("{'id': 'c'}", "not valid JSON: expecting property name.* at column 2"),
        ('"just text"', "expected a JSON object"),
        ('{"text": "x"}', "id is missing"),
        ('{"id": null, "text": "x"}', "id is missing"),
        ('{"id": "", "text": "x"}', "id is empty"),
        ('{"id": 1.5, "text": "x"}', "text or a whole number, not 1.5"),
        ('{"id": true, "text": "x"}', "text or a whole number"),
        ('{"id": "a\\u0000", "text": "x"}', "NUL"),
        ('{"id": "\\ud800", "text": "x"}', "not valid Unicode"),
        (f'{{"id": "{"x" * 4097}", "text": "x"}}', "limit of 4,096 characters"),
        ('{"id": "c", "text": {"en": "x"}}', "must hold text"),
        (f'{{"id": "c", "text": "x", "m": {"[" * 101}{"]" * 101}}}', "nested more than 100"),
        ('{"id": "c", "text": "x", "m": ' + "[" * 200_000, "nested more than 100"),
        (f'{{"id": {"9" * 5000}, "text": "x"}}', "too many digits"),
    ],
    ids=lambda value: value[:24],
)
def test_a_faulty_record_is_named_by_line_and_cause(line, cause, read):
    with pytest.raises(InputError, match=rf"a\.jsonl, line 3: .*{cause}"):
        read("a.jsonl", GOOD + line)


def test_a_file_without_text_or_a_cut_array_is_refused(read):
    with pytest.raises(InputError, match=r"found no text.*text_fields=.*'review'"):
        read("a.jsonl", lines({"id": 1, "review": "x"}) * 2)
    with pytest.raises(InputError, match="cut short"):
        read("a.json", '[{"id": 1, "text": "x"}')


@pytest.mark.parametrize(
    ("options", "listed"),
    [({"format": "xls"}, "jsonl"), ({"encoding": "hex"}, "cp1252"), ({"fields": "x"}, "id_field")],
)
def test_an_unknown_option_lists_valid_ones(options, listed, read):
    with pytest.raises(ParameterError, match=listed):
        read("a.jsonl", GOOD, **options)


def test_among_thousands_of_ids_one_may_be_a_usual_key(read):
    ids = ["id", "text", *(f"word{number}" for number in range(5000))]
    content = json.dumps({identifier: {"text": "x"} for identifier in ids})
    assert read("a.json", content) == [(identifier, {"text": "x"}, {}) for identifier in ids]


def test_an_object_of_texts_by_id(read):
    assert read("a.json", '{"d1": "one", "2": "two"}') == [
        ("d1", {"text": "one"}, {}),
        ("2", {"text": "two"}, {}),
    ]
    with pytest.raises(InputError, match="found no text"):
        read("a.json", '{"sku": "a1", "blurb": "one record"}')


def test_an_id_inside_an_object_is_pointed_out(read):
    export = lines({"_id": {"$oid": "5f"}, "text": "x"}, {"_id": {"$oid": "6a"}, "text": "y"})
    with pytest.raises(InputError, match=r"id_field=, name the id in it: '_id\.\$oid'"):
        read("a.jsonl", export)
    assert [found[0] for found in read("a.jsonl", export, id_field="_id.$oid")] == ["5f", "6a"]


def test_ids_that_are_all_blank_are_no_ids(read):
    export = lines({"id": None, "text": "x"}, {"id": None, "text": "y"})
    with pytest.raises(InputError, match="numbered=True"):
        read("a.jsonl", export)
    assert len(read("a.jsonl", export, numbered=True)) == 2


def test_a_table_saved_by_columns_names_the_cure(read):
    with pytest.raises(InputError, match='orient="records"'):
        read("a.json", lines({"id": {"0": "a", "1": "b"}, "text": {"0": "x", "1": "y"}}))


def test_prose_that_only_late_records_have_is_noticed(read, caplog):
    early = [{"id": number, "text": "x"} for number in range(300)]
    read("a.jsonl", lines(*early, {"id": "z", "story": "a long tale of the sea and its tides"}))
    assert "'story' looks like prose" in caplog.text
