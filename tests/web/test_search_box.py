"""The search box's features over HTTP."""

import pytest
from fastapi.testclient import TestClient

from ir_lm import Index
from ir_lm.web.app import create_app


@pytest.fixture(scope="module")
def ask():
    index = Index.build({"a": "Mercury in New York", "b": "The planet Mercury"})
    app = create_app(index, synonyms=[["nyc", "new york"]])
    client = TestClient(app, base_url="http://localhost")
    return lambda route, **values: client.get(f"/api/{route}", params=values).json()


def test_a_correction_is_offered_when_asked_for_and_never_applied(ask):
    query = {"q": "Mercurry NOT plnet", "operators": "lenient"}
    assert ask("results", **query)["correction"] is None
    answer = ask("results", **query, correction=True)
    assert (answer["correction"], answer["hits"]) == ("Mercury NOT planet", [])


def test_the_servers_synonyms_are_searched_and_marked(ask):
    assert [hit["id"] for hit in ask("search", q="nyc")] == ["a"]
    assert ask("search", q="nyc", operators=True) == []
    marked = ask("highlight", q="merc* nyc", id="a", operators="lenient")
    assert marked["text"]["highlights"] == [[0, 7], [11, 14], [15, 19]]


def test_a_long_lenient_query_is_answered_and_an_unknown_syntax_is_not(ask):
    assert len(ask("search", q="+planet (" * 1000, operators="lenient")) == 1
    assert "true, false or lenient" in ask("search", q="x", operators="loose")["error"]
