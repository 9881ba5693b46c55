"""Every packed number is taken up to its limit, and refused past it with nothing changed."""

import numpy as np
import pytest

from ir_lm import RM3, Document, Index
from ir_lm.errors import InputError
from ir_lm.integrations.ciff import export_ciff
from ir_lm.storage.reader.places import find_places
from ir_lm.strings import Strings


def words(count):
    return {"long": "word " * count, "short": "word"}


def documents(count):
    return {str(number): "word" for number in range(count)}


def fields(count):
    return [Document("wide", {f"field{number}": "word" for number in range(count)})]


@pytest.mark.parametrize(
    ("limit", "make", "most", "what"),
    [
        ("limits.MAX_SEGMENT_POSITIONS", words, 4, "words in one segment"),
        ("limits.MAX_DOCUMENT_POSITIONS", words, 5, "words in one document"),
        ("limits.MAX_DOCUMENT_POSITIONS", fields, 5, "words in one document"),
        ("limits.MAX_COLUMNS", fields, 5, "text fields"),
        ("writer.assembly.MAX_DOCUMENTS", documents, 5, "documents in one segment"),
    ],
)
def test_what_a_segment_holds(monkeypatch, limit, make, most, what):
    monkeypatch.setattr(f"ir_lm.storage.{limit}", 5)
    index = Index.build(make(most))
    before = index.search("word")
    with pytest.raises(InputError, match=f"6 {what} are over the limit of 5"):
        index.add(make(most + 1), duplicates="replace")
    assert not index.refresh()
    assert index.search("word") == before


def test_the_terms_that_a_token_can_number(monkeypatch):
    monkeypatch.setattr("ir_lm.storage.writer.assembly.MAX_TERMS", 3)
    assert len(Index.build({"a": "oak elm"})) == 1
    with pytest.raises(InputError, match="4 terms in one segment"):
        Index.build({"a": "oak elm ash"})


@pytest.mark.parametrize(
    ("module", "use", "what"),
    [
        ("storage.reader.matrix", lambda index, _: index.count_matrix(), "documents in one matrix"),
        (
            "storage.reader.document_terms",
            lambda index, _: index.search("word", RM3()),
            "term counts",
        ),
        ("integrations.ciff.writer", export_ciff, "bytes in one postings list"),
    ],
)
def test_numbers_that_leave_the_index_in_32_bits(monkeypatch, tmp_path, module, use, what):
    index = Index.build(documents(3))
    monkeypatch.setattr(f"ir_lm.{module}.MAX_INT32", 2)
    with pytest.raises(InputError, match=what):
        use(index, tmp_path / "out.ciff")
    assert not list(tmp_path.iterdir())


def test_the_documents_that_places_tell_apart(monkeypatch):
    monkeypatch.setattr("ir_lm.storage.reader.places.MAX_DOCUMENTS_AT_ONCE", 2)
    snapshot = Index.build(documents(3)).snapshot
    numbers = snapshot.look_up(Strings.of(["word"])).numbers
    assert len(find_places(snapshot, numbers, np.arange(2))[0]) == 2
    with pytest.raises(InputError, match="3 documents at once"):
        find_places(snapshot, numbers, np.arange(3))
