"""Deciding in the query: which function words are kept, and how they are scored."""

import itertools
import math
import random

import pytest

from ir_lm import Dirichlet, Index


def dropped(query, language="en"):
    """The function words that a query loses."""
    return list(
        Index.build({"a": "state of the art"}, language=language)
        .search(query)
        .function.left_out.common
    )


@pytest.mark.parametrize("case", [str, str.lower, str.upper, str.title])
@pytest.mark.parametrize(
    "query",
    [
        *("Down syndrome", "Land Mine Ban", "write a will", "server down", "vitamin A"),
        *("hepatitis a", "hepatitis a vaccine", "IT jobs", "WHO", "less", "if else", "The Who"),
        *("to be or not to be", "May election", "can opener", "for loop", "world war I"),
        *("Will Smith films", "sign up form", '"state of the art" parsers'),
        *("take that", "python for loop", "if else statement", "AT&T share price history"),
        *("disk I/O error rates", "Q&A session notes", "admin page log in fails"),
    ],
)
def test_function_words_that_carry_the_meaning_are_kept(query, case):
    assert dropped(case(query)) == []


@pytest.mark.parametrize("case", [str, str.upper, str.title])
@pytest.mark.parametrize(
    ("query", "lost"),
    [
        ("how to buy a house", "how to a"),
        ("can dogs eat grapes", "can"),
        ("who wrote the iliad", "who the"),
        ("will it rain tomorrow", "will it"),
        ("where can i find out my blood type", "where can i out my"),
        ("the beatles", "the"),
        ("history of art", "of"),
        ("yarn for knitting loop stitches", "for"),
        ("tea and/or coffee prices", "and or"),
        ('"art of the state" parsers', "of the"),
        ("what is down syndrome", "what is"),
        ("what foods are rich in vitamin a", "what are in"),
        ("vitamin a can harm unborn children", "can"),
        ("heavy smoking may cause lung cancer", "may"),
        ('a 12" pipe and a 6" valve', "a and"),
    ],
)
def test_mere_grammar_is_dropped(query, lost, case):
    assert list(dict.fromkeys(word.lower() for word in dropped(case(query)))) == lost.split()


@pytest.mark.parametrize(
    ("query", "lost"),
    [
        ("what does the WHO say about malaria nets", ["what", "does", "the", "about"]),
        ("general elections held in May across rural districts", ["in", "across"]),
        ("Prices rose. May wages rise faster next year", ["May"]),
        ("kidney damage from cyclosporin A in transplant patients", ["from", "in"]),
        ("episodes of Doctor Who", ["of"]),
        ("Elizabeth I of England", ["of"]),
        ("when did Charles I die", ["when", "did"]),
        ("wars fought by Francis I of France against Spain", ["by", "of", "against"]),
        ("In Python, I want to sort long lists", ["In", "I", "to"]),
        ("books I read last summer holiday", ["I"]),
    ],
)
def test_capitals_among_small_letters_mark_a_word(query, lost):
    assert dropped(query) == lost


@pytest.mark.parametrize(
    ("language", "query", "lost"),
    [
        ("de", "die Würde des Menschen", ["des"]),
        ("es", "alimentos con vitamina a", ["con"]),
        ("es", "era glacial", []),
        ("fr", "vaccin contre hépatite a", ["contre"]),
        ("fr", "l'eau", ["l"]),
        ("it", "vitamina e", []),
        ("nl", "rood haar verven", []),
        ("pt", "hotéis em são paulo", ["em"]),
        ("ru", "витамин с", []),
        ("ru", "кто написал войну и мир", ["кто", "и"]),
        ("sv", "att vara eller inte vara", []),
    ],
)
def test_other_languages(language, query, lost):
    assert dropped(query, language) == lost


@pytest.mark.parametrize("model", ["auto", "dirichlet:mu=50", "bm25", "best"])
@pytest.mark.parametrize(
    ("query", "whole", "apart"),
    [
        (
            "vitamin a",
            "carrots are rich in vitamin A and in fibre too",
            "a vitamin is good for you",
        ),
        ("server down", "the mail server down the hall went silent", "down with a server"),
        ("The Who", "we once saw The Who play a show in Leeds", "who was the man"),
        ('"red tide"', "a red tide closed the beach for many days", "the tide turned red at dawn"),
    ],
)
def test_the_words_together_beat_the_words_apart(query, whole, apart, model):
    filler = {f"f{number}": f"plain filler text number {number}" for number in range(30)}
    assert (
        Index.build({"whole": whole, "apart": apart} | filler).search(query, model).ids[0]
        == "whole"
    )


