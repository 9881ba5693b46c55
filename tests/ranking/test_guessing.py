"""A first threshold: guessed on every eighth block for a large k, and known for a small one."""

import random
from itertools import product

import pytest

from ir_lm import Dirichlet, Index, JelinekMercer
from ir_lm.storage.segment.postings import inversion
from tests.naive import results

BLOCK, BLOCKS, LENGTH = 256, 56, 30
COUNTS = {
    "spread evenly": lambda sampled, chance: chance.randrange(25),
    "all in the sample": lambda sampled, chance: chance.randrange(25) if sampled else 1,
    "none in the sample": lambda sampled, chance: 0 if sampled else chance.randrange(25),
    "too few in all": lambda sampled, chance: int(sampled and chance.random() < 0.2),
    "all tied": lambda sampled, chance: 2,
}


@pytest.mark.parametrize("layout", COUNTS)
@pytest.mark.parametrize("segments", [1, 3])
def test_the_results_are_those_of_exhaustive_search(layout, segments, monkeypatch):
    monkeypatch.setattr(inversion, "_offset_bits", lambda lengths: 8)
    chance, documents = random.Random(0), []
    for number in range(BLOCK * BLOCKS):
        count = COUNTS[layout](number // BLOCK % 8 == 4, chance)
        documents.append((f"d{number}", ["x"] * count + chance.choices("abc", k=LENGTH - count)))
    size = BLOCK * -(-BLOCKS // segments)
    index = Index.build(documents[:size])
    for start in range(size, len(documents), size):
        index.add(documents[start : start + size])
    for model in (Dirichlet(), JelinekMercer()):
        for query, k in [("x", 1000), ("x a", 1000), ("x x a b", 200)]:
            exhaustive = index.search(query, model, k, exhaustive=True)
            assert results(index.search(query, model, k)) == results(exhaustive)


def test_a_first_threshold_from_the_skip_lists_loses_no_result(monkeypatch):
    monkeypatch.setattr(inversion, "_offset_bits", lambda lengths: 8)
    chance = random.Random(0)
    # The short documents fill blocks of one length, and the long ones blocks of many.
    lengths = [4] * (BLOCK * 6) + [chance.randrange(5, 60) for _ in range(BLOCK * 7)]
    words = [chance.choices("abxy", [50, 30, 2, 0.1], k=length) for length in lengths]
    index = Index.build([(f"d{number}", own) for number, own in enumerate(words)])
    for model in ("dirichlet:mu=5", "jm", "absolute", "bm25"):
        for query, k in product(["a", "x", "y", "x x y a"], [1, 2, 3]):
            exhaustive = index.search(query, model, k + 1, exhaustive=True)
            assert results(index.search(query, model, k)) == results(exhaustive[:k])
            best, *others = exhaustive.ids
            assert index.search(query, model, k, ids=others).ids == others
            run = index.search_many({best: query}, model, k, exclude_own_id=True)
            assert run[best].ids == others
