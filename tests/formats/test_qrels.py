import pytest

from ir_lm import read_qrels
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


def test_cranfields_codes_are_turned_round_only_in_its_own_pattern(read):
    text = "".join(f"{q} {code + 9} {code}\n" for q in range(1, 31) for code in (1, 2, 3, 4, -1))
    given = {"10": 1, "11": 2, "12": 3, "13": 4, "8": -1}
    turned = {"10": 4, "11": 3, "12": 2, "13": 1, "8": 0}
    assert read(text)["1"] == turned
    assert read(text, grades="given")["1"] == read(text + "2 99 -1\n")["1"] == given
    assert read(text + "2 99 -1\n", grades="cranfield")["1"] == turned


def test_split_picks_the_file_in_a_beir_folder(tmp_path):
    (tmp_path / "qrels").mkdir()
    for split in ("test", "dev"):
        (tmp_path / f"qrels/{split}.tsv").write_text(f"query-id\tcorpus-id\tscore\n{split}\td\t1\n")
    assert list(read_qrels(tmp_path)) == ["test"]
    assert list(read_qrels(tmp_path, split="dev")) == ["dev"]
    with pytest.raises(InputError, match="choose --split from dev, test"):
        read_qrels(tmp_path, split="train")
    with pytest.raises(ParameterError, match="is a file"):
        read_qrels(tmp_path / "qrels/test.tsv", split="dev")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "holds no judgements"),
        ("1 0 a 1\n1 0 b\n", "line 2: has 3 columns, but line 1 has 4"),
        ("1 0 a 1\n1 0 a 0\n", "line 2: document a is judged both 1 and 0"),
        ("1 0 a yes\n", "line 1: a grade must be"),
        ("1 0 a 0.5\n", "line 1: a grade must be"),
        ("1 0 5\n1 0 7\n", "the grade is missing"),
        ("1 Q0 a 1 -3.5 tag\n", "looks like a run"),
        ("1\ttides\n2\tsalt\n", "line 1: expected 'query 0 document grade'"),
        ("qid,docno,verdict\n1,a,0\n", "needs the columns query_id, doc_id and relevance"),
    ],
)
def test_broken_files_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
