"""Vectors get into an index from records or from an encoder, and stay with their documents."""

import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array

from ir_lm import Document, Index, read_documents
from ir_lm.errors import DamagedError, InputError, ParameterError
from ir_lm.storage.segment.vectors import VectorsWriter
from ir_lm.storage.writer import vectors as writing
from tests.encoders import Hashing, assert_vectors, stored_vectors

VECTORS = {"a": [3, 4, 0], "b": [-1e-200, 0.0, 2e-200], "c": [1e300, 1e300, -1e300]}
DIRECTIONS = {"a": [3, 4, 0], "b": [-1, 0, 2], "c": [1, 1, -1]}
RECORDS = [
    {"id": id, "text": "moon " * (3 - place), "v": vector, "year": 2000}
    for place, (id, vector) in enumerate(VECTORS.items())
]
TEXTS = {"a": "moon pulls the tide", "b": "river", "c": "sea and river", "empty": ""}


def as_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def as_frame(_):
    return pytest.importorskip("pandas").DataFrame(RECORDS).assign(v=lambda it: it.v.map(np.array))


def as_parquet(folder):
    as_frame(folder).to_parquet(folder / "a.parquet")
    return folder / "a.parquet"


def as_csv(folder):
    rows = [f'{it["id"]},{it["text"]},"{it["v"]}",2000\n' for it in RECORDS]
    (folder / "a.csv").write_text("id,text,v,year\n" + "".join(rows))
    return folder / "a.csv"


SOURCES = {
    "records": lambda _: iter(RECORDS),
    "mapping": lambda _: {it["id"]: {key: it[key] for key in it if key != "id"} for it in RECORDS},
    "documents": lambda _: [
        Document(it["id"], {"text": it["text"]}, {"v": it["v"], "year": 2000}) for it in RECORDS
    ],
    "jsonl": lambda folder: as_lines(folder / "a.jsonl", RECORDS),
    "frame": as_frame,
    "parquet": as_parquet,
    "csv": as_csv,
}


@pytest.mark.parametrize("source", SOURCES)
def test_ready_made_vectors_become_neither_text_nor_metadata(source, tmp_path):
    index = Index.build(SOURCES[source](tmp_path), vector_field="v")
    assert_vectors(index, DIRECTIONS)
    assert [list(each.fields) for each in index.documents()] == [["text"]] * 3
    assert [each.metadata for each in index.documents()] == [{"year": 2000}] * 3


def test_a_nested_key_given_to_read_documents_is_remembered(tmp_path):
    records = [{"id": id, "text": "x", "model": {"v": VECTORS[id], "by": "me"}} for id in VECTORS]
    source = read_documents(as_lines(tmp_path / "a.jsonl", records[:2]), vector_field="model.v")
    index = Index.build(source)
    index.add(records[2:])
    assert_vectors(index, DIRECTIONS)
    assert index.document("c").metadata == {"model": {"by": "me"}}


BAD_VECTORS = [
    (None, "is missing"),
    ([1, 2], "has 2 values, but the index's vectors have 3"),
    ([], "has 0 values"),
    ([1], "has 1 value, but"),
    ([float("nan")] * 3, "has a value that is not finite"),
    ([1, float("nan"), 0], "has a value that is not finite"),
    ([1, float("inf"), 0], "has a value that is not finite"),
    ([1, None, 0], "has a value that is not finite"),
    ([1, 10**400, 0], "must be a list of numbers"),
    (["1", "2", "3"], "must be a list of numbers"),
    ([[1, 2, 3]], "must be a list of numbers"),
    ([[1], 2, 3], "must be a list of numbers"),
    ("1 2 3", "must be a list of numbers"),
]


