"""Refusing what a read-only server has no reason to accept, before any route sees it."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

import msgspec
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ir_lm.display import printable_json

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

_SAFETY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),
]


def json_response(value: object, status: int = 200) -> Response:
    """Encoded as the commands encode it, with infinities as null and control codes escaped."""
    # msgspec needs a hook for a subclass of str, such as a term.
    encoded = msgspec.json.encode(value, enc_hook=str.__str__)
    return Response(printable_json(encoded.decode()), status, media_type="application/json")


def refusal(status: int, message: str) -> Response:
    return json_response({"error": message}, status)


class Guard:
    def __init__(self, app: ASGIApp, allowed_hosts: Iterable[str]) -> None:
        self._app = app
        self._hosts = frozenset(map(host_name, (*LOOPBACK_NAMES, *allowed_hosts))) - {None}
        self._last_allowed: tuple[bytes, str] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        refused = self._refusal(scope) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        if not self._allows(headers.get(b"host", b""), (scope.get("server") or [""])[0]):
            return refusal(400, "unknown Host header; allow a name with serve --allow-host NAME")
        if scope["method"] not in ("GET", "HEAD"):
            response = refusal(405, "the server is read-only, and answers GET requests")
            response.headers["allow"] = "GET"
            return response
        if headers.get(b"content-length", b"0") != b"0" or b"transfer-encoding" in headers:
            return refusal(413, "a request may have no body")
        from_elsewhere = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        if from_elsewhere and headers.get(b"sec-fetch-dest") != b"document":
            return refusal(403, "pages of other sites may not use this server")
        return None

    def _allows(self, header: bytes, own_address: str) -> bool:
        """Any site can point a name of its own at this machine, and then read what it serves."""
        if (header, own_address) != self._last_allowed:
            name = host_name(header.decode("latin-1"))
            if name is None or (name not in self._hosts and name != own_address):
                return False
            self._last_allowed = header, own_address
        return True


def host_name(authority: str) -> str | None:
    """The name or address, in lower case and without its port."""
    try:
        return str(ip_address(authority))
    except ValueError:
        pass
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return None
    return parts.hostname if parts.netloc == authority and "@" not in authority else None
