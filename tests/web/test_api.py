import asyncio
import json
import math
import mimetypes
import shutil
import sys
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import Index, IrLmError
from ir_lm.errors import DamagedError
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.stages import PRESETS, STAGES
from ir_lm.smoothing import MODELS
from ir_lm.storage.segment import chunks

TestClient = pytest.importorskip("fastapi.testclient").TestClient

from fastapi import FastAPI  # noqa: E402

from ir_lm.web import live  # noqa: E402
from ir_lm.web.app import create_app  # noqa: E402


def client_of(index):
    return TestClient(create_app(index), base_url="http://localhost")


@pytest.fixture(scope="module")
def client(folder):
    with client_of(Index.open(folder)) as client:
        yield client


@pytest.mark.parametrize(
    ("asked", "flags"),
    [
        ("", ""),
        ("k=25&model=dirichlet&mu=50", "-k 25 --model dirichlet --mu 50"),
        ("model=dirichlet&mu=auto", "--model dirichlet --mu auto"),
        ("model=jm&lambda=0.2&background=df", "--model jm --lambda 0.2 --background df"),
        ("model=jm+rm3&rm3.terms=5", "--model jm+rm3 --set rm3.terms=5"),
        ("model=bm25%2Brm3", "--model bm25+rm3"),
        ("model=jm:lambda=0.3+rm3:terms=5", "--model jm+rm3 --lambda 0.3 --set rm3.terms=5"),
        ("model=dirichlet:mu=1e+2%2Brm3&terms=5", "--model dirichlet:mu=100+rm3:terms=5"),
        ("preset=best", "--preset best"),
        ("model=rm3:exclude=true", "--model rm3"),
        ("where=subject%3Dearth&where=year>1900", "--where subject=earth --where year>1900"),
        ("like=gulf-stream&like=moon-phases", "--like gulf-stream --like moon-phases"),
        ("relevant=gulf-stream", "--relevant gulf-stream"),
        ("operators=true", "--operators"),
    ],
)
def test_search_gives_what_the_command_prints(client, cli, folder, asked, flags):
    printed = json.loads(cli("search", folder, "ocean wave -moon", "--json", *flags.split()).out)
    assert printed
    assert client.get(f"/api/search?q=ocean+wave+-moon&{asked}").json() == printed
    assert client.get(f"/api/results?q=ocean+wave+-moon&{asked}").json()["hits"] == printed


@given(st.lists(st.text("ab Éé中文ก'🦓-\n", max_size=300), min_size=1, max_size=14), st.data())
def test_snippets_made_together_are_those_made_alone(texts, data):
    index = Index.build({str(at): text for at, text in enumerate(texts)})
    hits = index.search(data.draw(st.sampled_from(texts))[:12], k=14)
    assert hits.to_dicts() == [hit.to_dict() for hit in hits]


def test_the_pages_files_have_their_types_whatever_the_systems_registry_says(folder):
    types = {"/": "text/html", "/static/page.js": "text/javascript"}
    types |= {"/static/page.css": "text/css", "/static/icon.svg": "image/svg+xml"}
    for suffix in (".html", ".js", ".css", ".svg"):
        mimetypes.add_type("text/plain", suffix)
    client = client_of(Index.open(folder))
    for path, expected in types.items():
        assert client.get(path).headers["content-type"].startswith(expected)


def test_results_say_how_the_query_was_read(client):
    results = client.get("/api/results?q=tides+qwxz&model=two-stage+rm3&terms=4").json()
    assert "qwxz" in results["notice"]
    assert results["parameters"]["mu"] > 0
    assert len(results["expansion"]) == 4
    assert results["documents"] == 156


def test_an_explanation_adds_up_to_the_score(client):
    asked = {"q": "ocean tides", "model": "jm+rm3", "like": "moon-phases"}
    best = client.get("/api/search", params=asked).json()[0]
    rows = client.get("/api/explain", params=asked | {"id": best["id"]}).json()["rows"]
    assert sum(row["contribution"] for row in rows) == pytest.approx(best["score"])
    assert client.get("/api/explain?q=tides&model=ml&id=astral").json()["score"] is None


def test_clarity_is_higher_for_one_document_than_for_many(client):
    one, many = (client.get(f"/api/clarity?q=water&documents={n}").json() for n in (1, 50))
    assert one > many > 0


def test_a_language_model_is_the_textbook_one():
    client = client_of(Index.build({"a": "cat cat dog", "b": "dog fish fish fish fish", "c": ""}))
    model = client.get("/api/language-model?id=a&model=dirichlet+rm3&mu=2&n=1").json()
    assert (model["length"], model["distinct_terms"], model["collection_share"]) == (3, 2, 0.4)
    expected = {
        "term": "cat",
        "stem": "cat",
        "count": 2,
        "probability": 2.5 / 5,
        "from_collection": 0.5 / 5,
    }
    assert model["terms"] == [pytest.approx(expected)]
    empty = client.get("/api/language-model?id=c").json()
    assert (empty["collection_share"], empty["terms"]) == (1, [])


