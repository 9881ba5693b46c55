"""Files and objects as other programs make them give the right value, or a stop with its cure."""

import json
import logging
import re

import pytest

from ir_lm import Index, read_documents, read_qrels, read_run, read_topics
from ir_lm.errors import InputError
from ir_lm.formats.documents.source import as_batches, with_options

TEXTS = {"d1": "The moon pulls the sea.", "d2": "Owls hunt at night."}
RECORDS = [{"id": key, "text": text} for key, text in TEXTS.items()]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def texts_of(documents):
    return {each.id: each.text for batch in as_batches(documents) for each in batch}


def documents(path, **options):
    return texts_of(read_documents(path, **options))


def ranked(path, **options):
    return {query: results.ids for query, results in read_run(path, **options).items()}


@pytest.fixture
def read(tmp_path):
    def read(reader, content):
        def with_options(**options):
            name = "a.json" if content[0] in "{[" else "a.tsv" if "\t" in content else "a.csv"
            (tmp_path / name).write_text(content, encoding="utf-8")
            return reader(tmp_path / name, **options)

        return with_options

    return read


EVIDENT = {
    "topics with the id of their answer": (
        read_topics,
        "id,question,gold_doc_id,uuid\n1,tides,d7,x\n2,owls,d9,y\n",
        {"1": "tides", "2": "owls"},
    ),
    "topics whose id is no number, beside another": (
        read_topics,
        lines({"id": "q1", "session_id": 5, "query": "tides"}),
        {"q1": "tides"},
    ),
    "R's documents": (
        documents,
        '"id"\t"text"\n"1"\t"a"\t"x y"\n"2"\t"b"\t"z"\n',
        {"a": "x y", "b": "z"},
    ),
    "R's topics": (read_topics, '"qid" "query"\n"1" "q7" "salt marsh"\n', {"q7": "salt marsh"}),
    "R's topics unnumbered": (read_topics, '"qid" "query"\n"q7" "a b"\n', {"q7": "a b"}),
    "R's judgements": (read_qrels, '"qid" "docno" "rel"\n"1" "q7" "a" 2\n', {"q7": {"a": 2}}),
    "indented cell": (
        documents,
        'id\ttext\na\t"code:\n\tx = 1\n\ty = 2"\n',
        {"a": "code:\n\tx = 1\n\ty = 2"},
    ),
    "MongoDB's documents": (
        documents,
        lines(*({"_id": {"$oid": each["text"]}, **each} for each in RECORDS)),
        TEXTS,
    ),
    "MongoDB's topics": (
        read_topics,
        lines({"_id": {"$oid": "5f"}, "id": 7, "query": "a"}),
        {"7": "a"},
    ),
    "export with an id": (documents, lines({"id": "e", "title": "Mine", "docs": RECORDS}), TEXTS),
    "post with replies": (
        documents,
        lines({"id": "p", "title": "Mine", "replies": RECORDS}),
        {"p": "Mine"},
    ),
    "case with attachments": (
        documents,
        lines({"id": "c", "text": "Mine", "docs": RECORDS}),
        {"c": "Mine"},
    ),
    "Solr": (documents, lines({"header": {"status": 0}, "response": {"docs": RECORDS}}), TEXTS),
    "titled topics": (read_topics, lines({"title": "Mine", "queries": RECORDS}), TEXTS),
    "pandas' table": (read_topics, lines({"schema": {"fields": []}, "data": RECORDS}), TEXTS),
    "pandas' index": (read_topics, lines(dict(enumerate(RECORDS))), TEXTS),
    "nested query": (
        read_topics,
        lines({"id": 7, "query": {"text": "a"}, "title": "Moon"}),
        {"7": "a"},
    ),
    "nested question": (
        read_topics,
        lines({"id": 7, "question": {"stem": "a"}, "key": "B"}),
        {"7": "a"},
    ),
    "listed query": (
        read_topics,
        lines({"id": 7, "query": ["a", "b"], "lang": "en"}),
        {"7": "a b"},
    ),
    "claim": (read_topics, lines({"id": 7, "label": "true", "claim": "a"}), {"7": "a"}),
    "Q0 in judgements' header": (
        read_qrels,
        "query_id\tQ0\tdoc_id\trelevance\n1\tQ0\ta\t2\n",
        {"1": {"a": 2}},
    ),
    "0 in judgements' header": (read_qrels, "qid 0 docno rel\n1 0 a 2\n", {"1": {"a": 2}}),
    "Q0 in a run's header": (ranked, "qid Q0 docno rank score tag\n1 Q0 a 1 3.5 t\n", {"1": ["a"]}),
    "judged pool": (read_qrels, "qid,docid,score,is_relevant\n1,a,12.5,0\n", {"1": {"a": 0}}),
    "NTCIR": (ranked, "<SYSDESC>My run</SYSDESC>\n01 0 a 1 3.5 t\n", {"01": ["a"]}),
    "listed run": (ranked, '{"1": ["a", "c", "b"]}', {"1": ["a", "c", "b"]}),
    "parallel lists": (
        ranked,
        lines({"qid": 1, "docid": ["a", "b"], "score": [1, 2]}),
        {"1": ["b", "a"]},
    ),
    "one result each": (
        ranked,
        "0 a 1 9.5\n1 b 1 8.5\n2 a 1 7.5\n",
        {"0": ["a"], "1": ["b"], "2": ["a"]},
    ),
    "tokens beside split": (
        read_topics,
        lines({"id": 7, "tokens": ["a"], "split": "test"}),
        {"7": "a"},
    ),
    "answers beside input": (
        read_topics,
        lines({"id": 7, "input": "a", "answers": ["b"]}),
        {"7": "a"},
    ),
    "numbers as content": (read_topics, "id,content,kind\n7,10115,zip\n", {"7": "10115"}),
    "keys from 0": (
        read_topics,
        lines({key: {"query": "a", "topic": "pets"} for key in "01"}),
        {"0": "a", "1": "a"},
    ),
    "queries as their own ids": (
        read_qrels,
        "query,doc_id,rel,annotator_id\nred cup,a,1,9\n",
        {"red cup": {"a": 1}},
    ),
    "score beside its judge": (read_qrels, "qid,docid,score,judged_by\n1,a,2,9\n", {"1": {"a": 2}}),
    "a word that ends in id": (
        documents,
        "id,text,liquid\n0,x,tea\n1,y,ink\n",
        {"0": "x", "1": "y"},
    ),
    "a key twice alike": (documents, '{"id": 1, "text": "x", "id": 1}\n' * 2, {"1": "x"}),
}

