import unicodedata
from collections import Counter

import pytest
import Stemmer
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ir_lm import Index
from ir_lm.analysis import GAP, Analyzer
from ir_lm.analysis.languages import LANGUAGES
from ir_lm.errors import InputError, ParameterError

PLAIN = Analyzer.create(stopwords="none", stemmer="none", splitting="plain")
ENGLISH = Analyzer.create(stopwords="function-words", splitting="plain")
TURKISH = Analyzer.create("tr", stemmer="none")


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Vitamin C, B12 & 3.5%", "vitamin c b12 3 5"),
        ("e-mail snake_case a/b\0c", "e mail snake case a b c"),
        ("“one”—two\u00a0three…«four»\u200bfive¿six", "one two three four five six"),
        ("STRASSE Straße ΟΔΟΣ οδος", "strasse strasse οδοσ οδοσ"),
        ("ﬁne Ｗｉｄｅ x² Acme™", "fine wide x2 acme"),
        ("co\u00adoperate \ufeffmark می\u200cروم", "cooperate mark میروم"),
        ("हिन्दी भाषा। שָׁלוֹם", "हिन्दी भाषा שָׁלוֹם"),
        ("l’été 'quoted' İstanbul", "l été quoted istanbul"),
        ("good😀bad ❤\ufe0f", "good bad"),
        ("北京大。iPhone手机", "北 北京 京 京大 大 iphone 手 手机 机"),
        ("𠀀𠀁", "𠀀 𠀀𠀁 𠀁"),
        ("ｶﾞｽ", "ガ ガス ス"),
        ("น้ำดี ก", "น้ําดี ก"),
        (" ?! '' ", ""),
    ],
)
def test_plain_words(text, terms):
    assert PLAIN.terms(text) == terms.split()


def test_english_without_its_function_words():
    assert ENGLISH.terms("The runner's dogs weren’t running on vitamin C") == [
        *("runner", "dog", "run", "vitamin", "c")
    ]
    assert ENGLISH.positions("bank of the river") == ["bank", GAP, GAP, "river"]
    assert len(Analyzer.create(stopwords="lucene").stopwords) == 33 < len(ENGLISH.stopwords)


def test_turkish_has_its_own_case_folding():
    assert TURKISH.terms("ISPARTA İZMİR MİLLÎ") == ["ısparta", "izmir", "milli"]
    assert Analyzer.create("tr", ["IŞIK"], "none").terms("ışık işik") == ["işik"]


_tricky = st.sampled_from("IİıiÎÅßẞǅΐᾷＡ'’ -—\u00a0\u00ad\u0301\u0307がｶﾞ각한北นำກက≠\u212a😀\0x1")
texts = st.text(_tricky | st.characters(codec="utf-8"), max_size=20)


@settings(max_examples=300)
@given(st.text(_tricky, max_size=10))
def test_composed_and_decomposed_spellings_match(text):
    # Plain splitting keeps the dot of a decomposed İ if a Japanese voicing mark displaces it.
    assume("ﾞ" not in text or {"İ", "\u0307"}.isdisjoint(text))
    for analyzer in (PLAIN, TURKISH, Analyzer.create()):
        composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
        assert analyzer.terms(composed) == analyzer.terms(decomposed)


@given(st.lists(texts, min_size=1, max_size=5), st.sampled_from(["en", "tr", "ar"]))
def test_documents_and_queries_are_analysed_alike(texts, language):
    index = Index.build(
        {f"d{at}": text for at, text in enumerate(texts)}, language=language, threads=1
    )
    for at, text in enumerate(texts):
        terms, explanation = index.analyze(text), index.explain(index.analyze(text), f"d{at}")
        assert {row.term.stem: row.count for row in explanation} == Counter(terms)
        assert explanation.length == len(terms)


@pytest.mark.parametrize("threads", [1, 2])
def test_long_words_long_runs_and_a_growing_vocabulary(threads):
    words = [f"{'é' * (number % 11)}w{number}" for number in range(30_000)]
    documents = {
        "many": " ".join(words),
        "long": "x" * 100_000,
        "run": "北京" * 9000,
        "wide": "ﷺ " * 999,
    }
    index = Index.build(documents, stopwords="none", stemmer="none", threads=threads)
    lengths = [index.explain("w0", id).length for id in documents]
    assert lengths == [30_000, 1, 2 * 18_000 - 1, 4 * 999]
    assert index.search(" ".join(words[::7])).unknown_terms == ()
    assert (index.search("x" * 100_000).ids, index.search("x" * 99_999).ids) == (["long"], [])


def test_every_snowball_language_can_be_named():
    assert set(Stemmer.algorithms()) - set(LANGUAGES.values()) <= {"porter", "dutch_porter"}


