"""Verbs for talking to documents."""

import argparse
import gc
import json
import socket
from pathlib import Path
from typing import Any

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL


def _ask(args: argparse.Namespace) -> None:
    from dialdoc_agents.documents.reading import read_documents

    documents = read_documents(args.path)  # before the slow import, so that a bad file is reported at once

    gc.disable()  # one answer leaves no garbage worth looking for
    try:
        from dialdoc_agents.chat.assistant import Assistant

        answer = Assistant.load(args.model, lazy=True).conversation(*documents).ask(args.question)
    finally:
        gc.freeze()
        gc.enable()
    print(json.dumps(answer.as_json()) if args.json else answer)


def _session_parts(args: argparse.Namespace) -> tuple[Any, Any, Any]:
    """The assistants, the library and the log."""
    from dialdoc_agents.documents.reading import read_documents
    from dialdoc_agents.review.log import ChatLog

    require(args.log or not args.compare, "--compare needs --log FILE, where the ratings go.")
    require(args.compare != args.model, "--compare needs a different model from --model.")
    documents = read_documents(args.path) if args.path else []
    log = ChatLog(args.log) if args.log else None

    from dialdoc_agents.chat.assistant import Assistant
    from dialdoc_agents.chat.library import Library
    from dialdoc_agents.models.device import single_threaded

    library = Library(documents) if documents else None
    with single_threaded():  # the server answers on another thread
        assistants = {name: Assistant.load(name) for name in (args.model, args.compare) if name}
        for finder in (assistant.finder for assistant in assistants.values()):  # which loads its models
            if library:
                finder.prepare(library)
    return assistants, library, log


def _chat(args: argparse.Namespace) -> None:
    parts = _session_parts(args)

    from dialdoc_agents.cli.terminal import chat
    from dialdoc_agents.review.session import Session

    chat(parts[1], lambda: Session(*parts))


def _serve(args: argparse.Namespace) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", args.port))
    except (OSError, OverflowError) as error:
        raise DialdocError(f"Can't listen on port {args.port}: {error}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or else each reply waits 40 ms for an ACK
    parts = _session_parts(args)

    import uvicorn

    from dialdoc_agents.web.app import create_app

    server = uvicorn.Server(uvicorn.Config(create_app(*parts), log_level="warning"))
    print(f"Open http://127.0.0.1:{listener.getsockname()[1]}/ in a browser. Ctrl-C stops the server.", flush=True)
    server.run([listener])


def _ratings(args: argparse.Namespace) -> None:
    from dialdoc_agents.review.log import read_logs
    from dialdoc_agents.review.ratings import summarise

    print(summarise(read_logs(args.logs)))


def add_verbs(verbs: Any) -> None:
    path = {"type": Path, "help": "a text, Markdown, HTML, PDF or DOCX file, or a folder of them"}
    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("--model", default=DEFAULT_MODEL, help="an assistant's folder or zoo name; default %(default)s")
    rated = argparse.ArgumentParser(add_help=False, parents=[model])
    rated.add_argument("--log", type=Path, help="append each turn to this file, and ask for ratings")
    rated.add_argument(
        "--compare", metavar="MODEL", help="show this model's answers too, without saying whose is whose"
    )

    ask = verbs.add_parser("ask", parents=[model], help="answer one question from a file or folder")
    ask.add_argument("path", **path)
    ask.add_argument("question")
    ask.add_argument("--json", action="store_true", help="print the answer as a JSON object")
    ask.set_defaults(verb=_ask)

    chat = verbs.add_parser("chat", parents=[rated], help="talk about a file or folder in the terminal")
    chat.add_argument("path", **path)
    chat.set_defaults(verb=_chat)

    serve = verbs.add_parser("serve", parents=[rated], help="serve the chat page and its API on this machine")
    serve.add_argument("path", nargs="?", **path)
    serve.add_argument("--port", type=int, default=8000, help="default %(default)s; 0 picks a free one")
    serve.set_defaults(verb=_serve)

    ratings = verbs.add_parser("ratings", help="summarise the ratings in chat logs")
    ratings.add_argument("logs", nargs="+", type=Path)
    ratings.set_defaults(verb=_ratings)
