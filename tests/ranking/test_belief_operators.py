"""#or, #max, #wsyn and field contexts agree with Indri's formulas, written naively."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lm import BM25, Dirichlet, Index, ParameterError
from tests import naive, samples
from tests.ranking.test_operators import MODELS, check, simple

FIELDS = ("title", "text")

weighted = st.lists(st.tuples(st.sampled_from([0.25, 1, 1.5]), simple), min_size=1, max_size=3)
countable = simple | weighted.map(lambda pairs: ("wsyn", *pairs))
leaves = countable | st.tuples(st.just("context"), st.sampled_from(FIELDS), countable)
trees = st.recursive(
    leaves,
    lambda inner: st.tuples(
        st.sampled_from(["or", "max", "combine", "wsum"]),
        st.sampled_from([None, None, *FIELDS]),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=4,
)

# Each takes the children's probabilities.
COMBINE = {
    "or": lambda each: 1 - math.prod(1 - min(p, 1) for p in each),
    "max": max,
    "combine": lambda each: math.prod(each) ** (1 / len(each)),
    "wsum": lambda each: sum(each) / len(each),
}


def spell(node):
    match node:
        case str():
            return node
        case "context", field, child:
            return f"{spell(child)}.({field})"
        case "wsyn", *pairs:
            return f"#wsyn({' '.join(f'{weight} {spell(child)}' for weight, child in pairs)})"
        case "syn", *children:
            return f"#syn({' '.join(children)})"
        case "od" | "uw" as kind, width, *children:
            return f"#{kind}{width}({' '.join(children)})"
    kind, field, children = node
    before_each = "2 " if kind == "wsum" else ""
    inside = " ".join(before_each + spell(child) for child in children)
    return f"#{kind}{f'[{field}]' if field else ''}({inside})"


def count(node, tokens):
    if node[0] != "wsyn":
        return naive.occurrences(node, tokens)
    found = [(it, weight) for weight, child in node[1:] for it in naive.extents(child, tokens)]
    total = free = 0
    for (start, stop), weight in sorted(found, key=lambda pair: pair[0]):
        if start >= free:
            total += weight
            free = stop
    return total


class Oracle:
    """A context is a collection of its own, and None is the whole document."""

    def __init__(self, fields):
        self.contexts = {name: naive.Collection(documents) for name, documents in fields.items()}
        whole = {id: fields["title"][id] + tokens for id, tokens in fields["text"].items()}
        self.contexts[None] = naive.Collection(whole)
        for context in self.contexts.values():
            # Additive smoothing keeps the vocabulary of the whole collection.
            context.cf = self.contexts[None].cf

    def counts(self, node, context):
        names = [context] if context else FIELDS
        return {
            id: sum(count(node, self.contexts[name].tokens[id]) for name in names)
            for id in self.contexts[None].tokens
        }

    def belief(self, model, node, context=None):
        """Each document's probability and those that match, or None for what occurs nowhere."""
        if node[0] == "context":
            return self.belief(model, node[2], node[1])
        if node[0] not in COMBINE:
            counts = self.counts(node, context)
            found = {id for id in counts if counts[id]}
            if not found:
                return None
            smooth = self.contexts[context].counted_probability
            return {id: smooth(model, counts, id) for id in counts}, found
        children = [self.belief(model, child, node[1] or context) for child in node[2]]
        children = list(filter(None, children))
        if not children:
            return None
        combined = {id: COMBINE[node[0]]([own[id] for own, _ in children]) for id in children[0][0]}
        return combined, set().union(*(found for _, found in children))


@pytest.fixture(scope="module")
def collection():
    texts = samples.zipf_documents(1, 25, vocabulary=7, lengths=(0, 5, 9, 14))
    titles = samples.zipf_documents(2, 25, vocabulary=7, lengths=(0, 1, 3))
    titles = dict(zip(texts, titles.values(), strict=True))
    metadata = {id: {"title": " ".join(tokens)} for id, tokens in titles.items()}
    metadata["doomed"] = {"title": "w0 unknown"}
    index = samples.build(texts | {"doomed": ["w1"]}, parts=2, metadata=metadata)
    index.delete("doomed")
    return index, Oracle({"title": titles, "text": texts})


@settings(max_examples=60)
@given(nodes=st.lists(trees, min_size=1, max_size=2), model=st.sampled_from(MODELS))
def test_any_query_scores_and_explains_as_the_formulas_say(collection, nodes, model):
    index, oracle = collection
    query = " ".join(map(spell, nodes))
    parts = list(filter(None, (oracle.belief(model, node) for node in nodes)))
    matching = set().union(*(found for _, found in parts))
    expected = {id: sum(math.log(own[id]) for own, _ in parts) for id in matching}
    check(index, query, model, expected)
    for id in sorted(matching)[:1]:
        rows = index.explain(query, id, model, operators=True).rows
        assert sum(row.contribution for row in rows) == pytest.approx(expected[id], abs=1e-6)
        for row in rows:
            assert eval(row.working.split(" = ")[0]) == pytest.approx(row.probability, rel=1e-4)


def test_figures_worked_by_hand():
    index = Index.build(
        [
            {"id": "a", "title": "moon tide", "text": "sea tide sea"},
            {"id": "b", "title": "sun", "text": "moon moon"},
        ]
    )
    # With μ = 8, p(moon|a) is (1 + 3) / 13 and p(sun|a) is 1 / 13.
    for query, probability in {
        "#or(moon sun)": 1 - 9 / 13 * 12 / 13,
        "#max(moon sun)": 4 / 13,
        "#wsyn(1 sun 0.5 sea)": (1 + 2) / 13,
        "#wsyn(1 sun 0.5 tide).title": (0.5 + 1.5) / 13,
        "moon.(title)": (1 + 8 / 3) / (2 + 8),
        "moon.title(title)": (1 + 8 / 3) / (2 + 8),
        '"moon tide".(title)': (1 + 8 / 3) / (2 + 8),
        "#combine[text](moon)": (0 + 8 * 2 / 5) / (3 + 8),
    }.items():
        (score,) = index.score(query, ["a"], Dirichlet(8), operators=True)
        assert math.exp(score) == pytest.approx(probability), query


@pytest.mark.parametrize("model", [*MODELS, BM25(), "tfidf"], ids=str)
def test_synonyms_that_weigh_one_each_are_plain_synonyms(collection, model):
    index, _ = collection
    plain = index.search("#syn(w2 #1(w0 w2) w3)", model, operators=True)
    assert index.search("#wsyn(1 w2 1 #1(w0 w2) 1 w3)", model, operators=True) == plain


@pytest.mark.parametrize("query", ["#or(w0 w1)", "#max(w0 w1)", "w0.(title)"])
def test_a_model_without_probabilities_is_refused(collection, query):
    with pytest.raises(ParameterError, match="bm25 gives none"):
        collection[0].search(query, "bm25", operators=True)
