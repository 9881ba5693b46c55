import math
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import evaluate, read_run, write_run
from ir_lm.errors import InputError, ParameterError, StorageError
from ir_lm.formats.io.output import check_same_kind
from ir_lm.formats.judgements.runs import as_run, looks_like_run


def hits(ids, scores):
    return SimpleNamespace(ids=list(ids), scores=np.array(scores, np.float64))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "run"

    def read(text):
        path.write_bytes(text.encode())
        return {query: ranking.ids for query, ranking in read_run(path).items()}

    return read


FORMS = {
    "trec": "1 Q0 007 1 -1 t\n1 Q0 é 2 -2.5 t\n1 Q0 b 3 -2.5 t\n2 Q0 b 1 3e-2 t\n",
    "scattered": "1 Q0 b 1 -2.5 t\n2 Q0 b 1 .03 t\n1 Q0 007 1 -1 t\n1 Q0 é 1 -2.5 t\n",
    "loose": "# mine\n 1\tQ0 007 0 +1 t more\n\n1 0 é 1 -inf\n1 0 b 2 -inf\n2 Q0 b 1 0 t",
    "comments": "#1 Q0 x 1 9 t\n1 Q0 007 1 3 t\n1 Q0 é 2 2 t\n1 Q0 b 3 1 t\n2 Q0 b 1 1 t\n",
    "commented ranks": "#1 x 1\n1 007 1\n1 é 2\n1 b 3\n #ranks\n2 b 1\n",
    "csv": "1,Q0,007,1,3,t\n1,Q0,é,2,2,t\n1,Q0,b,3,1,t\n2,Q0,b,1,1,t\n",
    "ms marco": "1\t007\t1\n1\té\t2\n1\tb\t3\n2\tb\t1\n",
    "colbert": "1\t007\t1\t9.5\n1\té\t2\t8.25\n1\tb\t3\t7.0\n2\tb\t1\t1.5\n",
    "colbert with labels": "1 007 1 9.5 0\n1 é 2 8.25 1\n1 b 3 7.0 0\n2 b 1 1.5 1\n",
    "header": "qid,docno,rank,score\n1,b,0,1\n1,é,0,2\n1,007,0,3\n2,b,0,1\n",
    "decimal commas": "qid;docno;score\n1;b;-1,5\n1;é;2,25\n1;007;2,5\n2;b;1\n",
    "ranks": "qid docno rank\n1 b 3\n1 é 2\n1 007 1\n2 b 1\n",
    "json": '{"1": {"b": 1, "007": 3.5, "é": 1}, "2": {"b": 0}}',
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_order(read, text):
    expected = {"1": ["007", "é", "b"], "2": ["b"]}
    assert read(text) == read("\ufeff" + text.replace("\n", "\r\n")) == expected


NAMES = st.text("ab1é#,", min_size=1, max_size=3)


@given(st.dictionaries(st.tuples(st.sampled_from("123"), NAMES), st.integers(-2, 2), min_size=1))
def test_rows_in_any_order_are_sorted_by_score_then_id(read, rows):
    expected = {}
    for query, document in sorted(rows, key=lambda key: (rows[key], key[1]), reverse=True):
        expected.setdefault(query, []).append(document)
    text = "".join(f"{query} Q0 {name} 1 {score} t\n" for (query, name), score in rows.items())
    assert read(text) == read("\n" + text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no results"),
        ("1 Q0 a 1 2 t\n1 Q0 a 2 1 t\n", "line 2: query 1 already has document a on line 1"),
        ("1 Q0 a 1 2 t\n2 Q0 a 1 2 t\n1 Q0 a 2 1 t\n", "line 3: query 1 already has document a"),
        ("1 Q0 a 1 nan t\n", "line 1: a score must be a number"),
        ("1 Q0 a 1 2,5 t\n", "line 1: a score must be a number"),
        ("1 Q0 my file 1 2 t\n", "the rank is not a number"),
        ("1 Q0 Apollo 11 1 -2.5 t\n", "line 1: .*the id may hold a space"),
        ("1 Q0 a 1 9 t\n1 Q0 Python 3.11 2 8 t\n", "line 2: .*the id may hold a space"),
        ("1 Q0 a 1 2 t\n1 Q0 b", "line 2: .*but found 3"),
        ("1 0 a 1\n", "looks like judgements"),
        ("1 a 1 0.5\n1 b 2 0.75\n", "line 2: .*best first"),
        ("1 a 3\n1 b 2\n", "add the header"),
    ],
)
def test_broken_files_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("line", "document", "score"),
    [
        ("1\tQ0\tApollo 11\t1\t-2.5\tt", "Apollo 11", -2.5),
        ("1\tQ0\tApollo 11\t1\t9\t2024", "Apollo 11", 9),
        ("1 Q0 a 1 9 2024", "a", 9),
        ("1 Q0 a 1 9 my run 2", "a", 9),
        ("1 Q0 a 1 9.5 2024 more", "a", 9.5),
    ],
)
def test_lines_with_one_reading_may_hold_spaces_and_further_cells(tmp_path, line, document, score):
    path = tmp_path / "run"
    path.write_text(line + "\n")
    assert dict(read_run(path)["1"]) == {document: score}


