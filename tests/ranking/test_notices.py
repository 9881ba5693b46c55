import pytest

from ir_lm import Index

INDEX = Index.build([{"id": "1", "text": "an oil well", "kind": "a"}, {"id": "2", "text": "oil"}])


def test_unknown_words_are_named_as_typed():
    hits = INDEX.search("oil Senators online")
    assert hits.notice == "not in the collection, so left out: Senators, online"
    assert hits.unknown_terms == ("senat", "onlin")


def test_a_filter_that_leaves_nothing_is_named():
    assert "filters leave no" in INDEX.search("oil", where={"kind": "A"}).notice
    assert "that it excludes" in INDEX.search("well -oil", operators=True).notice
    assert INDEX.search("oil", where={"kind": "a"}).notice is None


def test_a_noun_that_is_also_an_adverb_is_searched():
    assert INDEX.search("well").ids == ["1"]


@pytest.mark.parametrize(
    ("query", "options", "left_out"),
    [
        ("What is The price of Oil", {}, ("What", "is", "The", "of", "price")),
        ("zeppelin oil Zeppelins €", {}, ("zeppelin", "Zeppelins", "€")),
        ('what is oil "Rusty Pipes"', {"operators": True}, ("what", "is", "Rusty Pipes")),
        ("oil #uw8(rusty pipes)", {"operators": True}, ("#uw8(rusty pipes)",)),
        ({"oil": 1, "Pipes": 2}, {}, ("Pipes",)),
        (["oil", "pipe"], {}, ("pipe",)),
    ],
)
def test_whatever_is_left_out_is_named_as_typed(query, options, left_out):
    hits = INDEX.search(query, **options)
    explanation = hits[0].explain()
    assert hits.left_out == explanation.left_out == left_out
    assert hits.to_dicts()[0]["left_out"] == list(left_out)
    assert all(word in hits.notice and word in str(explanation) for word in left_out)
