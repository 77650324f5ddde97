"""The addresses that are served, and the guard in front of them."""

import inspect
import json
import secrets
from collections.abc import Callable
from contextvars import ContextVar
from importlib.resources import files
from pathlib import PurePosixPath
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cortex_git import Cortex
from cortex_git.errors import CortexError, InvalidInput, NodeNotFound, StorageError, VersionNotFound
from cortex_git.model import to_json
from cortex_git.web import answers
from cortex_git.web.rendering import image_type

_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_PAGE_POLICY = f"{_CLOSED}; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'"
_HEADERS = {
    "content-security-policy": f"{_CLOSED}; sandbox",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    # The token is in every address.
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
}
# Not from `mimetypes`, which on Windows believes whatever the registry says of `.js`.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_notices: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def hear(notice: str) -> bool:
    """Add a notice of the library's to the answer that is being made, if one is."""
    if (heard := _notices.get()) is not None:
        heard.append(notice)
    return heard is not None


def application(kb: Cortex, token: str) -> ASGIApp:
    static = {each.name: each.read_bytes() for each in files(__package__).joinpath("static").iterdir()}

    async def file(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in static:
            return PlainTextResponse("Not Found", 404)
        policy = {"content-security-policy": _PAGE_POLICY}
        return Response(static[name], headers=policy, media_type=_TYPES.get(PurePosixPath(name).suffix))

    def api(request: Request) -> Response:
        if (answer := answers.BY_NAME.get(request.path_params["name"])) is None:
            return PlainTextResponse("Not Found", 404)
        given = {name: value for name, value in request.query_params.items() if value}
        heard: list[str] = []
        _notices.set(heard)
        return _json(_call(answer, kb, given) | {"notices": list(dict.fromkeys(heard))})

    def attachment(request: Request) -> Response:
        _notices.set([])
        path = request.query_params.get("path", "")
        data = kb.get_attachment(path, at=request.query_params.get("at") or None)
        kind = image_type(path) or "application/octet-stream"
        # An SVG shows in an <img>, where it is inert, but is never opened as a document.
        shown = "inline" if kind.startswith("image/") and "svg" not in kind else "attachment"
        disposition = f"{shown}; filename*=UTF-8''{quote(PurePosixPath(path).name, safe='')}"
        return Response(data, headers={"content-disposition": disposition}, media_type=kind)

    endpoints: dict[str, Callable[..., object]] = {
        "": file,
        "static/{name}": file,
        "api/{name}": api,
        "attachment": attachment,
    }
    routes = [Route(f"/{token}/{path}", endpoint) for path, endpoint in endpoints.items()]
    return _guarded(Starlette(routes=routes, exception_handlers={CortexError: _failure}), token)


def _call(answer: Callable[..., answers.Answer], kb: Cortex, given: dict[str, str]) -> answers.Answer:
    try:
        inspect.signature(answer).bind(kb, **given)
    except TypeError as error:
        raise InvalidInput(str(error), "check the address") from error
    return answer(kb, **given)


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(to_json(value)), status, media_type="application/json")


def _failure(request: Request, error: Exception) -> Response:
    assert isinstance(error, CortexError)
    missing = isinstance(error, NodeNotFound | VersionNotFound)
    status = 404 if missing else 500 if isinstance(error, StorageError) else 400
    return _json({"error": {"code": error.code, "message": error.message, "hint": error.hint}}, status)


def _refusal(request: Request, token: str) -> Response | None:
    # A web site can point a name of its own at 127.0.0.1. The port is free, so that it can be forwarded.
    host, _, port = request.headers.get("host", "").lower().partition(":")
    if host not in ("127.0.0.1", "localhost") or not (port or "0").isdecimal():
        return PlainTextResponse("This server answers only to 127.0.0.1 and localhost.\n", 403)
    given = request.scope["path"][1:].partition("/")[0]
    if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
        return PlainTextResponse("Open the whole address that `cortex browse` printed.\n", 403)
    return None


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                usual = {name.encode(): value.encode() for name, value in _HEADERS.items()}
                message["headers"] = list((usual | dict(message["headers"])).items())
            await send(message)

        await (_refusal(Request(scope), token) or app)(scope, receive, send_with_headers)

    return guard
