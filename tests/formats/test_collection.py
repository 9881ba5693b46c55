import pytest

from ir_lm import read_qrels, read_topics
from ir_lm.errors import InputError
from ir_lm.evaluation.measures.agreement import check_documents, judged_topics, match_queries
from ir_lm.formats.judgements import cranfield

GAPPED = [str(number) for number in cranfield.NUMBERS]
POSITIONS = [str(number) for number in range(1, 226)]


def judged(queries):
    return {query: {"d": 1} for query in queries}


def test_leading_zeros_match_unless_the_exact_id_is_there():
    assert match_queries(["051", "7.0"], judged(["51", "07"]), "x") == {"51": "051", "07": "7.0"}
    assert match_queries(["07", "7"], judged(["7", "007"]), "x") == {"7": "7", "007": "07"}
    assert match_queries(["7"], judged(["07", "7"]), "x") == {"7": "7"}


def test_cranfields_topics_are_numbered_by_position(tmp_path):
    (tmp_path / "topics").write_text("".join(f".I {n}\n.W\nquery {n}\n" for n in GAPPED))
    assert read_topics(tmp_path / "topics")["3"] == "query 4"
    assert list(read_topics(tmp_path / "topics", ids="given")) == GAPPED


def test_other_topics_with_the_same_first_and_last_numbers_keep_their_own(tmp_path):
    numbers = [str(number) for number in (1, 2, 4, 8, 9, *range(146, 366))]
    (tmp_path / "topics").write_text("".join(f"{n}\tquery {n}\n" for n in numbers))
    topics = read_topics(tmp_path / "topics")
    assert list(topics) == numbers
    assert judged_topics(topics, judged(["4", "5"])) == {"4": "query 4"}


def test_cranfields_topics_in_another_order_meet_their_own_judgements(tmp_path):
    (tmp_path / "topics").write_text("".join(f"{n}\tquery {n}\n" for n in sorted(GAPPED)))
    assert judged_topics(read_topics(tmp_path / "topics"), judged(POSITIONS))["3"] == "query 4"


@pytest.mark.parametrize("queries", [POSITIONS, POSITIONS[2::5]])
def test_an_outside_run_with_cranfields_numbers_is_matched_by_position(queries):
    assert match_queries(sorted(GAPPED), judged(queries), "x")["3"] == "4"


@pytest.mark.parametrize(
    ("queries", "judgements"),
    [
        (GAPPED[:-1], POSITIONS),
        (GAPPED[:5], POSITIONS),
        (POSITIONS, GAPPED),
        (POSITIONS, GAPPED[::2]),
        (["1", "2", "4", "8", "9", "15"], POSITIONS[:6]),
    ],
)
def test_a_doubtful_numbering_stops_and_names_the_flag(queries, judgements):
    with pytest.raises(InputError, match="topic_ids="):
        match_queries(queries, judged(judgements), "x")
    assert match_queries(queries, judged(judgements), "x", "given")["4"] == "4"


def test_ordinary_gaps_are_no_cause_to_stop():
    assert len(match_queries(POSITIONS[::2], judged(POSITIONS), "x")) == 113
    assert len(match_queries(list(map(str, range(300))), judged(POSITIONS), "x")) == 225
    assert match_queries(GAPPED, judged(GAPPED), "x")["4"] == "4"


def test_judged_documents_are_checked_against_the_collection(caplog):
    check_documents({"1": {"a": 1, "b": 0}, "2": {"b": 1}}, {"a"})
    assert "1 of 2 (b)" in caplog.text
    with pytest.raises(InputError, match="none of the judged documents"):
        check_documents(judged("1"), {"a"})


@pytest.mark.parametrize(
    ("name", "topics", "qrels"),
    [
        ("cranfield", "cranfield/cran.qry", "cranfield/cranqrel"),
        ("cranfield", "cranfield-trec/cran.qry.xml", "cranfield-trec/cranqrel.trec.txt"),
        ("cacm", "cacm/query.text", "cacm/qrels.text"),
        ("cisi", "cisi/CISI.QRY", "cisi/CISI.REL"),
        ("vaswani", "vaswani/query-text.trec", "vaswani/qrels"),
        ("scifact", "scifact", "scifact"),
        ("nfcorpus", "nfcorpus", "nfcorpus"),
    ],
)
def test_raw_files_say_what_the_clean_ones_do(real_data, name, topics, qrels):
    def relevant(qrels):
        return {(query, d) for query, grades in qrels.items() for d in grades if grades[d] > 0}

    clean = real_data / "clean" / name
    raw_qrels = read_qrels(real_data / "raw" / qrels)
    rows = map(str.split, (clean / "qrels.txt").read_text().splitlines())
    assert relevant(raw_qrels) == {(query, d) for query, _, d, grade in rows if int(grade) > 0}
    raw_topics = judged_topics(read_topics(real_data / "raw" / topics), raw_qrels)
    rows = map(str.split, (clean / "queries.tsv").read_text("utf-8").splitlines())
    assert {q: text.split() for q, text in raw_topics.items()} == {q: words for q, *words in rows}
