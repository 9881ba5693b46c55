"""The search box's syntax, its prefixes and its synonyms, against naive versions."""

import json
import pickle
import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import Index, InputError, ParameterError, SynonymList
from ir_lm.ranking.box.compiler import MOST_PREFIXES
from ir_lm.ranking.box.search_box import CHARACTERS_READ

RECORDS = [
    {"id": "json", "title": "JSON", "text": "Load json data with happiness in New York"},
    {"id": "pickle", "title": "Pickle", "text": "Pickle or json data, running fast. It is new"},
    {"id": "code", "title": "NYC café", "text": "os.path.join() in C++ runs --verbose on Wi-Fi"},
    {"id": "jobs", "title": "Data jobs", "text": "Information technology in York, on the .NET"},
    {"id": "net", "title": "Fishing", "text": "A net of data json"},
]
INDEX = Index.build(RECORDS)
MINIMAL = Index.build(RECORDS, minimal=True)


def found(query, index=INDEX, **options):
    return " ".join(sorted(index.search(query, operators="lenient", k=100, **options).ids))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("json NOT pickle", "json net"),
        ("json -pickle", "json net"),
        ("json AND NOT pickle", "json net"),
        ("NOT pickle json", "json net"),
        ("json OR fishing NOT title:json", "net pickle"),
        ("+york data", "jobs json"),
        ("york AND json", "json"),
        ("york AND json OR verbose", "code json"),
        ("york AND (json OR verbose)", "json"),
        ("(os.path.join() OR load) AND runs", "code"),
        ("data -(york OR pickle)", "net"),
        ("data AND (NOT json)", "jobs"),
        ('"json data"', "json pickle"),
        ("“json data”", "json pickle"),
        ("data -„json data“", "jobs net"),
        ("title:« data jobs »", "jobs"),
        ("with -verbose", "json"),
        ('data -"json data",', "jobs net"),
        ("title:data", "jobs"),
        ('Title:"data jobs"', "jobs"),
        ("title:(json OR pick*)", "json pickle"),
        ("+wifi", "code"),
        ("+.NET", "jobs"),
        ("happin*", "json"),
        ("runni*", "code pickle"),
        ("CAFE*", "code"),
        ("os.path.j*", "code"),
        ("data -pick*", "jobs json net"),
        ("+zebra json", ""),
        ("-json", ""),
    ],
)
def test_operators_decide_which_documents_match(query, expected):
    assert found(query) == expected
    assert INDEX.search(query, operators="lenient", k=1).total == len(expected.split())


@pytest.mark.parametrize(
    "query",
    [
        "os.path.join()",
        "C++ --verbose",
        "https://example.org/json?data=1",
        'json "data',
        "“json data york",
        "json.* new-*",
        "author:json std::net",
        "json - data + york *",
        "**json** *data",
        "json (data) and not pickle",
        "AND json OR",
        "json NOT",
        "#uw8(json data)",
        'a 5" net, 7" data',
        "json " * CHARACTERS_READ,
    ],
    ids=lambda query: query[:20],
)
def test_anything_else_is_plain_text_and_takes_the_plain_way(query, monkeypatch):
    monkeypatch.delattr("ir_lm.ranking.prepared.compile_boxed")
    assert INDEX.search(query, operators="lenient") == INDEX.search(query)


@pytest.mark.parametrize("query", ['"json data" york', "+json data -york", "title:json +wi-fi net"])
@pytest.mark.parametrize("model", ["dirichlet", "bm25"])
def test_what_both_syntaxes_have_scores_the_same(query, model):
    lenient = INDEX.search(query, model, operators="lenient")
    assert lenient == INDEX.search(query, model, operators=True)


def test_a_choice_is_one_part_when_all_words_are_wanted():
    assert found("the data york OR pickle", match="all") == "jobs json pickle"
    assert found("nyc js*", match="all", synonyms=[["nyc", "new york"]]) == "json"