@pytest.mark.parametrize(("vector", "problem"), BAD_VECTORS)
def test_a_bad_vector_names_its_document_and_commits_nothing(vector, problem):
    index = Index.build(RECORDS[:1], vector_field="v")
    with pytest.raises(InputError, match=f"document 2: the vector of 'bad' {problem}"):
        index.add([RECORDS[1], {"id": "bad", "text": "x", "v": vector}])

    class Faulty:
        def encode(self, texts):
            return [vector if text == "x" else [1, 2, 3] for text in texts]

    with pytest.raises(InputError, match=f"the encoder's vector for 'bad' {problem}"):
        Index.build({"good": "y", "bad": "x"}, encoder=Faulty())
    assert not index.refresh()
    with pytest.raises(InputError, match=f"the encoder's vector for the query {problem}"):
        Index.build({"good": "y"}, encoder=Faulty()).search("x", preset="semantic")


def test_only_an_encoder_may_give_zeros(caplog):
    with pytest.raises(InputError, match="the vector of 'a' is all zeros"):
        Index.build([{"id": "a", "text": "x", "v": [0, 0.0]}], vector_field="v")

    class TwoWords:
        def encode(self, texts):
            return [[it.count("sea"), it.count("moon")] if it else [np.nan] * 2 for it in texts]

    index = Index.build({"a": "sea", "b": "moon", "c": "river", "d": ""}, encoder=TwoWords())
    assert "zeros for 1 of the documents (c)" in caplog.text
    index.verify()
    assert index.search("river", preset="semantic").ids[0] == "c"
    assert index.search("seashore", preset="semantic").ids[0] == "a"


def test_a_record_without_the_key_is_named_or_skipped():
    index = Index.build(RECORDS[:1], vector_field="v")
    lacking = {"id": "bad", "text": "x"}
    with pytest.raises(
        InputError, match=r"the vector of 'bad' is missing.*keys here: 'id', 'text'"
    ):
        index.add([lacking])
    index.add([RECORDS[1], lacking, RECORDS[2]], skip_broken=True)
    assert_vectors(index, DIRECTIONS)


def test_options_that_do_not_fit_are_refused(tmp_path):
    plain = Index.build(TEXTS, tmp_path)
    encoded = Index.build(TEXTS, encoder=Hashing())
    for attempt, message in [
        (lambda: Index.build(RECORDS, encoder=Hashing(), vector_field="v"), "not both"),
        (lambda: Index.build(TEXTS, query_prompt="q: "), "needs encoder="),
        (lambda: Index.build(TEXTS, encoder=len), "an object with the method encode"),
        (lambda: plain.add(RECORDS, vector_field="v"), "built without vectors"),
        (lambda: encoded.add(RECORDS, vector_field="v"), "built with encoder="),
        (lambda: Index.open(tmp_path, encoder=Hashing()), "built without encoder="),
    ]:
        with pytest.raises(ParameterError, match=message):
            attempt()


def returning(container):
    return SimpleNamespace(encode=lambda texts: container(Hashing().encode(texts)))


@pytest.mark.parametrize(
    "container",
    [lambda rows: rows[1:], iter, csr_array, np.sum, lambda rows: dict(enumerate(rows))],
)
def test_an_encoder_must_give_a_vector_for_each_text(container):
    with pytest.raises(InputError, match="a vector for each text"):
        Index.build(TEXTS, encoder=returning(container))


def test_an_encoder_may_give_a_data_frame():
    index = Index.build(TEXTS, encoder=returning(pytest.importorskip("pandas").DataFrame))
    assert stored_vectors(index) == stored_vectors(Index.build(TEXTS, encoder=Hashing()))


def test_prompts_are_recorded_and_each_text_is_encoded_once(tmp_path):
    encoder = Hashing()
    prompts = {"query_prompt": "q: ", "document_prompt": "d: "}
    index = Index.build({"a": {"text": "x", "title": "T"}}, tmp_path, encoder=encoder, **prompts)
    index.add({"b": "y"})
    index.compact()
    assert encoder.seen == ["d: T\nx", "d: y"]
    again = pickle.loads(pickle.dumps(Index.open(tmp_path, encoder=Hashing())))
    found = again.searcher.encoder.query_vector(again.snapshot, "z")
    assert found.tolist() == encoder.vector("q: z").tolist()
    assert again.info().items() >= {"encoder": "Hashing", "dimensions": 6, **prompts}.items()


