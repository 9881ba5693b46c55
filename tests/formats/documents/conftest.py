import pytest

from ir_lm.formats.documents.source import read_documents
from ir_lm.formats.io import sources


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """Writes a file and reads it as (id, fields, metadata) triples."""

    def read(name, content, **options):
        documents = read_documents(write(name, content), **options)
        return [(each.id, each.fields, each.metadata) for each in documents]

    return read


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Puts block boundaries inside records, characters and line ends."""
    monkeypatch.setattr(sources, "FIRST_BLOCK_BYTES", 401)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 7)
