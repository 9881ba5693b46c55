"""A small index with every kind of file, and every way of reading it."""

from ir_lm import RM3, Fields, Index, SequentialDependence
from tests import naive

READINGS = [
    lambda index: naive.results(index.search("red apple")),
    lambda index: [hit.to_dict() for hit in index.search("pear", where="year>1999")],
    lambda index: naive.results(index.search("red apple", SequentialDependence() >> RM3())),
    lambda index: naive.results(index.search("apple", Fields({"title": 1, "text": 1}))),
    lambda index: index.explain("apple", "0"),
    lambda index: list(index.documents()),
    lambda index: index.info(),
]


def small_index(path=None):
    texts = ["red apple " + "apple " * 300, "pear", "the red pear", "", "green apple and pear"]
    rows = [
        {"id": str(number), "title": text[:9], "text": text, "year": 1998 + number}
        for number, text in enumerate(texts)
    ]
    index = Index.build(rows, path)
    index.delete("1")
    return index