@pytest.mark.parametrize("minimal", [False, True])
def test_only_the_same_encoder_is_taken(tmp_path, minimal):
    Index.build(TEXTS, tmp_path, encoder=Hashing(), minimal=minimal)
    for other in (Hashing(salt="other"), Hashing(7)):
        with pytest.raises(ParameterError, match="built with another encoder"):
            Index.open(tmp_path, encoder=other)
    without = Index.open(tmp_path)
    assert without.search("tide").ids == ["a"]
    without.delete("b")
    without.compact()
    with pytest.raises(ParameterError, match=r"class Hashing .* give that again"):
        without.add({"b": "river"})
    index = Index.open(tmp_path, encoder=Hashing())
    index.add({"b": "river"})
    assert_vectors(index, {id: Hashing().vector(text) for id, text in TEXTS.items()})


@pytest.mark.parametrize("emptied", [False, True])
def test_an_open_index_notices_that_another_encoder_has_taken_over(tmp_path, emptied):
    index = Index.build(TEXTS, tmp_path, encoder=Hashing())
    if emptied:
        index.delete(TEXTS)
        Index.open(tmp_path, encoder=Hashing(salt="other")).add(TEXTS)
    else:
        Index.build(TEXTS, tmp_path, encoder=Hashing(salt="other"), overwrite=True)
    with pytest.raises(ParameterError, match="built with another encoder"):
        index.add({"new": "moon"})


@pytest.mark.parametrize("options", [{"vector_field": "v"}, {"encoder": Hashing()}], ids=list)
def test_a_synced_folder_has_the_vectors_of_a_fresh_build(tmp_path, options):
    index = Index.build([], **options)
    for first, second in [(RECORDS[:1], RECORDS[1:]), ([RECORDS[1] | {"id": "a"}], RECORDS[2:])]:
        as_lines(tmp_path / "first.jsonl", first)
        as_lines(tmp_path / "second.jsonl", second)
        index.sync(tmp_path)
        assert stored_vectors(index) == stored_vectors(Index.build(tmp_path, **options))
    assert index.sync(tmp_path).unchanged == 2


def test_vectors_count_in_the_memory_and_passages_stay_together(monkeypatch):
    monkeypatch.setattr(writing, "_DOCUMENTS_AT_ONCE", 16)
    encoder = Hashing(2048)
    texts = {f"d{number}": f"One {number}. Two {number}. Three {number}." for number in range(80)}
    index = Index.build(texts, encoder=encoder, passages=2, memory="1MB")
    assert index.info()["segments"] > 2
    index.delete(list(texts)[1::2])
    ids = index.ids()
    assert len(ids) == 120
    assert_vectors(index, {id: encoder.vector(index.document(id).text) for id in ids})


@pytest.mark.parametrize("array", ["vectors", "vector_sum"])
def test_verify_finds_vectors_that_were_written_wrongly(monkeypatch, array):
    finish = VectorsWriter.finish

    def spoiling(self, draft):
        contents = finish(self, draft)
        contents.arrays[array][:] //= 2
        if array == "vectors":
            contents.arrays["vector_sum"][:] = contents.arrays["vectors"].sum(axis=0)
        return contents

    monkeypatch.setattr(VectorsWriter, "finish", spoiling)
    with pytest.raises(DamagedError, match="its vectors do not agree"):
        Index.build(RECORDS, vector_field="v").verify()


def test_the_shell_takes_ready_made_vectors(cli, tmp_path):
    first = as_lines(tmp_path / "first.jsonl", RECORDS[:2])
    assert cli("index", first, "--index", tmp_path / "i", "--vector-field", "v").status == 0
    assert cli("add", tmp_path / "i", as_lines(tmp_path / "more.jsonl", RECORDS[2:])).status == 0
    assert_vectors(Index.open(tmp_path / "i"), DIRECTIONS)
    assert (
        "--vector-field" in cli("index", first, "--index", tmp_path / "j", "--vector-field=w").err
    )
