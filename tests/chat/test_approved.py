import shutil
from pathlib import Path

import pytest

from dialdoc_agents import Assistant, DialdocError, Document
from dialdoc_agents.chat.approved import APPROVED_FILE, Approved, read_approved
from dialdoc_agents.chat.library import Library

FAST = "zoo:dialdoc/fast/model"
COURSE = Path(__file__).parents[2] / "projects/handbooks/course.md"
ROWS = """dialogue,document,user,span
1,course.md,How do I appeal a grade?,must write them up alone
2,course.md,What is the penalty for plagiarism?,receives a zero
3,course.md,Where is the field trip?,Tern Island
3,course.md,How much does it cost?,costs $180
4,course.md,How do I appeal a grade?,ask for a regrade
"""


@pytest.fixture(scope="module")
def teach(fast, train, tmp_path_factory):
    def build(*options):
        shutil.copy(COURSE, folder := tmp_path_factory.mktemp("taught"))
        (folder / "mine.csv").write_text(ROWS)
        parts = ["-m", "dialdoc/assistant", "--extractor", FAST, "--responder", FAST]
        train(folder / "model", *parts, "--dialogues", folder / "mine.csv", *options, task="doc2dial:own")
        return folder / "model"

    return build


@pytest.fixture(scope="module")
def taught(teach):
    return Assistant.load(teach("--hold-out", 0))


@pytest.mark.parametrize(
    ("question", "quote"),
    [("How can I appeal my grade?", "ask for a regrade"), ("What is the penalty for plagiarism?", "receives a zero")],
)
def test_the_latest_correction_answers_the_question_and_its_rewordings(taught, handbook, question, quote):
    answer = taught.conversation(handbook, COURSE).ask(question)
    assert quote in answer.span and answer.span.endswith(".")
    assert 0.8 <= answer.confidence <= 1 - sum(other.confidence for other in answer.runners_up) + 1e-6


@pytest.mark.parametrize("question", ["What is the penalty for late work?", "When is the field trip?"])
def test_a_question_that_only_looks_alike_is_answered_as_usual(taught, fast, question):
    assert taught.conversation(COURSE).ask(question) == fast.conversation(COURSE).ask(question)


def test_follow_ups_and_held_out_conversations_are_not_stored(teach, models):
    folder = teach()
    assert [answer.question[:5] for answer in read_approved(folder)] == ["How d", "Where", "How d"]
    assert read_approved(models["assistant"]) == []
    (folder / APPROVED_FILE).write_text('{"version": 1, "answers": [{}]}')
    with pytest.raises(DialdocError, match="not a list of approved answers"):
        Assistant.load(folder)


@pytest.mark.parametrize(
    ("name", "units", "start"),
    [
        ("moved/fees.md", ["It is $5."], 0),
        ("fees.md", ["New. ", "It is $5."], 5),
        ("fees.md", ["It is $6."], None),
        ("fees.md", ["New. ", "It is $5. ", "It is $5."], None),
        ("fines.md", ["It is $5."], None),
    ],
)
def test_an_answer_holds_only_while_its_passage_does(name, units, start):
    span = Approved("The fee?", "fees.md", "It is $5.", 0).find(Library([Document.from_units(name, units)]))
    assert (span and span.start) == start
