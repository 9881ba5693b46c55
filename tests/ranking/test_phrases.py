import random

import pytest

from ir_lm import Index
from ir_lm.ranking.scorer import phrases
from tests.naive import results


@pytest.fixture(scope="module")
def index():
    chance = random.Random(0)

    def record(number):
        title, text = (
            chance.choices(["x", "y", "z", "the", "w"], k=chance.randrange(n)) for n in (4, 40)
        )
        return {"id": number, "title": " ".join(title), "text": " ".join(text), "shelf": number % 3}

    index = Index.build([record(number) for number in range(1500)])
    index.add([record(number) for number in range(1400, 1600)], duplicates="replace")
    index.add({"rare": "x unique y"})
    return index


@pytest.mark.parametrize("model", ["auto", "dirichlet", "jm", "absolute", "spud", "bm25"])
@pytest.mark.parametrize("options", [{}, {"where": {"shelf": 1}}, {"exclude_own_id": True}])
def test_the_short_cut_equals_the_general_way(index, model, options, monkeypatch):
    chance = random.Random(1)
    words = ["x", "x", "y", "z", "the", "unique", "nowhere"]
    queries = {n: '"{}"'.format(" ".join(chance.choices(words, k=1 + n % 5))) for n in range(80)}
    queries |= {"mixed": '"x y" z', "rare": '"x unique"'}
    general = index.search_many(queries, model, 50, operators=True, exhaustive=True, **options)

    taken, scored = [], phrases.PhraseTotals
    monkeypatch.setattr(phrases, "PhraseTotals", lambda *given: taken.append(1) or scored(*given))
    monkeypatch.setattr(phrases, "_MATCHES_AT_ONCE", 5000)
    short = index.search_many(queries, model, 50, operators=True, **options)
    assert len(taken) > 40
    for name, hits in general.items():
        assert results(short[name]) == results(hits), hits.query
        assert short[name].notice == hits.notice


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("documents", [[], {"a": ""}])
def test_an_index_without_words_has_no_phrase(documents):
    run = Index.build(documents).search_many(['"x y"', '"y z"'], operators=True)
    assert [hits.ids for hits in run.values()] == [[], []]
