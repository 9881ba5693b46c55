import gzip
import io
import pickle
import sys
import tarfile
import zipfile
from collections import Counter
from contextlib import contextmanager

import pytest

from ir_lm import progress
from ir_lm.errors import InputError
from ir_lm.formats.documents.source import read_documents

NOTES = {
    "README.md": b"# Notes\nabout them",
    "birds/owl.txt": b"1\thoot\n2\thoot",
    "birds/wren.html.gz": gzip.compress(b"<p>trill"),
    "v1.2": b"release",
    "photo.png": b"\x89PNG",
    "blob": b"\0\1\2",
    ".git/config": b"hidden",
    "__MACOSX/birds/._owl.txt": b"\0",
}
BEIR = {
    "set/README.md": b"about",
    "set/queries.jsonl": b'{"_id": "q", "text": "question"}',
    "set/corpus.jsonl": b'{"_id": "d", "text": "answer"}',
    "set/qrels/test.tsv": b"query-id\tcorpus-id\tscore\nq\td\t1",
}


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


@pytest.fixture(params=["folder", "zip", "tar.gz", "piped zip"])
def pack(request, write, tmp_path, monkeypatch):
    def pack(files):
        if request.param == "folder":
            for name, data in files.items():
                write(f"top/{name}", data)
            return tmp_path / "top"
        if request.param == "piped zip":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(zipped(files))))
            return "-"
        data = zipped(files) if request.param == "zip" else gzip.compress(tarred(files))
        return write(f"top.{request.param}", data)

    return pack


def texts(*sources, **options):
    return {document.id: document.text for document in read_documents(*sources, **options)}


def test_pages_are_named_by_their_paths(pack, caplog):
    assert texts(pack(NOTES)) == {
        "README": "Notes\nabout them",
        "birds/owl": "1\thoot\n2\thoot",
        "birds/wren": "trill",
        "v1.2": "release",
    }
    assert "photo.png" in caplog.text
    assert "blob" in caplog.text


def test_topics_and_judgements_beside_a_collection_are_no_documents(pack, caplog):
    assert texts(pack(BEIR)) == {"d": "answer"}
    assert "set/queries.jsonl" in caplog.text


def test_pages_with_such_names_are_documents_beside_a_collection(pack):
    files = BEIR | {"query.md": b"q", "topics/owls.txt": b"o", "about-qrels.html": b"a"}
    assert set(texts(pack(files))) == {"d", "query", "topics/owls", "about-qrels"}


ONE = b'{"id": "d", "text": "answer"}\n'
ASKED = b'{"id": "q", "text": "question"}\n'


@pytest.mark.parametrize(
    "layout",
    [
        "corpus.jsonl test_queries.jsonl train.jsonl",
        "corpus/test-0-of-1.jsonl queries/test-0-of-1.jsonl data/test-0-of-1.jsonl",
        "en-corpus/dev.jsonl en-queries/dev.jsonl en-qrels/dev.jsonl top_ranked/dev.jsonl",
        "collection.jsonl queries.dev.small.tsv qrels.train.tsv top1000.dev triples.train.tsv",
        "passages.jsonl msmarco-test2019-queries.tsv 2019qrels-pass.txt run.bm25.txt",
        "life/dev/collection.jsonl life/dev/questions.search.tsv life/dev/qas.forum.jsonl",
        "disk4/ft911 topics/topics.301-350 topics/401.txt dtds/ftdtd READMEFT MD5SUM",
        "corpus.jsonl testset.jsonl requests.jsonl dev_small.jsonl evalData.json",
        "reviews.jsonl dataset-metadata.json datapackage.json",
        "articles.jsonl questions.txt DevQueries.json judgments.csv",
        "natural-questions/wiki.jsonl natural-questions/dev-questions.jsonl",
    ],
)
def test_only_the_corpus_of_a_usual_layout_is_read(layout, pack):
    corpus, *others = layout.split()
    assert texts(pack({corpus: ONE} | dict.fromkeys(others, ASKED))) == {"d": "answer"}


def test_names_that_only_hint_at_topics_need_a_corpus_beside_them(pack):
    assert set(texts(pack({"news.jsonl": ONE, "requests.jsonl": ASKED}))) == {"d", "q"}


@pytest.mark.parametrize(
    "name",
    ["pull_requests.jsonl", "latest.jsonl", "train_times.jsonl", "blood-test.jsonl", "data.jsonl"],
)
def test_other_collections_are_read_beside_a_corpus(name, pack):
    assert set(texts(pack({"docs.jsonl": ONE, name: ASKED}))) == {"d", "q"}


