"""Listens for the app, on loopback or, with an access token, for colleagues."""

import ipaddress
import secrets
import signal
import socket
import sys
from typing import TYPE_CHECKING

from dialdoc_agents.common.errors import DialdocError

if TYPE_CHECKING:
    from fastapi import FastAPI


class Server:
    """It takes its port at once, so that a busy one is reported before the models load."""

    def __init__(self, host: str | None, port: int) -> None:
        self.token = None if host is None else secrets.token_urlsafe(24)
        self._host = "127.0.0.1" if host is None else host
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        try:
            self._listener = socket.create_server((self._host, port), family=family)
        except (OSError, OverflowError, TypeError) as error:
            options = "--port" if host is None else "--host or --port"
            raise DialdocError(f"Can't listen on port {port} of {self._host}: {error}. Change {options}.") from error
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an ACK

    @property
    def link(self) -> str:
        address, port, *_ = self._listener.getsockname()
        return link_to(self._host, address, port, self.token)

    def run(self, app: FastAPI) -> None:
        import uvicorn

        # A turn gives up Python's lock hundreds of times, and while an upload is indexed waits this long for each.
        sys.setswitchinterval(0.0005)
        try:
            uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([self._listener])
        finally:  # Python waits for any upload that is being indexed, unless there is another Ctrl-C
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def link_to(host: str, address: str, port: int, token: str | None) -> str:
    """A server that listens on all of a machine's addresses is reached by the machine's name."""
    name = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
    return f"http://{f'[{name}]' if ':' in name else name}:{port}/{f'?token={token}' if token else ''}"
