import numpy as np
import pytest
from scipy.optimize import brentq, minimize_scalar

from ir_lm import Auto, Dirichlet, Spud
from tests import naive, samples


@pytest.fixture(scope="module", params=[0, 1])
def collection(request):
    documents = samples.zipf_documents(request.param, 200)
    return samples.build(documents, parts=2), naive.Collection(documents)


@pytest.mark.parametrize("background", ["cf", "df"])
def test_mu_maximises_the_leave_one_out_likelihood_to_three_digits(collection, background):
    index, oracle = collection
    peak = minimize_scalar(lambda x: -oracle.leave_one_out(np.exp(x), background), bounds=(0, 11))
    for model in (Dirichlet(None, background=background), Auto(background=background)):
        mu = index.resolve(model).mu
        assert mu == pytest.approx(np.exp(peak.x), rel=0.005)
        assert mu == float(f"{mu:.3g}")


def test_spuds_urn_expects_as_many_distinct_words_as_there_are(collection):
    index, oracle = collection

    def surplus(mass):
        draws = (mass / (mass + seen) for size in oracle.lengths.values() for seen in range(size))
        return sum(draws) - oracle.postings

    assert index.resolve(Spud()).mu == pytest.approx(4 * brentq(surplus, 1, 1e5), rel=0.005)


@pytest.mark.parametrize(
    "texts", [[""], ["a"], ["aaa"], ["ab", "ab"], ["ab", "cd"], ["aaaa", "bbbb"]], ids=str
)
@pytest.mark.parametrize("model", [Auto(), Dirichlet(None), Spud()], ids=str)
def test_a_tiny_collection_with_no_peak_gets_a_usable_mu(texts, model):
    index = samples.build({str(number): list(text) for number, text in enumerate(texts)})
    assert 1 <= index.resolve(model).mu <= 100