def test_a_wildcard_does_not_bring_the_queries_in(write, tmp_path, caplog):
    write("corpus.jsonl", ONE)
    write("queries.jsonl", ASKED)
    write("qrels/test.jsonl", ASKED)
    assert texts(*tmp_path.iterdir()) == {"d": "answer"}
    assert "left out" in caplog.text
    assert texts(tmp_path / "queries.jsonl") == {"q": "question"}


def test_queries_beside_pages_are_no_documents(pack):
    pages = {"docs/Home_run.txt": b"a", "docs/d2.txt": b"b"}
    others = dict.fromkeys(["queries.tsv", "topics.txt", "qrels.txt", "queries/q1.txt"], b"1\tq")
    assert set(texts(pack(pages | others))) == {"docs/Home_run", "docs/d2"}


def test_a_users_own_questions_are_documents(pack):
    pages = ["questions.md", "topics.txt", "topics/owls.md", "topics/7.txt", "sql-queries.txt"]
    found = texts(pack(dict.fromkeys(pages, b"x") | {"insurance-claims.jsonl": b""}))
    assert len(found) == len(pages)


@pytest.mark.parametrize("name", ["questions.jsonl", "judgments.jsonl", "train.jsonl"])
def test_a_lone_collection_is_read_whatever_its_name(name, pack):
    assert texts(pack({name: ONE}))["d"] == "answer"


def test_whatever_is_left_out_of_a_project_is_named(pack, caplog):
    strays = {
        "package.json": b'{"name": "x", "description": "a tool"}',
        "tsconfig.json": b"{ // no JSON\n}",
        "poetry.lock": b"[[package]]",
        "node_modules/left/README.md": b"pad",
        ".cache/page.md": b"old",
        "logo.png": b"\x89PNG",
        "empty.json": b"",
        "points.csv": b"1.5,2.5\n3.5,4.5\n",
        "study.ipynb": b'{"cells": [{"source": ["a few words that look much like prose to me"]}]}',
        "settings.json": b'{"indent": 4, "name": "mine"}',
        "numbers.json": b"[1, 2, 3]",
        "costs.csv": b"month,sum\n1,20\n2,30\n",
    }
    assert texts(pack({"README.md": b"about"} | strays)) == {"README": "about"}
    for name in strays:
        assert name.partition("/")[0] in caplog.text


def test_a_page_that_is_not_utf8_stops_or_is_skipped_when_asked(write, tmp_path, caplog):
    write("good.txt", "owl")
    write("bad.txt", b"caf\xe9")
    with pytest.raises(InputError, match=r"bad\.txt.*encoding="):
        texts(tmp_path)
    assert texts(tmp_path, skip_broken=True) == {"good": "owl"}
    assert "bad.txt" in caplog.text


@pytest.mark.parametrize("files", [["costs.csv"], ["corpus.csv", "a.md"]])
def test_a_file_without_documents_stops_if_it_is_the_corpus(files, pack):
    with pytest.raises(InputError, match=r"\.csv.*found no text"):
        texts(pack(dict.fromkeys(files, b"id,sum\n1,20\n")))


def test_a_broken_collection_stops_among_pages(pack):
    with pytest.raises(InputError, match=r"part\.jsonl, line 3"):
        texts(pack({"a.md": b"page", "part.jsonl": ONE + ASKED + b'{"id": "e", "te'}))


def test_a_page_keeps_its_id_beside_its_namesakes(write, tmp_path, caplog):
    write("notes.md", "mine")
    for name in ["notes.txt", "notes.html", "notes.md.gz", "notes.log", "notes.txt.md"]:
        write(name, gzip.compress(b"other") if name.endswith("gz") else "other")
        found = texts(tmp_path)
        assert found["notes"] == "mine"
        assert len(found) == len(list(tmp_path.iterdir()))
    assert "'notes.html'" in caplog.text


def test_an_id_is_the_same_however_its_accents_are_stored(pack):
    assert list(texts(pack({"cafe\u0301/a.md": b"x"}))) == ["caf\u00e9/a"]


def test_suffixes_can_be_kept(pack):
    assert list(texts(pack({"a/b.md": b"x"}), keep_suffixes=True)) == ["a/b.md"]


@pytest.mark.usefixtures("symbolic_links")
def test_a_link_to_a_folder_does_not_rename_its_files(write, tmp_path, caplog):
    write("real/owl.txt", "hoot")
    (tmp_path / "alias").symlink_to(tmp_path / "real")
    (tmp_path / "dead.txt").symlink_to(tmp_path / "nowhere")
    (tmp_path / "loop.txt").symlink_to(tmp_path / "loop.txt")
    assert list(texts(tmp_path)) == ["real/owl"]
    assert all(name in caplog.text for name in ("alias/", "dead.txt", "loop.txt"))


