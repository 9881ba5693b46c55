"""Tables of features, and the commands that write them and give clarity."""

import csv
import json

import pytest

from ir_lm import Index, InputError, ParameterError, feature_table, write_run

RECORDS = [
    {"id": "a", "title": "moon", "text": "moon pulls tide"},
    {"id": "=b", "title": "tables", "text": "tide tables list every high tide"},
    {"id": "c", "title": "rivers", "text": "river meets sea"},
]
TOPICS = {"12": "moon tide", "3": "sea", "7": "unknown", "8": "river"}
QRELS = {"12": {"a": 2, "=b": -1}, "3": {"c": 1}, "7": {"a": 1}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    Index.build(RECORDS, folder / "index")
    (folder / "topics.tsv").write_text("".join(f"{id}\t{text}\n" for id, text in TOPICS.items()))
    lines = [f"{query} 0 {id} {grade}\n" for query in QRELS for id, grade in QRELS[query].items()]
    (folder / "qrels.txt").write_text("".join(lines))
    return folder


@pytest.fixture(scope="module")
def index(folder):
    return Index.open(folder / "index")


def test_each_column_is_the_score_that_its_name_spells(index):
    table = feature_table(index, TOPICS, QRELS)
    assert list(zip(table.queries, table.ids, table.labels, strict=True)) == [
        ("12", "a", 2),
        ("12", "=b", 0),
        ("3", "c", 1),
    ]
    assert "jm+fields:weights=title:1" in table.names
    for query, id, values in zip(table.queries, table.ids, table.values.tolist(), strict=True):
        assert values[:-3] == [index.score(TOPICS[query], [id], it)[0] for it in table.names[:-3]]
    assert table.values[:, -3:].tolist() == [[4, 2, 1], [7, 2, 0.5], [4, 1, 1]]
    assert list(table.to_pandas()) == ["qid", "docno", "label", *table.names]


def test_candidates_come_from_any_run_with_or_without_judgements(index):
    for qrels in (QRELS, None):
        table = feature_table(index, TOPICS, qrels, "clarity", candidates={"3": ["a", "c"]}, k=1)
        assert (table.ids, table.values.tolist()) == (["a"], [[index.clarity("sea")]])
    with pytest.raises(InputError, match="none of the queries"):
        feature_table(index, TOPICS, candidates={"99": ["a"]})


@pytest.mark.parametrize(
    ("features", "problem"),
    [
        (["ml"], "must be finite"),
        (["lenght"], "one of length"),
        ([], "at least one"),
        (["jm", "jm"], "one name"),
    ],
)
def test_bad_features_are_refused(index, features, problem):
    with pytest.raises(ParameterError, match=problem):
        feature_table(index, TOPICS, QRELS, features)


def test_a_letor_file_numbers_its_queries_in_rising_order(index, tmp_path):
    for topics, numbers in ((TOPICS, [3, 8, 12, 12]), ({"x": "sea", "01": "moon"}, [1, 2])):
        feature_table(index, topics, features=["length"]).write(tmp_path / "file")
        header, *lines = (tmp_path / "file").read_text().splitlines()
        assert [line.split()[1] for line in lines] == [f"qid:{number}" for number in numbers]
    assert (header, lines[0]) == ("# 1: length", "0 qid:1 1:4.0 #docid = c query = x")


def test_scikit_learn_reads_every_digit(index, tmp_path):
    datasets = pytest.importorskip("sklearn.datasets")
    table = feature_table(index, {"12": TOPICS["12"]}, QRELS)
    table.write(tmp_path / "file")
    values, labels, queries = datasets.load_svmlight_file(tmp_path / "file", query_id=True)
    assert values.toarray().tolist() == table.values.tolist()
    assert (labels.tolist(), queries.tolist()) == ([2, 0], [12, 12])


def test_the_commands(cli, folder, index, tmp_path):
    command = ["features", folder / "index", folder / "topics.tsv", folder / "qrels.txt"]
    write_run(tmp_path / "run", {"12": ["c", "=b"]})
    cli(*command, "--run", tmp_path / "run", "--feature", "length", "-o", tmp_path / "t.csv")
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["qid", "docno", "label", "length"],
        ["12", "c", "0", "4.0"],
        ["12", "'=b", "0", "7.0"],
    ]
    assert cli(*command, "--output", "-").out.count("qid:") == 3
    assert "would be lost" in cli(*command, "--output", tmp_path / "run").err

    printed = cli("clarity", folder / "index", "--topics", folder / "topics.tsv", "--json").out
    assert json.loads(printed) == {id: index.clarity(text) for id, text in TOPICS.items()}
    assert f"{index.clarity('sea'):.4f}" in cli("clarity", folder / "index", "sea").out
