"""The real server on a loopback port, with a stand-in for the models whose answers a test can foresee."""

import re
import shutil
import socket
import threading
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from dialdoc_agents.chat.answer import Answer
from dialdoc_agents.chat.library import Library
from dialdoc_agents.documents.document import Span
from dialdoc_agents.documents.reading import parse_document
from dialdoc_agents.review.log import ChatLog, read_logs
from dialdoc_agents.web.app import create_app

GUIDE = Path(__file__).with_name("guide.md")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class StandIn:
    """Quotes the units from a question's first words to those after "...", or declines. "Slowly" waits for `go`."""

    def __init__(self, confidence=0.9, refusal="I can't find that in the documents.", note=None):
        self.confidence, self.refusal, self.note = confidence, refusal, note
        self.go, self.waiting = threading.Event(), threading.Semaphore(0)
        self.histories = []

    def hold(self):
        self.waiting.release()
        assert self.go.wait(60)

    def prepare(self, library):
        if "slow.txt" in library.names:
            self.hold()

    def conversation(self, library, history=()):
        return StandInConversation(self, library, tuple(history))


@dataclass
class StandInConversation:
    model: StandIn
    library: Library
    history: tuple

    def ask(self, text):
        self.model.histories.append([said for role, said in self.history if role == "user"])
        if text.startswith("Slowly "):
            self.model.hold()
        pattern = ".*?".join(map(re.escape, text.removeprefix("Slowly ").split("...")))
        for document in reversed(self.library.documents):
            if found := re.search(pattern, document.text, re.DOTALL):
                span = document.run(*Span(document, *found.span()).units).stripped()
                other = Answer.at(document.run(0, 0), "", 0.05)
                return replace(
                    Answer.at(span, span.text, self.model.confidence), runners_up=(other,), note=self.model.note
                )
        return Answer(self.model.refusal)


@dataclass
class Site:
    url: str
    client: httpx.Client
    model: StandIn
    log: Path

    def start(self):
        return f"/api/conversations/{self.client.post('/api/conversations').json()['id']}"

    def logged(self):
        return read_logs([self.log]) if self.log.stat().st_size else []


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def serve(tmp_path):
    def serve(documents=None, models=({},), token=None, assistant=None):
        documents = [parse_document(GUIDE.name, GUIDE.read_bytes())] if documents is None else documents
        assistants = {f"model-{at}": assistant or StandIn(**traits) for at, traits in enumerate(models)}
        log = tmp_path / "log.jsonl"
        app = create_app(assistants, Library(documents) if documents else None, ChatLog(log), token)
        server, listener = (
            uvicorn.Server(uvicorn.Config(app, log_level="error")),
            socket.create_server(("127.0.0.1", 0)),
        )
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        if not assistant:
            stack.callback(assistants["model-0"].go.set)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        client = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
        return Site(url, client, assistants["model-0"], log)

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def site(serve):
    return serve()