def test_random_conditions_equal_sets():
    chance = random.Random(0)
    words = ["red", "green", "blue", "pink"]
    texts = {str(n): [word for bit, word in enumerate(words) if n >> bit & 1] for n in range(16)}
    index = Index.build({name: " ".join(text) for name, text in texts.items()})

    def condition(depth):
        if not depth:
            word = chance.choice(words)
            return word, {name for name, text in texts.items() if word in text}
        (left, these), (right, those) = (condition(chance.randrange(depth)) for _ in range(2))
        connective = chance.choice(["AND", "OR", "NOT"])
        matching = {"AND": these & those, "OR": these | those, "NOT": these - those}[connective]
        return f"({left} {connective} {right})", matching

    for _ in range(150):
        query, matching = condition(3)
        assert found(query, index) == " ".join(sorted(matching)), query


PIECES = [
    *' "“”()+-*:.#\\\n\0\ud800',
    " AND ",
    " OR ",
    " NOT ",
    "title:",
    "json",
    "the",
    "北京",
    "é",
]
OTHERS = [MINIMAL, Index.build([]), Index.build(RECORDS, stopwords="lucene", splitting="plain")]
OTHERS.append(Index.build(RECORDS, tokenizer=str.split))


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=25).map("".join))
def test_no_text_raises(query):
    for index in (INDEX, *OTHERS):
        hits = index.search(query, operators="lenient", synonyms=[["json", "the net"]])
        assert len(hits.to_dicts()) == hits.total
        assert hits or hits.notice
        assert hits.correction != query


