"""Spelling correction: what it offers, what it leaves alone, and its parts against naive ones."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.correction import one_edit
from ir_lm import Index
from ir_lm.ranking.correction import corrector
from ir_lm.ranking.correction.lexicon import SpellingLexicon
from ir_lm.storage.reader.pairs import count_pairs
from ir_lm.strings import Strings

TEXTS = [
    "Mercury poisoning harms people who eat fish",
    "The planet Mercury is not far from the sun",
    "A heart attack is an emergency, and a heart attack needs a doctor",
    "Heat flows. Heat rises. Heat transfer warms a café with Wi-Fi",
    "Studies of happiness and the walrus",
    "Море и приливы",
]
INDEX = Index.build(
    [{"id": str(n), "title": "Notes", "text": text} for n, text in enumerate(TEXTS)]
)


def offered(query, index=INDEX, **options):
    return index.search(query, **options).correction


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("mercurry", "mercury"),
        ("Mercury  POISONNING?", "Mercury  POISONING?"),
        ("Mrecury's plnet", "Mercury's planet"),
        ("hapiness of peple", "happiness of people"),
        ("emrgancy", "emergency"),
        ("mercurypoisoning", "mercury poisoning"),
        ("mercury poiso ning", "mercury poisoning"),
        ("pois oning", "poisoning"),
        ("hear tattack", "heart attack"),
        ("mercuryp oisoning", "mercury poisoning"),
        ("heaet attack", "heart attack"),
        ("heaet transfer", "heat transfer"),
        ("«Прилвы»", "«Приливы»"),
    ],
)
def test_slips_are_mended_with_real_words_and_the_rest_stays_as_typed(typed, meant):
    assert offered(typed) == meant


@pytest.mark.parametrize(
    "query",
    [
        "mercury poisoning",
        "what planets",
        "cafe wifi",
        "xylophone",
        "os.plnet plnet_x plnet2 --plnet http://plnet/",
        "北京",
        "",
        "plnet " * 200,
        ["plnet"],
    ],
    ids=lambda query: str(query)[:20],
)
def test_what_is_right_or_no_word_is_left_alone(query):
    assert offered(query) is None


@pytest.mark.parametrize(
    ("language", "typed", "meant"),
    [
        ("fr", "generalitte", "généralité"),
        ("fr", "l'écolle", "l'école"),
        ("de", "Haubtstraße", "Hauptstraße"),
        ("el", "κόσμοος", "κόσμος"),
        ("tr", "İstambul IŞIKK", "İstanbul IŞIK"),
    ],
)
def test_a_word_is_offered_as_its_language_writes_it(language, typed, meant):
    assert offered(typed, Index.build({"a": meant}, language=language)) == meant


def test_operators_are_kept():
    typed = '+mercurry AND title:notse NOT "plnet mercury" OR fsh* -heartattack NTO sun'
    meant = '+mercury AND title:notes NOT "planet mercury" OR fsh* -"heart attack" not sun'
    assert offered(typed, operators="lenient") == meant
    typed = "#band(mercurry #term(plnet)) notse.title"
    assert offered(typed, operators=True) == "#band(mercury #term(plnet)) notes.title"
    assert offered("plnet\0sun\ud800fish", operators="lenient") == "planet\0sun\ud800fish"
    assert offered("plnet", synonyms=[["plnet", "sun"]]) is None


def test_a_real_word_is_mended_only_by_its_context():
    texts = ["a heart attack"] * 300 + ["the red hart", *(f"filler {n} " * 300 for n in range(99))]
    index = Index.build({str(n): text for n, text in enumerate(texts)})
    assert offered("hart attack", index) == "heart attack"
    assert offered("red hart", index) is None
    assert offered("hart", index) is None


def test_two_known_words_are_joined_unless_documents_have_them_side_by_side():
    texts = ["solar database"] * 50 + ["sol", "ar", "data base", "filler " * 50_000]
    index = Index.build({str(n): text for n, text in enumerate(texts)})
    assert offered("sol ar", index) == "solar"
    assert offered("data base", index) is None


def test_nothing_is_done_until_it_is_asked_for(monkeypatch):
    monkeypatch.delattr(corrector, "Guesser")
    index = Index.build({"a": "mercury"})
    hits = index.search("mercurry", operators="lenient")
    assert (hits.to_dicts(), hits.total, hits.left_out) == ([], 0, ("mercurry",))


def test_a_word_that_only_deleted_documents_had_is_never_offered():
    index = Index.build({"a": "running", "b": "runs", "c": "walrus", "d": "x", "e": "y", "f": "z"})
    before = index.search("runninng walruz")
    for name, expected in [("c", "running walruz"), ("a", None)]:
        index.delete(name)
        assert offered("runninng walruz", index) == expected
    assert before.correction == "running walrus"


def test_an_index_without_words_offers_no_stems():
    assert offered("mercurry", Index.build({"a": "mercury"}, minimal=True)) is None
    unstemmed = Index.build({"a": "mercury"}, minimal=True, stemmer="none")
    assert offered("mercurry", unstemmed) == "mercury"
    stopped = Index.build({"a": "the planet, then ten"}, stopwords="lucene")
    assert offered("teh plnet of", stopped) == "the planet of"


@pytest.fixture(scope="module")
def changed():
    """An index of several segments with deletions, and the words of its live documents."""
    chance = random.Random(2)
    words = ["".join(chance.choices("bcdж", k=chance.randint(2, 5))) for _ in range(150)]
    texts = {str(n): chance.choices(words[: chance.choice([5, 150])], k=6) for n in range(400)}
    spelt = [(name, " ".join(text)) for name, text in texts.items()]
    index = Index.build(dict(spelt[:370]), stemmer="none")
    index.add(dict(spelt[370:]))
    index.delete(list(texts)[::9])
    return index, [text for name, text in texts.items() if name in index]


def test_every_word_at_one_edit_is_found_with_its_live_count(changed):
    index, texts = changed
    counts = Counter(word for text in texts for word in text)
    lexicon = SpellingLexicon(index.snapshot, {})
    for typed in [*counts, "bbbbbb"]:
        expected = {word: counts[word] for word in one_edit(typed, "bcdж") if counts[word] >= 3}
        expected.pop(typed, None)
        near = {word: count for word, count, _ in lexicon.near(typed, 1, 3, most=1000)}
        assert expected.items() <= near.items()
        # Two slips are cheap enough only if both are double letters.
        assert all({*word} == {*typed} for word in near.keys() - expected)


def test_pairs_are_counted_as_a_naive_version_does_and_from_a_bounded_sample(changed):
    index, texts = changed
    words = [word for word, _ in Counter(word for text in texts for word in text).most_common(8)]
    terms = index.snapshot.look_up(Strings.of(words))
    pairs = np.array([(first, second, 1) for first in range(8) for second in range(first)])
    counts = count_pairs(index.snapshot, terms, pairs, 1000)
    for (first, second, _), together, in_a_row in zip(pairs, *counts[1:], strict=True):
        pair = (words[first], words[second])
        assert together == sum({*pair} <= {*text} for text in texts)
        assert in_a_row == sum(list(pairwise(text)).count(pair) for text in texts)
    assert counts.sampled.max() > 100 > 40 > count_pairs(index.snapshot, terms, pairs, 20)[0].max()


def test_the_sample_of_a_pair_does_not_depend_on_segments_or_history(changed):
    index, texts = changed
    words = [word for word, _ in Counter(word for text in texts for word in text).most_common(8)]
    pairs = np.array([(first, second, 1) for first in range(8) for second in range(first)])
    fresh = Index.build(list(index.documents())[::-1], stemmer="none")
    these, those = (
        count_pairs(each.snapshot, each.snapshot.look_up(Strings.of(words)), pairs, 20)
        for each in (index, fresh)
    )
    assert np.array_equal(these, those)
