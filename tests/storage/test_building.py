"""Building: what may be overwritten, repeated ids, and staying within the memory given."""

import json
from dataclasses import fields

import pytest

from ir_lm import Index
from ir_lm.errors import InputError, ParameterError, StorageError
from ir_lm.formats.documents import batches as batching
from ir_lm.records import DocumentBatch, Origin
from ir_lm.storage.build_options import BuildKeywords, BuildOptions
from ir_lm.storage.writer import builder, merge
from tests import samples


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", ["thesis.txt", "notes/ir-lm-manifest.json", "old.segment"])
def test_a_folder_of_other_files_is_never_touched(tmp_path, name, overwrite):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(StorageError, match="holds other files"):
        Index.build({"a": "text"}, tmp_path, overwrite=overwrite)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_a_file_is_not_replaced_by_an_index(tmp_path):
    (tmp_path / "file").write_text("mine")
    for path in (tmp_path / "file", tmp_path / "file" / "index"):
        with pytest.raises(StorageError):
            Index.build({"a": "text"}, path, overwrite=True)
    assert contents(tmp_path) == {tmp_path / "file": b"mine"}


def test_an_index_is_replaced_only_on_request_and_files_beside_it_stay(tmp_path):
    Index.build({"old": "text"}, tmp_path)
    (tmp_path / "run.txt").write_text("mine")
    with pytest.raises(StorageError, match="overwrite=True"):
        Index.build({"new": "text"}, tmp_path)
    assert Index.open(tmp_path).ids() == ["old"]
    Index.build({"new": "text"}, tmp_path, overwrite=True)
    assert Index.open(tmp_path).ids() == ["new"]
    assert (tmp_path / "run.txt").read_text() == "mine"


BAD_INPUTS = [[("a", "x"), ("a", "y")], {"a\0b": "x"}, {"a": ["x", "y\0"]}]


@pytest.mark.parametrize("documents", BAD_INPUTS, ids=ascii)
def test_bad_input_leaves_everything_as_it_was(tmp_path, documents):
    index = Index.build({"old": "text"}, tmp_path / "index")
    before = contents(tmp_path)
    for write in (
        lambda: index.add(documents),
        lambda: Index.build(documents, index.path, overwrite=True),
        lambda: Index.build(documents, tmp_path / "new"),
    ):
        with pytest.raises(InputError):
            write()
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("source", ["empty.jsonl", "blank.jsonl", "folder"])
@pytest.mark.parametrize("give", [str, lambda path: [path], lambda path: iter([path])])
def test_files_with_no_documents_are_an_error(tmp_path, source, give):
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "blank.jsonl").write_text("\n\n")
    (tmp_path / "folder").mkdir()
    index = Index.build({"old": "text"}, tmp_path / "index")
    with pytest.raises(InputError):
        index.add(give(tmp_path / source))
    with pytest.raises(InputError):
        Index.build(give(tmp_path / source), index.path, overwrite=True)
    assert Index.open(index.path).ids() == ["old"]


def test_a_spent_iterator_does_not_replace_an_index(tmp_path):
    Index.build({"old": "text"}, tmp_path)
    with pytest.raises(InputError, match="no documents"):
        Index.build(iter([]), tmp_path, overwrite=True)
    assert Index.open(tmp_path).ids() == ["old"]


@pytest.mark.parametrize("minimal", [False, True])
def test_an_empty_index_opens_searches_and_takes_documents(tmp_path, minimal):
    Index.build([], tmp_path, language="de", minimal=minimal)
    index = Index.open(tmp_path)
    index.verify()
    index.compact()
    assert (len(index), index.ids(), index.info()["minimal"]) == (0, [], minimal)
    for ranking in ("auto", "bm25", "best"):
        assert index.search("Häuser am Fluss", ranking).ids == []
    documents = {"a": "Ein Haus am Fluss", "b": "Zwei Häuser"}
    assert index.add(documents).new == 2
    assert index.search("Häuser") == Index.build(documents, language="de").search("Häuser")
    assert index.info()["minimal"] == minimal


