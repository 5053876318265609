import socket
import threading

import pytest
import uvicorn

from dialdoc_agents import Document
from dialdoc_agents.chat.library import Library
from dialdoc_agents.review.log import ChatLog
from dialdoc_agents.web.app import create_app


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "log.jsonl"


@pytest.fixture(scope="module")
def site(fast, handbook, log_path):
    """The real server on a loopback port."""
    app = create_app({"fast": fast}, Library([Document.read(handbook)]), ChatLog(log_path))
    server, listener = uvicorn.Server(uvicorn.Config(app, log_level="error")), socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    server.should_exit = True
    thread.join()
