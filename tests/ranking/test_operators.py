"""The query language agrees with a naive reading of Indri's rules."""

import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lm import AbsoluteDiscount, Additive, Dirichlet, Index, TwoStage
from ir_lm.errors import InputError, ParameterError, QuerySyntaxError, StorageError
from ir_lm.ranking.operators.parser import MAX_DEPTH
from tests import naive, samples

MODELS = [Dirichlet(9), TwoStage(5, 0.3, background="df"), AbsoluteDiscount(0.5), Additive(0.5)]
UNLIMITED = 10**6


def _with(head, children, least=1):
    return st.builds(
        lambda first, rest: (*first, *rest), head, st.lists(children, min_size=least, max_size=3)
    )


words = st.sampled_from(["w0", "w0", "w1", "w1", "w2", "w3", "w4", "w5", "unknown"])
windows = st.tuples(st.sampled_from(["od", "uw"]), st.sampled_from([1, 2, 3, 8, UNLIMITED]))
simple = words | _with(windows, words, 2) | _with(st.just(["syn"]), words)
located = simple | _with(windows, simple, 2) | _with(st.just(["syn"]), simple)
patterns = located | _with(st.just(["band"]), located)
beliefs = st.recursive(
    patterns,
    lambda inner: (
        _with(st.just(["combine"]), inner)
        | _with(
            st.sampled_from([["weight"], ["wsum"]]), st.tuples(st.sampled_from([0.5, 1, 7]), inner)
        )
    ),
    max_leaves=5,
)


def spell(node):
    if not isinstance(node, tuple):
        return str(node)
    kind, *children = node
    if kind in ("od", "uw"):
        kind += str(children.pop(0)).replace(str(UNLIMITED), "")
    elif kind in ("weight", "wsum"):
        children = [part for pair in children for part in pair]
    return f"#{kind}( {' '.join(map(spell, children))} )"


def belief(oracle, model, node):
    """Each document's log probability and the candidates, or None for what occurs nowhere."""
    if node[0] not in ("combine", "weight", "wsum"):
        matches = oracle.matches(node)
        if not (found := {id for id, count in matches.items() if count}):
            return None
        return {
            id: math.log(oracle.counted_probability(model, matches, id)) for id in matches
        }, found
    pairs = [(1, child) for child in node[1:]] if node[0] == "combine" else node[1:]
    children = [(weight, *it) for weight, child in pairs if (it := belief(oracle, model, child))]
    if not children:
        return None
    there, back = (math.exp, math.log) if node[0] == "wsum" else (float, float)
    total = sum(weight for weight, _, _ in children)
    scores = {
        id: back(sum(weight / total * there(own[id]) for weight, own, _ in children))
        for id in oracle.tokens
    }
    return scores, set().union(*(found for _, _, found in children))


def expected_scores(oracle, model, nodes):
    parts = list(filter(None, (belief(oracle, model, node) for node in nodes)))
    candidates = set().union(*(found for _, found in parts))
    return {id: sum(scores[id] for scores, _ in parts) for id in candidates}


@pytest.fixture(scope="module")
def collections():
    made = []
    for size in (5, 30):
        documents = samples.zipf_documents(size, size, vocabulary=7, lengths=(0, 2, 5, 9, 14))
        index = samples.build(documents | {"doomed": ["w0", "w1", "unknown"]}, parts=2)
        index.delete("doomed")
        made.append((index, naive.Collection(documents)))
    return made


def check(index, text, model, expected):
    for k in (2, 50):
        hits = index.search(text, model, k, operators=True)
        naive.assert_ranks(hits, expected, k)
    assert hits == index.search(text, model, k, operators=True, exhaustive=True)


@settings(max_examples=150)
@given(nodes=st.lists(beliefs, min_size=1, max_size=2), model=st.sampled_from(MODELS))
def test_any_query_of_indris_operators(collections, nodes, model):
    for index, oracle in collections:
        check(index, " ".join(map(spell, nodes)), model, expected_scores(oracle, model, nodes))


@given(condition=patterns, scored=beliefs, model=st.sampled_from(MODELS))
def test_filters(collections, condition, scored, model):
    index, oracle = collections[1]
    meets, first, second = oracle.matches(condition), spell(condition), spell(scored)
    rejected = {
        id: s for id, s in expected_scores(oracle, model, [scored]).items() if not meets[id]
    }
    check(index, f"#filrej({first} {second})", model, rejected)
    check(index, f"{second} -{first}", model, rejected)
    both = expected_scores(oracle, model, [condition, scored])
    check(index, f"+{first} {second}", model, {id: both[id] for id in both if meets[id]})
    scores, _ = belief(oracle, model, scored) or (dict.fromkeys(meets, 0), None)
    check(index, f"#filreq({first} {second})", model, {id: scores[id] for id in meets if meets[id]})


