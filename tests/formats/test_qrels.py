import pytest

from ir_lm import evaluate, read_qrels
from ir_lm.errors import InputError, ParameterError

EXPECTED = {"1": {"007": 2, "é#": 0}, "2": {"007": -1}}
FORMS = {
    "trec": "# judged twice\n1 0 007 2\n\n 1\tQ0\té#  0 \n2 4.5 007 -1\n1 0 007 2.0",
    "three columns": "1 007 2\n1 é# 0\n2 007 -1\n",
    "beir": "query-id\tcorpus-id\tscore\n1\t007\t2\n1\té#\t0\n2\t007\t-1\n",
    "header": "qid iter docno rel\n1 0 007 2\n1 0 é# 0\n2 0 007 -1\n",
    "csv": '1,0,007,2\n"1","0","é#","0"\n,,,\n2, 0, 007, -1\n',
    "sheet": "Judgements;;\nDoc ID;Query ID;Relevance\n007;1;2\né#;1;0\n007;2;-1\n",
    "json": '{"1": {"007": 2, "é#": 0}, "2": {"007": -1}}',
    "jsonl": "".join(
        f'{{"query_id": {query}, "doc_id": "{document}", "relevance": {grade}}}\n'
        for query, grades in EXPECTED.items()
        for document, grade in grades.items()
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "qrels").write_bytes(text.encode())
        return read_qrels(tmp_path / "qrels", **options)

    return read


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_judgements(read, text):
    assert read(text) == read("\ufeff" + text.replace("\n", "\r\n")) == EXPECTED


@pytest.mark.parametrize("text", ["01 0756  0 0\n01 12 0 0\n", " 1 756\t0\t0.000000\n1 12 0 0.0\n"])
def test_every_smart_line_is_relevant_and_its_ids_are_integers(read, text):
    assert read(text) == {"1": {"756": 1, "12": 1}}


def test_a_document_named_zero_is_not_smart(read):
    assert read("1 0 0 0\n2 0 0 0\n") == {"1": {"0": 0}, "2": {"0": 0}}


def graded(grades, queries, prefix=""):
    """Judgements in which document 11 has the grade 1, document 12 the grade 2, and so on."""
    rows = [(query, grade) for query in range(1, queries + 1) for grade in grades]
    return "".join(f"{query} 0 {prefix}{grade + 10} {grade}\n" for query, grade in rows)


@pytest.mark.parametrize("queries", [6, 225])
@pytest.mark.parametrize(
    ("grades", "prefix"),
    [((1, 2, 3, 4, 5), ""), ((-1, 0, 1, 2, 3, 4), ""), ((-1, 1, 2, 3, 4), "d"), ((1, 2, 3, 4), "")],
)
def test_ordinary_grades_stay_as_they_are(read, grades, prefix, queries):
    expected = {f"{prefix}{grade + 10}": grade for grade in grades}
    assert read(graded(grades, queries, prefix))["1"] == expected


@pytest.mark.parametrize("queries", [6, 225])
def test_grades_that_could_be_cranfields_need_the_flag(read, queries):
    text = graded((-1, 1, 2, 3, 4), queries)
    with pytest.raises(InputError, match=r"grades='cranfield' .* grades='given'"):
        read(text)
    assert read(text, grades="given")["1"] == {"9": -1, "11": 1, "12": 2, "13": 3, "14": 4}
    assert read(text, grades="cranfield")["1"] == {"9": 0, "11": 4, "12": 3, "13": 2, "14": 1}


def test_the_shell_is_told_its_own_flags(cli, tmp_path):
    (tmp_path / "qrels").write_text(graded((-1, 1, 2, 3, 4), 6))
    refusal = cli("evaluate", tmp_path / "qrels", tmp_path / "run").err
    assert "pass --grades cranfield if 1 is the best, or --grades given if 4 is" in refusal


def test_cranfields_own_codes_are_turned_round_and_only_once(read, real_data):
    text = (real_data / "raw/cranfield/cranqrel").read_text()
    rows = [line.split() for line in text.splitlines()]
    qrels = read(text)
    assert [qrels["2"]["12"], qrels["1"]["13"], qrels["1"]["486"]] == [4, 1, 0]
    assert read("".join(f"{q} 0 {d} {code}\n" for q, d, code in reversed(rows))) == qrels
    assert read(text.replace("-1", "5")) == qrels
    turned = "".join(f"{q} {d} {qrels[q][d] or -1}\n" for q, d, _ in rows)
    part = "".join(f"{q} {d} {code}\n" for q, d, code in rows if int(q) <= 50)
    for copy in (turned, part):
        with pytest.raises(InputError, match="grades="):
            read(copy)


@pytest.mark.parametrize(
    "text",
    [
        "7 0 a 1\n#7 0 b 1\n",
        "#7 0 b 1\n  #8 0 b 1\n7 0 a 1\n",
        "#judged by two people\n7 a 1\n##\n",
        "#query doc grade\n7 0 a 1\n",
        "# query, document, grade\n7 0 a 1\n",
        "#topic doc ids checked\n7 0 a 1\n",
        "#doc\tqid\trel\na\t7\t1\n",
        "7,0,a,1\n#7,0,b,1\n",
        "query-id\tcorpus-id\tscore\n7\ta\t1\n#7\tb\t1\n# checked\n",
        "qid,docno,rel\n# checked\n7,a,1\n",
    ],
)
def test_a_comment_is_no_judgement(read, text):
    assert read(text) == {"7": {"a": 1}}


def test_in_csv_a_hash_may_start_an_id(read):
    assert read("qid,docno,rel\n#7,a,1\n#8,a,1\n") == {"#7": {"a": 1}, "#8": {"a": 1}}
    with pytest.raises(InputError, match="line 2: starts with #"):
        read("qid,docno,rel\n#7,b,1\n7,a,1\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Query_number,doc_number\n3,9\n", {"3": {"9": 1}}),
        ("3,9\n4, 8\n", {"3": {"9": 1}, "4": {"8": 1}}),
        ("query 0 doc 1\n", {"query": {"doc": 1}}),
        ('3 0 "Low" 1\n3 0 Low 0\n', {"3": {'"Low"': 1, "Low": 0}}),
        ('3 0 "a" 1\n3 0 "b" 0\n', {"3": {"a": 1, "b": 0}}),
        ("3\tmy notes\t1\n", {"3": {"my notes": 1}}),
    ],
)
def test_ids_are_read_as_they_were_meant(read, text, expected):
    assert read(text) == expected