def test_line_numbers_hold_deep_in_a_large_file(read):
    lines = [f"{number // 100} Q0 d{number} 1 {number} t\n" for number in range(30_000)]
    with pytest.raises(InputError, match=r"line 30001: .* d29998 on line 29999"):
        read("".join([*lines, lines[-2]]))


@pytest.mark.parametrize("exponents", [(-6, 40), (3, 6), (-300, 300)])
def test_scores_are_written_as_python_writes_them(tmp_path, exponents):
    random = np.random.default_rng(0)
    powers = 2.0 ** random.integers(*exponents, 20_000)
    scores = random.uniform(1, 2, len(powers)) * powers * random.choice([-1, 1], len(powers))
    edges = [0, -0.0, 0.1, 12.5, 99.99999999999999, *powers[:99], *np.nextafter(2 * powers[:99], 0)]
    scores = [*map(float, edges), *scores.tolist(), *np.round(scores + 3, 1).tolist()]
    ids = [f"é{number}" for number in range(len(scores))]
    write_run(tmp_path / "run", {"q": hits(ids, scores)}, "tag")
    rows = enumerate(zip(ids, scores, strict=True), 1)
    expected = [f"q Q0 {name} {rank} {score!r} tag" for rank, (name, score) in rows]
    assert (tmp_path / "run").read_text("utf-8").splitlines() == expected


@pytest.mark.parametrize("name", ["run", "run.gz"])
@pytest.mark.parametrize("size", [3, 200])
def test_a_run_reads_back_exactly(tmp_path, name, size):
    ranking = hits(map(str, range(size)), [*(-20 - np.arange(size - 1) * 4e-15), -math.inf])
    write_run(tmp_path / name, [("q", ranking), ("none", hits([], []))])
    (back,) = read_run(tmp_path / name).values()
    assert (back.ids, list(back.scores)) == (ranking.ids, list(ranking.scores))


@pytest.mark.parametrize("size", [1, 200])
@pytest.mark.parametrize("bad", ["my file", "a\tb", "a\u00a0b", "a\0b", ""])
def test_an_id_with_white_space_is_refused_and_the_old_file_stays(tmp_path, bad, size):
    (tmp_path / "run").write_text("old")
    ranking = hits([*map(str, range(size)), bad], np.ones(size + 1))
    with pytest.raises(InputError, match="cannot go into a run file"):
        write_run(tmp_path / "run", [("1", hits("a", [1])), ("2", ranking)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


ROWS = [(7, "a", 1.5), (7, "b", 2.5), (7, "c", 1.5), (8, "a", -1)]
COLUMNS = ["query_id", "doc_id", "score"]
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
GIVEN = {
    "scores": lambda: {7: {"a": 1.5, "b": 2.5, "c": 1.5}, 8.0: {"a": -1}, 9: {}},
    "ids": lambda: {"7": ["b", "c", "a"], "8": ("a",)},
    "pairs": lambda: {"7": [("a", 1.5), ("b", 2.5), ("c", 1.5)], "8": [("a", -1)]},
    "rows": lambda: ROWS,
    "named tuples": lambda: map(namedtuple("Scored", COLUMNS)._make, ROWS),
    "records": lambda: RECORDS,
    "pandas": lambda: pytest.importorskip("pandas").DataFrame(RECORDS),
    "arrow": lambda: pytest.importorskip("pyarrow").Table.from_pylist(RECORDS),
}


@pytest.mark.parametrize("run", GIVEN.values(), ids=GIVEN)
def test_whatever_can_be_evaluated_can_be_written(tmp_path, run):
    qrels = {"7": {"c": 1}, "8": {"a": 1}}
    write_run(tmp_path / "run", run())
    write_run(tmp_path / "copy", tmp_path / "run")
    for same in (run(), tmp_path / "run", tmp_path / "copy"):
        assert evaluate(same, qrels, ["RR"]) == {"RR": (1 / 2 + 1) / 2}


def test_a_run_that_is_read_gives_each_score_by_id(tmp_path):
    write_run(tmp_path / "run", {"7": {"a": 1.5, "b": 2.5}})
    ranking = read_run(tmp_path / "run")["7"]
    assert list(ranking.items()) == [("b", 2.5), ("a", 1.5)]
    assert "c" not in ranking


ODD_IDS = st.text('a1"#,;|\x1b\x07\x9b\u202e', min_size=1, max_size=4)
QUERY_IDS = ODD_IDS.filter(lambda query: query[0] != "#") | st.just("query")


@given(st.dictionaries(QUERY_IDS, st.sets(ODD_IDS | st.just("doc"), min_size=1), min_size=1))
def test_written_ids_come_back_exactly(tmp_path, documents):
    run = {query: sorted(ids) for query, ids in documents.items()}
    write_run(tmp_path / "run", run)
    assert {query: found.ids for query, found in read_run(tmp_path / "run").items()} == run


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ({"#7": ["a"]}, "is a comment"),
        ({7: ["a"], "7": ["b"]}, "query '7' twice"),
        (hits("a", [1]), "one query's hits"),
        ({"7": "a"}, "needs a dict of scores"),
    ],
)
def test_a_run_that_would_not_read_back_is_refused(tmp_path, run, cause):
    with pytest.raises(InputError, match=cause):
        write_run(tmp_path / "run", run)


