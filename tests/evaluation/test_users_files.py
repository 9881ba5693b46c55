"""Evaluating files as people bring them: fractional grades, changed ids, mixed encodings."""

import json
from math import log2

import pytest

from ir_lm import evaluate
from ir_lm.errors import InputError

RUN = {"1": ["a", "b", "c", "d", "e"]}
FRACTIONS = {"1": {"a": 0.5, "b": 1.5, "c": -0.5, "d": 0.25, "e": 2.75, "z": 1.25}}


def test_fractional_grades_are_gains_as_given(caplog):
    found = 0.5 + 1.5 / log2(3) + 0.25 / log2(5) + 2.75 / log2(6)
    ideal = sum(g / log2(rank + 1) for rank, g in enumerate([2.75, 1.5, 1.25, 0.5, 0.25], 1))
    assert evaluate(RUN, FRACTIONS, "nDCG")["nDCG"] == pytest.approx(found / ideal)
    assert "relevance_level=0.25" in caplog.text
    with pytest.raises(InputError, match="only whole grades"):
        evaluate(RUN, FRACTIONS, "ndcg_rel")


@pytest.mark.parametrize("level", [0.25, 0.5, 1, 1.3, 1.5, 2, 2.75])
def test_binary_measures_see_only_which_side_of_the_level_a_grade_is(level):
    measures = "AP P@3 Bpref RR infAP binG utility relative_P_5 num_nonrel_judged_ret"
    binary = {d: -1 if g < 0 else int(g >= level) for d, g in FRACTIONS["1"].items()}
    expected = evaluate(RUN, {"1": binary}, measures)
    assert evaluate(RUN, FRACTIONS, measures, relevance_level=level) == expected
    assert evaluate(RUN, FRACTIONS, f"AP(rel={level})") == {f"AP(rel={level})": expected["AP"]}


@pytest.mark.parametrize(
    ("original", "changed"),
    [
        ("9870001234567890123", "9.87E+18"),
        ("9870001234567890123", "9870001234567890000"),
        ("0031", "31"),
        ("31", "31.0"),
    ],
)
@pytest.mark.parametrize("other", ["k", "missed"])
def test_ids_that_a_spreadsheet_changed_are_named(caplog, original, changed, other):
    for retrieved, judged in [(original, changed), (changed, original)]:
        caplog.clear()
        figures = evaluate({"1": [retrieved, "k"]}, {"1": [judged, other]}, "P@1")
        assert figures == {"P@1": 0}
        assert "spreadsheet" in caplog.text
        assert changed in caplog.text


@pytest.mark.parametrize(
    ("retrieved", "judged"),
    [("0031", "0032"), ("9870001234567890123", "9870001234567890124"), ("3.0", "4.0")],
)
def test_other_missed_documents_are_not_blamed_on_a_spreadsheet(caplog, retrieved, judged):
    evaluate({"1": [retrieved, "k"]}, {"1": [judged, "k"]})
    assert not caplog.text


def test_a_tracks_letters_are_left_out_only_where_nothing_else_matches(caplog):
    run = {"MB001": ["a"], "MB012": ["b"]}
    assert evaluate(run, {"1": ["a"], "12": ["b"]}, "AP") == {"AP": 1}
    assert "without their MB" in caplog.text
    assert evaluate(run, {"MB001": ["a"], "12": ["b"]}, "AP") == {"AP": 0.5}
    with pytest.raises(InputError, match="belong together"):
        evaluate({"MB001": ["a"], "WT001": ["a"]}, {"1": ["a"]})


def test_each_file_has_its_own_encoding_and_columns(cli, tmp_path):
    qrels, first, second = (tmp_path / name for name in ("qrels", "first", "second"))
    qrels.write_text("id,qid,sku,rel\n0,1,é,1\n", "cp1252")
    first.write_text("1 Q0 é 1 2 t\n", "utf-16")
    second.write_text("1 Q0 é 1 2 t\n", "utf-8")
    command = ["evaluate", qrels, first, second, "-m", "AP", "--json"]
    for flags in [
        ["--qrels-encoding", "cp1252"],
        ["--qrels-columns", "document=sku"],
        ["--run-encoding", "utf-16", "--run-encoding", "utf-8"],
    ]:
        assert flags[0] in cli(*command).err
        command += flags
    assert list(json.loads(cli(*command).out).values()) == [{"AP": 1}, {"AP": 1}]


def test_an_experiment_does_not_index_its_own_topics_or_judgements(cli, tmp_path):
    (tmp_path / "a.tsv").write_text("a\tthe spring tide runs high tonight\nb\tsalt\n")
    (tmp_path / "b.tsv").write_text("1\tspring tide\n", "utf-16")
    (tmp_path / "c.tsv").write_text("1\ta\t1\n")
    files = ["--docs", tmp_path, "--topics", tmp_path / "b.tsv", "--qrels", tmp_path / "c.tsv"]
    flags = ["--topic-encoding", "utf-16", "--model", "jm", "-m", "P@1", "--json"]
    assert json.loads(cli("experiment", *files, *flags).out) == {"jm": {"P@1": 1}}
