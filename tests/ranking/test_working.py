"""The formula that an explanation writes out, held to the scores by doing its arithmetic."""

import json
import math
import pickle
from decimal import Decimal
from fractions import Fraction

import pytest

from ir_lm import BM25, Dirichlet, Index, JelinekMercer, MaximumLikelihood, Smoothing, TfIdf
from ir_lm.ranking.results import working
from tests import samples

# The counts of the example in chapter 12 of Manning, Raghavan and Schütze, in other words.
TWO_REPORTS = {
    "d1": "Acme hails a record but revenue is down",
    "d2": "Bolt trims yearly costs but revenue slides again",
}
DOCUMENTS = {"a": "w x x y z z z", "b": "x y", "c": "", "d": "w w v x"}


class Halved(Dirichlet):
    """Scores otherwise than the class that it comes from."""

    def unseen_share(self, sizes, statistics):
        return 0.5

    def boost(self, sizes, statistics):
        return 1 / sizes.length

    def background_probability(self, df, cf, statistics):
        return (cf + 1) / (statistics.tokens + statistics.vocabulary)


class OwnBM25(BM25):
    pass


class OwnCosine(TfIdf):
    def query_weight(self, counts):
        return counts


@pytest.fixture(scope="module")
def index():
    return samples.build({id: text.split() for id, text in DOCUMENTS.items()})


def worked_out(text):
    return eval(text.replace("^", "**"), {"ln": math.log})


@pytest.mark.parametrize("stopwords", [None, "none"])
def test_the_textbooks_example_gives_its_fractions(stopwords):
    index = Index.build(TWO_REPORTS, stopwords=stopwords)
    first, second = (hit.explain() for hit in index.search("revenue down", JelinekMercer(0.5)))
    assert first.likelihood_working == "P(q|d) = 1/8 * 3/32 = 3/256 = 0.01172"
    assert second.likelihood_working == "P(q|d) = 1/8 * 1/32 = 1/256 = 0.003906"
    assert [first.score, second.score] == pytest.approx([math.log(3 / 256), math.log(1 / 256)])
    assert first.quantities == {"lambda": 0.5, "|d|": 8, "|C|": 16}
    assert "down: (1 - 0.5) * 0/8 + 0.5 * 1/16 = 1/32" in str(second)


@pytest.mark.parametrize(
    "model",
    [
        *samples.MODELS,
        *samples.EXTREME_MODELS,
        *(TfIdf(), MaximumLikelihood(), Halved(), OwnBM25(), OwnCosine()),
    ],
    ids=str,
)
def test_the_numbers_work_out_to_the_score(index, model):
    query = "z z w x" if isinstance(model, MaximumLikelihood) else 'z z w "x y" #syn(x y)'
    for id in DOCUMENTS:
        explanation = index.explain(query, id, model, operators=True)
        for row in explanation:
            if row.working is None:
                assert (row.count, row.contribution) == (0, 0)
                continue
            expected = row.contribution if row.probability is None else row.probability
            for step in row.working.split(" = "):
                assert worked_out(step) == pytest.approx(expected, rel=1e-3, abs=1e-8)
            if row.fraction:
                assert Fraction(row.fraction) == pytest.approx(row.probability, rel=1e-7)
        if isinstance(index.resolve(model), Smoothing):
            assert float(Decimal(explanation.likelihood).ln()) == pytest.approx(
                explanation.score, abs=1e-3
            )
        else:
            assert explanation.likelihood is None


@pytest.mark.parametrize("ranking", ["jm", "jm+rm3:terms=2", "jm+sdm+neighbours", "jm+bigram"])
def test_every_step_of_the_product_is_the_likelihood(index, ranking):
    explanation = index.explain("x y y", "a", ranking)
    for step in explanation.likelihood_working.split(" = ")[1:]:
        assert worked_out(step) == pytest.approx(math.exp(explanation.score), rel=5e-3)


@pytest.mark.parametrize("model", ["jm", "bm25", "tfidf"])
def test_the_working_is_made_once_when_it_is_read_and_needs_no_index(tmp_path, monkeypatch, model):
    filled = []
    formula_of = working.formula_of
    monkeypatch.setattr(working, "formula_of", lambda *of: filled.append(of) or formula_of(*of))
    with Index.build(TWO_REPORTS, tmp_path / "index") as index:
        read_late, pickled, read_early = (index.explain("acme record", "d1", model) for _ in "abc")
        assert not filled
        printed = str(read_early)
        assert len(filled) == 2
    assert str(read_late) == printed
    assert pickle.loads(pickle.dumps(pickled)).to_dict() == read_early.to_dict()


def test_a_prior_is_no_part_of_the_likelihood(index):
    assert (
        index.explain("x", "a", "jm+prior").likelihood == index.explain("x", "a", "jm").likelihood
    )


def test_a_likelihood_too_small_for_a_float_is_still_given(index):
    explanation = index.explain("y " * 2000, "b", MaximumLikelihood())
    assert math.exp(explanation.score) == 0
    assert explanation.likelihood == f"{Decimal(2) ** -2000:.3e}"


def test_the_shell_gives_the_counts_and_the_working(cli, tmp_path):
    samples.build({id: text.split() for id, text in DOCUMENTS.items()}, path=tmp_path / "index")
    command = ["search", tmp_path / "index", "w", "--model", "dirichlet:mu=13", "--explain"]
    assert " 1/7 " in cli(*command).out
    _, hit = json.loads(cli(*command, "--json").out)
    (row,) = hit["explanation"]
    assert [row[key] for key in ("share", "cf", "df", "fraction")] == ["1/7", 3, 2, "1/5"]
    assert hit["working"]["quantities"] == {"mu": 13, "|C|": 13, "|d|": 7}
    assert hit["working"]["likelihood"] == "0.2"
