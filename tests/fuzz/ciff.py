"""Mutates CIFF files; each must import or raise our own error.

Run with bounds checks, and a cache of its own so that the checked kernels are not kept:

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python -m tests.fuzz.ciff SECONDS
"""

import logging
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from ir_lm import Index
from ir_lm.errors import InputError
from ir_lm.integrations.ciff import export_ciff, import_ciff


def varint(value):
    low, rest = value & 0x7F, value >> 7
    return bytes([low | 0x80]) + varint(rest) if rest else bytes([low])


def sized(message):
    return varint(len(message)) + message


def sample(folder):
    documents = {"a": "one two two", "b": "two " * 200, "é": "", "d": "three one"}
    export_ciff(Index.build(documents, stopwords="none"), folder / "sample.ciff")
    return (folder / "sample.ciff").read_bytes()


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = rng.randrange(len(data)), rng.randrange(len(data))
        extreme = varint(2 ** rng.choice([7, 14, 31, 32, 62, 63, 64]) - rng.randrange(2))
        new = rng.choice(
            [rng.randbytes(1), bytes([rng.randrange(40)]), extreme, data[other:][:9], b""]
        )
        data[at : at + rng.choice([0, 1, 1, 1, len(new)])] = new
    return bytes(data)


def check(data, folder):
    """Whether it imported. If it did, the index must work and export again."""
    (folder / "mutated.ciff").write_bytes(data)
    try:
        index = import_ciff(folder / "mutated.ciff", threads=1)
    except InputError:
        return False
    assert set(index.search(["two", "one"]).ids) <= set(index.ids())
    export_ciff(index, folder / "again.ciff")
    return True


if __name__ == "__main__":
    logging.disable()
    with TemporaryDirectory() as name:
        rng, data, outcomes = random.Random(), sample(Path(name)), []
        check(data, Path(name))
        end = time.monotonic() + float(sys.argv[1])
        while time.monotonic() < end:
            outcomes.append(check(mutated(data, rng), Path(name)))
        print(f"{len(outcomes):,} files, {sum(outcomes):,} imported, no other error")
