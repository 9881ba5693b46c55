import gzip
import random
import tracemalloc
from collections import Counter

import pytest
from ciff_toolkit.ciff_pb2 import DocRecord, Header, Posting, PostingsList
from ciff_toolkit.read import CiffReader

from ir_lm import Index
from ir_lm.errors import InputError, ParameterError, StorageError
from ir_lm.integrations.ciff import export_ciff, import_ciff, parser
from ir_lm.integrations.ciff import reader as reading
from tests.fuzz.ciff import check, mutated, sample, sized, varint

MODELS = ["auto", "dirichlet", "jm", "absolute", "additive", "spud", "bm25", "dirichlet+rm3"]


def messages(documents, **header):
    """As the reference library makes them, from each document's terms."""
    lists = {}
    for number, terms in enumerate(documents.values()):
        for term, count in Counter(terms).items():
            lists.setdefault(term, []).append((number, count))
    sizes = {"num_postings_lists": len(lists), "num_docs": len(documents)}
    made = [Header(**{"version": 1} | sizes | header)]
    for term, postings in sorted(lists.items()):
        before = [0, *(number for number, _ in postings)]
        gaps = [
            Posting(docid=it[0] - last, tf=it[1])
            for it, last in zip(postings, before, strict=False)
        ]
        made.append(
            PostingsList(term=term, df=len(gaps), cf=sum(p.tf for p in gaps), postings=gaps)
        )
    for number, (name, terms) in enumerate(documents.items()):
        made.append(DocRecord(docid=number, collection_docid=name, doclength=len(terms)))
    return made


@pytest.fixture
def write(tmp_path):
    def written(made):
        parts = [
            each if isinstance(each, bytes) else sized(each.SerializeToString()) for each in made
        ]
        (tmp_path / "in.ciff").write_bytes(b"".join(parts))
        return tmp_path / "in.ciff"

    return written


@pytest.mark.parametrize("name", ["x.ciff", "x.ciff.gz"])
def test_a_round_trip_keeps_every_score(changed, queries, exactly, tmp_path, name):
    export_ciff(changed, tmp_path / name)
    import_ciff(tmp_path / name, tmp_path / "index").verify()
    back = Index.open(tmp_path / "index")
    for model in MODELS:
        assert exactly(back.search_many(queries, model)) == exactly(
            changed.search_many(queries, model)
        )


def test_small_pieces_and_little_memory_give_the_same(
    texts, queries, exactly, tmp_path, monkeypatch
):
    many = Index.build({f"{n}-{name}": text for n in range(5) for name, text in texts.items()})
    export_ciff(many, tmp_path / "x.ciff")
    monkeypatch.setattr(reading, "PIECE_BYTES", 997)
    monkeypatch.setattr(parser, "MAX_FIELD_BYTES", 4096)
    back = import_ciff(tmp_path / "x.ciff", memory="1MB")
    assert back.info()["segments"] > 1
    assert exactly(back.search_many(queries)) == exactly(many.search_many(queries))


def test_the_reference_library_reads_our_export(changed, tmp_path):
    export_ciff(changed, tmp_path / "x.ciff.gz")
    with CiffReader(tmp_path / "x.ciff.gz") as reader:
        header, lists = reader.read_header(), list(reader.read_postings_lists())
        records = list(reader.read_documents())
    documents = {
        each.collection_docid: changed.analyze(changed.document(each.collection_docid).text)
        for each in records
    }
    assert sorted(documents) == sorted(changed.ids())
    assert [*lists, *records] == messages(documents)[1:]
    tokens = sum(map(len, documents.values()))
    assert (header.total_postings_lists, header.total_docs) == (len(lists), len(records))
    assert header.total_terms_in_collection == tokens
    assert header.average_doclength == tokens / len(records)


def test_the_toy_file_from_anserini(real_data, cli, tmp_path):
    toy = real_data / "formats/ciff/toy-complete-20200309.ciff"
    outcome = cli("import", "ciff", toy, "--index", tmp_path / "index")
    assert outcome.out == "imported 3 documents and 9 terms\n"
    hits = Index.open(tmp_path / "index").search("the very simple texts", "dirichlet")
    assert hits.ids[0] == "TREC_DOC_1" and len(hits) == 3 and not hits.unknown_terms


@pytest.mark.parametrize("stemmer", ["porter", "english", "none"])
@pytest.mark.parametrize("stopwords", ["lucene", "none"])
def test_the_analysis_of_a_foreign_file_is_told_from_its_terms(write, exactly, stemmer, stopwords):
    ours = Index.build("data/corpus.jsonl", stemmer=stemmer, stopwords=stopwords, splitting="plain")
    theirs = import_ciff(write(messages({it.id: ours.analyze(it.text) for it in ours.documents()})))
    queries = {it.id: it.text for it in ours.documents()}
    assert exactly(theirs.search_many(queries, k=5)) == exactly(ours.search_many(queries, k=5))


@pytest.mark.parametrize("language", ["de", "hi", "ru"])
@pytest.mark.parametrize("stemmer", [None, "none"])
def test_stemming_is_told_in_other_languages(real_data, write, language, stemmer):
    corpus = real_data / f"clean/xquad-{language}/corpus.jsonl"
    ours = Index.build(corpus, language=language, stemmer=stemmer)
    file = write(messages({it.id: ours.analyze(it.text) for it in ours.documents()}))
    assert import_ciff(file, language=language).info()["stemmer"] == ours.info()["stemmer"]


