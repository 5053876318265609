"""The manual's commands: all are parsed, and those that end by themselves are run on the sample."""

import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from parlai.scripts import display_data, eval_model, interactive, multiprocessing_train, train_model
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate

from dialdoc_agents import cli
from dialdoc_agents.data.doc2dial import SAMPLE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("zoo/dialdoc/*.md"))]
BASE, FAST = "zoo:dialdoc/base/model", "zoo:dialdoc/fast/model"
SCRIPTS = {
    "display_data": display_data.DisplayData,
    "eval_model": eval_model.EvalModel,
    "interactive": interactive.Interactive,
    "multiprocessing_train": multiprocessing_train.MultiProcessTrain,
    "train_model": train_model.TrainModel,
}
TESTED_ELSEWHERE = {"serve", "--compare", "--llm", "interactive", "local_human", "run", "multiprocessing_train"}
TINY_ENCODERS = {"roberta": "roberta", "electra": "electra", "bert": "bert", "mlm": "roberta", "responder": "t5"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def run(page, encoders):
    """With the sample for the data, `fast` for `base`, tiny encoders and two steps."""
    for words in commands(page):
        program, *arguments = [{"DIR": str(SAMPLE), BASE: FAST}.get(word, word) for word in words]
        if TESTED_ELSEWHERE & set(arguments):
            continue
        if program == "dialdoc":
            chats = arguments[0] in ("ask", "chat") and "--model" not in arguments
            assert cli.main(arguments + ["--model", FAST] * chats) == 0, words
        elif program == "parlai":
            verb, *arguments = [*arguments, "--doc2dial-path", str(SAMPLE)]
            options = dict(pairwise(arguments))
            tiny = TINY_ENCODERS.get(options.get("-m", "").removeprefix("dialdoc/"))
            if verb == "train_model" and (tiny or "--init-model" in options):
                arguments += ["-tstep", "2", "-bs", "2"]
            if tiny and "runs/" not in options.get("--encoder", ""):
                arguments += ["--encoder", encoders[tiny]]
            SCRIPTS[verb].main(*arguments)


@pytest.fixture
def desk(tmp_path, monkeypatch, handbook):
    """The working folder, with the files that the manual supposes."""
    monkeypatch.chdir(tmp_path)
    style = getSampleStyleSheet()["BodyText"]
    SimpleDocTemplate("handbook.pdf").build([Paragraph(text, style) for text in handbook.read_text().split("\n\n")])
    (tmp_path / "handbooks").mkdir()
    shutil.copy("handbook.pdf", "handbooks")
    shutil.copytree(ROOT / "projects/handbooks", "projects/handbooks")
    (tmp_path / "mine.csv").write_text(*blocks("docs/own-data.md", "csv"))
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for program, *arguments in commands(page):
        assert all((ROOT / word).exists() for word in arguments if word.startswith("projects/"))
        if program == "dialdoc":
            assert cli.make_parser().parse_args(arguments).verb
        elif program == "parlai":
            assert SCRIPTS[arguments[0]].setup_args().parse_args(arguments[1:])
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        headings = re.findall(r"^#+ (.*)", target.read_text(errors="replace"), re.MULTILINE)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)]


@pytest.mark.usefixtures("needs_apertium", "fast")
def test_training_and_the_zoo(desk, encoders, capsys):
    run("docs/training.md", encoders)
    assert (desk / "runs/ensemble/member-3").is_dir() and "<svg" in (desk / "report.html").read_text()
    run("docs/zoo.md", encoders)
    assert (Path(capsys.readouterr().out.splitlines()[-1]) / "extractor/member-3").is_dir()


@pytest.mark.usefixtures("fast")
def test_chatting_rating_and_fine_tuning(desk, encoders, capsys, monkeypatch):
    turns = iter(["What is the notice period?", "/quit"] * 9)
    monkeypatch.setattr("builtins.input", lambda prompt: next(turns) if "You" in prompt else "y")
    for page, expected in (
        ("documents", "handbook.pdf, page 1"),
        ("files", "gym.md"),
        ("serving", "right span, %"),
        ("own-data", "one month"),
    ):
        shutil.rmtree("runs", ignore_errors=True)  # no page builds on the models of another
        run(f"docs/{page}.md", encoders)
        assert expected in capsys.readouterr().out, page
    assert (desk / "runs/my-assistant/approved.json").is_file()


@pytest.mark.usefixtures("fast", "desk")
def test_the_python_examples(capsys):
    exec("".join(blocks("docs/api.md", "python")).replace(BASE, FAST), {})
    assert re.search(r"27 days.*handbook.pdf, page 1.*\['handbook.pdf'\]", capsys.readouterr().out, re.DOTALL)