@pytest.mark.parametrize(
    ("query", "whole", "part"),
    [
        ("Wi-Fi", "wifi", "fi"),
        ("O'Brien", "obrien", "Brien"),
        ("IL-6", "IL6", "6"),
        ("U.S.A.", "USA", "S"),
        (".NET", ".NET", "net"),
        ("__init__", "__init__", "init"),
        ("e-mail security", "email security", "mail security"),
        ("R&D", "R&D", "R"),
        ("vitamin A", "vitamin A", "a vitamin"),
    ],
)
def test_the_whole_beats_a_part_in_a_shorter_document_that_repeats_it(query, whole, part):
    texts = {
        "whole": f"this page covers {whole} among several other topics that readers ask about",
        "short": f"{part} notes",
        "repeated": f"{part} here, {part} there",
    }
    hits = Index.build(texts).search(query)
    assert hits.ids[0] == "whole"
    assert len(hits) == 3
    assert sum(row.contribution for row in hits[0].explain()) == pytest.approx(hits[0].score)


def test_a_score_is_the_logarithm_of_the_mixture():
    texts = {
        "a": "land mine ban land mine",
        "b": "ban mine land",
        "c": "mine ban hill",
        "d": "hill",
    }
    collection = " ".join(texts.values()).split()
    index = Index.build(texts)
    for name, text in texts.items():
        words = text.split()
        p = {
            word: (words.count(word) + 3 * collection.count(word) / len(collection))
            / (len(words) + 3)
            for word in collection
        }
        pairs = list(itertools.pairwise(words))
        first = pairs.count(("land", "mine")) / len(words) * p["ban"]
        second = p["land"] * pairs.count(("mine", "ban")) / len(words)
        expected = math.log((p["land"] * p["mine"] * p["ban"] + 0.1 * (first + second)) / 1.2)
        explanation = index.explain("land mine ban", name, Dirichlet(mu=3))
        assert explanation.score == pytest.approx(expected, abs=1e-7)
        assert sum(row.contribution for row in explanation) == pytest.approx(expected, abs=1e-7)
        assert explanation.notes == ()


def test_the_probabilities_of_all_pairs_sum_to_one_with_the_pair_at_the_end():
    pairs = list(itertools.product(["sea", "moon", "hill", "tide"], repeat=2))
    index = Index.build({"a": "sea moon hill sea", "every pair": " ".join(map(" ".join, pairs))})
    total = sum(math.exp(index.score(f'"{one} {other}"', ["a"])[0]) for one, other in pairs)
    # One of the document's four places is followed by its end, which no query can ask for.
    assert total + 100 / 101 / 4 == pytest.approx(1)


@pytest.mark.parametrize("query", ["tide down", '"tide sea"'])
def test_a_phrase_that_no_document_has_is_scored_as_its_words(query):
    index = Index.build({"a": "down comes the tide", "b": "sea tide and hill"})
    words = query.strip('"').split()
    hits = index.search(query)
    assert list(hits.scores) == list(index.score(words, hits.ids))


@pytest.mark.parametrize("model", ["auto", "jm", "absolute", "bm25", "tfidf", "best"])
def test_every_way_of_searching_agrees(model):
    rng = random.Random(5)
    words = [
        "the",
        "a",
        "will",
        "down",
        "mine",
        "up",
        "sea",
        "hill",
        "tide",
        "moon",
        "sea-hill",
        "seahill",
        "vitamin",
    ]
    texts = [" ".join(rng.choices(words, k=rng.randint(1, 14))) for _ in range(300)]
    documents = [{"id": str(n), "text": text, "odd": n % 2} for n, text in enumerate(texts)]
    index = Index.build(documents[:200])
    index.add(documents[200:])
    index.delete(["3", "250"])
    queries = [" ".join(rng.choices(words, k=rng.randint(1, 5))) for _ in range(20)]
    for where in (None, {"odd": 1}):
        run = index.search_many(queries, model, k=7, where=where, threads=1)
        for query, hits in zip(queries, run.values(), strict=True):
            assert hits == index.search(query, model, 7, where=where)
            assert hits == index.search(query, model, 7, where=where, exhaustive=True)
            assert hits == index.search(query, model, 7, where=where, operators=True)
            assert hits.scores.tolist() == index.score(query, hits.ids, model, where=where).tolist()


CODE = [
    {"id": "for", "title": "the for loop", "text": "repeats"},
    {"id": "event", "title": "an event loop", "text": "for servers"},
    {"id": "while", "title": "while", "text": "loop"},
]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ('+"for loop"', {"for"}),
        ('"for loop"', {"for"}),
        ("#1(for loop)", {"for"}),
        ("loop +for", {"for", "event"}),
        ("loop -for", {"while"}),
        ("title:for", {"for"}),
        ("#syn(repeats OR servers)", {"for", "event"}),
        ("#combine(the servers)", {"event"}),
    ],
)
def test_operators_keep_function_words(query, ids):
    assert set(Index.build(CODE).search(query, operators=True).ids) == ids


