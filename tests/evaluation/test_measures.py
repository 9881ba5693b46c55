import shutil
import sys

import ir_measures
import pytest
import pytrec_eval
import pytrec_eval_ext
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import evaluate, evaluate_queries
from ir_lm.errors import InputError, ParameterError
from ir_lm.evaluation.measures.names import parse_measure, parse_measures

DOCUMENTS = st.sampled_from([f"d{number}" for number in range(30)])
# Few distinct scores make ties, and all are exact in the oracle's single precision.
SCORES = st.dictionaries(DOCUMENTS, st.integers(-4, 4).map(float), min_size=1)
GRADES = st.dictionaries(DOCUMENTS, st.integers(-1, 4)).map(lambda grades: grades | {"other": 0})


@given(SCORES, GRADES, st.integers(1, 3))
def test_every_measure_of_trec_eval_agrees_with_it(scores, grades, level):
    names = pytrec_eval.supported_measures - {"runid", "relstring", "gm_map", "gm_bpref"}
    oracle = pytrec_eval.RelevanceEvaluator({"q": grades}, names, relevance_level=level)
    expected = oracle.evaluate({"q": scores})["q"]
    ours = evaluate({"q": scores}, {"q": grades}, expected, relevance_level=level)
    assert {name: ours[name] for name in expected} == pytest.approx(expected, nan_ok=True)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="ir_measures cannot parse parameters there")
@given(SCORES, GRADES)
def test_parameters_mean_what_they_do_in_ir_measures(scores, grades):
    names = "P(rel=2)@5 AP(rel=3) RR(rel=2) SetF(beta=0.5) NumRet(rel=2) IPrec@0.3 AP@4 Success@2"
    names += " nDCG(judged_only=True)@5 P(judged_only=True)@3 Bpref(rel=2) Rprec SetR SetAP"
    for name in names.split():
        measure = ir_measures.parse_measure(name)
        expected = measure.calc_aggregate({"q": grades}, {"q": scores})
        ours = evaluate({"q": scores}, {"q": grades}, [measure])
        assert ours == {str(measure): pytest.approx(expected)}


@given(SCORES, GRADES)
def test_trec_evals_own_parameters_mean_what_they_do_there(scores, grades):
    # trec_eval misorders the ideal list where two gains are less than 1 apart.
    names = ["utility.2,-1,-0.5,0", "set_F.0.5", "11pt_avg.0.2,0.5,0.8", "ndcg.1=4.5,2=9,4=0"]
    for name in [*names, "G.1=5,2=9", "ndcg_rel.1=5,2=9", "Rndcg.1=5,2=9"]:
        # The wrapper in Python would reorder the parameters, or drop them.
        oracle = pytrec_eval_ext.RelevanceEvaluator({"q": grades}, {name})
        (expected,) = oracle.evaluate({"q": scores})["q"].values()
        ours = evaluate({"q": scores}, {"q": grades}, name)
        assert list(ours.values()) == [pytest.approx(expected)], name


@pytest.mark.skipif(not shutil.which("perl"), reason="gdeval is a Perl script")
def test_err_agrees_with_gdeval():
    run = {str(q): {f"d{n}": float(n * q % 7) for n in range(25)} for q in range(1, 9)}
    qrels = {q: {f"d{n}": (n * n + int(q)) % 7 - 2 for n in range(0, 30, 2)} for q in run}
    for measure in (ir_measures.ERR @ 3, ir_measures.ERR @ 20):
        rows = ir_measures.gdeval.iter_calc([measure], qrels, run)
        expected = {row.query_id: row.value for row in rows}
        ours = dict(zip(qrels, evaluate_queries(run, qrels).values(measure), strict=True))
        assert ours == pytest.approx(expected, abs=1e-5)


def test_err_needs_to_know_the_top_of_a_longer_scale():
    run, qrels = {"q": ["x", "a"]}, {"q": {"a": 5}}
    with pytest.raises(InputError, match=r"ERR\(max_grade=5\)"):
        evaluate(run, qrels, "ERR@20")
    assert evaluate(run, qrels, "ERR(max_grade=5)") == {"ERR(max_grade=5)": 31 / 32 / 2}


def trec_eval(name, ids, grades, level=1):
    evaluator = pytrec_eval.RelevanceEvaluator({"q": grades}, [name], relevance_level=level)
    run = {document: -float(rank) for rank, document in enumerate(ids)}
    (value,) = evaluator.evaluate({"q": run})["q"].values()
    return value


def in_order(scores):
    return sorted(scores, key=lambda document: (scores[document], document), reverse=True)


@given(st.lists(st.tuples(SCORES, GRADES), min_size=1, max_size=3))
def test_geometric_means_agree_with_trec_eval(queries):
    run, qrels = ({str(n): each[side] for n, each in enumerate(queries)} for side in (0, 1))
    for name in ("gm_map", "gm_bpref"):
        rows = pytrec_eval.RelevanceEvaluator(qrels, [name]).evaluate(run).values()
        expected = pytrec_eval.compute_aggregated_measure(name, [row[name] for row in rows])
        assert evaluate(run, qrels, name)[name] == pytest.approx(expected)


