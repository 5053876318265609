"""The options of ask, chat and serve."""

import json
import re
import shutil
import signal
import sys

import httpx
import pexpect
import pytest

from dialdoc_agents.chat.library import Library
from dialdoc_agents.cli import main
from dialdoc_agents.cli.terminal import chat
from dialdoc_agents.review.log import ChatLog
from dialdoc_agents.review.session import Session

FAST = "zoo:dialdoc/fast/model"


@pytest.fixture
def folder(tmp_path, handbook):
    (folder := tmp_path / "docs").mkdir()
    shutil.copy(handbook, folder)
    (folder / "broken.pdf").write_text("Not a PDF")
    (folder / "draft.txt").write_text("The notice period is nine years.")
    return folder


@pytest.mark.usefixtures("fast")
def test_ask_excludes_files_and_names_those_it_could_not_read(folder, capsys):
    options = ["--exclude", "handbook.*", "--exclude", "*.csv", "--no-cuda", "--json", "--model", FAST]
    assert main(["ask", str(folder), "How long is the notice period?", *options]) == 0
    output = capsys.readouterr()
    answer = json.loads(output.out)
    assert answer["document"] == "draft.txt" and "broken.pdf" in output.err
    assert ["broken.pdf" in message for message in answer["skipped"]] == [True]


@pytest.mark.parametrize(
    ("path", "log"), [("", "draft.txt"), ("", "new.md"), ("", "../docs/new.txt"), ("draft.txt", "draft.txt")]
)
def test_a_log_is_never_one_of_the_documents(folder, capsys, path, log):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert main(["chat", str(folder / path), "--log", str(folder / log)]) == 1
    assert "one of the documents" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_model_is_not_compared_with_itself(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for other in ("runs/a/", "./runs/a", str(tmp_path / "runs/a")):
        assert main(["chat", str(folder), "--log", "log", "--model", "runs/a", "--compare", other]) == 1
        assert "a different model" in capsys.readouterr().err


def test_a_comparison_in_the_terminal_shows_no_confidence(fast, handbook, tmp_path, monkeypatch, capsys):
    turns = iter(["What is the notice period?", "/quit"])
    monkeypatch.setattr("builtins.input", lambda prompt: next(turns) if "You" in prompt else "")
    chat(Library.open(handbook), lambda: Session({"one": fast, "other": fast}, ChatLog(tmp_path / "log")))
    output = capsys.readouterr().out
    assert re.search(r"A: (.*handbook.md.*)B: \1", output, re.DOTALL) and "% sure" not in output


@pytest.mark.usefixtures("fast")
def test_serve_with_a_host_a_log_in_its_folder_and_an_upload(folder):
    (log := folder / "chats[1].jsonl").touch()
    arguments = ["serve", folder, "--model", FAST, "--host", "127.0.0.1", "--port", 0, "--log", log]
    with pexpect.spawn(sys.executable, ["-m", "dialdoc_agents", *map(str, arguments)], timeout=300) as server:
        server.expect(r"Open (http://\S+/)(\?token=\S+) in")
        address, token = (part.decode() for part in server.match.groups())
        with httpx.Client(base_url=address, timeout=120, trust_env=False, follow_redirects=True) as client:
            assert [client.get(path).status_code for path in ("", token)] == [401, 200]
            at = f"api/conversations/{client.post('api/conversations').json()['id']}"
            info = client.post(f"{at}/documents?name=a.txt", content=b"The code is 7.").json()
        assert info["documents"] == ["draft.txt", "handbook.md", "a.txt"] and len(info["skipped"]) == 1
        server.kill(signal.SIGINT)
        server.expect(pexpect.EOF)
        assert b"Traceback" not in server.before


@pytest.mark.usefixtures("fast")
def test_ask_says_when_the_language_model_failed(handbook, server, capsys):
    options = ["--model", FAST, "--llm", f"{server[1]}/v1", "--llm-model", "any"]  # this server refuses every POST
    assert main(["ask", str(handbook), "What is the notice period?", *options]) == 0
    assert re.search(r"one month.*This is a quote", capsys.readouterr().out, re.DOTALL)
