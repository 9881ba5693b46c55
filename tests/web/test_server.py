"""The command itself, over loopback."""

import socket
import sys
import time
from http.client import HTTPConnection

import pytest

from benchmarks import serving as benchmark


def ask(port, path="/api/search?q=tides", method="GET", body=None, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    spelt = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path, body, spelt)
    with connection.sock, connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:9", "[::1]:80", "search.example:443"])
def test_its_own_names_are_answered(port, host):
    assert ask(port, Host=host)[0] == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "other@localhost", "localhost/x", "[", ""]
)
def test_any_other_host_header_is_refused(port, host):
    for path in ("/", "/api/search?q=tides"):
        status, text = ask(port, path, Host=host)
        assert status == 400
        assert "--allow-host" in text


def test_other_sites_may_link_to_it_but_not_use_it(port):
    assert ask(port, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="image")[0] == 403
    assert ask(port, "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")[0] == 200


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_it_is_read_only(port, method):
    assert ask(port, "/api/document?id=astral", method, b"{}")[0] == 405


def test_oversized_requests_are_told_so(port):
    assert ask(port, f"/api/search?q={'a' * 3_000_000}")[0] == 413
    assert ask(port, Cookie="a" * 100_000)[0] == 413
    assert ask(port, body=b"a" * 3_000_000)[0] == 413
    assert ask(port, body=iter([b"a"]))[0] == 413
    assert ask(port)[0] == 200


def test_the_size_limit_is_for_each_request_of_a_connection(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    for _ in range(3):
        connection.request("GET", f"/api/search?q={'tides+' * 7000}")
        assert connection.getresponse().read().startswith(b'[{"rank":1')
    connection.close()


def test_mistakes_at_the_start_get_one_message(cli, folder, port, tmp_path):
    assert "choose another --port" in cli("serve", folder, "--port", port).err
    assert "the port must be" in cli("serve", folder, "--port", 70000).err
    assert "--allow-host takes a name" in cli("serve", folder, "--allow-host", "*").err
    assert "there is no index" in cli("serve", tmp_path).err


def test_a_missing_extra_gives_the_install_command(cli, folder, monkeypatch):
    monkeypatch.delitem(sys.modules, "ir_lm.web.server", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[web]"' in cli("serve", folder).err


@pytest.mark.usefixtures("port")
def test_no_process_outlives_the_first(minimal_folder):
    with benchmark.serving(minimal_folder, "--processes", "3") as (server, port):
        assert ask(port)[0] == 200
        server.kill()
    with pytest.raises(ConnectionRefusedError):
        for _ in range(300):
            socket.create_connection(("127.0.0.1", port)).close()
            time.sleep(0.1)


@pytest.mark.usefixtures("port")
def test_no_search_fails_while_another_process_adds(folder, tmp_path, capsys):
    (tmp_path / "topics.tsv").write_text("1\tocean tides\n2\tmercury\n")
    benchmark.main(folder, tmp_path / "topics.tsv", seconds=0.7, add=20, every=0.02, settling=0)
    with_writer = capsys.readouterr().out.splitlines()[3].strip("| ").split(" | ")
    assert float(with_writer[-2]) > 1
    assert with_writer[-1] == "0"
