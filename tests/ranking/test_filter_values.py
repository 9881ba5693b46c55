"""Filters on values that a double or a facet cannot hold: large integers, long texts, vectors."""

import operator
import random
from fractions import Fraction

import numpy as np
import pytest

from ir_lm import Dirichlet, Document, Index, Prior
from ir_lm.storage.segment import metadata

SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


@pytest.fixture(params=["summarised", "in full", "mixed", "merged"])
def build(request, monkeypatch):
    """Makes an index of values under the key `x`. Format 1 lists every value in full."""

    def build(values):
        documents = [Document(str(n), {"text": "word"}, {"x": x}) for n, x in enumerate(values)]
        with monkeypatch.context() as patch:
            if request.param != "summarised":
                patch.setattr(metadata.facets, "_LONGEST_TEXT", 10**9)
                patch.setattr(metadata.values, "_LONGEST_NUMBER_LIST", 10**9)
            index = Index.build(documents[::2])
            if request.param == "in full":
                index.add(documents[1::2])
        if request.param != "in full":
            index.add(documents[1::2])
        if request.param == "merged":
            index.compact()
        assert [index.document(str(n)).metadata["x"] for n in range(len(values))] == values
        return index

    return build


def found(index, where):
    return sorted(map(int, index.search("word", k=1000, where=where).ids))


def places(values, test):
    return [n for n, value in enumerate(values) if test(value)]


@pytest.mark.parametrize("centre", [2**53, -(2**53), 1_700_000_000_000_000_000, 2**64, 10**30])
def test_large_numbers_are_compared_exactly(build, centre):
    integers = list(range(centre - 2, centre + 3))
    values = [*integers, *map(str, integers), float(centre), f"{centre}.5", f"{centre + 1}.0", 0.5]
    index = build(values)
    for bound in [*integers, float(centre)]:
        for sign, compare in SIGNS.items():
            right = [n for n, value in enumerate(values) if compare(Fraction(value), bound)]
            assert found(index, {"x": {sign: bound}}) == right
            assert found(index, f"x{sign}{int(bound)}") == right
        equal = [n for n, value in enumerate(values) if Fraction(value) == bound]
        assert found(index, {"x": bound}) == found(index, f"x={int(bound)}") == equal


def test_an_exponent_spells_a_double_unless_it_has_more_digits(build):
    index = build([1e23, 1_700_000_000_000_000_001, 1_700_000_000_000_000_002])
    assert found(index, "x=1e23") == found(index, "x>=1e23") == [0]
    assert found(index, "x>1.700000000000000001e18") == [0, 2]
    assert found(index, "x<1e99999999999999999999") == [0, 1, 2]


def test_large_integers_from_a_csv_file(tmp_path):
    rows = [f"{n},word,{1_800_000_000_000_000_000 + n}\n" for n in range(4)]
    (tmp_path / "log.csv").write_text("id,text,time\n" + "".join(rows))
    index = Index.build(tmp_path / "log.csv")
    assert found(index, ["time>1800000000000000000", "time<=1800000000000000002"]) == [1, 2]


def test_long_texts(build):
    stem = "m\0\n" * 200
    texts = [stem + "a", stem + "b", stem, "m", "z", "2021-05-01 " + "log " * 100, ""]
    index = build(texts)
    for text in [*texts, stem + "c"]:
        assert found(index, {"x": text}) == places(texts, text.__eq__)
        for sign, compare in SIGNS.items():
            right = [n for n, own in enumerate(texts) if compare(own, text)]
            assert found(index, {"x": {sign: text}}) == right
    assert found(index, "x>2020") == found(index, {"x": 2021}) == [5]


def test_vectors(build):
    chance = random.Random(0)
    lists = [[chance.randrange(400) / 4 for _ in range(size)] for size in (2, 32, 33, 40, 90) * 3]
    index = build([*lists[:-1], [lists[-1][:50], None, lists[-1][50:]]])
    for low in [chance.randrange(400) / 4 for _ in range(20)]:
        equal = [n for n, own in enumerate(lists) if low in own]
        assert found(index, {"x": low}) == found(index, f"x={low}") == equal
        within = [n for n, own in enumerate(lists) if any(low < x <= low + 1 for x in own)]
        assert found(index, {"x": {">": low, "<=": low + 1}}) == within
    assert found(index, {"x": {"<": "1"}}) == places(lists, lambda own: min(own) < 1)
    assert found(index, {"x": ["", "vector", True]}) == []
    greatest = {str(n): max(own) for n, own in enumerate(lists)}
    by_key, by_table = (index.search("word", with_prior(by), k=20) for by in ("x", greatest))
    assert by_key.scores.tolist() == by_table.scores.tolist()


def with_prior(by):
    return Dirichlet() >> Prior(by)


def test_bulky_values_cost_few_facets():
    vectors = np.random.default_rng(0).random((20, 384))
    index = Index.build(
        {"id": n, "text": "word", "vector": vector, "raw": f"{n} " * 5000}
        for n, vector in enumerate(vectors)
    )
    assert index.snapshot.segments[0].data.size_of("facets_text") < 20 * 150
