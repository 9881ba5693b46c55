"""A field has one column, and what an index lists is what its live documents have."""

import random

import pytest

from ir_lm import Document, Index, Prior
from ir_lm.errors import ParameterError
from ir_lm.formats.documents import batches
from ir_lm.records import MAX_FIELDS

PLAIN = {"stopwords": "none", "stemmer": "none"}
NAMES = ["title", "abstract", "body", "notes"]


def words_by_field(index):
    """For each document, the words that the segments keep in each of its fields."""
    found = {}
    for segment in index.snapshot.segments:
        tokens = segment.forward_index.codes
        bounds = segment.forward_index.bounds_by_document()
        for number, row in enumerate(bounds):
            spans = zip(segment.fields, row[:-1], row[1:], strict=True)
            found[segment.ids.strings[number]] = {
                name: " ".join(segment.terms.strings.take(tokens[start:stop]).tolist())
                for name, start, stop in spans
                if start < stop
            }
    return found


@pytest.mark.parametrize("per_commit", [1, 7, 40])
def test_a_field_has_one_column_whatever_order_it_came_in(monkeypatch, per_commit):
    monkeypatch.setattr(batches, "BATCH_SIZE", 200)
    chance = random.Random(per_commit)
    documents = []
    for number in range(40):
        names = chance.sample(NAMES, chance.randint(1, 4))
        fields = {name: " ".join(chance.choices("pqrst", k=chance.randint(1, 9))) for name in names}
        documents.append(Document(str(number), fields))
    index = Index.build(documents[:per_commit], **PLAIN)
    for start in range(per_commit, 40, per_commit):
        index.add(documents[start : start + per_commit])
    assert words_by_field(index) == {each.id: each.fields for each in documents}
    index.compact()
    assert words_by_field(index) == {each.id: each.fields for each in documents}
    assert index.snapshot.segments[0].fields == NAMES


@pytest.mark.parametrize("per_commit", [1, 7, 40])
@pytest.mark.parametrize("batch_size", [200, 10**6])
def test_stored_fields_keep_the_order_in_which_they_first_came(
    monkeypatch, tmp_path, per_commit, batch_size
):
    monkeypatch.setattr(batches, "BATCH_SIZE", batch_size)
    chance = random.Random(0)
    order = ["title", "question", "answer", "notes"]
    names = [["question", "answer"], ["notes", "title"]]
    names += [chance.sample(order, chance.randint(1, 4)) for _ in range(38)]
    documents = [Document(str(n), dict.fromkeys(own, "word")) for n, own in enumerate(names)]
    expected = {each.id: sorted(each.fields, key=order.index) for each in documents}

    def check():
        opened = Index.open(tmp_path)
        assert {each.id: list(each.fields) for each in opened.documents()} == expected
        assert {id: list(opened.document(id).fields) for id in expected} == expected

    index = Index.build(documents[:per_commit], tmp_path)
    for start in range(per_commit, 40, per_commit):
        index.add(documents[start : start + per_commit])
    check()
    index.delete("0")
    del expected["0"]
    index.compact()
    check()


def test_suggestions_do_not_run_from_one_field_into_the_next():
    fields = {"body": "cold mountain lake", "notes": "mountain pass"}
    for order in (fields, dict(reversed(fields.items()))):
        index = Index.build([Document(id, order) for id in "ab"])
        assert sorted(index.suggest("mountain ")) == ["mountain lake", "mountain pass"]


def test_compacting_frees_the_fields_of_deleted_documents():
    wide = Document("wide", {f"field{number}": "word" for number in range(MAX_FIELDS - 1)})
    index = Index.build([wide, *(Document(id, {"text": "word"}) for id in "abcd")])
    index.delete("wide")
    index.compact()
    index.add([Document("new", {"more": "word"})])
    assert index.info()["fields"] == ["more", "text"]


@pytest.mark.parametrize("how", ["deleted", "replaced", "replaced in the build"])
def test_only_the_keys_of_live_documents_are_listed(how):
    kept = [Document(id, {"text": "word"}, {"year": 1, "place": {"town": id}}) for id in "abcde"]
    gone = Document("z" if how == "deleted" else "a", {"text": "word"}, {"secret": 2, "year": 3})
    if how == "replaced":
        index = Index.build([gone, *kept[1:]])
        index.add(kept[:1], duplicates="replace")
    else:
        index = Index.build([gone, *kept], duplicates="replace")
        index.delete("z", ignore_missing=True)
    assert index.snapshot.segments[0].holds_dead_rows
    assert index.info()["metadata_keys"] == ["place.town", "year"]
    with pytest.raises(ParameterError, match="unknown prior 'secret'"):
        index.search("word", Prior("secret"))


def test_no_key_is_listed_when_every_document_with_metadata_was_replaced():
    documents = [Document("a", {"text": "word"}, {"year": 1}), Document("a", {"text": "word"})]
    assert Index.build(documents, duplicates="replace").info()["metadata_keys"] == []
