"""What the server refuses before any route runs, and the headers that keep the page to itself."""

import hashlib
import secrets

from fastapi import Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dialdoc_agents.common import limits

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """With a `token`, every request must show it. Without one, a request must be addressed to this machine."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        # Browsers share cookies between ports, so each server's needs a name of its own.
        self._cookie = f"dialdoc-{hashlib.sha256((token or '').encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _answer(self, request: Request) -> Response | None:
        if refusal := self._stranger(request) or _malformed(request):
            return JSONResponse({"detail": refusal[1]}, refusal[0])
        if self._token and request.url.path == "/" and "token" in request.query_params:
            welcome = RedirectResponse("./", 303)  # which takes the token out of the address bar
            welcome.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
            return welcome
        return None

    def _stranger(self, request: Request) -> tuple[int, str] | None:
        if self._token is None:  # a foreign name can be made to resolve to loopback
            return None if request.url.hostname in _LOOPBACK else (403, "This server answers only at localhost.")
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        shown = (bearer, request.query_params.get("token", ""), request.cookies.get(self._cookie, ""))
        if any(secrets.compare_digest(token.encode(), self._token.encode()) for token in shown):
            return None
        return 401, "This server needs its access token. Open the whole link that it printed when it last started."


def _malformed(request: Request) -> tuple[int, str] | None:
    origin = request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
        return 403, "Requests from other origins are refused."
    if "transfer-encoding" in request.headers:
        return 411, "Send a Content-Length."
    upload = request.url.path.endswith("/documents")
    most = limits.FILE_BYTES if upload else limits.REQUEST_BYTES
    if int(request.headers.get("content-length", 0)) > most:
        what = request.query_params.get("name", "The file") if upload else "This request"
        return 413, f"{what} has over {most:,} bytes."
    return None
