import json

import pytest

from ir_lm.formats.documents.source import read_documents


@pytest.mark.parametrize(
    ("raw", "clean", "fields"),
    [
        ("cacm", "cacm", ["title", "text", "author", "keywords"]),
        ("cisi", "cisi", ["title", "text"]),
        ("cranfield", "cranfield", ["title", "text"]),
        ("vaswani", "vaswani", []),
        ("scifact", "scifact", []),
        ("nfcorpus", "nfcorpus", []),
    ],
)
def test_a_distributed_folder_holds_the_words_of_its_clean_copy(raw, clean, fields, real_data):
    with (real_data / "clean" / clean / "corpus.jsonl").open(encoding="utf-8") as lines:
        expected = {each["id"]: sorted(each["contents"].split()) for each in map(json.loads, lines)}
    documents = read_documents(real_data / "raw" / raw, text_fields=fields)
    assert {each.id: sorted(each.text.split()) for each in documents} == expected


def test_the_html_edition_of_cacm_has_the_ids_that_are_judged(real_data):
    documents = read_documents(real_data / "raw" / "cacm-anserini")
    assert sorted(each.id for each in documents) == [f"CACM-{n:04}" for n in range(1, 3205)]
