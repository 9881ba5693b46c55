"""Tokens that do not fit in 16 bits are found as any others are."""

import random

import numpy as np
import pytest

from ir_lm import Index
from ir_lm.analysis.tokens import MAX_TERMS, token_of
from ir_lm.storage.segment.token_codes import FIRST_JOINED, FIRST_RARE, SAME_NUMBERS, encode_tokens

EDGES = [0, 1, FIRST_RARE - 1, FIRST_RARE, 2**16, MAX_TERMS - 1, token_of(1, 2), 2**32 - 1]


@pytest.mark.parametrize("size", [0, 1, 255, 256, 257, 1000])
@pytest.mark.parametrize("choices", [EDGES, EDGES[3:6], EDGES[6:]])
def test_the_codes_give_back_the_tokens(size, choices):
    tokens = random.Random(size).choices(choices, k=size)
    encoded = encode_tokens(np.array(tokens, np.uint32), SAME_NUMBERS, in_place=True)
    codes, starts, escaped = (array.tolist() for array in encoded)
    decoded = [
        code if code < FIRST_RARE else escaped[starts[index // 256] + code % 256]
        for index, code in enumerate(codes)
    ]
    assert decoded == tokens
    assert [code >= FIRST_JOINED for code in codes] == [token >= MAX_TERMS for token in tokens]
    assert encoded.escapes_agree()
    assert not encoded._replace(escaped=np.append(encoded.escaped, 0)).escapes_agree()


def test_the_rarest_terms_of_a_large_vocabulary_have_their_places():
    texts = {str(n): [f"w{word}" for word in range(100 * n, 100 * n + 100)] for n in range(700)}
    texts["last"] = ["w5", "w69998", "w69999", "w5", "new", "w69998"]
    index = Index.build(texts, stemmer="none", splitting="plain")
    assert len(index.snapshot.segments[0].forward_index.escaped) > 4000
    for _ in range(2):
        index.verify()
        assert sorted(index.search('"w69998 w69999"', operators=True).ids) == ["699", "last"]
        assert index.search('"w69001 w69002 w69003"', operators=True).ids == ["690"]
        assert index.search('"w69002 w69001"', operators=True).ids == []
        assert index.search('"w5 new w69998"', operators=True).ids == ["last"]
        assert index.search("#od2(w69500 w69502)", operators=True).ids == ["695"]
        index.add({"more": ["w1"]}, duplicates="replace")
        index.compact()
