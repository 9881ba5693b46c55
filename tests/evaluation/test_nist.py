"""NIST's own expected outputs, from trec_eval 10."""

import json
import math

import pytest

from ir_lm.evaluation.measures.names import parse_measure

# These follow version 9, and are checked against pytrec_eval instead.
ROUNDED_DIFFERENTLY = ("iprec_at_recall", "11pt_avg")


@pytest.mark.parametrize(
    ("expected", "qrels", "run", "level"),
    [
        ("out.test", "qrels.test", "results.test", 1),
        ("out.test.aq", "qrels.test", "results.test", 1),
        ("out.test.aqc", "qrels.test", "results.trunc", 1),
        ("out.test.aql", "qrels.rel_level", "results.test", 2),
    ],
)
def test_every_figure_matches_to_four_places(cli, real_data, expected, qrels, run, level):
    folder = real_data / "trec_eval"
    command = ["evaluate", folder / qrels, folder / run, "-m", "all_trec", "-l", level, "--json"]
    ours = json.loads(cli(*command, "--per-query").out) | {"all": json.loads(cli(*command).out)}
    wrong, compared = [], 0
    for line in (folder / expected).read_text().splitlines():
        name, query, value = line.split()
        if name.startswith(("runid", "relstring", *ROUNDED_DIFFERENTLY)):
            continue
        figure = ours[query][parse_measure(name).name]
        compared += 1
        if not math.isclose(figure, float(value), abs_tol=0.00005001):
            wrong.append((name, query, value, figure))
    assert wrong == []
    assert compared >= 18
