"""Whatever a release saved opens whole, and gives the answers that it gave in that release."""

import json
import tarfile
from pathlib import Path

import pytest

from ir_lm import Index
from ir_lm.storage.files.manifest import FORMAT_VERSION
from tests.released.recording import answers_of

MODELS = ["ngram.lm", "variable.lm", "unigram.lm", "grammar.lm"]
INDEXES = {
    1: ["default", "minimal"],
    2: ["default", "minimal", "abridged", "passages", "vectors", "folder"],
}


def unpack(version, folder):
    with tarfile.open(Path(__file__).with_name(f"recorded-{version}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "answers.json").read_text(encoding="utf-8"))


def assert_answers(path, version, recorded):
    found = answers_of(path, version)
    assert found.keys() == recorded.keys()
    for question, answer in recorded.items():
        assert found[question] == pytest.approx(answer), question


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_answers_as_it_did_before_and_after_it_is_compacted(version, tmp_path):
    recorded = unpack(version, tmp_path)
    assert recorded.keys() == {*INDEXES[version], *MODELS}
    for name, answers in recorded.items():
        assert_answers(tmp_path / name, version, answers)
    for name in INDEXES[version]:
        index = Index.open(tmp_path / name)
        assert index.info()["format_version"] == version
        index.verify()
        index.compact()
        assert {each.data.version for each in index.snapshot.segments} == {FORMAT_VERSION}
        assert_answers(tmp_path / name, version, recorded[name])


def test_the_record_of_a_folder_still_tells_what_has_changed(tmp_path):
    unpack(2, tmp_path)
    index = Index.open(tmp_path / "folder")
    assert index.sync(tmp_path / "notes") == (0, 0, 0, 2)
    (tmp_path / "notes" / "orbits.txt").unlink()
    index.sync(tmp_path / "notes")
    assert index.ids() == ["café"]
