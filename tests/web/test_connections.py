"""Clients that leave or stall, against uvicorn in a thread of this process."""

import socket
import threading
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse

import pytest

from ir_lm import Index

uvicorn = pytest.importorskip("uvicorn")

from ir_lm.web import connection, live  # noqa: E402
from ir_lm.web.app import create_app  # noqa: E402

SHORT_LIMIT = 0.2
PATIENCE = 60
LONG_TEXT = "tide " * 200_000


def request(path, *headers):
    return "\r\n".join([f"GET {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def answer(client):
    with HTTPResponse(client) as response:
        response.begin()
        return response.status, response.read()


def wait_until(condition):
    for _ in range(PATIENCE * 100):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


class Server:
    def __init__(self, stack, index, loop):
        self._stack = stack
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        # With small buffers here and in the clients, the system cannot take a long answer whole.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8192)
        self._address = listener.getsockname()
        config = uvicorn.Config(
            create_app(index),
            http=connection.BoundedConnection,
            loop=loop,
            ws="none",
            lifespan="off",
            log_config=None,
            timeout_keep_alive=10 * PATIENCE,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        self.connections = server.server_state.connections
        self.requests = server.server_state.tasks
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)

    def connect(self, sending=b""):
        client = self._stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        client.settimeout(PATIENCE)
        client.connect(self._address)
        client.sendall(sending)
        return client


class SlowWork:
    """Stands in for `suggest`, and ends when it is told to."""

    def __init__(self):
        self.begun = []
        self.finish = threading.Event()

    def __call__(self, text, _):
        self.begun.append(text)
        self.finish.wait(PATIENCE)
        return [text]


@pytest.fixture(scope="module")
def index():
    return Index.build({"long": LONG_TEXT, "short": "moon"})


@pytest.fixture(params=["asyncio", "uvloop"])
def server(request, index, monkeypatch, caplog):
    pytest.importorskip(request.param)
    monkeypatch.setattr(live, "THREADS", 1)
    with ExitStack() as stack:
        yield Server(stack, index, request.param)
    assert not [each for each in caplog.get_records("call") if each.levelname == "ERROR"]


@pytest.fixture
def slow(server, monkeypatch):
    work = SlowWork()
    monkeypatch.setattr(Index, "suggest", work)
    yield work
    work.finish.set()


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(connection, "STALL_SECONDS", SHORT_LIMIT)


@pytest.mark.parametrize("at_a_time", [1, 3])
def test_a_client_that_leaves_gives_up_its_work_and_its_place(server, slow, monkeypatch, at_a_time):
    monkeypatch.setattr(live, "MAX_WAITING", 2)
    first = server.connect(request("/api/suggest?q=first"))
    wait_until(lambda: slow.begun)
    leaving = server.connect(request("/api/suggest?q=leaving") * at_a_time)
    wait_until(lambda: len(server.requests) == 2)
    assert answer(server.connect(request("/api/suggest?q=refused")))[0] == 503
    leaving.close()
    wait_until(lambda: len(server.requests) == 1)
    last = server.connect(request("/api/suggest?q=last"))
    wait_until(lambda: len(server.requests) == 2)
    slow.finish.set()
    assert [answer(first), answer(last)] == [(200, b'["first"]'), (200, b'["last"]')]
    assert slow.begun == ["first", "last"]


def test_work_that_has_begun_keeps_its_place_until_it_ends(server, slow, monkeypatch):
    monkeypatch.setattr(live, "MAX_WAITING", 1)
    with server.connect(request("/api/suggest?q=leaving")):
        wait_until(lambda: slow.begun)
    wait_until(lambda: not server.connections)
    assert answer(server.connect(request("/api/suggest?q=refused")))[0] == 503
    slow.finish.set()
    wait_until(lambda: not server.requests)
    assert answer(server.connect(request("/api/suggest?q=next"))) == (200, b'["next"]')


@pytest.mark.usefixtures("short_limit")
@pytest.mark.parametrize("sent", [b"", request("/api/info")[:-2]], ids=["nothing", "half"])
def test_an_unfinished_request_is_closed(server, sent):
    assert server.connect(sent).recv(1) == b""


@pytest.mark.usefixtures("short_limit")
@pytest.mark.parametrize(
    "start",
    [
        b"GET /",
        request("/api/info") + b"GET /",
        request("/api/info", "Content-Length: 50000"),
    ],
    ids=["first request", "second request", "body"],
)
def test_a_trickle_is_closed(server, start):
    client = server.connect(start)
    with pytest.raises(ConnectionError):
        wait_until(lambda: client.sendall(b"a"))


@pytest.mark.usefixtures("short_limit")
@pytest.mark.parametrize(
    "sent",
    [
        request("/api/document?id=long"),
        request("/api/document?id=long", "Connection: close"),
        request("/api/document?id=long") * 3,
    ],
    ids=["keep-alive", "close", "several"],
)
def test_an_answer_that_is_not_read_is_dropped(server, sent):
    client = server.connect(sent)
    received = client.recv(12)
    assert received == b"HTTP/1.1 200"
    wait_until(lambda: not server.connections and not server.requests)
    with suppress(ConnectionResetError):
        while more := client.recv(100_000):
            received += more
    assert len(received) < len(LONG_TEXT)


def test_only_a_client_that_makes_no_progress_is_closed(server, slow, monkeypatch):
    """The test takes the clock's place, and says when the time is up."""

    def time_is_up():
        [served] = server.connections
        checked = threading.Event()
        served.loop.call_soon_threadsafe(served._check_progress, unsent_at_start[-1])
        served.loop.call_soon_threadsafe(checked.set)
        assert checked.wait(PATIENCE)

    def start_clock(served):
        unsent_at_start.append(served.transport.get_write_buffer_size())
        served._clock = served.loop.call_later(10 * PATIENCE, list)

    unsent_at_start = []
    monkeypatch.setattr(connection.BoundedConnection, "_start_clock", start_clock)
    client = server.connect(request("/api/suggest?q=slow"))
    wait_until(lambda: slow.begun)
    time_is_up()
    slow.finish.set()
    assert answer(client) == (200, b'["slow"]')

    client.sendall(request("/api/document?id=long"))
    with HTTPResponse(client) as response:
        response.begin()
        received = b""
        for _ in range(3):
            received += response.read(len(LONG_TEXT) // 4)
            time_is_up()
        assert LONG_TEXT.encode() in received + response.read()
    time_is_up()
    time_is_up()
    assert client.recv(1) == b""
