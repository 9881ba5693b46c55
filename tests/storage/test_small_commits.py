"""A commit that changes a few documents works on those alone, and still counts exactly."""

import random
from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest

from ir_lm import Index
from ir_lm.storage.reader import totals
from ir_lm.storage.segment.postings import frequencies
from ir_lm.storage.segment.postings.reader import PostingsReader


def text(rng):
    common = [f"w{int(rng.paretovariate(0.7))}" for _ in range(rng.randrange(9))]
    return " ".join([*common, f"rare{rng.randrange(3000)}", rng.choice(["", "Wi-Fi", "the"])])


def naive_statistics(index):
    counts = index.count_matrix().counts.tocoo()
    df = np.bincount(counts.col)
    cf = np.bincount(counts.col, counts.data).astype(int)

    def rows(keys):
        return sorted([*key, number] for key, number in Counter(keys).items())

    repeated = list(zip(counts.col, counts.data, strict=True))
    return {
        "documents": counts.shape[0],
        "tokens": cf.sum(),
        "postings": df.sum(),
        "vocabulary": len(df),
        "lengths": rows((length,) for length in counts.sum(axis=1)),
        "repeats_by_df": rows((df[term], count) for term, count in repeated if count > 1),
        "repeats_by_cf": rows((cf[term], count) for term, count in repeated if count > 1),
    }


@pytest.mark.parametrize("minimal", [False, True])
def test_statistics_follow_small_commits_without_a_pass_over_the_index(minimal, monkeypatch):
    rng = random.Random(3)
    index = Index.build({f"d{number}": text(rng) for number in range(600)}, minimal=minimal)
    scanned = []
    scan = PostingsReader.tally_without
    monkeypatch.setattr(
        PostingsReader, "tally_without", lambda *it: scanned.append(len(it[1])) or scan(*it)
    )
    monkeypatch.delattr(totals, "measure")
    for step in range(24):
        monkeypatch.setattr(frequencies, "_COPIED_PER_SEARCH", rng.choice([0, 1000]))
        ids = index.ids()
        if step % 3:
            changed = [rng.choice(ids), ids[-1], f"new{step}"]
            index.add({id: text(rng) for id in changed}, duplicates="replace")
        else:
            index.delete(rng.sample(ids, 2))
        found = asdict(index.snapshot.statistics)
        found = {name: np.asarray(value).tolist() for name, value in found.items()}
        assert found == naive_statistics(index)
    index.verify()
    assert minimal or 600 not in scanned