@pytest.mark.parametrize("piece", ["json ", "(", "-(json ", '"json data" ', "NOT ", "+json ", "a:"])
def test_a_very_long_text_is_cut_and_says_so(piece):
    hits = MINIMAL.search(piece * (1_100_000 // len(piece)), operators="lenient")
    assert "only the first 5,000 characters" in hits.notice


def test_the_number_of_prefixes_is_bounded():
    query = " ".join(f"w{n}*" for n in range(MOST_PREFIXES)) + " js*"
    hits = INDEX.search(query, operators="lenient")
    assert not hits
    assert "were read as words" in hits.notice


def test_a_minimal_index_does_what_counts_allow_and_says_so():
    assert found("json NOT pickle", MINIMAL) == "json net"
    assert found("runni* happin*", MINIMAL) == "code json pickle"
    hits = MINIMAL.search('"york data"', operators="lenient")
    assert sorted(hits.ids) == ["jobs", "json"]
    assert "may stand anywhere" in hits.notice


def test_what_is_left_out_is_named_as_it_was_typed():
    hits = INDEX.search('the json Zebras zz* "data york" title:Net -yak', operators="lenient")
    assert hits.left_out == ("the", "Zebras", "zz*", "data york", "title:Net")
    assert "the query requires" in INDEX.search("+york +pickle", operators="lenient").notice


@pytest.mark.parametrize("model", ["dirichlet+sdm", "dirichlet+rm3", "tfidf"])
def test_scores_under_any_ranking_are_explained(model):
    hits = INDEX.search('js* "json data" york NOT pickle', model, operators="lenient")
    assert "pickle" not in hits
    assert "js*" in str(hits[0].explain())
    assert hits[0].explain().score == hits[0].score


def test_a_batch_equals_single_searches():
    queries = ["json", "json NOT pickle", '"json data"', "hap*", ["json"]]
    run = INDEX.search_many(queries, operators="lenient", threads=1)
    assert list(run.values()) == [INDEX.search(query, operators="lenient") for query in queries]


def test_prefixes_equal_a_naive_version_whatever_the_history():
    chance = random.Random(1)
    words = ["run", "runs", "running", "rune", "happy", "happiness", "école", "ecology", "rúna"]
    index = Index.build([])
    live = {}
    for _ in range(12):
        name = str(chance.randrange(7))
        added = {name: chance.sample(words, 2), f"{name}b": chance.sample(words, 1)}
        index.add({name: " ".join(text) for name, text in added.items()}, duplicates="replace")
        live |= added
        gone = chance.choice(sorted(live))
        index.delete(gone)
        del live[gone]
        for prefix in ("r", "runn", "runa", "happin", "happy", "eco", "écol"):
            seen = {word for text in live.values() for word in text}
            starting = [word for word in seen if folded(word).startswith(folded(prefix))]
            terms = sorted(set(index.analyze(" ".join(starting))))
            hits = index.search(f"{prefix}*", operators="lenient", k=100)
            holders = [name for name in live if set(index.analyze(" ".join(live[name]))) & {*terms}]
            assert sorted(hits.ids) == sorted(holders)
            if terms:
                pooled = f"#syn({' '.join(f'#term({term})' for term in terms)})"
                assert hits == index.search(pooled, operators=True, k=100)


def folded(word):
    return unicodedata.normalize("NFD", word).encode("ascii", "ignore")


SYNONYMS = [["NYC", "new york"], ["IT", "information technology"], [".NET", "verbose"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("nyc", "code json"),
        ("New York", "code json"),
        ("data -nyc", "jobs net pickle"),
        ('title:nyc "new york" -cafe', "json"),
        ("IT fishing", "jobs net pickle"),
        ("where is it when fishing", "net"),
        ("net", "jobs net"),
        (".net", "code jobs"),
    ],
)
def test_synonyms_are_found_for_what_is_meant(query, expected):
    assert found(query, synonyms=SYNONYMS) == expected


def test_synonyms_are_scored_as_one_word_and_highlighted():
    hits = INDEX.search("nyc data", synonyms=pickle.loads(pickle.dumps(SynonymList(SYNONYMS))))
    assert hits == INDEX.search('#syn(nyc "new york") data', operators=True)
    assert hits[hits.index("json")].snippet.marked("[", "]").endswith("[New] [York]")
    assert INDEX.search("json -data", synonyms=SYNONYMS) == INDEX.search("json data")


def test_a_dict_goes_one_way():
    assert found("fishing", synonyms={"fishing": "pickle"}) == "net pickle"
    assert found("pickle", synonyms={"fishing": "pickle"}) == "pickle"


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ParameterError, match="come in groups"):
        INDEX.search("json", synonyms=["nyc", "new york"])
    with pytest.raises(ParameterError, match="#syn"):
        INDEX.search("json", synonyms=SYNONYMS, operators=True)
    with pytest.raises(ParameterError, match='or "lenient"'):
        INDEX.search("json", operators="loose")
    for line, problem in [("tv television", "commas"), ("a => b => c", "one =>"), ("a =>", "=>")]:
        (tmp_path / "list").write_text(f"# C#\n\n{line}\n")
        with pytest.raises(InputError, match=f"line 3.*{problem}"):
            SynonymList.read(tmp_path / "list")


def test_the_shell_reads_a_file_of_synonyms_and_offers_a_correction(cli, tmp_path):
    folder = tmp_path / "index"
    Index.build(RECORDS, folder)
    path = tmp_path / "synonyms.txt"
    path.write_text("\ufeffnyc, new york,\r\ngherkin => pickle\r\n", "utf-8")
    options = ["--lenient", "--synonyms", path, "--whole"]
    outcome = cli("search", folder, "nyc gherkin fishng NOT cafe", *options, "--json")
    hits = {hit["id"]: hit["fields"] for hit in json.loads(outcome.out)}
    assert sorted(hits) == ["json", "pickle"]
    assert hits["pickle"]["title"] == {"text": "Pickle", "highlights": [[0, 6]]}
    assert "did you mean: nyc gherkin fishing NOT cafe" in outcome.err
    assert "[Fishing]\n\n     A net" in cli("search", folder, "fish*", *options).out
    assert cli("suggest", folder, "--correct", "+jsno").out == "+json\n"
