import gzip

import pytest

from ir_lm import read_topics
from ir_lm.errors import InputError

EXPECTED = {"7": "tides, moons & AT&T", "12": "salt: x < y"}
OLD_TREC = """<top>
<head> Tipster Topic Description
<num> Number:  007
<title> Topic:  tides, moons
  & AT&T
<desc> Description:
Why are there two tides?
<narr> Narrative: Anything lunar.
</top>
<TOP><NUM> Number: 012 <TITLE> salt: x < y <DESC> Is the sea salty?
"""
XML = """<?xml version="1.0"?><!DOCTYPE t [<!ELEMENT topic (query)>]>
<topics><!-- <topic number="1"> -->
<topic number="7" type="x"><query>tides, moons &amp; AT&amp;T</query>
<description>Why are there two tides?</description><subtopic number="1">no</subtopic></topic>
<topic number="12"><query><![CDATA[salt: x < y]]></query><question>Is the sea salty?</question>
</topic></topics>"""
FORMS = {
    "trec": OLD_TREC,
    "xml": XML,
    "clef": "<top><num>7</num><EN-title>tides, moons & AT&T</EN-title></top>"
    "<top><num>12</num><EN-title>salt: x &lt; y</EN-title></top>",
    "documents": "<DOC><DOCNO>7</DOCNO>tides, moons & AT&T</DOC><DOC><DOCNO>12</DOCNO>salt: x < y",
    "smart": ".I 007\n.T\ntides,\n.A\nSomeone\n.W\nmoons & AT&T\n.I 12\n.W\nsalt: x < y\n.N\nno\n",
    "tsv": "7\ttides, moons & AT&T\n\n\t\n12 \t salt: x < y\t\n",
    "quoted tsv": '"7"\t"tides, moons & AT&T"\n"12"\t"salt: x < y"',
    "list": "7. tides, moons & AT&T\n12) salt: x < y\n",
    "list with tabs": "7.\ttides, moons & AT&T\n12.\tsalt: x < y\n",
    "colons": "7:tides, moons & AT&T\n12: salt: x < y\n",
    "spaces": "# my topics\n7 tides, moons & AT&T\n12   salt: x < y\n",
    "csv": '7,"tides, moons & AT&T"\n12,salt: x < y\n',
    "csv with spaces": 'My "topics\nid,text\n7,"tides, moons & AT&T"  \n12,salt: x < y\n',
    "typed csv": "qid,query\n7,tides, moons & AT&T\n12,salt: x < y\n",
    "sheet": "Topics;;\n;;\n Query ;Owner;ID\ntides, moons & AT&T;me;7\nsalt: x < y;;12\n;;\n",
    "jsonl": '{"_id": "7", "text": "tides, moons & AT&T", "metadata": {}}\n\n'
    '{"_id": 12, "title": "", "text": "salt: x < y"}\n',
    "array": '[\n{"qid": 7, "query": "tides, moons & AT&T"},\n{"qid": 12, "query": "salt: x < y"}]',
    "object": '{\n"7": "tides, moons & AT&T",\n"12": {"title": "salt: x < y"}}',
}


@pytest.fixture
def read(tmp_path):
    def read(content, *arguments, **options):
        path = tmp_path / "topics"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_topics(path, *arguments, **options)

    return read


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_topics(read, text):
    assert read(text) == read(text, "title" if ".T" not in text else None) == EXPECTED
    assert read(gzip.compress(("\ufeff" + text.replace("\n", "\r\n")).encode())) == EXPECTED
    assert read(text.encode("utf-16"), encoding="utf-16") == EXPECTED


@pytest.mark.parametrize("text", [OLD_TREC, XML])
def test_fields(read, text):
    assert read(text, "desc") == {"7": "Why are there two tides?", "12": "Is the sea salty?"}
    assert read(text, "title+description") == read(text, "both")
    assert read(text, "both")["12"] == "salt: x < y Is the sea salty?"
    with pytest.raises(InputError, match="no abstract; choose field= from"):
        read(text, "abstract")


def test_a_topic_without_the_field_stays_with_a_notice(read, caplog):
    assert read(OLD_TREC, "narrative") == {"7": "Anything lunar.", "12": ""}
    assert "1 of 2 topics have no narrative, such as 12" in caplog.text


