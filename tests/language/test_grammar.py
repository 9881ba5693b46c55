import math
from collections import Counter
from itertools import permutations

import pytest

from ir_lm import Grammar, Orderer
from ir_lm.errors import InputError

RULES = """
# Attachment is ambiguous, and there are long, mixed and unary rules.
S -> NP VP [0.8] | VP [0.15] | 'if' S 'then' S [0.05]
NP -> Det N [0.5] | N [0.2] | NP PP [0.2] | 'Ada' [0.1]
VP -> V NP [0.4] | V NP PP [0.2] | VP PP [0.1] | V [0.3]
PP -> 'with' NP [1.0]
Det -> 'the' [0.7] | "a" [0.3]
N -> 'fish' [0.6] | 'net' [0.4]
V -> 'fish' [0.3] | 'saw' [0.7]
"""
TREES = [
    "(S (NP (D the) (N owl)) (VP (V hunts)))",
    "(S (NP (N mice)) (VP (V fear) (NP (D the) (A old) (N owl))))",
    "(S (NP (D the) (N mice)) (VP (V fear) (NP (N hunts))))",
]


@pytest.fixture(scope="module")
def grammar():
    return Grammar.from_text(RULES)


@pytest.fixture(scope="module")
def nltk():
    return pytest.importorskip("nltk", reason="NLTK is not installed")


def assert_agrees(nltk, ours, theirs):
    texts = {text for text in ours.sample(150, seed=0) if len(text.split()) < 10}
    assert len(texts) > 20
    for words in map(str.split, texts | {" ".join(sorted(text.split())) for text in texts}):
        # The chart parser finds every tree; NLTK's probabilistic ones may drop some.
        rules = {(rule.lhs(), rule.rhs()): rule.prob() for rule in theirs.productions()}
        trees = {
            tree.pformat(margin=9999): math.prod(
                rules[r.lhs(), r.rhs()] for r in tree.productions()
            )
            for tree in nltk.ChartParser(theirs).parse(words)
        }
        assert math.exp(ours.logprob(words)) == pytest.approx(sum(trees.values()), 1e-9, 0)
        best = ours.parse(words)
        assert bool(best) == bool(trees)
        for viterbi in nltk.ViterbiParser(theirs).parse(words):
            assert math.exp(best.logprob) == pytest.approx(viterbi.prob(), 1e-9, 0)
            assert trees[str(best.tree)] == pytest.approx(viterbi.prob(), 1e-9, 0)


def test_rules_give_nltks_probabilities(nltk, grammar):
    assert_agrees(nltk, grammar, nltk.PCFG.fromstring(RULES))


def test_trees_give_nltks_probabilities(nltk):
    productions = [rule for tree in TREES for rule in nltk.Tree.fromstring(tree).productions()]
    as_in_the_treebank = "\n".join(f"( {tree} )".replace("(VP", "\n  (VP") for tree in TREES)
    theirs = nltk.induce_pcfg(nltk.Nonterminal("S"), productions)
    assert_agrees(nltk, Grammar.from_text(as_in_the_treebank), theirs)


def test_unary_cycles_are_summed():
    grammar = Grammar.from_text("A -> B [0.5] | 'x' [0.5]\nB -> A [0.5]\n | 'y' [0.5]")
    assert math.exp(grammar.logprob("x")) == pytest.approx(2 / 3)
    assert str(grammar.parse("y").tree) == "(A (B y))"


def test_a_sum_rounded_above_one_is_scaled_down():
    assert Grammar.from_text("S -> S [1] | 'a' [0.005]").logprob("a") == pytest.approx(0, abs=1e-9)


def test_trees_with_different_roots_get_a_common_one():
    grammar = Grammar.from_text("(A x) (B y) (B y) (B <unk>)")
    assert [math.exp(grammar.logprob(word)) for word in "xyz"] == pytest.approx([0.25, 0.5, 0.25])


def test_a_long_sentence_does_not_underflow():
    grammar = Grammar.from_text("S -> 'a' S [1e-9] | 'a' [0.999999999]")
    assert grammar.logprob("a " * 60) == pytest.approx(59 * math.log(1e-9))


def test_next_words_multiply_to_the_sentences_probability(grammar):
    for words in (each.split() for each in grammar.sample(15, seed=1) if len(each) < 60):
        steps = [dict(grammar.predict(words[:i], 99))[w] for i, w in enumerate([*words, "</s>"])]
        assert math.prod(steps) == pytest.approx(math.exp(grammar.logprob(words)), 1e-9, 0)
    assert grammar.predict("the the") == []


def test_samples_follow_the_grammar(grammar):
    drawn = Counter(samples := grammar.sample(3000, seed=2))
    assert samples[:20] == grammar.sample(20, seed=2)
    for text, times in drawn.most_common(5):
        assert times / 3000 == pytest.approx(math.exp(grammar.logprob(text)), abs=0.012)


def test_ordering_finds_the_likeliest_tree_of_any_order(grammar):
    bag = ["net", "Ada", "with", "saw", "fish"]
    best = max(parse.logprob for parse in map(grammar.parse, permutations(bag)) if parse)
    found = Orderer(grammar).order(bag)
    assert found.score == pytest.approx(best) == grammar.parse(found.words).logprob
    assert Orderer(grammar).order("zebra saw").text == "saw zebra"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rules"),
        ("S -> 'a'", "line 1: .* needs its probability"),
        ("S -> 'a' [1]\nwhat", "line 2: expected a rule"),
        ("S -> 'a [1]", "unexpected"),
        ("S -> 'a' [nan]", "not a probability"),
        ("S -> [1.0]", "cannot be empty"),
        ("S -> 'a' [0.5]", "sum to 0.5"),
        ("S -> 'a' [0.5] | 'a' [0.5]", "twice"),
        ("S -> a [1]", "write it as 'a'"),
        ("S -> S S [1]", "never leads to words"),
        ("S -> S [1] | 'a' [1e-30]", "leaves no probability"),
        ("(S a)\n(S (A b)", "line 2: .* never closed"),
        ("(S a))", "outside any tree"),
        ("(S ())", "needs a label"),
        ("(S " * 1000, "deep"),
    ],
)
def test_a_broken_grammar_says_why(text, message):
    with pytest.raises(InputError, match=message):
        Grammar.from_text(text)


def test_limits(grammar):
    with pytest.raises(InputError, match="limit of 200"):
        grammar.logprob("fish " * 201)
    with pytest.raises(InputError, match="limit of 12"):
        Orderer(grammar).order("fish " * 13)
    with pytest.raises(InputError, match="without end"):
        Grammar.from_text("S -> S S [0.9999] | 'a' [0.0001]").sample(seed=0)
