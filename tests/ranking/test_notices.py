from ir_lm import Index

INDEX = Index.build([{"id": "1", "text": "an oil well", "kind": "a"}, {"id": "2", "text": "oil"}])


def test_unknown_words_are_named_as_typed():
    hits = INDEX.search("oil Senators online")
    assert hits.notice == "not in the collection, so left out: Senators, online"
    assert hits.unknown_terms == ("senat", "onlin")


def test_a_filter_that_leaves_nothing_is_named():
    assert "filters leave no" in INDEX.search("oil", where={"kind": "A"}).notice
    assert "filters leave no" in INDEX.search("well -oil", operators=True).notice
    assert INDEX.search("oil", where={"kind": "a"}).notice is None


def test_a_noun_that_is_also_an_adverb_is_searched():
    assert INDEX.search("well").ids == ["1"]
