"""Time and peak memory of every feature through every interface, on usual input and on ten times as much.

    python projects/benchmarks/everything.py --data DOC2DIAL [--only PART ...]

It prints Markdown tables. It needs Apertium, WordNet and the hub's models, and an otherwise idle machine.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import psutil
from interfaces import DIALDOC, PARLAI, PYTHON, Client, Command, Process, chatting, serving

MODELS = {name: f"zoo:dialdoc/{name}/model" for name in ("fast", "base")}
FAST, ENCODER = MODELS["fast"], "cross-encoder/ms-marco-MiniLM-L6-v2"
FORMATS = ("txt", "md", "html", "docx", "pdf")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def cost(command: Command) -> str:
    process = Process(command).end()
    return f"{process.seconds:.{1 + (process.seconds < 1)}f} s, {process.gigabytes:.2f} GB"


def timed(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def questions(work: Path, kind: str) -> list[str]:
    return list(json.loads((work / "questions.json").read_bytes())[kind])


def start_up(work: Path) -> None:
    header("start-up", "the whole process")
    row("`dialdoc --help`", cost([*DIALDOC, "--help"]))
    row("`from dialdoc_agents import Document`", cost([*PYTHON, "from dialdoc_agents import Document"]))
    row("`parlai train_model -t doc2dial --help`", cost([*PARLAI, "train_model", "-t", "doc2dial", "--help"]))
    for name, model in MODELS.items():
        ask = [*DIALDOC, "ask", work / "page.md", questions(work, "page")[0], "--model", model]
        Process(ask).end()  # so that the files are in the system's cache
        row(f"`dialdoc ask`, one page, `{name}`", cost(ask))


def research(work: Path) -> None:
    def measure(feature: str, interface: str, command: Callable[[Path, Path], Command], turns: int = 40) -> None:
        out = Path(tempfile.mkdtemp(dir=work))
        costs = [cost(command(work / f"data-{size}", out / str(size))) for size in (turns, 10 * turns)]
        row(feature, interface, f"{turns} turns", *costs)

    def parlai(verb: str, task: str, *options: object) -> Callable[[Path, Path], Command]:
        once = ["-eps", 1, "-veps", -1, "-vme", 1, "--short-final-eval", "true"]
        return lambda data, out: [
            *(*PARLAI, verb, "-t", f"doc2dial{task}", "--doc2dial-path", data, *options),
            *(["-mf", out] if verb == "train_model" else []),
            *(once if "--encoder" in options else []),
        ]

    def dialdoc(verb: str, *options: object) -> Callable[[Path, Path], Command]:
        return lambda data, out: [*DIALDOC, verb, "--data", data, "--out", out, *options]

    load = "import sys; from dialdoc_agents.data.doc2dial import Doc2Dial; Doc2Dial(sys.argv[1]).dialogues('train')"
    header("feature", "interface", "usual input", "the whole process", "on ten times as much")
    measure("loading data", "Python", lambda data, _: [*PYTHON, load, data])
    measure("loading data", "ParlAI", parlai("display_data", "", "-ne", 1))
    measure("augmenting, with Apertium", "`dialdoc`", dialdoc("augment", "--translator", "apertium"), 4)
    measure("pre-training", "ParlAI", parlai("train_model", ":pretrain", "--encoder", ENCODER), 4)
    measure("training the focused reader", "ParlAI", parlai("train_model", "", "--encoder", ENCODER))
    measure(
        "training the paper's reader", "ParlAI", parlai("train_model", "", "--encoder", ENCODER, "--reader", "paper")
    )
    measure("training a responder", "ParlAI", parlai("train_model", ":response", "--encoder", "google/flan-t5-small"))
    measure("fitting p", "ParlAI", parlai("train_model", "", "-m", "dialdoc/ensemble", "--members", FAST, FAST))
    measure("predicting spans", "ParlAI", parlai("eval_model", "", "-mf", FAST))
    measure("predicting spans", "`dialdoc`", lambda data, _: dialdoc("predict", "--model", FAST)(data, data / "p.json"))
    measure("predicting replies", "ParlAI", parlai("eval_model", ":response", "-mf", FAST))
    measure("predicting replies", "`dialdoc`", dialdoc("predict", "--model", FAST, "--subtask", 2))
    measure("a report", "`dialdoc`", lambda data, _: dialdoc("report", data / "p.json")(data, data / "report.html"))


def files(work: Path) -> None:
    read = "import sys; from dialdoc_agents import Document; Document.read(sys.argv[1])"
    header("file", "Python: reading 50 pages", "500 pages", "HTTP: reading and indexing 50 pages", "500 pages")
    for suffix in FORMATS:
        books = [work / f"book-{pages}.{suffix}" for pages in (50, 500)]
        with serving(FAST) as (_, port):
            uploads = [f"{timed(Client(port).upload, book):.1f} s" for book in books]
        row(f"`.{suffix}`", *(cost([*PYTHON, read, book]) for book in books), *uploads)


def chat(work: Path) -> None:
    inputs = {"a short handbook": "page.md"} | {f"a {pages}-page PDF": f"book-{pages}.pdf" for pages in (1, 50, 500)}
    inputs[f"a folder of {len(list((work / 'folder').iterdir()))}"] = "folder"
    header("a chat turn (loading; peak memory)", *inputs)
    for name, interface in ((name, way) for name in MODELS for way in ("Python", "dialdoc", "ParlAI", "HTTP")):
        cells = []
        for path in inputs.values():
            asked, start = questions(work, "page" if path == "page.md" else "others")[:24], time.perf_counter()
            with chatting(interface, MODELS[name], work / path) as (process, ask):
                loading, turn = time.perf_counter() - start, statistics.mean(timed(ask, text) for text in asked)
            cells.append(f"{turn:.3f} s ({loading:.0f} s; {process.gigabytes:.1f} GB)")
        row(f"`{name}`, {interface}", *cells)


def server(work: Path) -> None:
    def converse(port: int, texts: Sequence[str]) -> list[float]:
        client = Client(port)
        return [timed(client.ask, text) for text in texts]

    asked = list(islice(cycle(questions(work, "page")), 160))
    header("the server, with `fast` on one page", "result")
    with serving(FAST, work / "page.md") as (process, port):
        for clients in (1, 16):
            start = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                shares = pool.map(converse, [port] * clients, [asked[at::clients] for at in range(clients)])
                waits = sorted(wait for share in shares for wait in share)
            rate, slow = len(waits) / (time.perf_counter() - start), waits[len(waits) * 95 // 100]
            row(f"clients: {clients}", f"{rate:.0f} turns a second; 95% within {slow:.2f} s")
        memory = []
        for number, text in enumerate(islice(cycle(questions(work, "others")), 1000), start=1):
            client = Client(port)
            if number % 10 == 0:
                client.upload(work / f"folder/{number // 10}.txt")
            client.ask(text)
            memory += [f"{psutil.Process(process.pid).memory_info().rss / 1e9:.2f}"] * (number % 250 == 0)
        row("memory after 250, 500, 750 and 1,000 conversations; every tenth uploads", f"{', '.join(memory)} GB")


PARTS = {part.__name__.replace("_", "-"): part for part in (start_up, research, files, chat, server)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        Process([sys.executable, Path(__file__).with_name("workloads.py"), args.data, work]).end()
        for name in MODELS:
            Process([*DIALDOC, "zoo", "fetch", name]).end()
        for part in args.only:
            PARTS[part](Path(work))


if __name__ == "__main__":
    main()
