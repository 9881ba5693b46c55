import zipfile
from pathlib import Path

import pytest

from ir_lm import InputError, read_documents

FILES = ["a.md", "drafts/b.md", "drafts/x/c.md", "s/drafts/d.md", "s/drafts.md", "s/old.md/e.txt"]


@pytest.fixture(autouse=True)
def _sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile("f.zip", "w") as archive:
        for name in FILES:
            archive.writestr(name, "owl")
    with zipfile.ZipFile("f.zip") as archive:
        archive.extractall("f")


def names(*sources, **options):
    return {page.id.rpartition("/")[2] for page in read_documents(*sources, **options)}


@pytest.mark.parametrize("source", ["f", "f.zip"])
@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("drafts", "b c d"),
        ("drafts/", "b c d"),
        ("dr*s/", "b c d"),
        ("drafts/*", "b c"),
        ("./drafts", "b c"),
        ("./drafts/*", "b c"),
        ("s/drafts", "d"),
        ("*/drafts", "d"),
        ("./a.md", "a"),
        ("d.md", "d"),
        ("*.md", "a b c d drafts"),
    ],
)
def test_what_a_pattern_matches(source, pattern, matched, caplog):
    assert names(source, include=pattern) == set(matched.split())
    assert names(source, exclude=pattern) == names(source) - set(matched.split())
    assert "matches nothing" not in caplog.text


@pytest.mark.parametrize("source", ["f", "f.zip"])
@pytest.mark.parametrize("pattern", ["draft", "a.md/", "./d.md", "/drafts", ""])
def test_a_pattern_that_matches_nothing_is_named(source, pattern, caplog):
    assert len(names(source, exclude=[pattern, "*.txt"])) == 5
    assert caplog.text.count("matches nothing") == 1
    assert f"exclude={pattern!r} matches nothing in {source}" in caplog.text


def test_a_pattern_that_starts_outside_the_folder_is_corrected(caplog):
    names("f", exclude="f/drafts/*")
    assert "starts inside the folder, as in exclude='drafts/*'" in caplog.text
    with pytest.raises(InputError, match="no files to read"):
        names("f", include=str(Path("f/s").absolute()))
    assert "as in include='s'" in caplog.text


def test_one_match_in_any_folder_will_do_even_if_it_is_never_read(caplog):
    Path("f/s/.git").mkdir()
    names("f/drafts", "f/s", exclude=["x", ".git"])
    assert "matches nothing" not in caplog.text


def test_a_pattern_says_that_it_leaves_named_files_alone(caplog):
    assert names("f/a.md", exclude="*.md") == {"a"}
    assert "exclude='*.md' does nothing" in caplog.text
