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


def test_include_and_exclude(pack):
    assert list(texts(pack(NOTES), include="birds/*", exclude=["*.gz"])) == ["birds/owl"]


def test_pages_that_differ_only_in_suffix_stay_apart(pack):
    assert sorted(texts(pack({"a.md": b"one", "a.txt": b"two"})).values()) == ["one", "two"]


def test_a_faulty_file_is_named_with_a_way_round(pack):
    with pytest.raises(InputError, match=r"costs\.csv, line 2: found no text.*exclude="):
        texts(pack(NOTES | {"costs.csv": b"id,sum\n1,2\n"}))


def test_utf16_in_a_folder_is_not_skipped_as_binary(pack):
    with pytest.raises(InputError, match=r"wide.*encoding="):
        texts(pack(NOTES | {"wide": "owl".encode("utf-16")}))


def test_files_of_one_name_in_several_sources_stay_apart(write):
    paths = [write("a/index.md", "one"), write("b/index.md", "two")]
    assert texts(*paths) == {str(paths[0]): "one", str(paths[1]): "two"}


def test_a_share_of_the_files_keeps_its_ids_in_another_process(write, tmp_path):
    paths = [write("a/owl.txt", "hoot"), write("b/wren.txt", "trill")]
    source = read_documents(tmp_path)
    assert source.files == paths
    share = pickle.loads(pickle.dumps(source.only(paths[1:])))
    assert [document.id for document in share] == ["b/wren"]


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
        ("a.docx", zipped({"word/document.xml": b"<p>x"}), "convert it"),
        ("paper", b"%PDF-1.4 text", "convert it"),
        ("old.Z", b"\x1f\x9d\x90abc", "gunzip"),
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