@pytest.mark.parametrize("query", ["e-mail", "email", "+e-mail", '"send e-mail"'])
def test_a_joined_form_is_found_in_either_spelling_before_a_part(query):
    index = Index.build({"solid": "send email", "parted": "send e-mail", "part": "send mail"})
    hits = index.search(query, operators=True)
    assert set(hits.ids[:2]) == {"solid", "parted"}
    assert hits.left_out == ()


def test_shared_weights_are_said_to_leave_the_scale():
    index = Index.build({"a": "tshirt", "b": "red hat"})
    assert "leave the scale" in index.explain("t-shirt", "a").notes[0]
    assert index.search("t-shirt").notice is None
    # No document has the joined form, so these are simply two words.
    assert index.search("red-hat") == index.search("red hat")
    assert index.explain("red-hat", "b").notes == ()


def test_a_phrase_row_spells_a_joined_form_as_its_word():
    index = Index.build({"a": "all-cause mortality", "b": "one cause"})
    rows = [row.term for row in index.explain("all-cause mortality", "a") if row.kind == "phrase"]
    assert rows == ["all-cause"]


def test_a_phrase_row_counts_each_place_once():
    index = Index.build({"a": "down-regulation, down-regulation, red tide", "b": "down the hill"})
    whole, down, regulation, phrase = index.explain("down-regulation", "a")
    assert (phrase.term, phrase.count) == ("down-regulation | down regulation", 2)
    # The whole form and the pair are rival ways to cut the query, and no cut has both.
    copied = 100 * 2 / 8
    cuts = 1 + copied / whole.probability + copied / (down.probability * regulation.probability)
    assert phrase.contribution == pytest.approx(math.log(cuts / 201))
    assert index.explain('"down regulation" "red tide"', "a").rows[-1].count == 3


def test_a_joined_form_is_highlighted_and_is_no_expansion():
    hit = Index.build({"a": "free wifi", "b": "hill"}).search("Wi-Fi", "rm3")[0]
    assert "[wifi]" in hit.snippet.marked("[", "]")
    kinds = {(row.term, row.kind) for row in hit.explain()}
    assert kinds == {("wifi", "word"), ("wifi", "phrase"), ("free", "expansion")}


def test_in_the_pool_of_neighbours_function_words_do_not_lengthen_a_document():
    index = Index.build({"prose": "the tide of the sea", "title": "tide sea", "other": "hill"})
    prose, title = index.score("tide", ["prose", "title"], "neighbours:weight=0")
    assert prose == pytest.approx(title)


@pytest.mark.parametrize("stage", ["rm3", "mixture"])
def test_feedback_passes_over_function_words(stage):
    index = Index.build({"a": "the tide of the moon", "b": "of the", "c": "a hill", "d": "hill"})
    assert set(index.search("tide", stage).expansion) == {"tide", "moon"}


def test_function_words_make_no_neighbours():
    index = Index.build({"a": "tide of the", "b": "moon of the", "c": "hill"})
    rows = index.explain("tide moon", "a", "neighbours").rows
    assert [row.term for row in rows if row.kind == "neighbours"] == ["none"]


def test_an_explicit_list_of_stop_words_leaves_plain_counting():
    texts = {"a": "vitamin a pills", "b": "a vitamin pill"}
    index = Index.build(texts, stopwords="none")
    assert index.search('the "vitamin a"') == index.search(["vitamin", "a"])
    assert Index.build(texts, stopwords="lucene").search("vitamin A").left_out == ("A",)


def test_without_positions_the_words_are_kept_alone():
    index = Index.build({"a": "server down", "b": "server up"}, minimal=True)
    assert index.search("server down") == index.search(["server", "down"])


@pytest.mark.parametrize("language", ["en", "de", "tr"])
def test_a_query_has_the_terms_that_a_document_would(language):
    text = "Running IL6 ISPARTA 1000 several Cafés cafes dont " + "x" * 300
    reader = Index.build({"a": "x"}, language=language).searcher.reader
    assert [word.term for word in reader.words(text)] == reader.analyzer.positions(text)


def test_the_quick_way_reads_a_batch_as_the_rules_do():
    rng = random.Random(8)
    pieces = [
        *("a", "A", "i", "I", "a.", "the", "The", "who", "Who", "WHO", "will", "May", "it", "for"),
        *("up", "down", "what", "vitamin", "type-a", "sea", "Hill", "moon?", '"sea', 'the"', "-"),
        *("loop", "log", "in", "if", "q&a", "R&D,", "i/o", "?!", "."),
    ]
    queries = [" ".join(rng.choices(pieces, k=rng.randint(0, 6))) for _ in range(3000)]
    reader = Index.build({"a": "sea the type-a"}).searcher.reader
    batch = reader.read_many(queries)
    weights, collocated = batch.all_weights(), batch.collocations
    for number, query in enumerate(queries):
        read = reader._read_in_full(query)
        assert reader.read(query)[:2] == read[:2], query
        assert weights[number] == read.weights, query
        assert list(collocated.get(number, ())) == list(read.collocations), query
