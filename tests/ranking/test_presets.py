from pathlib import Path

import pytest

from ir_lm import Index, evaluate, read_qrels, read_topics

CORPUS = Path(__file__).parents[2] / "data" / "corpus.jsonl"


def test_best_goes_without_word_order_on_a_minimal_index(caplog):
    minimal, full = (Index.build(CORPUS, minimal=choice) for choice in (True, False))
    hits = minimal.search("mercury poisoning", preset="best")
    assert hits == full.search("mercury poisoning", "neighbours+rm3")
    assert "going without sdm" in caplog.text


@pytest.mark.parametrize(("name", "bm25"), [("cisi", 0.218), ("vaswani", 0.286)])
def test_best_beats_auto_and_anserinis_bm25(real_data, name, bm25):
    folder = real_data / "clean" / name
    index, topics = Index.build(folder / "corpus.jsonl"), read_topics(folder / "queries.tsv")
    auto, best = (
        evaluate(index.search_many(topics, model), read_qrels(folder / "qrels.txt"), ["AP"])["AP"]
        for model in ("auto", "best")
    )
    assert best > max(auto, bm25)
