"""Accents, joined forms and symbols: what the default analysis finds, and that it stays exact."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lm import Index
from ir_lm.analysis import Analyzer, Joined
from ir_lm.analysis.term_numbers import TermEncoder
from ir_lm.analysis.tokens import parts_covered, term_of
from ir_lm.integrations.ciff import export_ciff, import_ciff
from ir_lm.jit.workers import Workers

UNSTEMMED = Analyzer.create(stemmer="none")


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Hi-Fi, again.", "hifi hi fi again"),
        ("sys.stdout.write(x)", "sysstdoutwrite sysstdout sys stdoutwrite stdout write x"),
        ("self.__dict__ _thread __is_set__", "self __dict__ dict _thread thread isset is set"),
        (".NET ASP.NET well...so", ".net net aspnet asp net well so"),
        ("F# g++ C++17 CD8+ a+b page#top", "f# g++ c++ 17 cd8+ cd8 a b page top"),
        ("2.718 10-15 2.5-fold", "2.718 10-15 10 15 2.5fold 2.5 fold"),
        ("1.22.3", "1.22.3 1.22 1 22.3 22 3"),
        ("12,500 1,00,000 9,999.95 7,12 0,125", "12500 100000 9999.95 7 12 0 125"),
        ("2.5mg 5mg 5µg 1,000km", "2.5mg 2.5 mg 5mg 5 mg 5μg 5 μg 1000km 1000 km"),
        ("python3.11 1.5x2.5", "python3.11 python3 python 3.11 1.5x2.5 1.5x 1.5 x2.5 x2 x 2.5"),
        ("v3.11.2", "v3.11.2 v3 v 3.11 3 11.2 11 2"),
        ("5g-ab 2a-b", "5gab 5g 5 gab g ab 2ab 2a 2 ab a b"),
        ("1st 22nd 3rd 19th 1990s 5sec", "1st 22nd 3rd 19th 1990s 5sec 5 sec"),
        ("p53 h2o 3f2a9c", "p53 h2o 3f2a9c"),
        ("result¹ seen¹²,¹³⁴ ¹⁴C", "result1 result 1 seen12 seen 12 134 14c 14 c"),
        ("10⁶ 10⁻⁶ 1990.² 1½ H₂O", "10 6 10 6 1990 2 1 1 2 h2o"),
        ("IL–6 1990–1995 London–Paris –5", "il6 il 6 1990 1995 london paris 5"),
        ("Hawaiʻi ʻōlelo oʻzbek togʻi", "hawaii olelo oʻzbek togʻi"),
        ("1\u0301 2.5\u0301 3\ufe0f\u20e3", "1 2.5 3"),
        ("U.K.-made one--two", "uk u k made one two"),
        ("O’Neill isn't she'd", "oneill o neill isnt she'd"),
        ("hydro- \r\n  gen oxy\u00ad\ngen B\u201112", "hydrogen hydro gen oxygen b12 b 12"),
        ("pre-\n\nwar - \nx", "pre war x"),
        ("a-b-c-d-e-f-g-hi", "ab a bc b cd c de d ef e fg f ghi g hi"),
        ("B.B.C. 1.2.3", "bbc b b c 1.2.3 1.2 1 2.3 2 3"),
        ("«Señor» Gdańsk Øresund œuf", "senor gdansk oresund oeuf"),
        ("٢٠٢٤ ۳٫۵ १२", "2024 3.5 12"),
        ("שָׁלוֹם قَلَمٌ إسلام جمـــيل", "שלום قلم اسلام جميل"),
        ("мо\u0301ре ёж мой Ελλάδα", "море еж мой ελλαδα"),
        ("कुल कल が", "कुल कल が"),
        ("-_. ++ #", ""),
    ],
)
def test_terms(text, terms):
    assert UNSTEMMED.terms(text) == terms.split()


def test_numbers_follow_the_language():
    german = Analyzer.create("de", stemmer="none")
    assert german.terms("12.500 2,75 1.250,5 0.125") == ["12500", "2.75", "1250.5", "0.125"]


ALIKE = [
    (None, "jalapeño", "jalapeno"),
    (None, "protégés", "protege"),
    (None, "Hi-Fi", "hifi"),
    (None, "MP-3", "mp3"),
    (None, "5mg", "5 mg"),
    (None, "2.5mg", "2.5"),
    (None, "python3.11", "3.11"),
    (None, "result¹", "result"),
    (None, "m²", "m2"),
    (None, "CO₂", "CO2"),
    (None, "IL–6", "IL6"),
    (None, "Hawaiʻi", "hawaii"),
    (None, "Oʻahu", "O'ahu"),
    (None, "D'Arcy", "darcy"),
    (None, "U.K.", "UK"),
    (None, "25,000", "25000"),
    (None, "evapo-\nration", "evaporation"),
    ("fr", "possibilité", "possibilite"),
    ("fr", "l'élève", "eleves"),
    ("es", "comió", "comio"),
    ("pt", "informações", "informacoes"),
    ("de", "Bücher", "bucher"),
    ("ar", "الْإِدَارَة", "الادارة"),
    ("fa", "۱۳۹۹", "1399"),
    ("el", "θάλασσα", "ΘΑΛΑΣΣΑ"),
    ("sv", "kafé", "kafe"),
]


@pytest.mark.parametrize(("language", "one", "other"), ALIKE)
def test_either_spelling_finds_the_other(language, one, other):
    for text, query in [(one, other), (other, one)]:
        index = Index.build({"a": f"zz {text} zz", "b": "zz"}, language=language)
        assert index.search(query).ids == ["a"]


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [("sv", "får", "far"), ("tr", "kır", "kir"), ("vi", "má", "ma"), ("hi", "कुल", "कल")],
)
def test_marks_that_make_another_letter_stay(language, one, other):
    index = Index.build({"one": one, "other": other}, language=language)
    assert (index.search(one).ids, index.search(other).ids) == (["one"], ["other"])


def test_a_number_with_a_unit_is_not_the_end_of_another():
    doses = ["5mg", "5 mg", "5-mg", "2.5mg", "12.5mg", "15mg"]
    index = Index.build({f"d{number}": f"take {dose}" for number, dose in enumerate(doses)})
    for query in ["+5mg", '+"5 mg"', "+5-mg"]:
        assert set(index.search(query, operators=True).ids) == {"d0", "d1", "d2"}, query
    assert set(index.search("5mg").ids[:3]) == {"d0", "d1", "d2"}


def test_a_name_that_ends_in_a_digit_is_found_before_a_point():
    index = Index.build({"a": "use OAuth2.0 here", "b": "as for BRCA1.15", "c": "oauth or brca"})
    assert index.search("oauth2").ids == ["a"]
    assert index.search("brca1").ids == ["b"]


def test_plain_splitting_parts_no_number_from_its_letters():
    index = Index.build({"a": "5mg 2.5µg", "b": "5 mg"}, splitting="plain")
    assert index.analyze("5mg 2.5µg v3.11 m²") == ["5mg", "2", "5μg", "v3", "11", "m2"]
    assert index.search("5mg").ids == index.search("5µg").ids == ["a"]


def test_a_stemmer_still_gets_its_accents():
    assert Index.build({"a": "nationalités"}, language="fr").search("national").ids == ["a"]


@pytest.mark.parametrize(
    ("query", "whole", "part"),
    [
        ("F#", "we need someone who writes F# daily", "plan F"),
        ("e-book", "borrow an ebook from the town library", "a book on the table"),
        ("__len__", "define __len__ for the class", "call len on it"),
        ("sys.path", "add it to sys.path first", "a path for sys"),
        ("2.5", "it weighs 2.5 grams in all", "5 or 2"),
    ],
)
def test_the_whole_ranks_above_a_part(query, whole, part):
    index = Index.build({"whole": whole, "part": part, "other": "nothing of the kind is here"})
    assert index.search(query).ids[0] == "whole"


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("Call sys.stdout.write now", "write", "Call sys.stdout.[write] now"),
        ("Él a «Zürich-Nord» Hi-Fi.", "nord hifi", "Él a «Zürich-[Nord]» [Hi-Fi]."),
        ("Use __len__, or C++.", "len c++", "Use __[len]__, or [C++]."),
        ("Take 2.5mg with v3.11", "mg 3.11", "Take 2.5[mg] with v[3.11]"),
        ("slow evapo-\nration here", "evaporation", "slow [evapo-ration] here"),
    ],
)
def test_highlights_are_on_the_words_own_characters(text, query, marked):
    assert Index.build({"a": text}).search(query)[0].snippet.marked("[", "]") == marked


def test_typed_words():
    text = "The é\u00a0hi-fi of .NET"
    words = Analyzer.create().typed_words(text)
    assert [text[word.start : word.end] for word in words] == ["The", "é", "hi", "fi", "of", "NET"]
    assert [word.term for word in words if word.is_function_word] == ["the", "of"]
    joined = [word.joined for word in words if word.joined]
    assert joined == [Joined("hifi", 2, is_exact=False), Joined(".net", 1, is_exact=True)]


def test_function_words_are_not_stemmed():
    assert Analyzer.create().terms("several severe") == ["several", "sever"]


_PIECES = [*"ab1é北I-._,'+#\n \u00ad\u2010\u00a0\u0301—–²ʻ", "000", "té", "-\n", "the"]


@settings(max_examples=300, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join), min_size=1, max_size=4),
    st.sampled_from([Analyzer.create(code) for code in ("en", "fr", "tr")]),
)
def test_every_path_gives_the_same_terms(texts, analyzer):
    with Workers(1) as workers:
        encoder = TermEncoder(analyzer, workers)
        encoder.add([*texts, ["ready"], *texts])
        encoded = encoder.finish()
    terms = [encoded.terms[number] for number in term_of(encoded.tokens)]
    expected = [term for text in texts for term in analyzer.terms(text)]
    assert terms == [*expected, "ready", *expected]
    assert encoded.words.counts.sum() == 2 * len(expected)

    positions = [term for text in texts for term in analyzer.positions(text)]
    is_part = parts_covered(encoded.tokens) == 0
    parts = [term for term, kept in zip(terms, is_part, strict=True) if kept]
    assert parts == [*positions, "ready", *positions]
    assert [word.term for text in texts for word in analyzer.typed_words(text)] == positions


def readings(compounds):
    """Every run of terms that a text of words and hyphenated pairs may be read as."""
    runs = [[]]
    for parts in compounds:
        runs = [run + way for run in runs for way in (parts, ["".join(parts)])]
    return {" ".join(["", *run, ""]) for run in runs}


@pytest.mark.parametrize("seed", range(3))
def test_phrases_match_through_joined_forms_and_their_parts(seed):
    rng = random.Random(seed)
    texts = {
        f"d{number}": [rng.choices("xyz", k=rng.choice([1, 1, 2])) for _ in range(5)]
        for number in range(40)
    }
    documents = [{"id": id, "text": " ".join(map("-".join, text))} for id, text in texts.items()]
    index = Index.build(documents[:25], stemmer="none")
    index.add(documents[25:])
    if seed:
        index.compact()
    index.verify()
    for _ in range(30):
        phrase = " ".join(rng.choices(["x", "y", "z", "xy", "zx", "yy"], k=rng.choice([2, 3])))
        holders = {id for id, text in texts.items() if f" {phrase} " in "|".join(readings(text))}
        for query in (f'"{phrase}"', f'+"{phrase}"'):
            assert set(index.search(query, k=40, operators=True).ids) == holders, query


def test_a_typed_compound_is_a_phrase_in_any_spelling():
    texts = ["a state-of-the-art hi-fi", "a state of the art hifi", "the art of a state hi"]
    index = Index.build(dict(zip("abc", texts, strict=True)))
    for phrase in ["state of the art", "state-of-the-art", "art hi-fi", "art hifi"]:
        assert set(index.search(f'+"{phrase}"', operators=True).ids) == {"a", "b"}, phrase


def test_a_joined_form_takes_no_room_in_a_window():
    index = Index.build({"near": "red hi-fi set", "far": "red big old loud set"})
    assert index.search("#uw4(red set)", operators=True).ids == ["near"]


@pytest.mark.parametrize("options", [{}, {"minimal": True}, {"stopwords": ["into", "in"]}])
def test_a_model_counts_joined_forms_and_sums_to_one(options):
    documents = {"a": "in-to the hi-fi of sys.stdout.write", "b": "hifi __len__ café"}
    index = Index.build(documents, **options)
    vocabulary = sorted({term for text in documents.values() for term in index.analyze(text)})
    for id, text in documents.items():
        explanation = index.explain(vocabulary, id)
        assert {row.term.stem: row.count for row in explanation if row.count} == Counter(
            index.analyze(text)
        )
        assert explanation.length == len(index.analyze(text))
        assert index.document_model(id).term_probabilities(vocabulary).sum() == pytest.approx(1)


def test_a_word_names_its_joined_form():
    index = Index.build({"a": "one hi-fi", "b": "hifi", "c": "hi"})
    assert index.positions("Hi-Fi", "a") == [1]
    assert index.document_model("a").prob("hi-fi") == index.document_model("a").prob("hifi")


@pytest.mark.parametrize("options", [{}, {"splitting": "plain", "stopwords": "function-words"}])
def test_an_index_keeps_its_analysis(options, tmp_path):
    text = "The café has Hi-Fi"
    terms = Index.build({"a": text}, tmp_path / "index", **options).analyze(text)
    assert terms == (
        ["café", "hi", "fi"] if options else ["the", "cafe", "has", "hifi", "hi", "fi"]
    )
    index = Index.open(tmp_path / "index")
    index.add({"b": text})
    assert index.info()["tokens"] == 2 * len(terms)
    export_ciff(index, tmp_path / "index.ciff")
    assert import_ciff(tmp_path / "index.ciff").analyze(text) == terms


@pytest.mark.parametrize(
    ("typed", "suggestion"),
    [
        ("creme br", "creme brûlée"),
        ("brul", "brûlée"),
        ("sys.stdout.wr", "sys.stdout.write"),
        ("C++ te", "C++ templates"),
        ("about 2.5 g", "about 2.5 grams"),
        ("take 20m", "take 20mg"),
        ("20mg da", "20mg daily"),
        ("python3.1", "python3.11"),
        ("resu", "result"),
    ],
)
def test_suggestions_follow_the_analysis(typed, suggestion):
    texts = ["Crème brûlée.", "sys.stdout.write()", "wrap", "C++ templates", "C tests"]
    texts += ["about 2.5 grams", "5 gallons", "take 20mg daily", "python3.11", "result¹ here"]
    index = Index.build({f"d{number}": text for number, text in enumerate(texts)})
    assert index.suggest(typed) == [suggestion]


@pytest.mark.parametrize(
    ("typed", "suggestions"),
    [
        (".n", {".net"}),
        ("use .n", {"use .net"}),
        (".net f", {".net framework"}),
        ("_c", {"_cache"}),
        ("_n", set()),
        ("__in", {"__init__", "__init_subclass__"}),
        ("self.__init", {"self.__init__", "self.__init_subclass__"}),
        ("__init_s", {"__init_subclass__"}),
        ("__al", {"__all__"}),
        ("stem__c", set()),
        ("so...ne", {"so...net", "so...new"}),
    ],
)
def test_a_suggestion_has_a_name_with_its_symbols_or_not_at_all(typed, suggestions):
    texts = [".NET Framework", "net fish", "new", "www.nih.gov", "cell", "stem_cell", "_cache"]
    texts += ["__init__()", "__init_subclass__()", "index", "init_size", "__all__", "__call__"]
    index = Index.build({f"d{number}": text for number, text in enumerate(texts)})
    assert set(index.suggest(typed)) == suggestions
