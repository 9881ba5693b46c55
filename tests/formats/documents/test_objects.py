import datetime
import subprocess
import sys

import numpy as np
import pytest

from ir_lm.errors import InputError
from ir_lm.formats.documents.source import as_batches, read_documents
from ir_lm.records import MAX_FIELDS, Document

EXPECTED = [Document("1", {"text": "owl"}), Document("b", {})]


def documents(given):
    return [document for batch in as_batches(given) for document in batch]


@pytest.mark.parametrize(
    "given",
    [
        {1: "owl", "b": ""},
        {np.int64(1): {"Text": np.str_("owl")}, "b": None},
        [(1, "owl"), ["b", ""]],
        zip("1b", ["owl", ""], strict=True),
        [{"_id": 1, "text": "owl"}, {"id": "b", "text": None}],
        EXPECTED,
        [("1", "owl"), EXPECTED[1]],
        as_batches(EXPECTED),
    ],
)
def test_every_kind_of_collection(given):
    assert documents(given) == EXPECTED


def test_paths(write):
    one, two = write("a.tsv", "1\towl"), write("b.tsv", "b\t")
    assert documents(str(one)) == EXPECTED[:1]
    assert documents([one, str(two)]) == documents(read_documents(one, two)) == EXPECTED


def test_tokens_fields_and_metadata():
    day = datetime.date(2001, 2, 3)
    given = {
        "a": ["New York", "x\ud800"],
        "b": {"body": "x", "Title": ["T"], "day": day, "n": np.int8(2)},
    }
    (batch,) = as_batches(given)
    assert next(iter(batch.fields)) == "title"
    assert list(batch) == [
        Document("a", {"text": ["New York", "x\ufffd"]}),
        Document("b", {"title": ["T"], "body": "x"}, {"day": "2001-02-03", "n": 2}),
    ]


def test_pandas():
    pandas = pytest.importorskip("pandas")
    days = pandas.to_datetime(["2001-02-03", None])
    frame = pandas.DataFrame(
        {"docno": [1, "b"], "text": ["owl", None], "day": days, "n": [2, None]}
    )
    metadata = {"day": "2001-02-03T00:00:00", "n": 2}
    assert documents(frame) == [Document("1", {"text": "owl"}, metadata), EXPECTED[1]]
    indexed = frame.set_index("docno")
    assert documents(indexed[["text"]]) == documents(indexed["text"]) == EXPECTED
    long = pandas.DataFrame({"text": ["x"] * 3000, "n": range(3000)})
    assert [(each.id, each.metadata["n"]) for each in documents(long)] == [
        (str(n), n) for n in range(3000)
    ]


def test_arrow():
    table = pytest.importorskip("pyarrow").table({"id": ["1", "b"], "text": ["owl", None]})
    for given in (table, table.to_reader(), table.to_batches()[0], table.to_batches()):
        assert documents(given) == EXPECTED


def test_an_endless_stream_is_read_a_batch_at_a_time():
    batch = next(as_batches(("d", "x" * 1000) for _ in iter(int, 1)))
    assert 3000 < len(batch) < 8000


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (7, "cannot read documents from"),
        (["some text", "more text"], r"dict\(enumerate\(texts\)\)"),
        ({"id": ["a"], "text": ["x"]}, "a mapping's keys are ids"),
        ([("a", "x"), ("b", "x", "y")], r"document 2: expected \(id, text\)"),
        ({"a": "x", "": "y"}, "document 2: an id is empty"),
        ({2.5: "x"}, "text or a whole number"),
        ({"a": b"bytes"}, "string or a list of strings"),
        ({"a": [1, 2]}, "string or a list of strings"),
        ({"a": {"text": "x", "Text": "y"}}, "two fields are called"),
        ({"a": {"text": "x", "thing": object()}}, "metadata cannot be kept"),
        ({"a": {"text": b"bytes"}}, "string or a list of strings"),
        ([Document("a", "x")], "fields and metadata are mappings"),
        ({"a": {f"f{n}": "x" for n in range(MAX_FIELDS + 1)}}, "more than 32 text fields"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(InputError, match=message):
        documents(given)


def test_reading_loads_no_heavy_library():
    program = (
        "import sys, ir_lm.formats.documents.source as d; list(d.as_batches({'a': 'x'}));"
        "print({'numba', 'numpy', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
