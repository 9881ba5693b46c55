"""Indexes of passages, beside brute force and beside a fresh build."""

import random
from collections import Counter

import pytest

from ir_lm import RM3, Document, Index, InputError, ParameterError, Rerank, UnknownDocumentError
from ir_lm.ranking.matches import order
from tests.encoders import Hashing

WORDS = ["sea", "moon", "tide", "rock", "wind", "salt"]
# Some look like passages' ids, and some sort otherwise once a number follows them.
IDS = ["a", "a!", "a#1", "a#1#1", "a#2", "a b", "é", *(f"d{number}" for number in range(23))]
QUERIES = ["sea", "moon tide", "salt rock wind", "zebra"]


def random_document(rng, id):
    def text(sentences):
        return " ".join(" ".join(rng.choices(WORDS, k=rng.randint(1, 3))) + "." for _ in sentences)

    fields = {"title": rng.choice(["", "Sea"]), "text": text(range(rng.choice([0, 1, 4, 25])))}
    fields["notes"] = text(range(rng.choice([0, 0, 3])))
    return Document(id, {name: text for name, text in fields.items() if text}, {"n": len(id) % 3})


@pytest.fixture(scope="module")
def documents():
    rng = random.Random(3)
    return {id: random_document(rng, id) for id in IDS}


@pytest.fixture(scope="module")
def index(documents):
    index = Index.build([documents[id] for id in IDS[::2]], passages=4, encoder=Hashing())
    index.add([documents[id] for id in IDS[1::2]])
    return index


def pairs(hits):
    return list(zip(hits.ids, hits.scores.tolist(), strict=True))


def brute_force(index, query, *model, **options):
    best = {}
    for hit in index.search(query, *model, k=len(index), **options):
        best.setdefault(hit.document_id, hit.score)
    return sorted(best.items(), key=lambda pair: pair[::-1], reverse=True)


def test_passages_carry_the_title_and_metadata_and_lose_no_text(index, documents):
    assert len(index) > 3 * len(IDS)
    for passage in index.documents():
        whole = documents[passage.id.rpartition("#")[0]]
        assert (passage.title, passage.metadata) == (whole.title, whole.metadata)
        assert len(passage.text.split()) <= 4 + len(whole.title.split())
    assert {whole.id: whole for whole in index.documents(by_document=True)} == documents
    assert {id: index.document(id, by_document=True) for id in IDS} == documents
    assert sorted(index.ids(by_document=True)) == sorted(IDS)
    assert index.info()["whole_documents"] == len(IDS)
    assert index.document("d1") == documents["d1"]
    assert "d1" in index


def test_a_huge_title_is_stored_whole_only_once():
    document = Document("a", {"title": "long " * 1000, "text": "One. Two."})
    index = Index.build([document], passages=1)
    assert [len(passage.title) for passage in index.documents()] == [5000, 1000]
    assert index.document("a") == document


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "bm25"},
        {"preset": "best"},
        {"preset": "semantic"},
        {"model": "hybrid"},
        {"where": {"n": 2}},
        {"match": "all"},
        {"operators": "lenient", "ids": ["a#1", "d3", "d7", "gone"]},
    ],
    ids=str,
)
def test_documents_are_ranked_by_their_best_passage_whatever_k(index, options):
    for query in QUERIES:
        expected = brute_force(index, query, **options)
        for k in (1, 2, 5, 100):
            hits = index.search(query, k=k, by_document=True, **options)
            assert pairs(hits) == expected[:k]
        assert hits.total == len(expected)
        scoring = {name: value for name, value in options.items() if name != "ids"}
        assert index.rerank(query, hits.ids[::-1], by_document=True, **scoring) == hits
        assert hits.facet("n") == Counter(len(id) % 3 for id in hits.ids)


def test_ties_go_to_the_greater_document_not_to_the_greater_passage():
    index = Index.build(dict.fromkeys(IDS, "Calm sea. " * 12), passages=2)
    same = Rerank(lambda query, texts: [0] * len(texts))
    for k in (1, 27):
        expected = sorted(IDS, reverse=True)[:k]
        assert index.search("sea", k=k, by_document=True).ids == expected
        assert index.search("sea", same, k=k, by_document=True).ids == expected
        assert index.search('"calm sea"', k=k, operators=True, by_document=True).ids == expected


def test_a_hit_has_its_document_and_its_best_passage(index, documents):
    hits = index.search("moon tide", by_document=True)
    for hit, plain in zip(hits, hits.to_dicts(), strict=True):
        assert hit.document == documents[hit.id]
        assert (plain["document_id"], plain["passage_id"]) == (hit.id, hit.passage.id)
        assert index.score("moon tide", [hit.passage.id])[0] == hit.score
        assert hit.explain().score == pytest.approx(hit.score)
        assert index.explain("moon tide", hit.id, by_document=True).rows == hit.explain().rows
    assert index.score("moon tide", hits.ids, by_document=True).tolist() == hits.scores.tolist()


def test_only_a_matching_passage_gives_a_matching_document_its_score():
    texts = {"a": "Sea and rock and wind and salt. Oh.", "b": "sea " * 30, "c": "Rock. Salt wind."}
    index = Index.build(texts, passages=7)
    matching, other, only = index.score("sea", ["a#1", "a#2", "c#1"], "dirichlet:mu=2")
    assert other > matching
    scores = index.score("sea", ["a", "c"], "dirichlet:mu=2", by_document=True)
    assert scores.tolist() == [matching, only]