DOUBTFUL = {
    "question beside answer": (
        read_topics,
        "question_id,question_text,text\n7,why,Because.\n",
        "question_text, text",
        {"field": "question_text"},
        {"7": "why"},
    ),
    "search term beside title": (
        read_topics,
        "id,search_term,title\n7,bracket,Steel angle\n",
        "search_term, title",
        {"field": "search_term"},
        {"7": "bracket"},
    ),
    "object beside title": (
        read_topics,
        lines({"id": 7, "query": {"raw": "a"}, "title": "Moon"}),
        r"query\.raw, title",
        {"field": "query.raw"},
        {"7": "a"},
    ),
    "nested id": (
        read_topics,
        lines({"query": {"qid": 7, "text": "a"}}),
        "id_field",
        {"id_field": "query.qid"},
        {"7": "a"},
    ),
    "numbered topics": (
        read_topics,
        "0,q1,tides\n1,q2,owls\n",
        "row's number.*id_field='2'",
        {"id_field": "2"},
        {"q1": "tides", "q2": "owls"},
    ),
    "numbered judgements": (
        read_qrels,
        "0\tq1\ta\t1\n1\tq1\tb\t0\n2\tq1\tb\t0\n",
        "number the rows",
        {"columns": {"query": 2, "document": 3, "grade": 4}},
        {"q1": {"a": 1, "b": 0}},
    ),
    "numbered run": (
        ranked,
        "0,q1,a,1,3.5\n1,q1,b,2,2.5\n2,q2,a,1,1.5\n",
        "number the rows",
        {"columns": {"query": 2, "document": 3, "score": 5}},
        {"q1": ["a", "b"], "q2": ["a"]},
    ),
    "score beside verdict": (
        read_qrels,
        "qid,docid,rank,score,ok\n1,a,1,12.5,0\n",
        "beside 'rank'",
        {"columns": {"grade": "ok"}},
        {"1": {"a": 0}},
    ),
    "document's text": (
        read_qrels,
        "qid,product_id,document,label\n1,B7,a red kettle,2\n",
        "which column is the document",
        {"columns": {"document": "product_id"}},
        {"1": {"B7": 2}},
    ),
    "query's text": (
        read_qrels,
        "id,query,doc_id,label\n7,red kettle,a,2\n",
        "which column is the query",
        {"columns": {"query": "id"}},
        {"7": {"a": 2}},
    ),
    "LoTTE": (
        read_qrels,
        lines({"qid": 0, "query": "why", "answer_pids": [4, 9]}),
        "which column",
        {"columns": {"document": "answer_pids", "grade": None}},
        {"0": {"4": 1, "9": 1}},
    ),
    "MIRACL": (
        read_qrels,
        lines({"qid": 1, "positive": [{"docid": "a"}]}, {"qid": 2, "positive": []}),
        "which column",
        {"columns": {"document": "positive.docid", "grade": None}},
        {"1": {"a": 1}},
    ),
    "distances": (
        ranked,
        "qid,docid,rank,score\n1,a,1,0.1\n1,b,2,0.5\n1,c,3,0.9\n",
        "lowest scores first",
        {"columns": {"rank": "rank"}},
        {"1": ["a", "b", "c"]},
    ),
    "score before rank": (
        ranked,
        "1 Q0 a 13.5 1 t\n1 Q0 b 12.5 2 t\n",
        "before the rank",
        {"columns": {"query": 1, "document": 3, "score": 4}},
        {"1": ["a", "b"]},
    ),
    "ranks from 0": (
        ranked,
        "1\ta\t0\n1\tb\t1\n",
        "rank in place of score",
        {"columns": {"query": 1, "document": 2, "rank": 3}},
        {"1": ["a", "b"]},
    ),
    "numbered name": (
        documents,
        "sent_id\tsentence1\na\tx\n",
        "looks like a header",
        {"id_field": "sent_id", "text_fields": "sentence1"},
        {"a": "x"},
    ),
    "pandas' header": (
        documents,
        "0\t1\na\tx\n",
        "looks like a header",
        {"id_field": "0", "text_fields": "1"},
        {"a": "x"},
    ),
    "joined name of an id": (
        documents,
        "id,productid,text\n0,a,x\n1,b,y\n",
        "'productid'",
        {"id_field": "productid"},
        {"a": "x", "b": "y"},
    ),
}