def test_topics_without_titles_use_their_descriptions(read):
    assert read("<top><num>201<desc>Description: tides</top>") == {"201": "tides"}


def test_ids_and_quotation_marks_in_tsv_are_kept(read):
    assert read('007\t"spring tide"\né#\t"neap\n') == {"007": '"spring tide"', "é#": '"neap'}


def test_a_quoted_cell_of_tsv_may_hold_a_line_break(read):
    assert read('1\t"neap\n2\t"salt\n\nsea"\n') == {"1": '"neap', "2": "salt\n\nsea"}
    assert read('1\t"salt\tsea"\n') == {"1": "salt\tsea"}


def test_nan_in_json_is_no_query(read):
    assert read('{"id": 1, "text": NaN}\n{"id": 2, "text": "nan"}\n') == {"1": "", "2": "nan"}


def test_queries_without_ids_are_numbered_on_request(read):
    assert read("spring tide\n\nsalt, sea\n", ids="position") == {
        "1": "spring tide",
        "2": "salt, sea",
    }


def test_a_query_that_mentions_column_names_is_no_header(read):
    assert list(read("1\tid\n2\tquery id, text, title\n3\tnumber, text\n")) == ["1", "2", "3"]
    assert list(read("1,lost id, number, text\n2,title\n")) == ["1", "2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no topics"),
        ("id,query,answer\n1,,moon\n", "not clear which field is the query"),
        ("id\tquery\n1\twhy are there\ntwo tides\n", "line 3: expected 2 cells but found 1"),
        ("spring tide\nneap tide\n", "line 1: expected an id.*ids='position'"),
        ("1\ttide\nsalt water\n", "line 2: expected an id"),
        ("1\ttide\n2\tsalt\n1\tsea\n", "line 3: topic '1' was already given on line 1"),
        ("<top><num>1<title>a</top>\n<top><title>b</top>", "line 2: the topic has no number"),
        ("<html><p>Not found</p></html>", "no <top>"),
        ('{"id": 1, "text": "a"}\n{"id": 2, "text"\n', "line 2: the record is not valid JSON"),
        ('[{"id": 1, "text": "a"},\n{"id": 2, "text": "\\ud83d"}]', "line 2: holds half of a"),
        ('{"text": "a"}\n', "the topics have no id"),
        ('{"id": null, "text": "a"}\n', "line 1: the id is missing"),
        ('id,text\n1,"open\n2,b\n', "line 2: the row is not valid CSV"),
        ("1 0 d7 1\n1 0 d8 0\n2 0 d7 1\n", "looks like judgements"),
        (b"1\tcaf\xe9\n", "line 1: is not UTF-8.*encoding"),
    ],
)
def test_broken_files_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("topics/topics.adhoc.51-100.txt", 50, "51"),
        ("topics/topics.robust04.txt", 250, "301"),
        ("topics/topics.core17.txt", 50, "307"),
        ("topics/topics.covid-round5.xml", 50, "1"),
        ("topics/topics.fire12hi.176-225.txt", 50, "176"),
        ("topics/topics.web.201-250.txt", 50, "201"),
        ("raw/cacm-anserini/topics.cacm.txt", 64, "1"),
    ],
)
def test_real_topics(real_data, name, count, first):
    topics = read_topics(real_data / name)
    assert (len(topics), next(iter(topics))) == (count, first)
    assert all(text and "<" not in text and "Topic:" not in text for text in topics.values())


def test_indris_parameter_file_keeps_its_operators_whole(tmp_path):
    path = tmp_path / "queries.xml"
    path.write_text(
        "<parameters><index>news</index>\n"
        "<query><type>indri</type><number>7</number>\n"
        "<text>#combine( <sea ocean> <fish> &lt;cod ling&gt; <b> )</text></query>\n"
        "<query><number>8</number><text>\n#1(north sea).title\n</text></query></parameters>"
    )
    assert read_topics(path) == {
        "7": "#combine( <sea ocean> <fish> <cod ling> <b> )",
        "8": "#1(north sea).title",
    }


@pytest.mark.parametrize("tag", ["workingSetDocno", "feedbackDocno"])
def test_indris_lists_of_documents_are_not_passed_over(tmp_path, tag):
    path = tmp_path / "queries.xml"
    query = f"<query><number>1</number><text>sea</text><{tag}>d1</{tag}></query>"
    path.write_text(f"<parameters>{query}</parameters>")
    with pytest.raises(InputError, match=f"<{tag}> is not read"):
        read_topics(path)


