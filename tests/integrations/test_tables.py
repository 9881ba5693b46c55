from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest

from ir_lm import Index, Run, evaluate, experiment, read_qrels

KINDS = [pd.DataFrame, pa.table]


@pytest.mark.parametrize("table", KINDS)
def test_documents_and_queries_go_in(table, texts, queries, index, exactly):
    built = Index.build(
        table({"docno": list(texts), "text": [it or None for it in texts.values()]})
    )
    asked = table({"qid": list(queries), "query": list(queries.values())})
    assert exactly(built.search_many(asked)) == exactly(index.search_many(queries))


def test_results_come_out(index, queries):
    run = index.search_many(queries | {"é": "cafés"}, k=700)
    rows = [
        {"query_id": query, "doc_id": hit.id, "rank": hit.rank, "score": hit.score}
        for query, hits in run.items()
        for hit in hits
    ]
    run.to_arrow().validate(full=True)
    assert run.to_arrow().to_pylist() == run.to_pandas().to_dict("records") == rows
    assert Run().to_pandas().columns.tolist() == list(rows[0])
    hits = [{"rank": hit.rank, "id": hit.id, "score": hit.score} for hit in run["é"]]
    assert run["é"].to_pandas().to_dict("records") == run["é"].to_arrow().to_pylist() == hits


@pytest.mark.parametrize("table", KINDS)
def test_runs_topics_and_judgements_are_evaluated(table, index, queries, files):
    run, qrels = index.search_many(queries), read_qrels(files / "qrels.txt")
    pairs = [(query, name) for query, own in qrels.items() for name in own]
    judged = {"query_id": [it[0] for it in pairs], "doc_id": [it[1] for it in pairs]}
    judged = table(judged | {"relevance": [1] * len(pairs)})
    expected = evaluate(run, qrels, ["AP"])
    assert evaluate(table(run.to_arrow().to_pydict()), judged, ["AP"]) == expected
    topics = table({"qid": list(queries), "query": list(queries.values())})
    assert experiment(index, topics, judged, ["auto"], ["AP"]).means == {"auto": expected}


def test_the_counts_as_a_sparse_matrix(changed, texts):
    counts, ids, terms = changed.count_matrix()
    documents = [Counter(changed.analyze(texts[name])) for name in ids]
    assert ids == changed.ids() and terms == sorted(set().union(*documents))
    assert counts.toarray().tolist() == [[own[term] for term in terms] for own in documents]
    assert counts.format == "csr" and counts.has_canonical_format and counts.indices.itemsize == 4


def test_the_matrix_of_next_to_nothing():
    index = Index.build({"a": "", "b": "the"}, stopwords="lucene")
    assert index.count_matrix().counts.shape == (2, 0)
    index.delete(["a", "b"])
    assert index.count_matrix().counts.shape == (0, 0)