def test_split_picks_the_file_in_a_beir_folder(tmp_path):
    (tmp_path / "qrels").mkdir()
    for split in ("test", "dev"):
        (tmp_path / f"qrels/{split}.tsv").write_text(f"query-id\tcorpus-id\tscore\n{split}\td\t1\n")
    assert list(read_qrels(tmp_path)) == ["test"]
    assert list(read_qrels(tmp_path, split="dev")) == ["dev"]
    with pytest.raises(
        InputError, match=r"choose a split=, or name one of 'qrels/dev.tsv', 'qrels/test"
    ):
        read_qrels(tmp_path, split="train")
    with pytest.raises(ParameterError, match="is a file"):
        read_qrels(tmp_path / "qrels/test.tsv", split="dev")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "holds no judgements"),
        ("1 0 a 1\n1 0 b\n", "line 2: expected 4 cells .* but found 3"),
        ("1 0 a 1\n1 0 a 0\n", "line 2: document a is judged both 1 and 0"),
        ("1 0 a yes\n", "line 1: a grade must be"),
        ("1 0 a nan\n", "line 1: a grade must be"),
        ("1\t7\t1\t20.5\n1\t3\t2\t19.25\n", "looks like a run"),
        ("1 0 1.2E+18 1\n1 0 1.2E+18 0\n", "judged both.*a spreadsheet"),
        ("Anfrage,Treffer,Note\n1,a,0\n", "line 1: .*columns="),
        ("qid,pid,docid,rel\n1,a,b,1\n", "both 'docid' and 'pid'.*columns={'document'"),
        ("id,qid,sku,rel\n1,1,b,1\n", "which column is the document"),
        ("id,qid,item_id,rel\n1,1,b,1\n", "which column is the document"),
        ("qid,docno,rel\n1,a,1,9\n", "line 2: expected 3 cells .* but found 4"),
        ("qid,docno,rel\n1,,1\n", "line 2: an id is empty"),
        ("1 0 5\n1 0 7\n", "the grade is missing"),
        ("1 Q0 a 1 -3.5 tag\n", "looks like a run"),
        ("1\ttides\n2\tsalt\n", "line 1: expected 'query 0 document grade'"),
        ("qid,docno,verdict\n1,a,0\n", "which column is the grade.*'verdict' with columns="),
    ],
)
def test_broken_files_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("qid,item_id,label\n7,b,2\n", None),
        ("qid,id,label\n7,b,2\n", None),
        (",qid,docid,docno,label,score\n0,7,31,b,2,0.5\n", None),
        ("id,qid,sku,label\n1,7,b,2\n", {"document": "SKU"}),
        ("id,qid,sku,label\n1,7,b,2\n", {"document": 3}),
        ("Note;Anfrage;Treffer\n2;7;b\n", {"query": "Anfrage", "document": "Treffer", "grade": 1}),
        ("b\t2\tanna\t7\n", {"query": 4, "document": 1, "grade": 2}),
        ('[{"query_num": 7, "stars": 2, "id": "b"}]', {"grade": "stars"}),
    ],
)
def test_columns_are_evident_or_named(read, text, columns):
    assert read(text, columns=columns) == {"7": {"b": 2}}


def test_without_a_grade_every_row_is_relevant(read):
    assert read("qid,docno,remark\n7,b,fine\n", columns={"grade": None}) == {"7": {"b": 1}}