@pytest.mark.parametrize("code", LANGUAGES)
def test_every_language_stems_with_its_own_algorithm_and_finds_any_script(code):
    words = ["nationalities", "häusern", "книгами", "किताबों", "σπίτια", "المكتبات", "kitaplar"]
    analyzer = Analyzer.create(LANGUAGES[code].title(), "function-words", splitting="plain")
    stems = (
        words
        if code in ("zh", "ja", "ko", "th", "he", "vi")
        else Stemmer.Stemmer(code).stemWords(words)
    )
    assert analyzer.terms(" ".join(words)) == stems
    assert analyzer.terms(" ".join(analyzer.stopwords)) == []
    index = Index.build({word: word for word in [*words, "北京"]}, language=code, threads=1)
    assert all(index.search(word).ids == [word] for word in index.ids())


@pytest.mark.parametrize(
    ("language", "text", "query"),
    [
        ("de", "Die alten Häuser", "HAUS"),
        ("fr", "l’école des chevaux", "écoles"),
        ("ru", "Читаем книги", "книгами"),
        ("pt-BR", "as bibliotecas", "biblioteca"),
        ("tr", "İSTANBUL'daki kitaplar", "istanbul"),
        (None, "東京タワーに行きました", "タワー"),
        (None, "나는 도서관에서 공부한다", "도서관"),
        (None, "ฉันชอบกินข้าวผัด", "ข้าว"),
    ],
)
def test_a_word_is_found_in_another_form(language, text, query):
    assert Index.build({"a": text, "b": "other"}, language=language).search(query).ids == ["a"]


@pytest.mark.parametrize(
    "content",
    [
        "red\nété\ndon't\n",
        "\ufeffRED\r\n\r\n E\u0301TE\u0301 \r\nDon’t",
        "red\rété\rdon't",
        "# my list\rred | a colour\rété\rdon't",
        "red, été;don't",
        '"red"\t"été"\n"don\'t"',
        "['red', 'été', \"don't\"]",
    ],
)
def test_stop_words_as_people_save_them(tmp_path, content):
    (tmp_path / "words.txt").write_bytes(content.encode())
    assert Analyzer.create(stopwords=tmp_path / "words.txt").stopwords == {"red", "été", "don't"}


def test_the_index_remembers_its_analyser(tmp_path):
    (words := tmp_path / "words.txt").write_text("alten")
    Index.build({"a": "x"}, tmp_path / "index", language="de", stopwords=str(words))
    words.unlink()
    assert Index.open(tmp_path / "index").analyze("die alten Häuser") == ["die", "haus"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "klingon"}, "choose from ar"),
        ({"stemmer": "krovetz"}, "porter"),
        ({"stopwords": "english"}, "none, lucene, function-words or a file"),
        ({"splitting": "simple"}, "full, plain"),
        ({"stopwords": False}, "none, lucene"),
        ({"stopwords": ["a", None]}, "none, lucene"),
        ({"tokenizer": str.split, "stemmer": "porter"}, "cannot be combined"),
        ({"tokenizer": "whitespace"}, "function"),
    ],
    ids=str,
)
def test_bad_settings_name_the_good_ones(options, message):
    with pytest.raises(ParameterError, match=message):
        Analyzer.create(**options)


def by_commas(text):
    return iter(text.split(","))


def test_a_custom_tokenizer_is_recorded_by_name_and_passed_again(tmp_path):
    Index.build({"a": "New York,The", "b": "New,York"}, tmp_path, tokenizer=by_commas)
    index = Index.open(tmp_path, tokenizer=by_commas)
    index.add({"c": "The"})
    assert (index.search("New York").ids, index.search("The").ids) == (["a"], ["c", "a"])
    assert Index.open(tmp_path).search(["New York"]).ids == ["a"]
    with pytest.raises(ParameterError, match="pass it again"):
        Index.open(tmp_path).search("New York")
    with pytest.raises(ParameterError, match="built with the tokenizer 'by_commas'"):
        Index.open(tmp_path, tokenizer=str.split)


@pytest.mark.parametrize("tokenizer", [lambda text: [1, 2], lambda text: None, str.lower])
def test_a_tokenizer_must_give_a_list_of_strings(tokenizer):
    with pytest.raises(InputError, match="strings"):
        Index.build({"a": "text"}, tokenizer=tokenizer)


def test_ready_made_tokens_are_taken_as_they_are(tmp_path):
    Index.build({"a": ["The", "Running", "C++"], "b": ["run"], "c": []}, tmp_path)
    index = Index.open(tmp_path)
    assert index.search("Running C++").ids == index.search(["The"]).ids == ["a"]
    assert index.document("a").fields == {"text": ["The", "Running", "C++"]}


def test_tokens_and_text_can_share_an_index():
    index = Index.build({"a": "running dogs", "b": ["run", "Dogs"]})
    assert (index.search("runs").ids, index.search(["Dogs"]).ids) == (["b", "a"], ["b"])