@pytest.mark.parametrize("brackets", ["{%s}", "<%s>", "{ %s }", "< %s >"])
@settings(max_examples=15)
@given(children=st.lists(simple, min_size=2, max_size=3), other=words)
def test_brackets_are_synonyms(collections, brackets, children, other):
    index, oracle = collections[1]
    model = MODELS[0]
    node = ("syn", *children)
    text = brackets % " ".join(map(spell, children))
    spellings = {
        f"{text} {other}": [node, other],
        f"{other} {text}": [other, node],
        f"#od2({text} {other})": [("od", 2, node, other)],
        f"#weight(1 {text} 7 {other})": [("weight", (1, node), (7, other))],
        f"{{{text} {other}}}": [("syn", node, other)],
    }
    for query, nodes in spellings.items():
        check(index, query, model, expected_scores(oracle, model, nodes))
    meets = oracle.matches(node)
    scores = expected_scores(oracle, model, [other])
    check(index, f"{other} -{text}", model, {id: scores[id] for id in scores if not meets[id]})


@pytest.mark.parametrize(
    ("pattern", "text", "count"),
    [
        ("#1(a b)", "a b b a a b", 2),
        ("#1(a a)", "a a a", 1),
        ("#od2(a b)", "a x b a x x b", 1),
        ("#od(a b)", "b a x x x b", 1),
        ("#uw2(a b)", "b a x a b a", 2),
        ("#uw3(a b)", "a x x b", 0),
        ("#uw4(a b)", "a x x b", 1),
        ("#uw8(a a)", "a x", 0),
        ("#syn(a b a)", "a b x a", 3),
        ("#band(a b)", "b a b a", 1),
        ("#1(#syn(a b) x)", "a x b x x", 2),
    ],
)
def test_counts_worked_by_hand(pattern, text, count):
    index = samples.build({"d": text.split(), "other": list("aabx")})
    (row,) = index.explain(pattern, "d", operators=True)
    assert row.count == count


@pytest.fixture(scope="module")
def books():
    return Index.build(
        [
            {"id": "bank", "title": "Bank of England", "text": "Interest rates and e-mail"},
            {"id": "river", "title": "River banks", "text": "England has rivers; mail is slow"},
            {"id": "close", "title": "Money", "text": "A bank, England and rates of interest"},
            {"id": "split", "title": "The bank", "text": "England"},
        ],
        stopwords="function-words",
    )


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ('"bank of england"', "bank"),
        ("“the banks of England”", "bank"),
        ('"bank england"', "close"),
        ("#uw(bank england)", "bank close"),
        ("#1(rates of interest)", "close"),
        ("title:england", "bank"),
        ("england.title", "bank"),
        ("TITLE:banks", "bank river split"),
        ('text:"bank england"', "close"),
        ("#uw8(england bank).title", "bank"),
        ("#syn(money river).title", "close river"),
        ("england -title:bank", "close"),
        ('england +rates -"interest rates"', "close"),
        ("+e-mail england", "bank"),
        ("e-mail", "bank river"),
        ("+the money", "close"),
        ("+zebra england", ""),
        ("-zebra money", "close"),
        ("-money", ""),
        ("money - C# 3:1 http://example.org a.b", "close"),
        ("#COMBINE (the #1(of the) money)", "close"),
        ("#weight(0 england 2 money)", "close"),
        ("{money river}.title", "close river"),
        ("title:<money river>", "close river"),
        ('england -{"bank england" slow}', "bank split"),
        ("england -{money}", "bank river split"),
        ("england -'money'", "bank river split"),
        ("money OR slow", "close river"),
        ("#combine(-5 money -2.5)", "close"),
        ("#weight(+1 money)", "close"),
        ('"money*" "slow^2" "AND" "<a b>"', "close"),
        ("", ""),
    ],
)
def test_everyday_operators(books, query, ids):
    assert sorted(books.search(query, operators=True).ids) == ids.split()