def test_the_recorded_analysis_comes_back_and_flags_override_it(tmp_path):
    export_ciff(Index.build({"d": "die Häuser"}, language="de"), tmp_path / "x")
    assert import_ciff(tmp_path / "x").analyze("die Häuser") == ["die", "haus"]
    assert import_ciff(tmp_path / "x", stemmer="none").analyze("Häuser") == ["hauser"]
    assert import_ciff(tmp_path / "x", stemmer="none", splitting="plain").analyze("Öl") == ["öl"]
    assert import_ciff(tmp_path / "x", tokenizer=str.split).analyze("A ##b") == ["A", "##b"]
    with pytest.raises(ParameterError, match="cannot be combined"):
        import_ciff(tmp_path / "x", tokenizer=str.split, stemmer="porter")


def test_what_protocol_buffers_allow_is_read(write, caplog):
    header, empty, a, *records = messages({"x": ["a", "a", ""], "y": ["a"], "z": []})
    term, a.term = PostingsList(term="a").SerializeToString(), ""
    unknown = b"\x78\x05" + b"\x72\x02hi" + b"\x6d1234"
    records[0].doclength = 30
    made = import_ciff(
        write([header, empty, sized(a.SerializeToString() + unknown + term), *records[::-1]])
    )
    assert made.score(["a"], ["x", "y"], "ml").tolist() == pytest.approx([-0.405465, 0], abs=1e-6)
    assert len(made) == 3 and "sum of its counts" in caplog.text


@pytest.mark.parametrize(
    ("at", "field", "value", "message"),
    [
        (0, "version", 2, "version 2"),
        (0, "total_postings_lists", 9, "2 of 9 terms"),
        (0, "num_docs", 2**31 - 1, "cut short"),
        (0, "num_docs", -1, "no documents"),
        (0, "num_docs", 1, "past the last"),
        (0, "num_postings_lists", 2**31 - 1, "cut short"),
        (1, "df", 5, "df is not"),
        (1, "term", "b", "two postings lists"),
        (1, "term", "a\0", "NUL"),
        (3, "docid", 1, "two records"),
        (3, "docid", -1, "its number"),
        (3, "collection_docid", "", "empty"),
        (3, "collection_docid", "y", "document 2: the id 'y' is already in"),
        pytest.param(3, "collection_docid", "y" * 70_000, "an id of over", id="long id"),
        (None, "tf", 0, "a count"),
        (None, "tf", -3, "a count"),
        (None, "tf", 2**31 - 1, "'y' has over"),
        (None, "docid", 0, "do not rise"),
    ],
)
def test_a_faulty_file_is_refused_in_little_memory(write, tmp_path, at, field, value, message):
    made = messages({"x": ["a"], "y": ["a", "b"]})
    import_ciff(write(made))
    setattr(made[1].postings[1] if at is None else made[at], field, value)
    tracemalloc.start()
    with pytest.raises(InputError, match=message):
        import_ciff(write(made), tmp_path / "index")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6 and not (tmp_path / "index").exists()


def test_huge_counts_and_sizes_are_refused(write, tmp_path):
    made = messages({f"d{number}": ["a"] for number in range(50)})
    for posting in made[1].postings:
        posting.tf = 2**24
    with pytest.raises(InputError, match="mean count"):
        import_ciff(write(made))
    huge_term = varint(2**31 - 1) + b"\x0a" + varint(2**30) + b"a" * 12_000_000
    (tmp_path / "x.gz").write_bytes(
        gzip.compress(sized(made[0].SerializeToString()) + huge_term, 1)
    )
    with pytest.raises(InputError, match="field of over"):
        import_ciff(tmp_path / "x.gz")


def test_a_file_cut_anywhere_or_continued_is_refused(write):
    whole = b"".join(
        sized(it.SerializeToString()) for it in messages({"x": ["a"], "y": ["a", "b"]})
    )
    for data in [*(whole[:size] for size in range(len(whole))), whole + whole]:
        with pytest.raises(InputError, match=r"cut short|data after"):
            import_ciff(write([data]))


def test_mutated_files_import_or_give_our_error(tmp_path):
    rng, data = random.Random(1), sample(tmp_path)
    assert {check(mutated(data, rng), tmp_path) for _ in range(150)} == {True, False}


def test_the_commands_keep_what_is_there(cli, files, tmp_path):
    ours, copy, file = tmp_path / "ours", tmp_path / "copy", tmp_path / "x.ciff"
    Index.build(files / "corpus.jsonl", ours)
    assert cli("export", "ciff", ours, "--output", file).status == 0
    assert cli("import", "ciff", file, "--index", copy).status == 0
    runs = [cli("run", each, files / "queries.tsv", "-o", "-").out for each in (ours, copy)]
    assert runs[0] == runs[1] != ""
    with pytest.raises(StorageError, match="already holds"):
        import_ciff(file, copy)
    wrong = cli("import", "ciff", files / "corpus.jsonl", "--index", copy, "--overwrite")
    assert "is not a CIFF file" in wrong.err and len(Index.open(copy)) == len(Index.open(ours))
    assert "would be lost" in cli("export", "ciff", ours, "-o", ours / "ir-lm-manifest.json").err
