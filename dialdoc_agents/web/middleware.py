"""What the server refuses before any route runs, and the headers that keep the page to itself."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from dialdoc_agents.common import limits

_HOSTS = ("127.0.0.1", "localhost", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _refusal(request: Request) -> tuple[int, str] | None:
    own = f"http://{request.headers.get('host')}"
    if request.url.hostname not in _HOSTS:  # a foreign name that resolves to loopback
        return 403, "This server answers only at localhost."
    if request.headers.get("origin", own) != own:
        return 403, "Requests from other origins are refused."
    if "transfer-encoding" in request.headers:
        return 411, "Send a Content-Length."
    most = limits.FILE_BYTES if request.url.path.endswith("/documents") else limits.REQUEST_BYTES
    if int(request.headers.get("content-length", 0)) > most:
        return 413, f"This request can have at most {most:,} bytes."
    return None


async def guard(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
    refusal = _refusal(request)
    response = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else await route(request)
    response.headers.update(_HEADERS)
    return response