@pytest.mark.parametrize(("reader", "content", "expected"), EVIDENT.values(), ids=EVIDENT)
def test_what_has_one_reading_needs_no_option(read, reader, content, expected):
    assert read(reader, content)() == expected


@pytest.mark.parametrize(
    ("reader", "content", "cause", "cure", "expected"), DOUBTFUL.values(), ids=DOUBTFUL
)
def test_what_has_two_readings_stops_until_it_is_told(read, reader, content, cause, cure, expected):
    with pytest.raises(InputError, match=cause):
        read(reader, content)()
    assert read(reader, content)(**cure) == expected


@pytest.mark.parametrize(
    ("reader", "content", "cause"),
    [
        (documents, '{"d1": "one", "d2": "two", "d1": "three"}', "key 'd1' twice"),
        (documents, '{"id": 1, "text": "x", "id": 2}\n' * 2, "line 1: .*key 'id' twice"),
        (documents, '"id","text"\n"1","a","b"\n"2","c"\n', "line 2: expected 2 cells"),
        (read_topics, '{"7": "tides", "7": "owls"}', "key '7' twice"),
        (read_qrels, '{"7": {"a": 1}, "7": {"b": 1}}', "key '7' twice"),
        (ranked, '{"7": {"a": 1.5, "a": 2.5}}', "key 'a' twice"),
        (read_topics, "0\t1\nq1\ttides\n", "header that pandas writes"),
        (read_qrels, "0\t1\t2\nq1\ta\t1\nq1\tb\t1\n", "header that pandas writes"),
        (read_topics, '{"qid": {"0": "q1"}, "query": {"0": "a"}}', "column by column"),
        (read_qrels, '{"qid": {"0": "q1"}, "docno": {"0": "a"}}', "column by column"),
        (read_topics, '{"columns": ["qid", "query"], "data": [["7", "a"]]}', "not a list"),
        (ranked, lines({"qid": 1, "docid": ["a", "b"], "score": [1]}), "2 documents but 1"),
    ],
)
def test_what_must_be_saved_again_says_why(read, reader, content, cause):
    with pytest.raises(InputError, match=cause):
        read(reader, content)()


def test_a_title_does_not_stand_in_for_a_query_that_is_an_object(read):
    content = lines({"id": 7, "query": {"raw": "a"}, "title": "Moon"})
    with pytest.raises(InputError, match=r"from query\.raw"):
        read(read_topics, content)(field="query")


def test_a_header_is_no_document_when_ids_are_made(read):
    reviews = read(documents, "review,sentiment\nA fine film,good\n")
    with pytest.raises(InputError, match="looks like a header"):
        reviews(numbered=True)
    assert reviews(numbered=True, text_fields="review") == {"a.csv:1": "A fine film"}