def test_a_word_in_a_field_is_smoothed_by_its_frequency_in_that_field(books):
    size = books.info()["tokens"]
    length = books.explain("bank", "river").length
    (score,) = books.score("bank.title", ["river"], Dirichlet(5), operators=True)
    assert score == pytest.approx(math.log((1 + 5 * 3 / size) / (length + 5)))


def test_operators_are_opt_in_and_change_nothing_for_plain_words(books):
    assert books.search('-"bank (england #1(') == books.search("bank england 1")
    for ranker in ("auto", "bm25", "sdm", "best"):
        plain = books.search("bank of england bank", ranker)
        assert books.search("bank of england bank", ranker, operators=True) == plain


def test_a_phrase_that_occurs_nowhere_is_left_out_and_the_result_says_so(books):
    hits = books.search('money "england bank"', operators=True)
    assert hits == books.search("money")
    assert "left out: england bank" in hits.notice


@pytest.mark.parametrize(
    ("marked", "problem"),
    [
        ("#combine(a b^", "is missing"),
        ("a b^) c", "closes nothing"),
        ("a ^(b)", "needs an operator"),
        ('é\n^"b c', "never closed"),
        ("a ^#combine b", "followed by"),
        ("#combine(a ^#near(b c))", "unknown operator #near"),
        ("a ^#syn()", "nothing in it"),
        ("^#uw0(a b)", "1 or more"),
        ("#weight(1 a ^b c)", "pairs"),
        ("#wsum(^-1 a)", "pairs"),
        ("#weight(^nan a)", "pairs"),
        ("#weight(1 a ^2)", "pairs"),
        ("#1(bank ^#combine(rates))", "holds words"),
        ("^#filreq(a b c)", "a condition and one query"),
        ("#filrej(^#combine(bank) c)", "a condition is"),
        ("a ^author:b", "choose from title, text"),
        ('"a b"^.author', "unknown field"),
        ("+^#combine(bank)", "apply to"),
        ("#syn(" * MAX_DEPTH + "^" + "#syn(" * 2000 + "a" + ")" * (MAX_DEPTH + 2000), "nested"),
    ],
    ids=lambda text: text[:30],
)
def test_a_syntax_error_points_at_its_place(books, marked, problem):
    with pytest.raises(QuerySyntaxError, match=problem) as caught:
        books.search(marked.replace("^", ""), operators=True)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.position == marked.index("^")
    _, shown, pointer = str(error).split("\n")
    assert shown[pointer.index("^") :][:1] == marked[error.position + 1 :][:1]


@pytest.mark.parametrize(
    ("marked", "cure"),
    [
        ("#combine(→-bank england)", "outside every operator"),
        ("#combine(bank →+england)", "outside every operator"),
        ('#weight(1 bank 2 →-"interest rates")', "outside every operator"),
        ("#weight(0 →-bank 2 money)", "outside every operator"),
        ("#uw8(bank →-title:england)", "outside every operator"),
        ("{bank →-#1(a b)}", "outside every operator"),
        ("#weight(1 bank →-1 money)", "0 or more"),
        ("#weight(→title:1 bank)", "pairs"),
        ("bank→.title,text", "#syn(word.f1 word.f2)"),
        ("bank→.author,title", "#syn(word.f1 word.f2)"),
        ("#1(a b)→.title,text", "#syn(word.f1 word.f2)"),
        ('"a b"→.title.text', "unknown field"),
        ("{a b}→.author", "unknown field"),
        ("bank→.(title,text)", "#wsum("),
        ("bank.→(author)", "unknown field"),
        ("bank→(title)", "needs an operator"),
        ("#1(a b)→(title)", "needs an operator"),
        ("→#combine(a b).(title)", "#combine[field]"),
        ("→#combine[passage200:100](bank)", "name of a field"),
        ("→#combine[author](bank)", "unknown field"),
        ("→#uw8[title](a b)", "#uw8(…).(title)"),
        ("#1(a →#wsyn(1 b))", "holds words"),
        ("#wsyn(1 a 2 →#or(b))", "holds words"),
        ("→#wsyn(1e99 a)", "from 1e-09"),
        ("#1(bank →#any:title)", "no #any"),
        ("→#term(a b)", "one term"),
        ("→#not(a)", "unknown operator #not"),
        ("→{bank england", "never closed"),
        ("{bank #1(a b→} c)", "closing ) is missing"),
        ("a →< b c > d", "#syn("),
        ("bank→^2 england", "#weight("),
        ("covid19→^0.5", "#weight("),
        ('"a b"→^2', "#weight("),
        ("#combine(title:bank→^2)", "#weight("),
        ('"bank england"→~3', "#uw8("),
        ("bank→~ england", "#syn("),
        ("bank→~2", "#syn("),
        ("ban→*", "no wildcards"),
        ("#1(ban→* england)", "no wildcards"),
        ("→*ank", "no wildcards"),
        ("b→?nk", "no wildcards"),
        ("title:→*", "no wildcards"),
        ("→/[bt]ank/", "no regular expressions"),
        ("→/banks?/", "no regular expressions"),
        ("river →/colou?r/", "no regular expressions"),
        ("year:→[1990 TO 2000]", "where="),
        ("title:→{a TO c}", "where="),
        ("year→:>=2000", "where="),
        ("title→:(bank england)", "field:a field:b"),
        ("→title: bank", "straight after title:"),
        ("→title:-bank", "straight after title:"),
        ("bank →AND england", "+a +b"),
        ("NASA →AND ESA", "+a +b"),
        ("bank →&& england", "+a +b"),
        ('bank →NOT "interest rates"', "-word"),
        ("#combine(→NOT bank england)", "-word"),
        ("bank →!england", "-word"),
    ],
)
def test_syntax_that_we_lack_is_refused_with_its_cure(books, marked, cure):
    with pytest.raises(QuerySyntaxError) as caught:
        books.search(marked.replace("→", ""), operators=True)
    assert cure in caught.value.problem
    assert caught.value.position == marked.index("→")