@pytest.mark.parametrize("nothing", [[], {}, iter([])], ids=["list", "dict", "iterator"])
def test_adding_nothing_does_nothing(tmp_path, nothing):
    index = Index.build({"old": "text"}, tmp_path)
    before = contents(tmp_path)
    assert index.add(nothing) == (0, 0, 0)
    assert contents(tmp_path) == before


def test_the_keywords_of_a_build_are_its_options():
    assert set(BuildKeywords.__annotations__) == {option.name for option in fields(BuildOptions)}


def test_an_index_can_be_rebuilt_from_its_own_documents(tmp_path):
    index = Index.build({"a": "the apples"}, tmp_path)
    rebuilt = Index.build(index.documents(), tmp_path, overwrite=True, stopwords="none")
    assert rebuilt.search("the").ids == ["a"]


def test_a_repeated_id_names_both_places(tmp_path):
    for name, ids in {"one.jsonl": "abc", "two.jsonl": "xb"}.items():
        (tmp_path / name).write_text("\n".join(json.dumps({"id": i, "text": "t"}) for i in ids))
    with pytest.raises(InputError, match=r"two.jsonl, line 2: the id 'b' .*one.jsonl, line 2"):
        Index.build(tmp_path)


def batches(documents, size=200):
    ids = list(documents)
    for start in range(0, len(ids), size):
        own = ids[start : start + size]
        texts = [" ".join(documents[id]) for id in own]
        yield DocumentBatch(own, {"text": texts}, None, Origin("test"))


@pytest.fixture
def documents(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_SIZE", 1000)
    return samples.zipf_documents(6, 4000, vocabulary=5000, lengths=(0, 30, 90))


@pytest.mark.parametrize("minimal", [False, True])
def test_little_memory_gives_more_segments_and_the_same_results(documents, minimal):
    whole, split = (
        Index.build(batches(documents), memory=memory, minimal=minimal) for memory in ("1GB", "1MB")
    )
    queries = samples.zipf_queries(0, 20)
    assert whole.info()["segments"] == 1 < split.info()["segments"]
    assert split.search_many(queries, k=20) == whole.search_many(queries, k=20)
    split.compact(memory="1MB")
    assert split.info()["segments"] > 1
    split.compact()
    assert split.info()["segments"] == 1
    assert split.search_many(queries, k=20) == whole.search_many(queries, k=20)


@pytest.mark.parametrize(("policy", "text"), [("skip", "first"), ("replace", "last")])
def test_repeated_ids_in_different_segments_of_one_build(documents, policy, text):
    def stream():
        for part in ({"twice": ["first"]}, documents, {"twice": ["last"]}):
            yield from batches(part)

    index = Index.build(stream(), memory="1MB", duplicates=policy)
    assert (len(index), index.document("twice").text) == (len(documents) + 1, text)
    with pytest.raises(InputError, match="'twice' is already in"):
        Index.build(stream(), memory="1MB")


def test_no_segment_outgrows_the_format(documents, monkeypatch):
    for module in (builder, merge):
        monkeypatch.setattr(module, "MAX_DOCUMENTS", 450)
    index = Index.build(batches(documents))
    index.compact()
    assert len(index) == len(documents)
    assert max(segment.size for segment in index.snapshot.segments) <= 450


@pytest.mark.parametrize(
    ("text", "size"), [("1GB", 2**30), ("1.5 mb", 3 * 2**19), ("2GiB", 2**31), (2**21, 2**21)]
)
def test_sizes_of_memory(text, size):
    assert BuildOptions(memory=text).budget == size


@pytest.mark.parametrize(
    "options",
    [{"memory": it} for it in ("lots", "512", "-1GB", "", None)]
    + [{"threads": it} for it in (0, -1, 1.5, 10**6)]
    + [{"duplicates": "merge"}],
    ids=str,
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, options):
    with pytest.raises(ParameterError, match=next(iter(options))):
        Index.build({"a": "text"}, tmp_path / "index", **options)
    assert not list(tmp_path.iterdir())