def test_an_operator_with_a_digit_is_not_an_id(tmp_path):
    path = tmp_path / "queries.txt"
    path.write_text("#uw8(sea fish)\n#1(north sea)\n")
    assert read_topics(path, ids="position") == {"1": "#uw8(sea fish)", "2": "#1(north sea)"}
    with pytest.raises(InputError, match="ids='position'"):
        read_topics(path)


@pytest.mark.parametrize(
    "text",
    [
        "7:1:spring tide\n8:4:salt: why\n",
        "7\t1\tspring tide\n8\t4\tsalt: why\n",
        "7,spring tide,1\n8,salt: why,4\n",
        "question_id\tquestion\tanswer\n7\tspring tide\tmoon\n8\tsalt: why\train\n",
        "id,query,text\n7,spring tide,moon\n8,salt: why,rain\n",
        '{"id": 7, "question": "spring tide", "description": "moon", "answers": ["a"]}\n'
        '{"id": 8, "question": "salt: why"}',
        '{"qid": 7, "utterance": "spring tide", "turn": 1}\n{"qid": 8, "utterance": "salt: why"}',
        "<query><qid>7</qid><content>spring tide</content><description>moon</description></query>"
        "<query><qid>8</qid><content>salt: why</content></query>",
    ],
)
def test_only_the_query_is_searched(read, text):
    assert read(text) == {"7": "spring tide", "8": "salt: why"}


@pytest.mark.parametrize(
    ("text", "named", "options"),
    [
        ("1\ttides\tWhy two a day?\n", "field=", {"field": "2"}),
        ("1,high,tides\n", "field=", {"field": "3"}),
        ("spring tides\t1\n", "field='1'", {"field": "1", "id_field": 2}),
        ("spring tides\t['moon']\n", "field='1'", {"field": "1", "ids": "position"}),
        ("question,answer\ntides,moon\n", "ids='position'", {"ids": "position"}),
        ('{"ask_id": 1, "prompt": "tides"}', "id_field=", {"id_field": "ask_id"}),
        ("qid,words,remark\n1,tides,moon\n", "field=", {"field": "words"}),
        ("key,query\n1,tides\n", "id_field=", {"id_field": "key"}),
        ("id,request_id,query\n0,1,tides\n", "id_field=", {"id_field": "request_id"}),
        ("qid,topic_id,query\n0,1,tides\n", "id_field=", {"id_field": "topic_id"}),
        ('{"id": 1, "title": "Moon", "question": "tides"}', "field=", {"field": "question"}),
        ("<topic><id>1</id><kw>tides</kw><desc>Moon</desc></topic>", "field=", {"field": "kw"}),
        ("<topic><ref>1</ref><query>tides</query></topic>", "id_field=", {"id_field": "ref"}),
    ],
)
def test_two_readings_stop_and_the_named_option_decides(read, text, named, options):
    with pytest.raises(InputError, match=named):
        read(text)
    (topic,) = read(text, **options).items()
    assert topic in [("1", "tides"), ("1", "spring tides")]


@pytest.mark.parametrize("question", ["when are tides high", "潮汐"])
def test_numbering_by_position_does_not_make_an_answer_the_query(read, question):
    with pytest.raises(InputError, match="field='1'"):
        read(f"{question}\t['twice a day']\n", ids="position")


def test_a_number_that_starts_a_query_is_no_id(read):
    topics = read("1953 flood\nspring tide\nsalt\n", ids="position")
    assert list(topics.values()) == ["1953 flood", "spring tide", "salt"]


def test_an_unknown_header_is_no_topic(read):
    text = "Kennung\tAnfrage\n1\tEbbe\n2\tFlut\n"
    with pytest.raises(InputError, match="line 1: seems to be a header"):
        read(text)
    assert read(text, "Anfrage", id_field="Kennung") == {"1": "Ebbe", "2": "Flut"}


def test_only_trecs_numbers_lose_their_zeros(read):
    assert list(read("<query><qid>0007</qid><content>tides</content></query>")) == ["0007"]


