"""Time and peak memory of every feature through every interface, as Markdown tables.

    python projects/benchmarks/everything.py --data DOC2DIAL [--only PART ...] [--smoke]

No process is asked the same question twice, and the run starts with no index in the cache. It needs the hub's models
and an otherwise idle machine; `augmenting` also needs Apertium and WordNet.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import psutil
from interfaces import DIALDOC, PARLAI, PYTHON, Client, Command, Process, chatting, serving
from tables import header, machine, row

from dialdoc_agents.common.storage import cache_folder
from dialdoc_agents.data.doc2dial import SAMPLE

MODELS = {name: f"zoo:dialdoc/{name}/model" for name in ("fast", "base")}
FAST, ENCODER = MODELS["fast"], "cross-encoder/ms-marco-MiniLM-L6-v2"
FORMATS = ("txt", "md", "html", "docx", "pdf")
HERE = Path(__file__).parent
ABOUT_THE_PAGE = ["How many days off do I get?", "When do I need a doctor's note?", "What if my laptop is stolen?"]


@dataclass(frozen=True)
class Work:
    """Makes each input when it is first wanted. A smoke run's are tiny."""

    data: str
    folder: Path
    smoke: bool

    def size(self, size: int) -> int:
        return max(size // 100, 2) if self.smoke else size

    def input(self, kind: str, size: int) -> Path:
        if not (path := self.folder / f"{kind}-{size}").exists():
            Process([sys.executable, HERE / "workloads.py", self.data, path]).end()
        return path

    @property
    def documents(self) -> Path:
        return self.input("documents", self.size(488))

    @property
    def questions(self) -> list[str]:
        return list(json.loads((self.input("questions", 1) / "questions.json").read_bytes()))

    def new_page(self) -> Path:
        return Path(shutil.copy(SAMPLE / "handbook.md", tempfile.mkdtemp(dir=self.folder)))


def cost(*commands: Command) -> str:
    """The median time, and the highest peak."""
    processes = [Process(command).end() for command in commands]
    seconds = statistics.median(process.seconds for process in processes)
    return f"{seconds:.{1 + (seconds < 3)}f} s, {max(process.gigabytes for process in processes):.2f} GB"


def timed(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def asking(path: Path, question: str, model: str = FAST) -> Command:
    return [*DIALDOC, "ask", path, question, "--model", model]


def start_up(work: Work) -> None:
    questions = ABOUT_THE_PAGE[: 1 if work.smoke else None]
    header("start-up", "the whole process")
    for name, command in {
        "`dialdoc --help`": [*DIALDOC, "--help"],
        "`from dialdoc_agents import Document`": [*PYTHON, "from dialdoc_agents import Document"],
        "`import torch, transformers`, for comparison": [*PYTHON, "import torch, transformers"],
        "`parlai train_model -t doc2dial --help`": [*PARLAI, "train_model", "-t", "doc2dial", "--help"],
    }.items():
        row(name, cost(*[command] * len(questions)))
    for name, model in MODELS.items():
        row(f"`dialdoc ask`, a new page, `{name}`", cost(*(asking(work.new_page(), q, model) for q in questions)))


def span_choice(work: Work) -> None:
    print(flush=True)
    subprocess.run([sys.executable, HERE / "speed.py", "--data", work.data, "--turns", str(work.size(100))], check=True)


def _reopening(name: str, path: Path, questions: Sequence[str]) -> None:
    first, again = cost(asking(path, questions[0])), cost(*(asking(path, question) for question in questions[1:]))
    with (path if path.is_file() else next(path.rglob("*.md"))).open("a") as file:
        file.write("\nThis line is new.\n")
    row(name, first, again, cost(asking(path, questions[0])))


def folders(work: Work, files: int = 1000) -> None:
    header("`dialdoc ask` with `fast`", "the first time", "again", "after one file has changed")
    _reopening("one page", work.new_page(), ABOUT_THE_PAGE)
    _reopening(f"{work.size(files):,} short files", work.input("notes", work.size(files)), work.questions[:3])


def large_folder(work: Work) -> None:
    folders(work, 30_000)


def research(work: Work) -> None:
    def measure(feature: str, interface: str, command: Callable[[Path, Path], Command], turns: int = 40) -> None:
        out = Path(tempfile.mkdtemp(dir=work.folder))
        sizes = (2, 3) if work.smoke else (turns, 10 * turns)
        costs = [cost(command(work.input("turns", size), out / str(size))) for size in sizes]
        row(feature, interface, f"{sizes[0]} turns", *costs)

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
    measure(
        "pre-training", "ParlAI", parlai("train_model", ":pretrain", "--encoder", ENCODER, "--random-head", "true"), 4
    )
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


def augmenting(work: Work) -> None:
    sizes = (2, 3) if work.smoke else (4, 40)
    header("augmenting, with Apertium", "the whole process")
    for turns in sizes:
        paths = ["--data", work.input("turns", turns), "--out", work.folder / f"augmented-{turns}"]
        row(f"{turns} turns", cost([*DIALDOC, "augment", *paths, "--translator", "apertium"]))


def files(work: Work) -> None:
    sizes = (1, 2) if work.smoke else (50, 500)
    header("an upload: reading and indexing", *(f"{pages} pages" for pages in sizes))
    for suffix in FORMATS:
        with serving(FAST) as (_, port):
            books = [work.input("book", pages) / f"book.{suffix}" for pages in sizes]
            row(f"`.{suffix}`", *(f"{timed(Client(port).upload, book):.1f} s" for book in books))


def chat(work: Work) -> None:
    header("a chat turn", "the mean", "peak memory")
    ways = [*((name, "Python") for name in MODELS), *(("fast", way) for way in ("dialdoc", "ParlAI", "HTTP"))]
    warm_up, *questions = work.questions[: 1 + work.size(100)]
    for name, interface in ways:
        with chatting(interface, MODELS[name], work.documents) as (process, ask):
            ask(warm_up)
            turn = statistics.mean(timed(ask, text) for text in questions)
        row(f"`{name}`, {interface}", f"{turn:.3f} s", f"{process.gigabytes:.2f} GB")


def _wait(port: int, question: str) -> float:
    """For the first answer of a new conversation."""
    return timed(Client(port).ask, question)


def _spread(waits: Sequence[float]) -> str:
    ordered = sorted(waits)
    median, slow = (ordered[len(ordered) * share // 100] for share in (50, 95))
    return f"half within {median:.2f} s, 95% within {slow:.2f} s, all within {ordered[-1]:.2f} s"


def server(work: Work) -> None:
    questions = iter(work.questions)
    header("the server, with `fast`", "turns a second", "waits")
    with serving(FAST, work.documents) as (_, port):
        _wait(port, next(questions))
        for clients, turns in ((1, work.size(100)), (16, work.size(160))):
            start = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                waits = list(pool.map(_wait, [port] * turns, islice(questions, turns)))
            row(f"clients: {clients}", f"{len(waits) / (time.perf_counter() - start):.1f}", _spread(waits))


def upload(work: Work) -> None:
    (warm_up, *questions), long = work.questions, work.input("kilobytes", work.size(9500)) / "long.md"
    header("an upload beside other users' turns", "the upload", "their waits", "peak memory")
    with serving(FAST, work.documents) as (process, port), ThreadPoolExecutor(1) as pool:
        _wait(port, warm_up)
        uploading, waits = pool.submit(timed, Client(port).upload, long), list[float]()
        while questions and not (waits and uploading.done()):
            waits.append(_wait(port, questions.pop()))
            time.sleep(0.5)
        seconds = uploading.result()
    size = f"{long.stat().st_size / 1e6:.1f} MB"
    row(size, f"{seconds:.0f} s", f"{len(waits)} turns: {_spread(waits)}", f"{process.gigabytes:.2f} GB")


def endurance(work: Work) -> None:
    """Memory alone is measured, so questions may come again."""
    quarter, uploads = work.size(250), sorted(work.documents.rglob("*.txt"))
    header("conversations, of which every tenth uploads a file", "the server's memory")
    with serving(FAST, work.documents) as (process, port):
        for number, text in enumerate(islice(cycle(work.questions), 4 * quarter), start=1):
            client = Client(port)
            if number % 10 == 0:
                client.upload(uploads[number // 10])
            client.ask(text)
            if number % quarter == 0:
                row(number, f"{psutil.Process(process.pid).memory_info().rss / 1e9:.2f} GB")


_PARTS = (start_up, span_choice, folders, large_folder, chat, server, upload, endurance, files, research, augmenting)
PARTS: dict[str, Callable[[Work], None]] = {part.__name__.replace("_", "-"): part for part in _PARTS}


def _use_empty_cache(folder: Path) -> None:
    """One that shares only the models with the user's."""
    folder.mkdir()
    for name in ("zoo", "engine"):
        (cache_folder() / name).mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to((cache_folder() / name).resolve())
    os.environ["DIALDOC_CACHE"] = str(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--smoke", action="store_true", help="tiny inputs, to see that it runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        _use_empty_cache(Path(folder, "cache"))
        work = Work(args.data, Path(folder), args.smoke)
        for model in MODELS.values():  # installs and exports it, and brings its files into the system's cache
            Process(asking(work.new_page(), "Who agrees to overtime?", model)).end()
        print(f"On {machine()}.")
        for part in args.only:
            print(f"\nThe part {part} took {timed(PARTS[part], work):.0f} s.", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
