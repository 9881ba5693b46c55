"""What a server in production needs: health, a log, other origins and a default preset."""

import json
import shutil

import pytest

from ir_lm import Index, ParameterError

TestClient = pytest.importorskip("fastapi.testclient").TestClient

from ir_lm.web import live  # noqa: E402
from ir_lm.web.app import create_app  # noqa: E402


def client_of(index, **options):
    return TestClient(create_app(index, **options), base_url="http://localhost")


def test_health_follows_an_index_from_empty_to_unreadable(tmp_path, monkeypatch):
    writer = Index.build([], tmp_path / "index")
    with client_of(Index.open(writer.path)) as client:
        assert client.get("/api/health").json() == {"status": "ok", "documents": 0}
        page = client.get("/api/results?q=tide&total=1&correction=1&facet=kind&sort=kind").json()
        assert (page["hits"], page["total"], page["facets"]) == ([], 0, {"kind": []})
        assert client.get("/api/keys").json() == client.get("/api/suggest?q=ti").json() == []

        writer.add([{"id": "a", "text": "tide", "kind": "sea"}])
        monkeypatch.setattr(live, "MAX_WAITING", 0)
        assert client.get("/api/health").json() == {"status": "ok", "documents": 1}
        assert client.head("/api/health").status_code == 200
        shutil.rmtree(writer.path)
        assert client.get("/api/health").json() == {"status": "stale", "documents": 1}


def test_only_keys_that_work_are_offered():
    records = [
        {"id": str(n), "title": "tide", "text": "sea " * 40, "url": f"u{n}", "kind": n % 12}
        for n in range(30)
    ]
    records[0]["a=b"] = 1
    keys = client_of(Index.build(records)).get("/api/keys").json()
    offered = {key["name"]: key["is_category"] for key in keys}
    assert offered == {"url": False, "kind": True, "title": False, "id": False}


def test_each_counted_value_filters_to_its_count():
    values = [True, 1.5, 2**60 + 1, " pad ", "pad", "", "=x", "a" * 400, ["p", "q"], "x\ny"]
    records = [{"id": str(n), "text": "sea", "kind": value} for n, value in enumerate(values)]
    client = client_of(Index.build(records))
    counted = client.get("/api/results?q=sea&facet=kind").json()["facets"]["kind"]
    assert len(counted) == 11
    for value in (it["value"] for it in counted):
        text = value if isinstance(value, str) else json.dumps(value)
        (hit,) = client.get(
            "/api/search", params={"q": "sea", "where": f"kind:text=={text}"}
        ).json()
        assert value == hit["metadata"]["kind"] or value in hit["metadata"]["kind"]


def test_the_log_has_one_line_for_each_request_whatever_it_holds(index, tmp_path):
    log = tmp_path / "access.log"
    client = client_of(index, access_log=log)
    answer = client.get("/api/search?q=tides")
    client.get("/x%0A%7B%22status%22:200%7D%0D%1B[2J%E2%80%A8%25s")
    client.get("/", headers={"host": "other.example"})

    text = log.read_text()
    found, missing, refused = map(json.loads, text.splitlines())
    assert (found["path"], found["query"]) == ("/api/search", "q=tides")
    assert (found["status"], found["bytes"]) == (200, len(answer.content))
    assert missing["path"] == '/x\n{"status":200}\r\x1b[2J\u2028%s'
    assert (missing["status"], refused["status"]) == (404, 400)
    assert text.replace("\n", "").isprintable()

    log.rename(tmp_path / "rotated.log")
    client.get("/api/health")
    assert json.loads(log.read_text())["path"] == "/api/health"


def test_a_log_that_cannot_be_written_stops_the_start_but_no_search(index, tmp_path):
    log = tmp_path / "logs" / "access.log"
    with pytest.raises(ParameterError, match="cannot write the access log"):
        create_app(index, access_log=log)
    log.parent.mkdir()
    client = client_of(index, access_log=log)
    shutil.rmtree(log.parent)
    assert client.get("/api/search?q=tides").json()


@pytest.mark.parametrize(
    ("allowed", "origin", "is_allowed"),
    [
        ([], "https://app.example", False),
        (["HTTPS://App.Example:443/"], "https://app.example", True),
        ("http://localhost:3000", "http://localhost:3000", True),
        (["http://localhost:3000"], "http://localhost:3001", False),
        (["https://app.example"], "http://app.example", False),
        (["https://app.example"], "https://app.example.other.example", False),
        (["https://app.example"], "null", False),
    ],
)
def test_only_allowed_origins_may_read(index, allowed, origin, is_allowed):
    client = client_of(index, allowed_origins=allowed)
    headers = {"origin": origin, "sec-fetch-site": "cross-site", "sec-fetch-dest": "empty"}
    answer = client.get("/api/search?q=tides", headers=headers)
    ahead = client.options(
        "/api/search", headers=headers | {"access-control-request-method": "GET"}
    )
    for response in (answer, ahead):
        assert response.is_success == is_allowed
        assert ("access-control-allow-origin" in response.headers) == is_allowed


@pytest.mark.parametrize(
    "origin", ["*", "null", "app.example", "https://*.example", "https://a/b", "https://a:port"]
)
def test_an_origin_names_one_site(index, origin):
    with pytest.raises(ParameterError, match="as in https://app"):
        create_app(index, allowed_origins=[origin])


def test_a_servers_preset_gives_way_to_a_requests_ranking(index):
    client = client_of(index, preset="best")
    assert client.get("/api/ranking").json()["stages"] == ["sdm", "neighbours", "rm3"]
    found = [hit["id"] for hit in client.get("/api/search?q=tides").json()]
    assert found == index.search("tides", preset="best").ids
    assert client.get("/api/ranking?model=auto").json()["stages"] == []
    assert client_of(index).get("/api/ranking").json()["stages"] == []
    with pytest.raises(ParameterError, match="unknown preset"):
        create_app(index, preset="worst")