@given(SCORES, GRADES, st.integers(1, 35))
def test_measures_at_any_cutoff_agree_with_trec_eval_on_a_cut_ranking(scores, grades, k):
    ids = in_order(scores)
    top, padded = ids[:k], [*ids, *map(str, range(k))][:k]
    exponential = {document: 2 ** max(grade, 0) - 1 for document, grade in grades.items()}
    judged = {document: int(grade >= 0) for document, grade in grades.items()}
    expected = {
        f"{family}_{k}": trec_eval(f"{family}_{k}", ids, grades)
        for family in ("P", "recall", "map_cut", "ndcg_cut", "success")
    } | {
        f"RR@{k}": trec_eval("recip_rank", top, grades),
        f"F@{k}": trec_eval("set_F", padded, grades),
        f"nDCG(dcg='exp-log2')@{k}": trec_eval(f"ndcg_cut_{k}", ids, exponential),
        f"Judged@{k}": trec_eval("set_P", top, dict.fromkeys(grades, 1)),
        f"unj@{k}": len(top) / k - trec_eval(f"P_{k}", ids, judged),
    }
    ours = evaluate({"q": scores}, {"q": grades}, expected)
    assert {name: ours[name] for name in expected} == pytest.approx(expected)


@given(SCORES, GRADES, st.sampled_from([0.5, 0.8, 0.9]))
def test_rank_biased_precision_is_a_weighted_sum_of_trec_evals_precisions(scores, grades, p):
    ids = in_order(scores)

    def binary(judgements, level):
        """The user stops at rank k with chance (1 - p) p^(k - 1), having found k · P@k."""
        depths = range(1, len(ids) + 1)
        found = [k * trec_eval(f"P_{k}", ids, judgements, level) for k in depths]
        stopping = sum((1 - p) * p ** (k - 1) * found[k - 1] for k in depths)
        return (1 - p) * (stopping + p ** len(ids) * found[-1])

    highest = max(1, *grades.values())
    judged = {document: int(grade >= 0) for document, grade in grades.items()}
    expected = [
        sum(binary(grades, level) for level in range(1, highest + 1)) / highest,
        0 if trec_eval("set_P", ids, judged) == 1 else 1 - binary(judged, 1),
    ]
    ours = evaluate({"q": scores}, {"q": grades}, f"rbp(p={p}) rbp_resid(p={p})")
    assert list(ours.values()) == pytest.approx(expected)


def test_no_measure_escapes_the_comparisons_above():
    def families(names):
        return {measure.name.partition("@")[0] for measure in parse_measures(names)}

    direct = families(pytrec_eval.supported_measures - {"runid", "relstring"})
    assert families("all_trec") == direct | {"F", "Judged", "unj", "rbp", "rbp_resid"}


def test_measures_that_the_oracles_lack():
    run, qrels = {"q": ["x", "a", "n", "b"]}, {"q": {"a": 1, "b": 3, "c": 1, "n": 0}}
    names = ["F@2", "RR@1", "RR@2", "Judged@3", "Judged@10", "nDCG(dcg='exp-log2')@2"]
    discount = 1 / 1.5849625
    expected = [0.4, 0, 0.5, 2 / 3, 3 / 4, discount / (7 + discount)]
    assert list(evaluate(run, qrels, names).values()) == pytest.approx(expected)


def test_counts_are_summed_and_gmap_is_geometric():
    run = {"1": ["a"], "2": ["x", "y", "z", "a"]}
    figures = evaluate(run, {"1": ["a"], "2": ["a"]}, "GMAP num_ret num_q")
    assert figures == {"GMAP": pytest.approx(0.5), "NumRet": 5, "NumQ": 2}


def test_every_measure_has_a_value_for_an_empty_ranking_and_for_no_relevant_document():
    qrels = {"1": {"a": 1}, "2": {"a": 0}, "3": {"a": -2}}
    rows = evaluate_queries({"2": ["a"], "3": ["a"]}, qrels, "all_trec").per_query
    assert all(value == value for row in rows.values() for value in row.values())
    assert [row["AP"] for row in rows.values()] == [0, 0, 0]


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("map MAP", ["AP"]),
        ("P_10,ndcg_cut_10, recall.100", ["P@10", "nDCG@10", "R@100"]),
        ("P.5,10,11pt_avg", ["P@5", "P@10", "11pt_avg"]),
        ("mrr@10 NDCG f1@5", ["RR@10", "nDCG", "F@5"]),
        ("iprec_at_recall_0.10", ["IPrec@0.1"]),
        ("ndcg.1=3.5,2=9.0 rbp.p=0.8", ["nDCG(gains={1:3.5,2:9})", "rbp(p=0.8)"]),
        ("nDCG(gains={2: 9, 1: 3})@10", ["nDCG(gains={1:3,2:9})@10"]),
        ("utility.2,-1,0,0,set_F.0.5", ["utility(weights=[2,-1,0,0])", "SetF(beta=0.5)"]),
        ("success", ["Success@1", "Success@5", "Success@10"]),
        ("P(rel=2, judged_only=True)@5", ["P(rel=2,judged_only=True)@5"]),
    ],
)
def test_spellings(written, names):
    assert [measure.name for measure in parse_measures(written)] == names


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("accuracy", "choose from AP"),
        ("P@0", "whole number from 1"),
        ("P@2.5", "whole number from 1"),
        ("Bpref@5", "no cutoff"),
        ("IPrec@2", "between 0 and 1"),
        ("AP(rel=0)", "rel must be"),
        ("SetF(beta=nan)", "beta must be"),
        ("AP(beta=2)", "not 'beta'"),
        ("utility.1,-1,0,1", "the last 0"),
        ("ndcg.1=-3", "gains must be"),
        ("11pt_avg.0.5,2", "levels must be"),
        ("", "at least one"),
        ("P", "several measures"),
    ],
)
def test_bad_measures_are_refused(written, cause):
    with pytest.raises(ParameterError, match=cause):
        parse_measure(written)
