"""Chunks of stored documents: reading one document costs about its own size."""

import pytest

from ir_lm import Document, Index
from ir_lm.storage.segment.stored_text import STORED_TEXT

HUGE = {
    "text": Document("huge", {"text": "word " * 20_000}),
    "tokens": Document("huge", {"text": ["w" * 1000] * 100}),
    "metadata": Document("huge", {"text": "word"}, {"raw": {"parts": ["w" * 100_000]}}),
}


@pytest.mark.parametrize("place", [0, 1, 150, 300])
@pytest.mark.parametrize("kind", HUGE)
def test_a_huge_document_has_a_chunk_of_its_own(kind, place):
    documents = [Document(str(n), {"text": f"note {n}"}) for n in range(300)]
    documents.insert(place, HUGE[kind])
    index = Index.build(documents)
    reader = index.snapshot.segments[0].reader(STORED_TEXT)
    costly = [number for number in range(301) if reader.bytes_to_read(number) > 20_000]
    assert reader.rows[costly].tolist() == [place]
    assert list(index.documents()) == documents


def test_a_subclass_of_str_is_stored_as_text():
    class Word(str):
        __slots__ = ()

    index = Index.build([Document("a", {"text": [Word("tide")]}, {"tags": [Word("sea")]})])
    assert index.document("a") == Document("a", {"text": ["tide"]}, {"tags": ["sea"]})