def test_a_reranker_reads_the_best_passage_of_each_of_its_documents(index):
    calls = []

    def longest_first(query, texts):
        calls.append(texts)
        return [len(text) for text in texts]

    before = index.search("moon", k=8, by_document=True)
    after = index.search("moon", Rerank(longest_first, depth=5), k=8, by_document=True)
    assert calls == [[hit.passage.text for hit in before[:5]]]
    assert pairs(after[:5]) == sorted(
        ((hit.id, len(hit.passage.text)) for hit in before[:5]), key=lambda p: p[::-1], reverse=True
    )
    assert after.ids[5:] == before.ids[5:]


@pytest.mark.parametrize("few", [1, 2000])
def test_sorting_and_browsing_are_of_documents(index, monkeypatch, few):
    monkeypatch.setattr(order, "_FEW", few)
    expected = sorted(brute_force(index, "moon"), key=lambda pair: len(pair[0]) % 3)
    for offset in (0, 4, 9):
        hits = index.search("moon", k=3, offset=offset, sort="n", by_document=True)
        assert (pairs(hits), hits.total) == (expected[offset : offset + 3], len(expected))
    browsed = index.search("", where={"id": {"prefix": "a"}}, by_document=True)
    assert [hit.passage.id for hit in browsed] == [f"{id}#1" for id in sorted(IDS[:6])[::-1]]


def test_a_query_can_leave_out_its_own_document(index):
    others = [id for id in IDS if id != "d3"]
    run = index.search_many({"d3": "sea"}, "rm3", exclude_own_id=True, by_document=True)
    assert pairs(run["d3"]) == brute_force(index, "sea", "rm3", ids=others)
    with pytest.raises(ParameterError, match="needs by_document=True"):
        index.search_many({"d3": "sea"}, exclude_own_id=True)


def test_feedback_takes_all_the_passages_of_a_marked_document(index):
    marked = index.search("sea", by_document=True)[0].id
    passages = [id for id in index.ids() if id.rpartition("#")[0] == marked]
    like = [
        index.search("", RM3(relevant=ids, exclude=True), k=100, by_document=True)
        for ids in ([marked], passages)
    ]
    assert len(passages) > 1
    assert like[0] == like[1]
    assert like[0]
    assert marked not in like[0].ids


@pytest.mark.parametrize("minimal", [False, True])
def test_after_any_history_it_equals_a_fresh_build(minimal):
    rng = random.Random(minimal)
    index = Index.build([], passages=4, minimal=minimal)
    held = {}
    for step in range(16):
        ids = rng.choices(IDS[:10], k=rng.randint(1, 5))
        action = rng.choice(["replace", "skip", "delete"])
        if action == "delete":
            assert index.delete(ids, ignore_missing=True) == len(held.keys() & ids)
            held = {id: held[id] for id in held.keys() - ids}
        else:
            new = [random_document(rng, id) for id in ids]
            gained = len(set(ids) - held.keys())
            added = index.add(new, duplicates=action)
            assert (added.new, added.replaced + added.skipped) == (gained, len(ids) - gained)
            for document in new:
                if action == "replace" or document.id not in held:
                    held[document.id] = document
        if step == 11:
            index.compact()
        if step % 3:
            continue  # What a step spoils stays spoilt, and a fresh build is the slow part.
        fresh = Index.build(list(held.values()), passages=4, minimal=minimal)
        assert sorted(index.ids()) == sorted(fresh.ids())
        for by_document in (False, True):
            runs = [each.search_many(QUERIES, by_document=by_document) for each in (index, fresh)]
            assert runs[0] == runs[1]
    index.verify()
    assert minimal or {whole.id: whole for whole in index.documents(by_document=True)} == held


def test_a_sync_follows_whole_files(tmp_path):
    def same_as_fresh():
        fresh = Index.build(tmp_path, passages=2)
        return {p.id: p for p in index.documents()} == {p.id: p for p in fresh.documents()}

    for name in ("short", "gone", "deleted", "edited"):
        (tmp_path / f"{name}.txt").write_text("One two. Three four. Five.")
    index = Index.build(tmp_path, passages=2)
    (tmp_path / "short.txt").write_text("Six.")
    (tmp_path / "gone.txt").unlink()
    (tmp_path / "new.txt").write_text("Seven eight. Nine.")
    assert index.delete(where={"id": "deleted"}) == 1
    assert index.sync(tmp_path) == (1, 2, 1, 1)
    assert same_as_fresh()
    (tmp_path / "edited.txt").write_text("Ten eleven. Twelve.")
    assert index.add(tmp_path / "edited.txt") == (0, 1, 0)
    assert same_as_fresh()


def test_by_document_changes_nothing_where_documents_are_whole():
    index = Index.build({"a#1": "sea", "a#2": "deep sea"})
    hits = index.search("sea", by_document=True)
    assert [hit.document_id for hit in hits] == hits.ids == ["a#1", "a#2"]


def test_mistakes_are_named(index):
    for mistake in (lambda: index.delete("d1#1"), lambda: index.search("sea", ids=["d1#1"])):
        with pytest.raises(UnknownDocumentError, match=r"is a passage, .* its document is 'd1'"):
            mistake()
    with pytest.raises(UnknownDocumentError, match="its first passage is 'd1#1'"):
        index.explain("sea", "d1")
    with pytest.raises(InputError, match="document 2: the id 'd1' is already in the index"):
        index.add([("new", "One. Two three four five."), ("d1", "sea")])
    with pytest.raises(ParameterError, match="cuts that field into passages"):
        index.search("sea", where={"notes": "sea."})
    with pytest.raises(InputError, match="ready-made tokens"):
        Index.build({"a": ["sea", "moon"]}, passages=4)
    with pytest.raises(ParameterError, match="each passage needs its own vector"):
        Index.build([{"id": "a", "text": "sea", "v": [1.0]}], passages=4, vector_field="v")
    for words in (0, True, 2.5, "200"):
        with pytest.raises(ParameterError, match="the most words that a passage may have"):
            Index.build({"a": "sea"}, passages=words)
