"""Verbs for talking to documents."""

import argparse
import gc
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.imports import import_without
from dialdoc_agents.zoo.catalogue import DEFAULT_MODEL, locate

if TYPE_CHECKING:
    from dialdoc_agents.chat.assistant import Assistant
    from dialdoc_agents.chat.library import Library
    from dialdoc_agents.chat.llm import LanguageModel
    from dialdoc_agents.review.log import ChatLog

_SKIPPED_SHOWN = 20


def _library(args: argparse.Namespace) -> Library:
    from dialdoc_agents.chat.library import Library

    exclude = list(args.exclude)
    if args.log:
        from dialdoc_agents.review.log import keep_apart

        exclude += keep_apart(args.log, args.path)
    library = Library.open(args.path, exclude)
    for message in library.skipped[:_SKIPPED_SHOWN]:
        print(message, file=sys.stderr)
    if (more := len(library.skipped) - _SKIPPED_SHOWN) > 0:
        print(f"And {more:,} more, which `dialdoc read` lists.", file=sys.stderr)
    return library


def _llm(args: argparse.Namespace) -> LanguageModel | None:
    from dialdoc_agents.chat.llm import LanguageModel

    return LanguageModel.from_options(args.llm, args.llm_model, args.llm_timeout)


def _assistant(args: argparse.Namespace, model: str, llm: LanguageModel | None, *, lazy: bool = False) -> Assistant:
    from dialdoc_agents.chat.assistant import Assistant

    hardware = None
    if args.no_cuda:
        from dialdoc_agents.models.device import Hardware

        hardware = Hardware.detect(cuda=False)
    return Assistant.load(model, hardware=hardware, lazy=lazy, llm=llm)


def _ask(args: argparse.Namespace) -> None:
    import_without("bm25s", "scipy", "numba", "jax")  # it would import them, and not use them
    llm, library = _llm(args), _library(args)  # before the models, so that a bad option or file is reported at once
    gc.disable()  # one answer leaves no garbage worth looking for
    try:
        assistant = _assistant(args, args.model, llm, lazy=True)
        assistant.prepare(library)
        answer = assistant.conversation(library).ask(args.question)
    finally:
        gc.freeze()
        gc.enable()
    print(json.dumps(answer.as_json() | {"skipped": library.skipped}) if args.json else answer)


def _session_parts(args: argparse.Namespace) -> tuple[dict[str, Assistant], Any, ChatLog | None]:
    """The assistants by name, the library if there is a path, and the log."""
    from dialdoc_agents.review.log import ChatLog, model_name

    if args.compare:
        require(args.log, "--compare needs --log FILE, where the ratings go.")
        same = locate(args.compare).resolve() == locate(args.model).resolve()
        require(not same, f"--compare needs a different model from --model, but {args.compare} is {args.model}.")
    require(args.path or not args.exclude, "--exclude needs a folder to serve.")
    llm, library = _llm(args), _library(args) if args.path else None
    log = ChatLog(args.log) if args.log else None
    assistants = {model_name(model): _assistant(args, model, llm) for model in (args.model, args.compare) if model}
    if library is not None:
        for assistant in assistants.values():
            assistant.prepare(library)
    return assistants, library, log


def _chat(args: argparse.Namespace) -> None:
    assistants, library, log = _session_parts(args)

    from dialdoc_agents.cli.terminal import chat
    from dialdoc_agents.review.session import Session

    chat(library, lambda: Session(assistants, log))


def _serve(args: argparse.Namespace) -> None:
    from dialdoc_agents.web.server import Server

    server = Server(args.host, args.port)
    parts = _session_parts(args)

    from dialdoc_agents.web.app import create_app

    app = create_app(*parts, server.token)
    print(f"Open {server.link} in a browser. Ctrl-C stops the server.", flush=True)
    if server.token:
        print("Whoever has that link can read the documents. The connection is not encrypted.", flush=True)
    server.run(app)


def _ratings(args: argparse.Namespace) -> None:
    from dialdoc_agents.review.gaps import list_gaps
    from dialdoc_agents.review.log import read_logs
    from dialdoc_agents.review.ratings import summarise

    turns = read_logs(args.logs)
    print(summarise(turns), flush=True)
    for line in list_gaps(turns):
        print(line)


def _answering_options() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False)
    options.add_argument(
        "--model", default=DEFAULT_MODEL, help="an assistant's folder or zoo name; default %(default)s"
    )
    options.add_argument("--no-cuda", action="store_true", help="use the CPU, even if there is a GPU")
    options.add_argument(
        "--exclude", action="append", default=[], metavar="GLOB", help="leave out these files of a folder; repeatable"
    )
    options.add_argument(
        "--llm",
        metavar="URL",
        help="word replies with this OpenAI-compatible server, which is sent the dialogue and the chosen passages; "
        "its key is read from DIALDOC_LLM_KEY",
    )
    options.add_argument("--llm-model", metavar="NAME", help="that server's name for its model")
    options.add_argument("--llm-timeout", type=float, metavar="SECONDS", help="after this long, reply with the quote")
    return options


def add_verbs(verbs: Any) -> None:
    path = {"type": Path, "help": "a document (text, web page, PDF or office file), or a folder of them"}
    answering = _answering_options()
    rated = argparse.ArgumentParser(add_help=False, parents=[answering])
    rated.add_argument("--log", type=Path, help="append each turn to this file, and ask for ratings")
    rated.add_argument(
        "--compare", metavar="MODEL", help="show this model's answers too, without saying whose is whose"
    )

    ask = verbs.add_parser("ask", parents=[answering], help="answer one question from a file or folder")
    ask.add_argument("path", **path)
    ask.add_argument("question")
    ask.add_argument("--json", action="store_true", help="print the answer as a JSON object")
    ask.set_defaults(verb=_ask, log=None)

    chat = verbs.add_parser("chat", parents=[rated], help="talk about a file or folder in the terminal")
    chat.add_argument("path", **path)
    chat.set_defaults(verb=_chat)

    serve = verbs.add_parser("serve", parents=[rated], help="serve the chat page and its API")
    serve.add_argument("path", nargs="?", **path)
    serve.add_argument("--port", type=int, default=8000, help="default %(default)s; 0 picks a free one")
    serve.add_argument(
        "--host", help="listen on this address (0.0.0.0 for all), with an access token; by default, only this machine"
    )
    serve.set_defaults(verb=_serve)

    ratings = verbs.add_parser("ratings", help="summarise chat logs' ratings, and list what went unanswered")
    ratings.add_argument("logs", nargs="+", type=Path)
    ratings.set_defaults(verb=_ratings)
