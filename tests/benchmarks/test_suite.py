"""The suite's inputs are what its rows say, and its table compares the right way round."""

import json

import pytest

pytest.importorskip("psutil", reason="needs the bench extra")

from benchmarks import inputs as made
from benchmarks.contests import Bench, built
from benchmarks.engines.ir_lm import IrLm
from benchmarks.inputs import Inputs
from benchmarks.results import Line, Results
from benchmarks.suite import suite
from ir_lm import Index
from ir_lm.errors import ParameterError

PASSAGES = {
    f"{article}-{part}": f"Harbour lights number{article} fade over water{part}."
    for article in range(20)
    for part in range(2)
}


@pytest.fixture
def inputs(tmp_path):
    lines = (json.dumps({"id": name, "contents": text}) + "\n" for name, text in PASSAGES.items())
    (tmp_path / "passages.jsonl").write_text("".join(lines))
    (tmp_path / "work").mkdir()
    return Inputs(tmp_path, tmp_path / "work")


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_articles_are_their_passages_joined(inputs):
    articles = records(inputs.corpus("articles"))
    assert len(articles) == 20
    assert articles[3] == {"id": "3", "contents": f"{PASSAGES['3-0']} {PASSAGES['3-1']}"}


def test_tenfold_repeats_the_passages_under_new_ids(inputs):
    copies = records(inputs.corpus("tenfold"))
    assert [copy["contents"] for copy in copies] == [*PASSAGES.values()] * 10
    assert len({copy["id"] for copy in copies}) == 400


def test_phrases_are_taken_from_the_passages(inputs):
    assert inputs.queries("phrases") == ["Harbour lights"]


def test_chinese_is_recombined_by_sentence(inputs, monkeypatch):
    monkeypatch.setattr(made, "RECOMBINED_DOCUMENTS", 30)
    source = inputs.data / "clean/xquad-zh/corpus.jsonl"
    source.parent.mkdir(parents=True)
    source.write_text(json.dumps({"contents": "月亮很圆。水很冷！"}))
    texts = [record["contents"].split() for record in records(inputs.corpus("chinese"))]
    assert {sentence for text in texts for sentence in text} == {"月亮很圆。", "水很冷！"}
    assert list(map(len, texts)) == [3] * 30


def test_the_fragmented_index_has_ten_segments_and_deletions(inputs):
    engine = Bench(inputs, 1).engine("ir-lm-fragmented:dirichlet", "passages", ())
    engine.build()
    index = Index.open(engine.index)
    assert (len(index.snapshot.segments), len(index)) == (10, 38)


def test_our_index_is_kept_until_the_code_that_writes_it_changes(inputs, monkeypatch, capsys):
    engines = {"ours": Bench(inputs, 1).engine("ir-lm", "passages", ())}
    builds = []
    for code in ("old", "old", "new"):
        monkeypatch.setattr(IrLm, "fingerprint", lambda _, code=code: code)
        built(engines)
        builds.append("indexed" in capsys.readouterr().err)
    assert builds == [True, False, True]


@pytest.mark.parametrize(
    ("unit", "cells"),
    [("queries/s", ["8.0 queries/s", "b", "0.50"]), ("s", ["1.0 s", "a", "0.25"])],
)
def test_a_loss_is_below_one_for_rates_and_for_times(unit, cells):
    assert Line("work", unit, 4, {"a": 1, "b": 8}).cells()[2:] == cells


def test_only_peers_that_were_left_out_keep_a_figure_and_it_is_marked(tmp_path):
    results = Results(tmp_path / "results")
    results.save("row", [Line("work", "s", 1, {"a": 3, "b": 5, "gone": 1})])
    results.save("row", [Line("work", "s", 2, {"b": 4})], left_out=["a"])
    assert "| work | 2.0 s | 3.0 s | a † | 1.5 |" in results.table(["row", "never-run"])


def test_a_row_is_timed_and_can_be_printed_again(inputs, capsys):
    pytest.importorskip("pyarrow")
    suite(inputs.data, work=inputs.work, rows=("readers",))
    first = capsys.readouterr().out
    suite(inputs.data, work=inputs.work, only="print")
    assert "| Reading csv |" in first and "| pyarrow |" in first
    assert capsys.readouterr().out == first


def test_an_unknown_row_is_refused(inputs):
    with pytest.raises(ParameterError, match="headline"):
        suite(inputs.data, work=inputs.work, rows=("headlines",))
