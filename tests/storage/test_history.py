"""After any history, an index equals a fresh build of its live documents."""

import random
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from ir_lm import (
    RM3,
    Auto,
    Bigram,
    Dirichlet,
    Document,
    Fields,
    Index,
    MixtureFeedback,
    Neighbours,
    Prior,
    SequentialDependence,
    Spud,
)
from ir_lm.errors import InputError, UnknownDocumentError
from ir_lm.records import MAX_FIELDS
from ir_lm.storage.writer import merge
from tests import naive, naive_pages, samples
from tests.encoders import Hashing, stored_vectors

PLAIN = {"stopwords": "none", "stemmer": "none"}
ENCODER = Hashing()
OPTIONS = {"encoder": ENCODER, "threads": 1, **PLAIN}
WORDS = [*"abcde", "ebb", "ebbs"]
FIELDS = ["title", "text", "notes", *(f"part{number}" for number in range(MAX_FIELDS - 3))]
KEYS = ["year", "shelf", "grade"]
IDS = st.sampled_from([f"{prefix}{n}" for prefix in ("", "a-long-prefix-") for n in range(7)])
TEXTS = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)
CONTENTS = st.tuples(
    st.dictionaries(st.sampled_from(FIELDS[:5]), TEXTS),
    st.dictionaries(st.sampled_from(KEYS), st.integers(1, 3)),
    st.lists(st.sampled_from(["red", "Rose", "blue"]), max_size=3),
).map(lambda drawn: (drawn[0], drawn[1] | {"tags": drawn[2]}))
BATCHES = st.lists(
    st.builds(lambda id, content: Document(id, *content), IDS, CONTENTS), min_size=1, max_size=6
)
WHERES = [
    {},
    {"year": 2},
    {"tags": {"prefix": "r"}},
    {"title": {"prefix": "a"}, "shelf": {"prefix": ""}},
    {"id": {"not": {"prefix": "a-long"}}},
]
# A search, and what it needs of a document's words.
NEEDS = [
    ({"query": ""}, lambda words: True),
    ({"query": "a c"}, lambda words: "a" in words or "c" in words),
    ({"query": "a c", "match": "all"}, lambda words: "a" in words and "c" in words),
    ({"query": "+a -b", "operators": True}, lambda words: "a" in words and "b" not in words),
    ({"query": "eb*", "operators": "lenient"}, lambda words: "ebb" in words or "ebbs" in words),
    (
        {"query": "eb* a OR b", "operators": "lenient", "match": "all"},
        lambda words: {"ebb", "ebbs"} & {*words} and {"a", "b"} & {*words},
    ),
]


