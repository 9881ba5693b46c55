import json
import random

import pytest

from ir_lm import InputError, evaluate, rank_by_rank, write_run


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_each_rank_follows_the_definitions(seed, level):
    chance = random.Random(seed)
    documents = [f"d{number}" for number in range(40)]
    ids = chance.sample(documents, 30)
    grades = {document: chance.randint(-1, 2) for document in chance.sample(documents, 25)}
    relevant = {document for document in grades if grades[document] >= level}
    found = [len(relevant.intersection(ids[:rank])) for rank in range(1, 31)]
    points = [(count / rank, count / len(relevant)) for rank, count in enumerate(found, 1)]

    working = rank_by_rank(ids, grades, relevance_level=level)
    assert [(row.precision, row.recall) for row in working.rows] == points
    for row in working.rows:
        assert row.interpolated == max(p for p, recall in points if recall >= row.recall)
    expected = evaluate({"q": ids}, {"q": grades}, "AP", relevance_level=level)["AP"]
    assert working.average_precision == expected


def test_past_k_the_table_keeps_the_relevant_documents():
    table = rank_by_rank(list("abcdef"), ["b", "e", "z"]).table(2)
    assert [row[1] for row in table.rows] == ["a", "b", "e"]
    assert "AP = (1/2 + 2/5) / 3 = 0.3000" in table.note


def test_the_curve_is_a_sawtooth_under_its_steps():
    pytest.importorskip("matplotlib")
    sawtooth, steps = rank_by_rank(list("abcd"), ["b", "d"]).plot().axes[0].lines
    assert sawtooth.get_xydata().tolist() == [[0, 0], [0.5, 0.5], [0.5, 1 / 3], [1, 0.5]]
    assert set(steps.get_ydata()) == {0.5}


def test_no_results():
    assert "0 of 1 relevant documents found, so AP = 0" in repr(rank_by_rank([], ["a"]))


@pytest.mark.parametrize(
    ("results", "judgements"),
    [("a.run", ["a"]), ({"1": ["a"]}, ["a"]), (["a"], {"1": {"a": 1}})],
)
def test_a_whole_run_or_all_judgements_are_refused(results, judgements):
    with pytest.raises(InputError, match="one query's"):
        rank_by_rank(results, judgements)


def test_the_shell_agrees_with_python(cli, bundled, tmp_path):
    hits = bundled.index.search(bundled.topics["1"])
    write_run(tmp_path / "a.run", {"1": hits})
    files = (bundled.paths[2], tmp_path / "a.run")
    working = rank_by_rank(hits, bundled.qrels["1"])
    assert cli("ranks", *files, "1").out == working.table().to_text()
    rows = json.loads(cli("ranks", *files, "1", "--json").out)
    assert rows == [row._asdict() for row in working.rows]
    assert "has no results for query '2'" in cli("ranks", *files, "2").err
    assert "query 'x' is not judged" in cli("ranks", *files, "x").err