def test_the_copies_that_sphinx_makes_are_left_out(write, tmp_path):
    for name in ("site/a.html", "site/searchindex.js", "site/_sources/a.rst.txt", "_sources/b.txt"):
        write(name, "owl")
    assert set(texts(tmp_path)) == {"site/a", "_sources/b"}


def test_include_and_exclude(pack):
    assert list(texts(pack(NOTES), include="birds/*", exclude=["*.gz"])) == ["birds/owl"]


def test_pages_that_differ_only_in_suffix_stay_apart(pack):
    assert sorted(texts(pack({"a.md": b"one", "a.txt": b"two"})).values()) == ["one", "two"]


def test_a_faulty_file_is_named_with_a_way_round(pack):
    with pytest.raises(InputError, match=r"costs\.csv, line 2: found no text.*exclude="):
        texts(pack(NOTES | {"costs.csv": b"id,note\n1,the rent of the hall was paid late\n"}))


def test_utf16_in_a_folder_is_not_skipped_as_binary(pack):
    with pytest.raises(InputError, match=r"wide.*encoding="):
        texts(pack(NOTES | {"wide": "owl".encode("utf-16")}))


def test_files_of_one_name_in_several_sources_stay_apart(write):
    paths = [write("a/index.md", "one"), write("b/index.md", "two")]
    assert texts(*paths) == {paths[0].as_posix(): "one", paths[1].as_posix(): "two"}


def test_a_share_of_the_files_keeps_its_ids_in_another_process(write, tmp_path):
    paths = [write("a/owl.txt", "hoot"), write("b/wren.txt", "trill")]
    source = read_documents(tmp_path)
    assert source.files == paths
    share = pickle.loads(pickle.dumps(source.only(paths[1:])))
    assert [document.id for document in share] == ["b/wren"]


@pytest.mark.usefixtures("symbolic_links")
def test_an_index_or_a_loop_inside_the_folder_is_passed_over(write, tmp_path):
    from ir_lm.formats.io.index_names import MANIFEST_NAME

    write("a/owl.txt", "hoot")
    write("wren.txt", "trill")
    write(f"index/{MANIFEST_NAME}", "{}")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert set(texts(tmp_path)) == {"a/owl", "wren"}


def test_progress_adds_up_to_the_stored_bytes(write, monkeypatch):
    seen = Counter()

    @contextmanager
    def task(description, total):
        seen["total"] = total
        yield lambda amount: seen.update(done=amount)

    monkeypatch.setattr(progress, "task", task)
    data = gzip.compress(b"d1\tone\n" * 999)
    texts(write("a.tsv.gz", data), write("b.tsv", "d2\ttwo"))
    assert seen["done"] == seen["total"] == len(data) + 6


TWO_PAGES = tarred({"a.txt": b"one", "b.txt": b"two"})


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tar", TWO_PAGES[:1024], "damaged or cut short"),
        ("a.tar", TWO_PAGES[:1030] + b"?" + TWO_PAGES[1031:], "damaged or cut short"),
        ("a.tar", TWO_PAGES * 2, "data after its end"),
        ("a.tgz", gzip.compress(TWO_PAGES)[:-4], "damaged or cut short"),
        ("a.zip", zipped(NOTES)[:-30], "damaged or cut short"),
        ("a.zip", zipped({"b": zipped({"c": zipped({"d": zipped(BEIR)})})}), "nested more than 3"),
        ("a.xlsx", zipped({"xl/workbook.xml": b"<p>x"}), "convert it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused(name, content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(name, content)


def test_a_missing_path_or_empty_folder_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read_documents(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no files"):
        read_documents(tmp_path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_page_in_another_encoding_is_one_broken_record(encoding, write, caplog):
    folder = write("box/good.txt", "fine").parent
    write("box/old.txt", "café au lait".encode(encoding))
    with pytest.raises(InputError, match="skip_broken=True"):
        list(read_documents(folder))
    assert [page.id for page in read_documents(folder, skip_broken=True)] == ["good"]
    assert "old.txt" in caplog.text
    assert "holding no documents" not in caplog.text


@pytest.mark.parametrize(("name", "content"), [("a.zip", b"PK\3\4cut"), ("a.gz", b"\x1f\x8b\x08")])
def test_a_damaged_download_can_be_excluded(name, content, write):
    folder = write("box/good.txt", "fine").parent
    write(f"box/{name}", content)
    with pytest.raises(InputError, match="exclude='PATTERN'"):
        list(read_documents(folder))
    assert [page.id for page in read_documents(folder, exclude=[name])] == ["good"]