def test_parquet_folders_and_tables_in_memory(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    (tmp_path / "queries").mkdir()
    for split in ("test", "dev"):
        table = pyarrow.table({"_id": ["007"], "title": [None], "text": [split]})
        parquet.write_table(table, tmp_path / f"queries/{split}-00000-of-00001.parquet")
    assert read_topics(tmp_path) == {"007": "test"}
    assert read_topics(tmp_path, split="dev") == read_topics(table) == {"007": "dev"}
    assert read_topics([{"key": 1, "a": "x", "b": "y"}], "b", id_field="key") == {"1": "y"}


@pytest.mark.parametrize(
    "text",
    [
        "1\ttide\n#2\tmoon\n",
        "#2:moon\n1:tide\n",
        "id\tquery\n1\ttide\n#2\tmoon\n",
        "#x\n1,tide\n2,",
    ],
)
def test_a_line_that_is_commented_out_is_no_topic(read, text):
    assert [topic for topic in read(text).items() if topic[1]] == [("1", "tide")]


@pytest.mark.parametrize("first", ["#2", "#N/A", "#REF!"])
def test_a_comment_that_may_be_a_topic_is_named(read, first, caplog):
    assert read(f"# My topics\n1\ttide\n{first}\tmoon\n#9\towls\n") == {"1": "tide"}
    (notice,) = caplog.messages
    assert f"left out as comments: '{first}', '#9';" in notice


def test_a_query_that_starts_with_a_hash_is_no_comment(read):
    assert read("query\tid\n#tides\t1\n") == read("#tides\n", ids="position") == {"1": "#tides"}
    with pytest.raises(InputError, match="line 3: starts with #"):
        read("id,query\n1,tide\n#2,moon\n")


def test_a_csv_file_without_ids_may_have_answers_too(tmp_path):
    path = tmp_path / "topics.csv"
    path.write_text('"tides, why",moon\nsalt\n')
    with pytest.raises(InputError, match="choose field= from 1, 2"):
        read_topics(path, ids="position")
    assert read_topics(path, "1", ids="position") == {"1": "tides, why", "2": "salt"}


@pytest.mark.parametrize("key", ["_id", "uuid"])
def test_a_set_of_topics_may_have_an_id_of_its_own(key):
    topics = {key: "65ab", "title": "Birds", "queries": [{"id": "1", "query": "owls"}]}
    assert read_topics(topics) == {"1": "owls"}


@pytest.mark.parametrize("header", ["id,doc_id", "qid,passage_id"])
def test_the_id_of_an_answer_is_no_query(read, header):
    with pytest.raises(InputError, match="which field is the query"):
        read(f"{header}\n1,d7\n2,d9\n")


def test_among_thousands_of_ids_one_may_be_a_usual_key():
    queries = {"id": "a", "text": "b"} | {str(number): "c" for number in range(5000)}
    assert read_topics(queries) == queries


def test_a_record_that_is_left_over_from_a_group_is_no_mapping_of_ids():
    records = [{"prompt": f"tide {number}"} for number in range(4097)]
    assert read_topics(records, ids="position")["1"] == "tide 0"


def test_topics_under_one_key(tmp_path):
    path = tmp_path / "topics.json"
    path.write_text('{"questions": [{"id": "a", "query": "owls"}, {"id": "b", "query": "tides"}]}')
    assert read_topics(path) == {"a": "owls", "b": "tides"}


@pytest.mark.parametrize(
    ("queries", "field"),
    [(["10 best owls", "how tides work", "5 moons"], ""), (["10 best owls", "3:10 to Yuma"], "1")],
)
def test_queries_that_start_with_numbers_stay_whole(queries, field, tmp_path):
    path = tmp_path / "queries.txt"
    path.write_text("\n".join(queries))
    assert list(read_topics(path, field, ids="position").values()) == queries


@pytest.mark.parametrize("header", [("Thema", "Anfrage"), ("Request No", "Search Term")])
def test_a_header_of_unknown_names_is_no_topic(header, tmp_path):
    path = tmp_path / "topics.tsv"
    path.write_text("\t".join(header) + "\nq1\towls\nq2\ttides\n")
    with pytest.raises(InputError, match="seems to be a header"):
        read_topics(path)
    assert read_topics(path, header[1], id_field=header[0]) == {"q1": "owls", "q2": "tides"}