def test_bad_tags_queries_and_paths_are_refused(tmp_path):
    with pytest.raises(ParameterError, match="tag"):
        write_run(tmp_path / "run", {}, "my tag")
    with pytest.raises(InputError, match="query id 'q 1'"):
        write_run(tmp_path / "run", {"q 1": hits("a", [1])})
    with pytest.raises(ParameterError, match="no folder"):
        write_run(tmp_path / "missing/run", {})


@pytest.mark.usefixtures("symbolic_links")
def test_standard_output_and_links(tmp_path, capsys):
    (tmp_path / "link").symlink_to(tmp_path / "run")
    for path in ("-", tmp_path / "link"):
        write_run(path, {"q": hits("a", [1])}, "t")
    assert capsys.readouterr().out == (tmp_path / "run").read_text() == "q Q0 a 1 1.0 t\n"


@pytest.mark.parametrize("name", ["old", "old.gz"])
def test_only_a_run_or_an_empty_file_may_give_way_to_a_run(tmp_path, name):
    path = tmp_path / name
    write_run(path, {})
    check_same_kind(path, looks_like_run)
    write_run(path, as_run({"q": ["a", "b"]}))
    check_same_kind(path, looks_like_run)
    for other in ("1 0 a 1\n2 0 b 1\n", "1\twhat are 3 good words\n", '{"id": "a"}'):
        path.write_text(other)
        with pytest.raises(StorageError, match="would be lost"):
            check_same_kind(path, looks_like_run)


def test_colberts_first_passage_may_be_number_zero(read):
    assert read("1\t0\t1\t9.5\n1\t4\t2\t8.5\n") == {"1": ["0", "4"]}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("7 a 1.5\n7 b 2.5\n", {"query": 1, "document": 2, "score": 3}),
        ("qid,docno,bm25\n7,a,1.5\n7,b,2.5\n", {"score": "bm25"}),
        ("qid,docno,score,place\n7,a,9,2\n7,b,1,1\n", {"rank": "place"}),
        ("7 Q0 a 2 9 t\n7 Q0 b 1 1 t\n", {"query": 1, "document": 3, "rank": 4}),
    ],
)
def test_columns_can_be_named(tmp_path, text, columns):
    (tmp_path / "run").write_text(text)
    assert read_run(tmp_path / "run", columns=columns)["7"].ids == ["b", "a"]


def test_the_rank_in_a_long_tuple_is_not_taken_for_the_score():
    assert as_run([("1", "a", 9.5), ("1", "b", 3.5)])["1"].ids == ["a", "b"]
    with pytest.raises(InputError, match="other rows need names"):
        as_run([("1", "a", 1, 9.5), ("1", "b", 2, 3.5)])


def test_scores_and_ranks_are_not_mixed():
    rows = [
        {"qid": 1, "docno": "a", "rank": 1, "score": -30},
        {"qid": 1, "docno": "b", "rank": 2},
    ]
    with pytest.raises(InputError, match="only some records have 'score'"):
        read_run(rows)
    assert read_run(rows, columns={"rank": "rank"})["1"].ids == ["a", "b"]
    assert read_run(rows, columns={"score": None})["1"].ids == ["a", "b"]


def test_scores_with_decimal_commas_must_fall_as_the_rank_grows(read):
    assert read("1;a;1;3,5\n1;b;2;2,5\n") == {"1": ["a", "b"]}
    with pytest.raises(InputError, match="line 2: expected"):
        read("1;a;1;2,5\n1;b;2;3,5\n")


def test_scores_in_a_series_are_not_taken_for_ids():
    pandas = pytest.importorskip("pandas")
    with pytest.raises(InputError, match="to_dict"):
        as_run({"1": pandas.Series({"a": 2.0, "b": 1.0})})
