"""The routes of the API and the page, and how errors reach a client."""

import mimetypes
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_type_hints

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from ir_lm import __version__
from ir_lm.errors import DamagedError, IrLmError, QuerySyntaxError, UnknownDocumentError, notices
from ir_lm.index import Index
from ir_lm.options import current_spelling, spelling_options
from ir_lm.ranking.box.synonyms import SynonymsLike, as_synonym_list
from ir_lm.web import answers
from ir_lm.web.access_log import AccessLog, LogPath, open_log
from ir_lm.web.guard import Guard, as_origin
from ir_lm.web.live import BusyError, LiveIndex
from ir_lm.web.rankings import check_preset
from ir_lm.web.requests import ApiRequest, ServerDefaults, request_spelling
from ir_lm.web.responses import json_response, refusal

_STATIC = Path(__file__).parent / "static"
_CONTENT_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
"""Python takes these from Windows' registry, where any program may have called a script plain text.
A browser would then refuse to run it."""

_Responder = Callable[[Request], Awaitable[Response]]


class Refusal(BaseModel):
    """Why a request was not answered."""

    error: str
    position: int | None = None
    """For a mistake in the query language, its place in `q`, in code points from 0."""


class Health(BaseModel):
    """Whether the server can search. It is "stale" while it cannot read the latest commit."""

    status: Literal["ok", "stale"]
    documents: int


def create_app(
    index: Index,
    allowed_hosts: Iterable[str] = (),
    *,
    allowed_origins: Iterable[str] = (),
    access_log: LogPath | None = None,
    preset: str | None = None,
    synonyms: SynonymsLike | None = None,
) -> FastAPI:
    """Make the search page and the JSON API as an ASGI application.

    Parameters
    ----------
    index
        The index to serve. Each request sees its latest commit.
    allowed_hosts
        The names by which clients may reach the server, beside `localhost` and its own address.
    allowed_origins
        The other sites whose pages may call the API, each as in `https://app.example`.
    access_log
        A file that gets a line of JSON for each request, or "-" for standard error.
    preset
        The preset of every request that names neither a model nor a preset.
    synonyms
        What every search takes for one another, as for `Index.search`.

    Returns
    -------
    FastAPI
        The application, to run on an ASGI server or to mount in another.

    Examples
    --------
    >>> from fastapi.testclient import TestClient
    >>> from ir_lm import Index
    >>> app = create_app(Index.build({"a": "ocean tides", "b": "moon"}))
    >>> client = TestClient(app, base_url="http://localhost")
    >>> [hit["id"] for hit in client.get("/api/search?q=tides").json()]
    ['a']
    """
    if isinstance(allowed_origins, str):
        allowed_origins = [allowed_origins]
    origins = list(map(as_origin, allowed_origins))
    if preset is not None:
        check_preset(preset, index.snapshot)
    defaults = ServerDefaults(None if synonyms is None else as_synonym_list(synonyms), preset)

    app = FastAPI(
        title="ir-lm",
        version=__version__,
        description="Read-only search. Beside `model`, a request may name any of the model's "
        "parameters, as in `mu=500` or `rm3.terms=20`; `/api/models` lists them.",
        responses={"4XX": {"model": Refusal, "description": "What was wrong with the request."}},
        # These two pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
    )
    live = LiveIndex(index)
    responders = {}
    for answer in answers.ROUTES:
        path = f"/api/{answer.__name__.replace('_', '-')}"
        responders[path] = _add_route(app, path, live, answer, defaults)
    _add_health_route(app, live)
    for suffix, content_type in _CONTENT_TYPES.items():
        mimetypes.add_type(content_type, suffix)
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_exception_handler(HTTPException, _refuse)
    # The middleware that is added last sees a request first.
    app.add_middleware(_Shortcut, responders)
    app.add_middleware(Guard, allowed_hosts, origins)
    if origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_headers=["*"])
    if access_log is not None:
        app.add_middleware(AccessLog, open_log(access_log))
    return app


class _Shortcut:
    """ASGI middleware that hands a request for the API straight to its route's function.

    FastAPI's own way there takes as long as ranking does. It is still taken by a request whose
    path has a prefix, as when the application is mounted in another.
    """

    def __init__(self, app: ASGIApp, responders: dict[str, _Responder]) -> None:
        self._app = app
        self._responders = responders

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "GET" and scope["path"] in self._responders:
            response = await self._responders[scope["path"]](Request(scope, receive))
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _add_route(
    app: FastAPI,
    path: str,
    live: LiveIndex,
    answer: Callable[..., object],
    defaults: ServerDefaults,
) -> _Responder:
    """Serve one function of `answers` at the path, and return what responds there."""
    annotations = get_type_hints(answer)
    request_class: type[ApiRequest] = annotations["request"].on_server(defaults)
    spelling = request_spelling(current_spelling())

    async def answer_request(request: Request) -> Response:
        # The request reads itself, since FastAPI's way would take longer than the search does.
        asked = request_class.read(request.scope["query_string"])
        index = await live.current()
        if asked.is_quick(index.snapshot):
            with suppress(answers.NotQuickError):
                return json_response(answer(index, asked, at_once=True))
        return await live.in_thread(lambda: json_response(answer(index, asked)), request)

    async def respond(request: Request) -> Response:
        try:
            with spelling_options(spelling):
                return await answer_request(request)
        except (IrLmError, ClientDisconnect) as error:
            return await _refuse(request, error)

    app.add_api_route(
        path,
        respond,
        name=answer.__name__,
        operation_id=answer.__name__,
        description=answer.__doc__,
        response_model=annotations["return"],
        openapi_extra={"parameters": request_class.openapi_parameters()},
    )
    return respond


def _add_health_route(app: FastAPI, live: LiveIndex) -> None:
    # It takes no thread, so that it is answered however many slow requests are waiting.
    async def health() -> Health:
        """Whether the server is answering, and from the index's latest commit."""
        index = await live.current()
        return Health(status="stale" if live.is_stale else "ok", documents=len(index))

    app.add_api_route("/api/health", health, operation_id="health")
    # Some monitors send HEAD.
    app.add_api_route("/api/health", health, methods=["HEAD"], include_in_schema=False)


async def _refuse(_: Request, error: Exception) -> Response:
    """The status and the message that a client gets for an error."""
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case ClientDisconnect():
            # Nobody reads this, but a log may show it. The status is the one that nginx uses.
            return refusal(499, "the client left before its turn")
        case DamagedError():
            # The message names the server's files.
            notices.warning("%s", error)
            return refusal(500, "the index is damaged; the server's log says where")
        case QuerySyntaxError():
            return refusal(400, str(error), position=error.position)
        case UnknownDocumentError():
            return refusal(404, str(error))
        case BusyError():
            return refusal(503, str(error))
    return refusal(400, str(error))
