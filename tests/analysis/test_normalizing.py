"""Long runs of combining marks give Python's own normal forms, without its quadratic work."""

import random
import sys
import unicodedata
from itertools import pairwise

import pytest

from ir_lm import Index, NgramModel
from ir_lm.analysis import words

CHARACTERS = [chr(code) for code in range(sys.maxunicode // 8)]
MARKS = [it for it in CHARACTERS if unicodedata.combining(unicodedata.normalize("NFKD", it)[0])]


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_the_normal_forms_are_pythons(form):
    draw = random.Random(form)
    others = "aeệᾷİ가\u1100\u1161カｶ\u034f\u0bc6\u0bbe\u0378 "
    for _ in range(50):
        marks = draw.sample(MARKS, 5) + list("\u0301\u0323\u0344\u0345\u0f73\uff9e")
        runs = [
            draw.choice(others) + "".join(draw.choices(marks, k=size)) for size in range(0, 90, 9)
        ]
        text = "".join(runs)
        assert words.normalize(form, text) == unicodedata.normalize(form, text)


@pytest.fixture
def disorder(monkeypatch):
    """For each call, how often Python was handed a mark that it had to move back."""
    normalize = unicodedata.normalize
    counts = []

    def counting(form, text):
        apart = "NFKD" if "K" in form else "NFD"
        decomposed = "".join(normalize(apart, character) for character in text)
        classes = map(unicodedata.combining, decomposed)
        counts.append(sum(first > second > 0 for first, second in pairwise(classes)))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", counting)
    return counts


def test_every_mark_is_put_in_order_first(disorder):
    words.normalize("NFKC", "a" + "".join(f"\u0345{mark}\u0334" for mark in MARKS))
    assert max(disorder) == 0


@pytest.mark.parametrize("language", ["en", "tr"])
@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0f73", "\u0301\uff9e", "\u0301\u200d\u0323"])
def test_no_use_of_a_text_leaves_the_ordering_to_python(disorder, language, marks):
    word = "x" + marks * 200
    index = Index.build({"a": f"sea {word}"}, language=language, stopwords=[f"y{word}"])
    (hit,) = index.search(word)
    assert "[" in hit.snippet.marked("[", "]")
    index.suggest(f"sea {word}")
    NgramModel.train([f"sea {word}"], order=2, language=language)
    assert max(disorder) <= 1
