"""An encoder that needs no model, and a way to read an index's vectors by id."""

import zlib

import numpy as np

from ir_lm.vectors import LENGTH


class Hashing:
    """Sums a random vector for each word and place, so that order counts. It keeps what it saw."""

    def __init__(self, dimensions=6, salt=""):
        self.dimensions, self.salt, self.seen = dimensions, salt, []

    def encode(self, texts):
        self.seen += texts
        return [self.vector(text) for text in texts]

    def vector(self, text):
        total = np.zeros(self.dimensions)
        for place, word in enumerate(text.split()):
            seed = zlib.crc32(f"{self.salt}{word}".encode())
            total += np.sin(seed * np.arange(1, self.dimensions + 1)) / (place + 1)
        return total


def stored_vectors(index):
    """Each document's vector as the index keeps it, to the last bit."""
    ids = index.ids()
    rows = index.snapshot.vectors.gather(index.snapshot.locate(ids))
    return dict(zip(ids, rows.tolist(), strict=True))


def assert_vectors(index, expected):
    found = stored_vectors(index)
    assert found.keys() == expected.keys()
    for id, vector in expected.items():
        direction = np.divide(vector, np.linalg.norm(vector) or 1)
        assert np.abs(np.divide(found[id], LENGTH) - direction).max() < 2e-5, id