@pytest.mark.parametrize(
    ("reader", "content", "notice"),
    [
        (read_topics, "id,title,body\n7,Tides,Why?\n", "searched: 'title'; left out: 'body'"),
        (documents, "D1\thttp://a\tTides\tThe moon pulls.\n", "searched as one text.*columns="),
        (documents, 'id\ttext\na\t"Prices\nTea\t2"\n', "line 2: .*format='csv'"),
    ],
)
def test_a_rule_that_may_not_fit_is_said_aloud(read, caplog, reader, content, notice):
    caplog.set_level(logging.INFO)
    read(reader, content)()
    assert re.search(notice, caplog.text)


@pytest.mark.parametrize("name", ["topic.tsv", "topic.dev.tsv", "gold_questions.tsv"])
def test_topics_under_further_names_are_no_documents(tmp_path, name):
    (tmp_path / "articles.jsonl").write_text(lines(*RECORDS))
    (tmp_path / name).write_text("7\tmoon\n")
    assert documents(tmp_path) == TEXTS
    assert read_topics(tmp_path, split="dev") == {"7": "moon"}


def test_a_folders_table_of_numbers_gets_one_notice(tmp_path, caplog):
    (tmp_path / "articles.jsonl").write_text(lines(*RECORDS))
    (tmp_path / "points.csv").write_text("1.5,2.5\n3.5,4.5\n")
    assert documents(tmp_path) == TEXTS
    assert caplog.messages == ["left out as holding no documents: 'points.csv'"]


@pytest.mark.parametrize(
    "settings", ['{"app": {"menu": [{"id": 1, "title": "Home"}]}}', '{"//": "a", "//": "b"}']
)
def test_a_folders_settings_are_left_out(tmp_path, settings):
    (tmp_path / "articles.jsonl").write_text(lines(*RECORDS))
    (tmp_path / "config.json").write_text(settings)
    assert documents(tmp_path) == TEXTS


def test_the_shells_advice_on_grades_works(cli, tmp_path):
    (tmp_path / "qrels.csv").write_text("qid,docno,note\n1,a,seen\n")
    (tmp_path / "run").write_text("1 Q0 a 1 2.5 t\n")
    command = ["evaluate", tmp_path / "qrels.csv", tmp_path / "run", "-m", "AP", "--json"]
    advice = re.search(r"every row is relevant, (.*?)\)", cli(*command).err)[1]
    assert json.loads(cli(*command, *advice.split()).out) == {"AP": 1}


@pytest.fixture
def frame():
    return pytest.importorskip("pandas").DataFrame(RECORDS)


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (lambda frame: frame.iterrows(), "give the DataFrame itself"),
        (lambda frame: frame.to_dict("index"), "row's number or 'id'"),
        (lambda frame: frame.set_index("id").to_dict(), "a mapping's keys are ids"),
        (lambda _: {"ids": ["a"], "documents": ["x"]}, "a mapping's keys are ids"),
        (
            lambda frame: frame.rename(columns={"id": "sku"}).assign(id=[0, 1]).set_index("sku"),
            "sku",
        ),
    ],
)
def test_a_table_in_another_shape_is_not_taken_for_texts_by_id(frame, changed, cause):
    with pytest.raises(InputError, match=cause):
        texts_of(changed(frame))


def test_a_frames_names_are_followed(frame):
    assert texts_of(frame[["text", "id"]].itertuples(index=False)) == TEXTS
    unnamed = frame.set_axis([0, 1], axis="columns")
    assert texts_of(with_options(unnamed, {"id_field": 0, "text_fields": [1]})) == TEXTS
    dated = Index.build(frame.assign(year=[1998, 2001]).set_index("year"))
    assert dated.search("moon", where={"year": 1998}).ids == ["d1"]
    months = frame.assign(month=frame["id"].map({"d1": "2020-01", "d2": "2020-02"}))
    periods = months.astype({"month": "period[M]"}).set_index("month")
    assert next(as_batches(periods)).metadata == [{"month": "2020-01"}, {"month": "2020-02"}]
    judged = frame.assign(qid=7, docno=frame["id"], label=[2, 0])
    assert read_qrels(judged.to_dict("list")) == {"7": {"d1": 2, "d2": 0}}


def test_parquet_keeps_an_index_that_counts(tmp_path):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    numbers = pandas.RangeIndex(10, 20_000, 2, name="id")
    pandas.DataFrame({"text": list(map(str, numbers))}, numbers).to_parquet(tmp_path / "a.parquet")
    expected = {str(number): str(number) for number in numbers}
    assert documents(tmp_path / "a.parquet") == read_topics(tmp_path / "a.parquet") == expected
