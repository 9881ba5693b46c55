"""The routes of the API and the page, and how errors reach a client."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import get_type_hints

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ir_lm.errors import DamagedError, IrLmError, UnknownDocumentError, notices
from ir_lm.index import Index
from ir_lm.options import current_spelling, spelling_options
from ir_lm.web import answers
from ir_lm.web.guard import Guard, json_response, refusal
from ir_lm.web.live import BusyError, LiveIndex
from ir_lm.web.requests import Query
from ir_lm.web.spelling import request_spelling

_STATIC = Path(__file__).parent / "static"


class Refusal(BaseModel):
    error: str


def create_app(index: Index, allowed_hosts: Iterable[str] = ()) -> FastAPI:
    """An ASGI application. It answers to loopback's names, its own address and these hosts."""
    app = FastAPI(
        title="ir-lm",
        version=version("ir-lm"),
        description="Read-only search. Beside `model`, a request may name any of the model's "
        "parameters, as in `mu=500` or `rm3.terms=20`; `/api/models` lists them.",
        responses={"4XX": {"model": Refusal, "description": "What was wrong with the request."}},
        # These two pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
    )
    live = LiveIndex(index)
    for work in answers.ALL:
        _add_route(app, live, work)
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (IrLmError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Guard, allowed_hosts)
    return app


def _add_route(app: FastAPI, live: LiveIndex, work: Callable[..., object]) -> None:
    """The function's name is the path, and its annotations say what is asked and answered."""
    hints = get_type_hints(work)
    asked: type[Query] = hints["query"]
    spelling = request_spelling(current_spelling())

    # The query reads itself: FastAPI's way would take longer than the search does.
    async def respond(request: Request) -> Response:
        with spelling_options(spelling):
            query, index = asked.read(request.scope["query_string"]), await live.current()
            if query.is_quick(index.snapshot):
                with suppress(answers.NotQuickError):
                    return json_response(work(index, query, at_once=True))
            return await live.in_thread(lambda: json_response(work(index, query)), request)

    app.add_api_route(
        f"/api/{work.__name__.replace('_', '-')}",
        respond,
        name=work.__name__,
        operation_id=work.__name__,
        description=work.__doc__,
        response_model=hints["return"],
        openapi_extra={"parameters": asked.openapi_parameters()},
    )


async def _refuse(_: Request, error: Exception) -> Response:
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
        case UnknownDocumentError():
            return refusal(404, str(error))
        case BusyError():
            return refusal(503, str(error))
    return refusal(400, str(error))