def test_documents_and_suggestions(client, attack):
    found = client.get("/api/document", params={"id": f"a/b?c=1&d#{attack}"})
    assert found.json()["fields"]["title"] == f"Markup {attack}"
    assert found.headers["content-type"] == "application/json"
    assert found.headers["x-content-type-options"] == "nosniff"
    assert "gulf stream" in client.get("/api/suggest?q=gulf+st").json()[0].lower()


@pytest.mark.parametrize(
    ("asked", "status", "message"),
    [
        ("search", 400, "q: Field required"),
        ("search?q=a&q=b", 400, "q is given twice"),
        ("search?q=caf%E9", 400, "UTF-8"),
        ("search?q=a&k=0", 400, "k: "),
        ("search?q=a&k=1001", 400, "1000"),
        ("search?q=a&model=nope", 400, "choose from auto, dirichlet"),
        ("search?q=tides&model=ml", 400, "cannot search"),
        ("search?q=a&model=jm&mu=5", 400, "jm has no parameter mu"),
        ("search?q=a&model=dirichlet&mu=nan", 400, "mu must be a number"),
        ("search?q=a&model=neighbours&pool=10000", 400, "neighbours.pool must be"),
        ("search?q=a&model=rm3&terms=0", 400, "rm3.terms must be a whole number"),
        ("search?q=a&model=rm3&terms=0", 400, "at most 300, not 0"),
        ("search?q=a&model=rm3&terms=50000", 400, "at most 300, not 50000"),
        ("search?q=a&model=rm3&query_weight=2", 400, "rm3.query_weight must be"),
        ("search?q=tide&model=bm25+best", 400, "the stage neighbours needs a language model"),
        ("search?q=ocean+tide&model=bm25+bigram", 400, "the stage bigram needs a language model"),
        ("search?q=tide&model=bm25+fields", 400, "the stage fields needs a language model"),
        ("search?q=a&model=rm3&rm3.relevant=astral", 400, "cannot be set"),
        ("search?q=a&model=neighbours:pool=10000", 400, "neighbours.pool must be"),
        ("search?q=a&model=neighbours(pool=10000)", 400, "neighbours.pool must be"),
        ("search?q=a&model=best:pool=10000", 400, "neighbours.pool must be"),
        ("search?q=a&model=neighbours:pool=10000+neighbours", 400, "at most 3,000"),
        ("search?q=a&model=neighbours:pool=10000&preset=best", 400, "at most 3,000"),
        ("search?q=a&model=rm3:relevant=('astral',)", 400, "cannot be set"),
        ("search?q=a&model=prior:by={'astral':1}", 400, "by"),
        ("search?q=a&model=prior&by=5", 400, "unknown prior '5'"),
        (f"search?q=a&model={'+'.join(['rm3'] * 9)}", 400, "stages"),
        (f"search?q={'a' * 50_001}", 400, "50000 characters"),
        (f"search?q={'a' * 2001}&preset=best", 400, "2,000 characters"),
        (f"explain?q={'a' * 2001}&operators=1&id=astral", 400, "2,000 characters"),
        (f"search?q=a{'&like=astral' * 51}", 400, "like may be given at most 50 times"),
        ("search?q=a&where=colour%3Dred", 400, "subject, year"),
        ("search?q=%23combine(a&operators=true", 400, "of the query"),
        ("search?q=&like=nope", 404, "no document 'nope'"),
        ("document?id=nope", 404, "no document 'nope'"),
        ("document?id=astral&size=1", 400, "choose from id"),
        ("language-model?id=astral&model=bm25", 400, "no language model"),
        (f"suggest?q={'a' * 2001}", 400, "limit"),
        ("nope", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_gets_one_short_message(client, asked, status, message):
    response = client.get(f"/api/{asked}")
    assert response.status_code == status
    assert message in response.json()["error"]
    assert len(response.content) < 500


@given(
    st.sampled_from(["results", "explain", "language-model", "suggest", "document"]),
    st.dictionaries(
        st.sampled_from(["q", "id", "k", "mu", "where", "like", "operators", "weights", "by", ""]),
        st.sampled_from(["astral", "1", "1e999", "-1", "true", "year>", "[1]", "{}"])
        | st.text(max_size=9),
        max_size=3,
    ),
    st.sampled_from(["dirichlet", "fields", "prior", "best"]),
)
def test_no_request_is_a_server_error(client, path, given, model):
    needed = {"q": "tides"} | ({} if path == "results" else {"id": "astral"}) | {"model": model}
    assert client.get(f"/api/{path}", params=needed | given).status_code < 500
    assert client.get(f"/api/{path}", params=given).status_code < 500


@pytest.mark.parametrize("model", ["jm", "best", "two-stage+fields+mixture"])
def test_the_model_that_results_name_can_be_asked_for(client, model):
    first = client.get("/api/results", params={"q": "ocean tides", "model": model}).json()
    again = client.get("/api/results", params={"q": "ocean tides", "model": first["model"]}).json()
    assert again["hits"] == first["hits"]


@pytest.mark.parametrize(
    "route", ["search?q=a", "explain?q=a&id=astral", "language-model?id=astral"]
)
@pytest.mark.parametrize("asked", ["model={}", "model=jm+{}", "model={}:mu=3", "preset={}"])
def test_a_request_cannot_import_a_class(client, tmp_path, monkeypatch, route, asked):
    (tmp_path / "not_for_clients.py").write_text("from ir_lm import Dirichlet as Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    response = client.get(f"/api/{route}&{asked.format('not_for_clients.Mine')}")
    assert response.status_code == 400
    assert "unknown" in response.json()["error"]
    assert "not_for_clients" not in sys.modules


def test_messages_spell_a_clients_options_as_in_an_address(client):
    assert "model=dirichlet" in client.get("/api/search?q=a&model=jm&mu=5").json()["error"]
    on_a_thread = client.get("/api/explain?q=a&id=astral&model=jm&mu=5")
    assert "model=dirichlet" in on_a_thread.json()["error"]


@pytest.mark.parametrize("asked", ["search?q=tides", "search?q=a&k=0", "document?id=nope"])
def test_it_answers_alike_when_mounted_in_another_application(client, asked):
    site = FastAPI()
    site.mount("/engine", client.app)
    mounted = TestClient(site, base_url="http://localhost").get(f"/engine/api/{asked}")
    direct = client.get(f"/api/{asked}")
    assert (mounted.status_code, mounted.json()) == (direct.status_code, direct.json())


def test_a_query_of_5000_words_works(client):
    assert client.get("/api/search", params={"q": "ocean tides " * 2500}).json()


@pytest.mark.parametrize("which", ["folder", "minimal_folder"])
def test_the_menu_is_whatever_can_search_the_index(request, which):
    index = Index.open(request.getfixturevalue(which))

    def can_search(name):
        try:
            return bool(index.search("ocean tides", name))
        except IrLmError:
            return False

    client = client_of(index)
    menu = client.get("/api/models").json()
    assert [it["name"] for it in menu] == list(filter(can_search, [*MODELS, *STAGES, *PRESETS]))
    for choice in menu:
        assert client.get("/api/search", params={"q": "tides", "model": choice["name"]}).json()
        for setting in choice["parameters"]:
            least, most = setting["range"] or (-math.inf, math.inf)
            usual = [setting["default"]] if setting["range"] and setting["default"] else []
            assert all(least <= value <= most for value in setting["grid"] + usual)


def test_a_minimal_index_says_what_it_lacks(minimal_folder):
    client = client_of(Index.open(minimal_folder))
    assert client.get("/api/search?q=tides").json()[0].keys() == {"rank", "id", "score"}
    for asked in ("document?id=gulf-stream", "suggest?q=gulf", "search?q=a&where=year>1"):
        assert "minimal" in client.get(f"/api/{asked}").json()["error"]


def test_openapi_describes_every_route(client):
    described = client.get("/openapi.json").json()
    assert {"/api/search", "/api/explain", "/api/document", "/api/suggest"} < {*described["paths"]}
    search = described["paths"]["/api/search"]["get"]
    assert [it["name"] for it in search["parameters"] if it["required"]] == ["q"]
    hit = client.get("/api/search?q=the+tides").json()[0]
    keys = described["components"]["schemas"]["Hit"]["properties"].keys()
    assert keys == hit.keys() | {"document_id", "passage_id"}  # Only passages have those two.
    assert {"Results", "DocumentModel", "Term", "Choice"} < {*described["components"]["schemas"]}


def test_the_next_request_sees_a_commit(tmp_path, caplog):
    writer = Index.build({"old": "tide"}, tmp_path / "index")
    with client_of(Index.open(writer.path)) as client:

        def found():
            return [hit["id"] for hit in client.get("/api/search?q=tide").json()]

        writer.add({"new": "tide"})
        assert found() == ["old", "new"]
        writer.delete("old")
        writer.compact()
        assert found() == ["new"]
        Index.build({"other": "tide"}, writer.path, overwrite=True, stemmer="none")
        assert found() == ["other"]
        assert client.get("/api/search?q=tides").json() == []
        # Windows keeps the folder while its segments are open, but lets the manifest go.
        shutil.rmtree(writer.path, ignore_errors=sys.platform == "win32")
        assert found() == found() == ["other"]
    assert caplog.text.count("still serving the last commit") == 1


def test_no_path_of_the_server_is_sent(client, folder, monkeypatch, caplog):
    def damaged(*_, **__):
        raise DamagedError(f"{folder} is damaged")

    monkeypatch.setattr(Index, "document", damaged)
    response = client.get("/api/document?id=astral")
    assert response.status_code == 500
    assert str(folder) in caplog.text
    assert folder.parent.name not in response.text + client.get("/api/info").text
    assert client.get("/static/%2e%2e/app.py").status_code == 404


def test_slow_requests_neither_block_searches_nor_pile_up(client, monkeypatch):
    started, finish = threading.Event(), threading.Event()

    def slow(*_):
        started.set()
        return ["done"] if finish.wait(30) else []

    monkeypatch.setattr(Index, "suggest", slow)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.get, "/api/suggest?q=a")
        assert started.wait(30)
        assert client.get("/api/search?q=tides").json()
        assert client.get("/api/search?q=tides&model=rm3").json()
        monkeypatch.setattr(live, "MAX_WAITING", 1)
        assert client.get("/api/search?q=tides&model=rm3").status_code == 503
        assert client.get("/api/search?q=tides").status_code == 200
        finish.set()
        assert waiting.result().json() == ["done"]


@pytest.fixture
def shown(monkeypatch):
    """Where each list of hits had its documents read."""
    places, to_dicts = [], Hits.to_dicts

    def spy(hits):
        try:
            asyncio.get_running_loop()
            places.append("event loop")
        except RuntimeError:
            places.append("thread")
        return to_dicts(hits)

    monkeypatch.setattr(Hits, "to_dicts", spy)
    return places


@pytest.mark.parametrize("route", ["search", "results"])
@pytest.mark.parametrize(
    "huge", [{"text": "whale " * 200_000}, {"text": "whale", "n": "x" * 10**6}]
)
def test_only_small_documents_are_read_on_the_event_loop(shown, route, huge):
    index = Index.build([{"id": str(number), "text": "tide"} for number in range(1000)])
    index.add([{"id": "huge", **huge}])
    client = client_of(index)
    assert '"id":"huge"' in client.get(f"/api/{route}?q=whale").text
    assert '"rank":10' in client.get(f"/api/{route}?q=tide").text
    assert shown == ["thread", "event loop"]


def test_a_small_document_in_a_huge_block_is_read_on_a_thread(shown):
    index = Index.build({str(number): "tide " + "." * 1000 for number in range(1000)})
    assert client_of(index).get("/api/search?q=tide&k=1").json()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "_CHUNK_CHARACTERS", 10**9)
        index = Index.build(index.documents())
    assert client_of(index).get("/api/search?q=tide&k=1").json()
    assert shown == ["event loop", "thread"]


def test_no_request_waits_while_a_new_huge_document_is_read(shown, tmp_path):
    writer = Index.build({"old": "tide"}, tmp_path)
    client = client_of(Index.open(tmp_path))
    Index.build({"huge": "whale " * 200_000}, writer.path, overwrite=True)
    assert client.get("/api/suggest?q=wha").json()
    assert shown == []


def test_control_codes_are_escaped():
    text = "".join(map(chr, range(1, 0x100))) + "\\\x9b › \u202e"
    response = client_of(Index.build({"d": text})).get("/api/document?id=d")
    assert response.json()["fields"]["text"] == text
    assert not [each for each in response.text if unicodedata.category(each) == "Cc"]
    assert "\u202e" not in response.text


def test_a_page_of_results_equals_pythons(client, folder):
    asked = "q=the+sea&offset=2&k=3&sort=-year&sort=title&where=subject!=music&match=all"
    answer = client.get(f"/api/results?{asked}&total=true&facet=subject&facet_values=2").json()
    options = {"sort": ["-year", "title"], "where": "subject!=music", "match": "all"}
    hits = Index.open(folder).search("the sea", k=3, offset=2, **options)
    assert [hit["id"] for hit in answer["hits"]] == hits.ids
    assert [hit["rank"] for hit in client.get(f"/api/search?{asked}").json()] == [3, 4, 5]
    assert answer["total"] == hits.total
    counts = [(each["value"], each["count"]) for each in answer["facets"]["subject"]]
    assert counts == list(hits.facet("subject").items())[:2]

    browsed = client.get("/api/results?q=&facet=subject&total=true").json()
    assert browsed["total"] == browsed["documents"]
    assert client.get("/api/results?q=sea").json()["total"] is None
    for mistake, message in [("sort=-yaer", "unknown metadata key"), ("facet=text", "too long")]:
        assert message in client.get(f"/api/results?q=sea&{mistake}").json()["error"]