def test_wrong_columns_are_refused(read):
    with pytest.raises(ParameterError, match="query, document, grade"):
        read("7 b 1\n", columns={"doc": 2})
    with pytest.raises(InputError, match="has no column 'sku'"):
        read("qid,docno,rel\n7,b,1\n", columns={"document": "sku"})
    with pytest.raises(InputError, match="two roles"):
        read("qid,docno,rel\n7,b,1\n", columns={"document": "qid"})


def test_a_decimal_comma_is_read_in_grades_but_not_in_ids(read):
    assert read("7;1,5;0,5\n7;b;1,125\n") == {"7": {"1,5": 0.5, "b": 1.125}}
    with pytest.raises(InputError, match="not '1,125'"):
        read("7;b;1,125\n")


@pytest.mark.parametrize("folder", ["qrels", "data"])
def test_the_shards_of_a_hugging_face_folder_are_joined(tmp_path, folder):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    (tmp_path / "queries").mkdir()
    (tmp_path / folder).mkdir()
    shards = {"test-00000-of-00002": "a", "test-00001-of-00002": "b", "dev-00000-of-00001": "c"}
    for name, document in shards.items():
        table = pyarrow.table({"query-id": [7], "corpus-id": [document], "score": [1.0]})
        parquet.write_table(table, tmp_path / folder / f"{name}.parquet")
    assert read_qrels(tmp_path) == {"7": {"a": 1, "b": 1}}
    assert read_qrels(tmp_path, split="dev") == {"7": {"c": 1}}


def test_a_folder_with_rival_files_or_only_another_split_is_refused(tmp_path):
    (tmp_path / "qrels.train.txt").write_text("7 0 a 1\n")
    with pytest.raises(InputError, match="no files of judgements for the split 'test'"):
        read_qrels(tmp_path)
    for name in ("qrels.anna.txt", "qrels.ben.txt"):
        (tmp_path / name).write_text("7 0 a 1\n")
    with pytest.raises(InputError, match="several files"):
        read_qrels(tmp_path)


def test_a_message_names_the_function_that_has_the_option(tmp_path):
    (tmp_path / "qrels").write_text(graded((-1, 1, 2, 3, 4), 6))
    with pytest.raises(InputError, match=r"read_qrels\(…, grades='cranfield'\)"):
        evaluate({"1": ["11"]}, tmp_path / "qrels")
    records = [{"qid": 1, "sku": "a", "rel": 1}]
    with pytest.raises(InputError, match=r"read_qrels\(…, columns={'document'"):
        evaluate({"1": ["a"]}, records)
    assert read_qrels(records, columns={"document": "sku"}) == {"1": {"a": 1}}


def test_booleans_are_grades(read):
    assert read("qid,docno,relevant\n1,a,True\n1,b,FALSE\n") == {"1": {"a": 1, "b": 0}}


def test_labels_are_refused_with_the_cure(read):
    with pytest.raises(InputError, match="replace labels by their grades"):
        read("qid,docno,label\n1,a,Exact\n")


def test_records_under_one_key(read):
    assert read('{"qrels": [{"qid": 1, "docno": "a", "rel": 2}]}') == {"1": {"a": 2}}


def test_a_frames_named_index_is_read():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"qid": [1], "docno": ["a"], "label": [2]})
    assert read_qrels(frame.set_index(["qid", "docno"])) == {"1": {"a": 2}}


def test_json_lists_of_relevant_documents(read):
    assert read('{"1": ["a", 7], "2": ["b"]}') == {"1": {"a": 1, "7": 1}, "2": {"b": 1}}
    assert read('{"qid": [1], "docno": ["a"], "label": [2]}') == {"1": {"a": 2}}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("instead", ["", ', "score": 7'])
def test_a_record_that_leaves_out_its_grade_is_not_taken_for_relevant(read, order, instead):
    lines = [
        f'{{"qid": 1, "docno": "a", "rel": 0{instead}}}\n',
        f'{{"qid": 1, "docno": "b"{instead}}}\n',
    ]
    with pytest.raises(InputError, match="line 2: only some records have 'rel'"):
        read("".join(lines[::order]))


def test_a_column_without_a_name_may_hold_the_grades(read):
    text = "qid,docno,\n1,a,0\n1,b,1\n"
    with pytest.raises(InputError, match="not clear which column is the grade"):
        read(text)
    assert read(text, columns={"grade": 3}) == {"1": {"a": 0, "b": 1}}
    assert read(",qid,docno,\n0,1,a,\n") == {"1": {"a": 1}}


def test_the_document_in_a_long_tuple_is_not_taken_for_the_grade():
    assert read_qrels([("1", "7", 0)]) == {"1": {"7": 0}}
    with pytest.raises(InputError, match="other rows need names"):
        read_qrels([("1", "0", "7", 0)])


def test_grades_in_a_series_are_not_taken_for_ids():
    pandas = pytest.importorskip("pandas")
    with pytest.raises(InputError, match="to_dict"):
        read_qrels({"1": pandas.Series({"a": 2, "b": 0})})
    assert read_qrels({"1": pandas.Series(["a"])}) == {"1": {"a": 1}}
