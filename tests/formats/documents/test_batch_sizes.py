"""Batches stay at a few megabytes, wherever the bulk of the documents is."""

import json

import numpy as np
import pytest

from ir_lm import Document
from ir_lm.formats.documents.batches import BATCH_SIZE
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.source import as_batches
from ir_lm.formats.io import frames
from ir_lm.integrations.records import record_batches

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")
pd = pytest.importorskip("pandas")

# Small rows come first, so that a size guessed from them is wrong.
VALUES = ["x"] * 3000 + ["y" * 20_000] * 800
IDS = [f"d{number}" for number in range(len(VALUES))]


def records(wrap=str):
    return [{"id": id, "text": "t", "raw": wrap(raw)} for id, raw in zip(IDS, VALUES, strict=True)]


def table(raw):
    return pa.table({"id": IDS, "text": ["t"] * len(IDS), "raw": raw})


def written(path, lines):
    path.write_text("\n".join(lines))
    return path


def as_parquet(path, raw, **options):
    parquet.write_table(table(raw), path / "a.parquet", **options)
    return path / "a.parquet"


def categorical():
    return pa.array(VALUES).dictionary_encode()


SOURCES = {
    "jsonl": lambda path: written(path / "a.jsonl", map(json.dumps, records())),
    "csv": lambda path: written(
        path / "a.csv", ["id,text,raw", *(",".join(row.values()) for row in records())]
    ),
    "dicts": lambda _: records(),
    "nested": lambda _: records(lambda raw: {"a": [{"b": [raw]}]}),
    "arrays": lambda _: records(lambda raw: np.array([raw])),
    "documents": lambda _: [Document(row["id"], {"text": "t"}, row) for row in records()],
    "frame": lambda _: pd.DataFrame(records()),
    "table": lambda _: table(VALUES),
    "categorical table": lambda _: table(categorical()),
    "views": lambda _: table(pa.array(VALUES, pa.string_view())),
    "lists": lambda _: table(pa.ListArray.from_arrays(range(len(IDS) + 1), categorical())),
    "parquet": lambda path: as_parquet(path, VALUES),
    "plain parquet": lambda path: as_parquet(path, VALUES, use_dictionary=False),
    "categorical parquet": lambda path: as_parquet(path, categorical(), row_group_size=3500),
}


def check(batches):
    batches = list(batches)
    assert [id for batch in batches for id in batch.ids] == IDS
    bulk = [sum(str(row["raw"]).count("y") for row in batch.metadata) for batch in batches]
    assert sum(bulk) == 800 * 20_000
    assert max(bulk) < 2 * BATCH_SIZE


@pytest.mark.parametrize("source", SOURCES)
def test_metadata_counts_towards_a_batch(tmp_path, source):
    check(as_batches(SOURCES[source](tmp_path)))


def test_nested_values_count_in_another_librarys_records():
    check(record_batches(records(lambda raw: [raw]), KeyRules(), "document"))


def test_parquet_is_decoded_in_pieces_that_are_neither_large_nor_single_rows(tmp_path):
    file = parquet.ParquetFile(as_parquet(tmp_path, VALUES))
    sizes = [piece.nbytes for piece in frames._decoded_rows(file)]
    assert max(sizes) < 3 * BATCH_SIZE
    assert len(sizes) < len(IDS) / 30