def test_a_term_is_not_analysed_again():
    index = Index.build({"a": "wing acceleration", "b": "wing tip"})
    assert not index.search("acceler")
    for query in ("#term(acceler)", '#term("acceler")', "#term(acceler).text"):
        assert index.search(query, operators=True) == index.search("acceleration")
    assert index.search("#1(wing #term(acceler))", operators=True).ids == ["a"]


def test_or_is_refused_where_it_would_be_searched_for():
    with pytest.raises(QuerySyntaxError, match="there is no OR"):
        Index.build({"d": "this or that"}, stopwords="none").search("this OR that", operators=True)


@pytest.mark.parametrize(
    "text",
    [
        "rates < 5 and interest > 2",
        "rates <5% or >10%, p<0.05, a <= b",
        "bank -> river <- money => mail",
        "<b>bank</b> of {England} <mail@example.org>",
        r"\frac{bank}{rates} \text{slow mail} }",
        "10^6 rivers, 2^10 banks, ~5 rates, 1990~1995, 2*3 * 4",
        "A* search for money? Yes! Why?",
        "http://example.org/~bank/a.php?id=3&b=4 /usr/bin/ and/or",
        "Note: bank.com,river.org [sic] at 3:1",
        "INTEREST RATES AND MONEY NOT IN ENGLAND",
        "banks and not rivers in Portland OR",
    ],
)
def test_ordinary_text_stays_text(books, text):
    hits = books.search(text, operators=True)
    assert hits
    assert hits == books.search(text)


def test_a_batch_names_the_query_with_the_error(books):
    with pytest.raises(InputError, match=r"^query q7: at character 1"):
        books.search_many({f"q{n}": ")" if n == 7 else "bank" for n in range(40)}, operators=True)


def test_what_a_minimal_index_and_bm25_can_do():
    documents = {"a": ["x", "y"], "b": ["x", "z"]}
    minimal, query = samples.build(documents, minimal=True), "#syn(y z) #band(x y) +x -z"
    assert minimal.search(query, operators=True) == samples.build(documents).search(
        query, operators=True
    )
    with pytest.raises(StorageError, match="minimal"):
        minimal.search('"x y"', operators=True)
    with pytest.raises(ParameterError, match="#wsum works on probabilities"):
        minimal.search("#wsum(1 x 1 y)", "bm25", operators=True)


def test_many_threads_give_the_same_results(collections):
    index, _ = collections[1]
    queries = [f'"w0 w{n % 5}" #wsum(1 w{n % 7} 2 #uw4(w1 w2)) -w{3 + n % 4}' for n in range(60)]
    run = index.search_many(queries, threads=8, operators=True)
    assert run == index.search_many(queries, threads=1, operators=True)
    assert all(run.values())


@pytest.mark.parametrize("query", ['"moon tide" ~3', "+-moon", "tide -+moon"])
def test_syntax_that_would_be_misread_is_refused(query):
    with pytest.raises(QuerySyntaxError):
        Index.build({"a": "moon tide"}).search(query, operators=True)