class IndexAgainstDict(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.chance = random.Random(0)
        self.folder = tempfile.TemporaryDirectory()
        self.patches = [mock.patch.object(merge, "MERGE_FACTOR", 3), mock.patch("os.fsync")]
        for patch in self.patches:
            patch.start()

    def teardown(self):
        for patch in self.patches:
            patch.stop()
        if hasattr(self, "index"):
            self.index.close()
        self.folder.cleanup()

    @initialize(batch=BATCHES, minimal=st.booleans(), on_disk=st.booleans())
    def build(self, batch, minimal, on_disk):
        self.start(batch, minimal, on_disk)

    def start(self, batch, minimal, on_disk):
        self.chance.seed(repr(batch))
        self.minimal, self.live = minimal, {each.id: each for each in batch}
        path = Path(self.folder.name) if on_disk else None
        self.index = Index.build(batch, path, minimal=minimal, duplicates="replace", **OPTIONS)

    @rule(batch=BATCHES, policy=st.sampled_from(["error", "skip", "replace"]))
    def add(self, batch, policy):
        new = len({each.id for each in batch} - self.live.keys())
        repeated = len(batch) - new
        if policy == "error" and repeated:
            with pytest.raises(InputError, match="is already in"):
                self.index.add(batch)
            return
        added = self.index.add(batch, duplicates=policy, threads=1)
        assert added == ((new, 0, repeated) if policy == "skip" else (new, repeated, 0))
        for document in batch:
            if policy == "replace" or document.id not in self.live:
                self.live[document.id] = document

    @rule(ids=st.lists(IDS, max_size=8), ignore_missing=st.booleans())
    def delete(self, ids, ignore_missing):
        if not ignore_missing and set(ids) - self.live.keys():
            with pytest.raises(UnknownDocumentError):
                self.index.delete(ids)
            return
        deleted = self.index.delete(ids, ignore_missing=ignore_missing)
        assert deleted == len(self.live.keys() & ids)
        self.live = {id: each for id, each in self.live.items() if id not in ids}

    @precondition(lambda self: not self.minimal)
    @rule(where=st.sampled_from(WHERES[1:]))
    def delete_where(self, where):
        doomed = [id for id, each in self.live.items() if naive_pages.passes(each, where)]
        assert self.index.delete(where=where) == len(doomed)
        self.live = {id: each for id, each in self.live.items() if id not in doomed}

    @rule()
    def compact(self):
        self.index.compact(threads=1)
        facts = self.index.info()
        assert (facts["segments"], facts["deleted_documents"]) == (min(len(self.live), 1), 0)

    @precondition(lambda self: self.index.path)
    @rule()
    def reopen(self):
        self.index = Index.open(self.index.path, encoder=ENCODER)
        self.index.verify()

    @invariant()
    def equals_the_dict(self):
        index = self.index
        oracle = naive.Collection({id: each.text.split() for id, each in self.live.items()})
        assert sorted(index.ids()) == sorted(self.live)
        facts = [index.info()[name] for name in ("documents", "tokens", "postings", "terms")]
        assert facts == [len(self.live), oracle.size, oracle.postings, len(oracle.cf)]
        for model, query in [(Auto(), ["a", "b", "b"]), (Dirichlet(3), WORDS)]:
            expected = oracle.search(index.resolve(model), query)
            naive.assert_ranks(index.search(query, model, 4), expected, 4)
        if not self.minimal:
            for id, given in self.live.items():
                stored = index.document(id)
                assert stored.fields == {name: text for name, text in given.fields.items() if text}
                assert stored.metadata == given.metadata
            recent = [
                id for id in oracle.holding(WORDS) if self.live[id].metadata.get("year", 0) > 1
            ]
            assert sorted(index.search(WORDS, k=999, where="year>1").ids) == sorted(recent)

    @precondition(lambda self: not self.minimal)
    @invariant()
    def pages_equal_the_dict(self):
        query, needs = self.chance.choice(NEEDS)
        where = self.chance.choice(WHERES)
        sort = self.chance.choice([[], ["year"], ["-tags", "shelf"], ["-title"], ["-grade", "id"]])
        matching = [
            each
            for each in self.live.values()
            if needs(each.text.split()) and naive_pages.passes(each, where)
        ]
        naive_pages.assert_pages(self.index, matching, query, sort, where=where)

    @precondition(lambda self: self.live)
    @invariant()
    def equals_a_fresh_build(self):
        """The fresh build gets the documents, and the fields of each, in the opposite order."""
        documents = [
            Document(each.id, dict(reversed(each.fields.items())), each.metadata)
            for each in reversed(self.live.values())
        ]
        fresh = Index.build(documents, minimal=self.minimal, **OPTIONS)
        assert stored_vectors(self.index) == stored_vectors(fresh)
        assert self.index.snapshot.vectors.mean.tolist() == fresh.snapshot.vectors.mean.tolist()
        assert [self.index.resolve(it) for it in (Auto(), Spud())] == [
            fresh.resolve(it) for it in (Auto(), Spud())
        ]
        assert self.index.search("a c", RM3(2, 3, 0.5)) == fresh.search("a c", RM3(2, 3, 0.5))
        if self.minimal:
            return
        fields = fresh.info()["fields"]
        queries = ['"a b"', '"a b" #uw3(c d) e', "#od2(b a)", "#uw(a e)"]
        queries += [f"{name}:a #uw2(b c).{name}" for name in {*fields[:2], *fields[-2:]}]
        for query in queries:
            found, expected = (
                it.search(query, k=999, operators=True) for it in (self.index, fresh)
            )
            assert found == expected, query
        assert self.index.search("a b c", "best") == fresh.search("a b c", "best")
        for fact in ("fields", "metadata_keys"):
            assert self.index.info()[fact] == fresh.info()[fact]


class AfterHundredsOfCommits(IndexAgainstDict):
    """The same steps, on an index that grew by one document at a time."""

    @initialize(batch=BATCHES, commits=st.integers(200, 300), seed=st.integers(0, 999))
    def build(self, batch, commits, seed):
        self.start(batch, minimal=False, on_disk=False)
        chance = random.Random(seed)
        for number in range(commits):
            names = chance.sample(FIELDS, chance.randint(1, MAX_FIELDS))
            fields = {name: " ".join(chance.choices(WORDS, k=3)) for name in names}
            metadata = {chance.choice(KEYS): chance.randint(1, 3)}
            self.add([Document(f"grown{number}", fields, metadata)], "error")
            if chance.random() < 0.1:
                self.delete([chance.choice(list(self.live))], ignore_missing=False)


TestIndexAgainstDict = IndexAgainstDict.TestCase
TestIndexAgainstDict.settings = settings(max_examples=25, stateful_step_count=15)
TestAfterHundredsOfCommits = AfterHundredsOfCommits.TestCase
TestAfterHundredsOfCommits.settings = settings(
    max_examples=2, stateful_step_count=5, phases=[Phase.generate]
)


@pytest.fixture(scope="module")
def histories():
    """The same live documents, reached in several ways."""
    generator = random.Random(0)
    rows = [
        {"id": id, "title": " ".join(tokens[:2]), "text": " ".join(tokens[2:])}
        for id, tokens in samples.zipf_documents(4, 900).items()
    ]
    shuffled = generator.sample(rows, len(rows))
    drafts = [{"id": row["id"], "text": "w1 w2 w2 outdated"} for row in shuffled[:100]]
    doomed = [{"id": f"doomed{number}", "text": "w0 w3 w3 gone"} for number in range(60)]
    with samples.windows_of(8):
        changed = Index.build([*drafts, *shuffled[100:600], *doomed], **PLAIN)
        for batch in (shuffled[600:750], shuffled[:100], shuffled[750:]):
            changed.add(batch, duplicates="replace")
        changed.delete(row["id"] for row in doomed)
        compacted = Index.build(shuffled[:500] + doomed, **PLAIN)
        compacted.add(shuffled[500:])
        compacted.delete(row["id"] for row in doomed)
        compacted.compact()
        others = [Index.build(shuffled, threads=3, **PLAIN), changed, compacted]
    assert changed.info()["segments"] == 4
    assert changed.info()["deleted_documents"] == 160
    return Index.build(rows, threads=1, **PLAIN), others


@pytest.mark.parametrize(
    "ranker",
    [
        *samples.MODELS,
        Dirichlet(None),
        RM3(10, 20, 0.5),
        MixtureFeedback(10, 20, 0.5, 0.7),
        SequentialDependence(0.1, 0.05, 8),
        Bigram(50),
        Fields({"title": 1, "text": 2}),
        Prior("length"),
        Neighbours(),
        "best",
    ],
    ids=str,
)
def test_results_do_not_depend_on_order_segments_threads_or_history(histories, ranker):
    fresh, others = histories
    queries = [*samples.zipf_queries(0, 10), ["gone", "w3"], ["outdated"]]
    expected = fresh.search_many(queries, ranker, k=30, threads=1)
    assert sum(map(len, expected.values())) > 200
    for index, threads in zip(others, (8, 1, 2), strict=True):
        run = index.search_many(queries, ranker, k=30, threads=threads)
        assert run.model == expected.model
        for name, hits in run.items():
            assert naive.results(hits) == naive.results(expected[name])


def test_document_models_do_not_depend_on_history(histories):
    fresh, others = histories
    id = fresh.search("w5").ids[0]
    for index in others:
        assert index.document_model(id).top(50) == fresh.document_model(id).top(50)


def test_segments_are_merged_as_they_pile_up():
    index = Index.build({"0": "word"})
    for number in range(1, 70):
        index.add({str(number): "word"}, threads=1)
        assert index.info()["segments"] <= merge.MERGE_FACTOR
    assert len(index.search("word", k=99)) == 70


def test_an_emptied_index_can_be_searched_and_filled_again(tmp_path):
    index = Index.build({"a": "word"}, tmp_path)
    index.delete("a")
    index = Index.open(tmp_path)
    for ranker in (*samples.MODELS, "best", "prior", "bigram", "mixture"):
        assert index.search("word", ranker).ids == []
    assert index.search('"a word" +word', operators=True).ids == []
    index.compact()
    index.add({"a": "word"})
    assert index.search("word").ids == ["a"]


def test_an_index_takes_no_more_fields_than_a_merge_can_hold():
    index = Index.build([Document("first", {"text": "word"})])
    for number in range(1, MAX_FIELDS):
        index.add([Document(str(number), {f"field{number}": "word"})], threads=1)
    with pytest.raises(InputError, match="the index would have more than"):
        index.add([Document("last", {"more": "word"})])
    index.compact()
    assert index.document("9").fields == {"field9": "word"}
    assert index.search("field7:word", operators=True).ids == ["7"]


def test_fields_that_only_deleted_documents_had_are_forgotten():
    rows = [{"id": str(number), "text": "the page.title tag"} for number in range(5)]
    index = Index.build([*rows, {"id": "titled", "title": "page", "text": "tag"}])
    index.delete("titled")
    fresh = Index.build(rows)
    assert index.search("page.title", operators=True) == fresh.search("page.title", operators=True)
    assert index.info()["fields"] == fresh.info()["fields"]


def test_compacting_erases_deleted_and_replaced_words(tmp_path):
    rows = [
        ("a", "firstsecret"),
        ("a", "kept"),
        ("b", "kept"),
        ("c", "kept"),
        ("d", "secondsecret"),
    ]
    index = Index.build(rows, tmp_path, duplicates="replace", **PLAIN)
    index.delete("d")
    index.compact()
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"kept" in stored
    assert b"secret" not in stored
