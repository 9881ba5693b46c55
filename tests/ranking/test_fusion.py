import math
import random
from itertools import permutations

import pytest

from ir_lm import Index, InputError, ParameterError, fuse, read_run, write_run

IDS = ["a", "a!", "b", "B", "é", "10", "9", "東", *(f"d{number}" for number in range(12))]


def random_run(rng):
    """It lacks some queries and documents, and has many ties."""
    return {
        query: {id: rng.randint(-3, 3) / 2 for id in rng.sample(IDS, rng.randint(1, 12))}
        for query in rng.sample(["1", "2", "10", "x"], 3)
    }


def naively(runs, method, weights):
    fused = {}
    for run, weight in zip(runs, weights, strict=True):
        for query, scores in run.items():
            low, high = min(scores.values()), max(scores.values())
            in_order = sorted(scores, key=lambda id: (scores[id], id.encode()), reverse=True)
            for rank, id in enumerate(in_order, 1):
                stretched = (scores[id] - low) / (high - low) if high > low else 1
                vote = 1 / (60 + rank) if method == "rrf" else stretched
                sums = fused.setdefault(query, {})
                sums[id] = sums.get(id, 0) + weight * vote
    return fused


@pytest.mark.parametrize("method", ["rrf", "sum"])
def test_scores_follow_the_formula_whatever_the_order_of_the_runs(method):
    rng = random.Random(1)
    for _ in range(8):
        runs = [random_run(rng) for _ in range(3)]
        weights = [rng.choice([1, 1, 0.3]) for _ in runs]
        fused = fuse(runs, method, weights=weights)
        expected = naively(runs, method, weights)
        assert fused.keys() == expected.keys()
        for query, scores in fused.to_dict().items():
            assert scores == pytest.approx(expected[query], abs=1e-12)
            assert list(scores) == sorted(scores, key=lambda id: (scores[id], id), reverse=True)
        for order in permutations(range(3)):
            again = fuse([runs[n] for n in order], method, weights=[weights[n] for n in order], k=4)
            assert list(again.items()) == [(query, hits[:4]) for query, hits in fused.items()]


def test_our_runs_files_and_lists_of_ids_fuse_together(tmp_path):
    ours = Index.build({"a": "sea", "b": "deep sea"}).search_many({"q": "sea", "none": "zebra"})
    write_run(tmp_path / "other.run.gz", {"q": {"b": 2, "c": 1}})
    fused = fuse([ours, tmp_path / "other.run.gz", {"q": ["c"]}], rank_constant=0)
    assert fused.to_dict() == {"q": {"c": 1.5, "b": 1.5, "a": 1.0}, "none": {}}


def test_extreme_scores():
    wide = {"q": {"a": 1.7e308, "b": 0, "c": -1.7e308}}
    assert fuse([wide, {"q": {"c": -5}}], "sum").to_dict() == {"q": {"c": 1, "a": 1, "b": 0.5}}
    infinite = {"q": {"a": 0, "b": -math.inf}}
    assert fuse([infinite, infinite])["q"].ids == ["a", "b"]
    with pytest.raises(InputError, match="run 2: query q has an infinite score"):
        fuse([wide, infinite], "sum")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runs": {"q": ["a"]}}, "in a list"),
        ({"runs": [{"q": ["a"]}]}, "at least two"),
        ({"method": "max"}, "choose from rrf, sum"),
        ({"weights": [1]}, r"each of the 2 runs \(run 1, run 2\)"),
        ({"weights": {1: 2, 3: 4}}, "each of the 2 runs"),
        ({"weights": [1, math.nan]}, "a weight must be"),
        ({"weights": [0, 0]}, "above 0"),
        ({"method": "sum", "rank_constant": 10}, "is for method='rrf'"),
        ({"k": 0}, "k"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ParameterError, match=message):
        fuse(**{"runs": [{"q": ["a"]}, {"q": ["b"]}]} | options)


def test_the_command_writes_what_python_gives(cli, tmp_path):
    first, second, output = (tmp_path / name for name in ("first.run", "second.run", "out.run"))
    write_run(first, {"1": {"a": 3, "b": 1, "c": 0}, "2": {"a": 1}})
    write_run(second, {"1": {"c": -1, "b": -2}})
    done = cli("fuse", first, second, "--output", output, "--method", "sum", "--weights", "2,1")
    assert done.status == 0
    assert "second.run lacks 1 of the 2 queries" in done.err
    assert read_run(output) == fuse([first, second], "sum", weights=[2, 1]).to_dict()

    before = first.read_bytes()
    assert cli("fuse", first, second, "--output", first).status == 1
    assert first.read_bytes() == before
    assert "takes numbers" in cli("fuse", first, second, "-o", output, "--weights", "x,y").err
