"""Terms are shown as the commonest of the live documents' words, and stand for their stems."""

import copy
import json
import pickle
import random
from collections import Counter

import pytest
import Stemmer

from ir_lm import Document, Index, Term, load_model
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.storage.segment.stored_text import StoredTextReader
from ir_lm.strings import Strings
from ir_lm.strings.order import sorted_distinct

FAMILIES = """connect connects connected connecting connection connections people peoples study
    studies studied generous generously acceleration accelerate harbour quay"""
WORDS = FAMILIES.split()
FORMS = "Wi-Fi wifi café Cafe cafés C++ l'école écoles ecole U.S. us people's générales"
TEXTS = {
    "a": "Young people study accelerations. People's studies",
    "b": "people and their studies of acceleration, acceleration",
    "c": "harbour lights",
}


def commonest_words(texts):
    """Each term's word, by the rule written naively."""
    counts = Counter(word for text in texts for word in text.lower().split())
    best_last = sorted(counts, key=lambda word: (-counts[word], len(word), word), reverse=True)
    return {Stemmer.Stemmer("english").stemWord(word): word for word in best_last}


def spelt(index):
    return {word.stem: word for word, _ in index.collection_model().top(1000)}


@pytest.mark.parametrize("seed", range(4))
def test_words_depend_on_the_live_documents_alone(seed):
    chance = random.Random(seed)

    def some_documents(count):
        for _ in range(count):
            words = chance.choices([*WORDS, *map(str.title, WORDS)], k=chance.randint(1, 5))
            yield f"d{chance.randrange(40)}", " ".join(words)

    first = list(some_documents(30))
    index = Index.build(first, duplicates="replace")
    live = dict(first)
    for _ in range(25):
        step = chance.random()
        if step < 0.5:
            added = list(some_documents(chance.randint(1, 8)))
            index.add(added, duplicates="replace")
            live.update(added)
        elif step < 0.9:
            index.delete(gone := chance.choice(sorted(live)))
            del live[gone]
        else:
            index.compact()
        assert spelt(index) == commonest_words(live.values())
    index.verify()


@pytest.mark.parametrize("language", ["en", "fr"])
def test_joined_and_accented_words_survive_deletes_and_merges(language):
    chance = random.Random(language)
    texts = {f"d{n}": " ".join(chance.choices(FORMS.split(), k=3)) for n in range(24)}
    options = {"language": language, "splitting": "full"}
    index = Index.build(texts, **options)
    for id in list(texts)[:-1]:
        index.delete(id)
        del texts[id]
        assert spelt(index) == spelt(Index.build(texts, **options))
        model = index.collection_model()
        assert all(model.prob(str(word)) == model.prob(word) for word, _ in model.top(50))


def test_a_deleted_word_is_gone_after_compacting(tmp_path):
    kept = {f"d{n}": "zorbling harbour" for n in range(9)}
    index = Index.build({"secret": "zorbled " * 20, **kept}, tmp_path)
    assert spelt(index)["zorbl"] == "zorbled"
    index.delete("secret")
    assert spelt(index)["zorbl"] == "zorbling"
    index.compact()
    assert not any(b"zorbled" in file.read_bytes() for file in tmp_path.iterdir())


def test_deleted_documents_are_read_only_when_they_could_change_a_word(monkeypatch):
    index = Index.build({"gone": "studied connected", **{str(n): "studies" for n in range(9)}})
    index.delete("gone")
    monkeypatch.delattr(StoredTextReader, "read_in_groups")
    assert spelt(index) == {"studi": "studies"}


def test_a_search_reads_no_words_unless_they_are_shown(monkeypatch):
    index = Index.build(TEXTS)
    monkeypatch.delattr(SPELLINGS.reader, "of_terms")
    assert index.search("people", "best").to_dicts()


def test_expansions_and_explanations_show_words():
    index = Index.build(TEXTS)
    hits = index.search("young people", "dirichlet+sdm+bigram+rm3")
    assert {"people", "studies", "acceleration"} <= hits.expansion.keys()
    rows = {row.term: row for row in hits[0].explain()}
    assert {"people", "studies", "#od1(young people)", "people | young"} <= rows.keys()
    assert rows["people"].stem == rows["people"].term.stem == "peopl"
    (row,) = index.explain("peoples.text", "a", operators=True)
    assert row.term == "people.text"


def test_words_are_right_when_they_are_handed_back():
    index = Index.build(TEXTS)
    words = index.search("people", "auto+rm3").expansion
    stems = {word.stem: share for word, share in words.items()}
    copies = [
        copy.deepcopy(words),
        pickle.loads(pickle.dumps(words)),
        json.loads(json.dumps(words)),
    ]
    for query in (words, *copies):
        assert index.search(query) == index.search(stems)
    assert index.search(list(words)) == index.search(list(stems))
    view = index.searcher.view
    for word in words:
        assert index.search(word) == index.search(word.stem)
        assert index.postings(word) == view.postings(word) == view.postings(word.stem) != {}
        assert index.analyze(word) == [word.stem]
        assert index.positions(word, "a") == index.positions(word.stem, "a")


def test_a_model_lists_words_and_keeps_them_when_saved(tmp_path):
    model = Index.build(TEXTS).document_model("c")
    model.save(tmp_path / "model")
    for shown in (model, load_model(tmp_path / "model")):
        assert {"people", "studies"} <= dict(shown.top(10)).keys()
        assert "lights" in dict(shown.distinctive(10))
        for word, probability in shown.top(10):
            assert shown.prob(word) == shown.prob(str(word)) == pytest.approx(probability)
            assert shown.term_probabilities([word])[0] == shown.prob(word)
        sample = shown.sample(50, seed=1)
        assert "studies" in sample
        assert shown.logprob(sample) == shown.logprob([word.stem for word in sample])


@pytest.mark.parametrize(
    ("documents", "options", "term"),
    [
        ({"a": "people"}, {"minimal": True}, "peopl"),
        ({"a": "People"}, {"tokenizer": str.split}, "People"),
        ([{"id": "a", "text": "x" * 300 + "ing"}], {}, "x" * 300 + "ing"),
    ],
    ids=["minimal", "tokenizer", "long"],
)
def test_a_term_without_a_word_is_shown_as_it_is(documents, options, term):
    index = Index.build(documents, **options)
    index.add({"b": "harbour"})
    index.delete("b")
    index.compact()
    ((word, _),) = index.collection_model().top(5)
    assert (word, word.stem, type(word)) == (term, term, Term)


def test_a_ready_made_token_is_not_confused_with_a_word():
    index = Index.build([Document("a", {"text": "people"}), Document("b", {"text": ["people"]})])
    assert dict(index.collection_model().top(5)) == {"peopl": 0.5, "people": 0.5}


def test_sorting_packed_strings():
    chance = random.Random(0)
    for count in (0, 1, 2, 700):
        strings = [
            "shared-beginning"[: chance.randrange(17)]
            + "".join(chance.choices("abé語", k=chance.randrange(7)))
            for _ in range(count)
        ]
        distinct, numbers = sorted_distinct(Strings.of(strings))
        assert distinct.tolist() == sorted(set(strings))
        assert distinct.take(numbers).tolist() == strings
