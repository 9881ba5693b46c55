"""Refusing what a read-only server has no reason to accept, before any route sees it."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ir_lm.errors import ParameterError
from ir_lm.options import option
from ir_lm.web.responses import refusal

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

_USUAL_PORTS = {"http": 80, "https": 443}

# The page may load only its own files, no other site may frame it, and a browser may neither guess
# at a response's type nor reuse one from an earlier commit.
_SAFETY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),
]


class Guard:
    """ASGI middleware that refuses unfit requests, and adds safety headers to every response."""

    def __init__(self, app: ASGIApp, allowed_hosts: Iterable[str], origins: Iterable[str]) -> None:
        self._app = app
        self._origins = frozenset(origin.encode() for origin in origins)
        self._hosts = frozenset(map(host_name, (*LOOPBACK_NAMES, *allowed_hosts))) - {None}
        # Nearly every request has the same Host header as the last, and parsing one is slow.
        self._last_allowed: tuple[bytes, str] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse one request, or pass it on to the application."""

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        refused = self._refusal(scope) if scope["type"] == "http" else None
        respond = self._app if refused is None else refused
        await respond(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> Response | None:
        """The response that refuses the request, or None if it may go on."""
        headers = dict(scope["headers"])
        own_address = scope["server"][0] if scope.get("server") else ""
        if not self._allows_host(headers.get(b"host", b""), own_address):
            cure = option("allowed_hosts", ["NAME"])
            return refusal(400, f"unknown Host header; to allow a name, serve with {cure}")
        if scope["method"] not in ("GET", "HEAD"):
            response = refusal(405, "the server is read-only, and answers GET requests")
            response.headers["allow"] = "GET"
            return response
        if headers.get(b"content-length", b"0") != b"0" or b"transfer-encoding" in headers:
            return refusal(413, "a request may have no body")
        # Browsers say who made a request. Another site may link to the page, and no more.
        from_elsewhere = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
        is_link = headers.get(b"sec-fetch-dest") == b"document"
        if from_elsewhere and not is_link and headers.get(b"origin") not in self._origins:
            cure = option("allowed_origins", ["ORIGIN"])
            return refusal(403, f"pages of other sites may not use this server without {cure}")
        return None

    def _allows_host(self, header: bytes, own_address: str) -> bool:
        """Whether the Host header names this server.

        Without this check, any site could point a name of its own at this machine, and a browser
        would then let that site read what is served. The trick is known as DNS rebinding.
        """
        if (header, own_address) == self._last_allowed:
            return True
        name = host_name(header.decode("latin-1"))
        is_allowed = name in self._hosts or name == own_address
        if is_allowed:
            self._last_allowed = (header, own_address)
        return is_allowed


def as_origin(written: str) -> str:
    """A site's origin as browsers send it: in lower-case ASCII, and without the usual port."""
    with suppress(ValueError):
        parts = urlsplit(written)
        host = host_name(parts.netloc)
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment)
        if parts.scheme in _USUAL_PORTS and host and "*" not in host and is_bare:
            host = f"[{host}]" if ":" in host else host.encode("idna").decode()
            port = "" if parts.port in (None, _USUAL_PORTS[parts.scheme]) else f":{parts.port}"
            return f"{parts.scheme}://{host}{port}"
    raise ParameterError(
        f"{option('allowed_origins')} takes one site's scheme, name and any port, as in"
        f" https://app.example or http://localhost:3000, not {written!r}"
    )


def host_name(authority: str) -> str | None:
    """The name or address, in lower case and without its port; None if the text is not one."""
    # An IPv6 address without brackets would be taken apart at its colons.
    with suppress(ValueError):
        return str(ip_address(authority))
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return None
    has_path_or_user = parts.netloc != authority or "@" in authority
    return None if has_path_or_user else parts.hostname
