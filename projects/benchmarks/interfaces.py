"""Runs dialdoc in a process of its own, through each interface, and measures its time and peak memory."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

Command = list[object]
_INTERPRETER = [os.environ.get("BENCHMARK_PYTHON", sys.executable), "-P"]  # another release's, to compare with it
DIALDOC: Command = [*_INTERPRETER, "-m", "dialdoc_agents"]
PARLAI: Command = [*_INTERPRETER, "-m", "parlai"]
PYTHON: Command = [*_INTERPRETER, "-c"]
_PYTHON_CHAT = """import sys
from dialdoc_agents import Assistant
conversation = Assistant.load(sys.argv[1]).conversation(sys.argv[2])
while True: print(conversation.ask(input("You: ")))"""


class Process:
    """`seconds` and `gigabytes` are set when it ends. A child's peak starts from its parent's, so keep that small."""

    def __init__(self, command: Command) -> None:
        self._start, self._errors = time.perf_counter(), tempfile.TemporaryFile()  # noqa: SIM115
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors}
        self._child: Any = subprocess.Popen(list(map(str, command)), bufsize=0, **pipes)
        self.pid, self.seconds, self.gigabytes = self._child.pid, 0.0, 0.0

    def _failure(self) -> SystemExit:
        self._errors.seek(0)
        return SystemExit(f"{self._child.args} failed:\n{self._errors.read().decode()[-2000:]}")

    def expect(self, pattern: str) -> re.Match[str]:
        output = ""
        while not (match := re.search(pattern, output)):
            if not (chunk := self._child.stdout.read(65536)):
                raise self._failure()
            output += chunk.decode(errors="replace")
        return match

    def say(self, line: str, prompt: str) -> None:
        self._child.stdin.write(f"{line}\n".encode())
        self.expect(prompt)

    def end(self, *, stop: bool = False) -> Process:
        if stop:
            self._child.terminate()
        self._child.stdout.read()
        _, self._child.returncode, usage = os.wait4(self.pid, 0)
        self.seconds = time.perf_counter() - self._start
        self.gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
        if self._child.returncode and not stop:
            raise self._failure()
        return self


class Client:
    """One conversation with the server."""

    def __init__(self, port: int) -> None:
        self._connection, self._path = HTTPConnection("127.0.0.1", port), "/api/conversations"
        self._path += f"/{self._post('', b'')['id']}"

    def _post(self, path: str, body: bytes) -> Any:
        self._connection.request("POST", self._path + path, body, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        content = json.load(response)
        if response.status >= 400:
            raise SystemExit(f"POST {path} failed: {content}")
        return content

    def ask(self, text: str) -> None:
        self._post("/turns", json.dumps({"text": text}).encode())

    def upload(self, path: Path) -> None:
        self._post(f"/documents?name={path.name}", path.read_bytes())


@contextmanager
def serving(model: str, *path: Path) -> Iterator[tuple[Process, int]]:
    process = Process([*DIALDOC, "serve", *path, "--model", model, "--port", 0])
    try:
        yield process, int(process.expect(r"127.0.0.1:(\d+)/")[1])
    finally:
        process.end(stop=True)


@contextmanager
def chatting(interface: str, model: str, path: Path) -> Iterator[tuple[Process, Callable[[str], None]]]:
    """Yields once the documents are loaded."""
    if interface == "HTTP":
        with serving(model, path) as (process, port):
            yield process, Client(port).ask
        return
    commands: dict[str, Command] = {
        "Python": [*PYTHON, _PYTHON_CHAT, model, path],
        "dialdoc": [*DIALDOC, "chat", path, "--model", model],
        "ParlAI": [*PARLAI, "interactive", "-mf", model, "--document", path],
    }
    process, prompt = Process(commands[interface]), r"You: $|Enter Your Message"
    try:
        process.expect(prompt)
        yield process, lambda text: process.say(text, prompt)
    finally:
        process.end(stop=True)
