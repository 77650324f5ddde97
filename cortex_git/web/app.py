"""The addresses that are served, and the guard in front of them."""

import hmac
import inspect
import json
import secrets
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from importlib.resources import files
from pathlib import PurePosixPath
from typing import TypeVar
from urllib.parse import quote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cortex_git import Cortex, when
from cortex_git.errors import (
    CortexError,
    InvalidInput,
    NodeNotFound,
    StorageError,
    VersionNotFound,
    WriteRefused,
)
from cortex_git.model import to_json
from cortex_git.web import actions, answers
from cortex_git.web.rendering.source import image_type

Result = TypeVar("Result")

_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_PAGE_POLICY = f"{_CLOSED}; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'"
_HEADERS = {
    "content-security-policy": f"{_CLOSED}; sandbox",
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    # The token is in the address of every question.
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


def application(kb: Cortex, token: str, *, writes: bool = False) -> ASGIApp:
    """Serve a base. Only the page's own files, which say nothing of it, are given without the token.

    The page keeps the token in the browser's storage for this port, so the addresses that people copy have none.
    An attachment's address has a key that opens just that file.
    """
    static = {each.name: each.read_bytes() for each in files(__package__).joinpath("static").iterdir()}

    async def file(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in static:
            return PlainTextResponse("Not Found", 404)
        policy = {"content-security-policy": _PAGE_POLICY}
        return Response(static[name], headers=policy, media_type=_TYPES.get(PurePosixPath(name).suffix))

    def key(path: str) -> str:
        return hmac.new(token.encode(), path.encode(errors="replace"), "sha256").hexdigest()[:32]

    def api(request: Request) -> Response:
        if (answer := answers.BY_NAME.get(name := request.path_params["name"])) is None:
            return PlainTextResponse("Not Found", 404)
        heard = _listen()
        found = _bound(answer, kb, _arguments(request))()
        if "attachments" in found:
            found["attachments"] = {path: key(path) for path in found["attachments"]}
        if name == "timeline":
            found["writes"] = writes
        return _json(found | {"notices": list(dict.fromkeys(heard))})

    def act(request: Request) -> Response:
        if (action := actions.BY_NAME.get(request.path_params["name"])) is None:
            return PlainTextResponse("Not Found", 404)
        if not writes:
            raise WriteRefused("this page only reads", "start it with `cortex browse --write`")
        heard, given = _listen(), _arguments(request)
        seal = given.pop("seal", "")
        plan = _bound(action, kb, given)
        found = actions.perform(kb, plan, seal) if request.method == "POST" else actions.preview(kb, plan)
        return _json(found | {"notices": list(dict.fromkeys(heard))})

    def keyed_attachment(request: Request) -> Response:
        if not _same(request.query_params.get("key", ""), key(request.query_params.get("path", ""))):
            return PlainTextResponse("This address has no key for that file.\n", 403)
        return attachment(request)

    def attachment(request: Request) -> Response:
        _listen()
        given = _arguments(request)
        path = given.get("path", "")
        data = kb.get_attachment(path, at=given.get("at"))
        kind = image_type(path) or "application/octet-stream"
        # An SVG shows in an <img>, where it is inert, but is never opened as a document.
        shown = "inline" if kind.startswith("image/") and "svg" not in kind else "attachment"
        disposition = f"{shown}; filename*=UTF-8''{quote(PurePosixPath(path).name, safe='')}"
        return Response(data, headers={"content-disposition": disposition}, media_type=kind)

    routes = [
        Route("/", file),
        Route("/static/{name}", file),
        Route("/attachment", keyed_attachment),
        Route(f"/{token}/", file),
        Route(f"/{token}/api/{{name}}", api),
        Route(f"/{token}/attachment", attachment),
        Route(f"/{token}/act/{{name}}", act, methods=["GET", "POST"]),
    ]
    return _guarded(Starlette(routes=routes, exception_handlers={CortexError: _failure}), token)


def _listen() -> list[str]:
    """Return the list that the library's notices go to, for the rest of this request."""
    heard: list[str] = []
    _notices.set(heard)
    return heard


def _arguments(request: Request) -> dict[str, str]:
    """Return a request's arguments. Its `zone` is the browser's, and is the local one for the rest of the request."""
    given = {name: value for name, value in request.query_params.items() if value}
    if zone := given.pop("zone", None):
        try:
            when.local_zone.set(ZoneInfo(zone))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            hear(
                f"the time zone {zone[:60]} is unknown here, so give a typed time its offset, such as +02:00"
            )
    return given


def _bound(function: Callable[..., Result], kb: Cortex, given: dict[str, str]) -> Callable[[], Result]:
    try:
        inspect.signature(function).bind(kb, **given)
    except TypeError as error:
        raise InvalidInput(str(error), "check the address") from error
    return partial(function, kb, **given)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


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
    if given not in ("", "static", "attachment") and not _same(given, token):
        return PlainTextResponse("Open the whole address that `cortex browse` printed.\n", 403)
    # Another site can send no header of its own without asking first, and it is never allowed to.
    is_own = (
        request.headers.get("x-cortex")
        and request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    )
    if request.method == "POST" and not is_own:
        return PlainTextResponse("Only the page itself may write.\n", 403)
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
