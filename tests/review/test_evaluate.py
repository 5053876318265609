import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from dialdoc_agents import DialdocError
from dialdoc_agents.chat.approved import Approved
from dialdoc_agents.chat.library import Library
from dialdoc_agents.cli import main
from dialdoc_agents.review.evaluate import evaluate, read_questions, scores_of, wilson

TABLE = """dialogue,document,user,span
1,,Hello,
1,docs/hr/faq.md,How much holiday?,27 days
1,hr/faq.md,And sick leave?,ten days
2,it/faq.md,Who fixes laptops?,desk fixes
3,docs/it/faq.md,Who fixes printers?,desk fixes
4,,Is there a gym?,
5,,Is there a bar?,
"""


def test_one_answers_scores():
    references, documents = ["Pay the $1,000 fee by post.", "Never."], ["a"]
    assert scores_of("Fee: 1,000", "b", references, documents) == {"document": 0, "found": 1, "f1": 2 / 3, "refused": 0}
    assert scores_of("so " * 150 + references[0], "a", references, documents)["found"] == 0
    assert scores_of(None, None, references, documents) == {"document": 0, "found": 0, "f1": 0, "refused": 1}
    assert (scores_of(None, None, [], []), scores_of("So.", "a", [], [])) == ({"declined": 1}, {"declined": 0})


def test_few_questions_give_a_wide_interval():
    assert str(wilson([1.0] * 10, list("0123456789"))) == "100.0 (72.2 to 100.0)"
    assert wilson([1.0] * 10, ["one chat"] * 10) == wilson([1.0], ["one chat"])


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_intervals_hold_the_true_rate_even_when_a_chats_turns_agree(rate):
    rng, chats = np.random.default_rng(0), np.repeat(range(12), [1, 2, 5] * 4)
    estimates = [wilson((rng.random(12) < rate)[chats].tolist(), chats.tolist()) for _ in range(400)]
    assert np.mean([each.low <= rate <= each.high for each in estimates]) >= 0.92


@pytest.fixture
def read(tmp_path):
    texts = {"hr": "You get 27 days. Sick pay lasts ten days.", "it": "The desk fixes everything."}
    for folder, text in texts.items():
        (tmp_path / "docs" / folder).mkdir(parents=True)
        (tmp_path / "docs" / folder / "faq.md").write_text(text)
    library = Library.open(tmp_path / "docs")

    def read(table):
        (tmp_path / "questions.csv").write_text(table)
        return library, read_questions(tmp_path / "questions.csv", library, tmp_path / "docs")

    return read


def test_each_turn_goes_on_from_the_table_and_misses_are_listed(read):
    histories = []

    def conversation(library, history):
        histories.append(history)
        return SimpleNamespace(ask=ask)

    def ask(text):
        place = (None, None) if "gym" in text or "printers" in text else ("hr/faq.md", "You get 27 days.")
        return SimpleNamespace(document=place[0], span=place[1], confidence=0.5)

    approved = [Approved("how much holiday", "faq.md", "You get 27 days.", 0)]
    evaluation = evaluate(SimpleNamespace(conversation=conversation), *read(TABLE), approved)
    assert histories[:3] == [[], [("user", "How much holiday?"), ("agent", "You get 27 days.")], []]
    content = evaluation.as_json()
    assert [each["miss"] for each in content["misses"]] == [
        "wrong passage",
        "wrong document",
        "refused",
        "should have declined",
    ]
    values = {name: score["value"] for name, score in content["scores"].items()}
    assert values == pytest.approx(
        {"document": 0.5, "found": 0.25, "f1": (1 + 2 / 9) / 4, "refused": 0.25, "declined": 0.5}
    )
    assert "wanted: Sick pay lasts ten days. (hr/faq.md)" in str(evaluation) and "answers to 1 of" in str(evaluation)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.replace("2,it/", "2,"), "line 5: faq.md could be hr/faq.md or it/faq.md"),
        (TABLE.replace("2,it/", "2,sales/"), "line 5: sales/faq.md is not among the documents"),
        (TABLE.splitlines()[0], "has no questions"),
    ],
)
def test_a_bad_table_is_refused(read, table, message):
    with pytest.raises(DialdocError, match=message):
        read(table)


def test_the_command_doesnt_answer_from_its_own_table(fast, handbook, tmp_path, capsys):
    shutil.copy(handbook, tmp_path)
    (table := tmp_path / "q.csv").write_text("document,user,span\nhandbook.md,What is the notice period?,is one month")
    assert (
        main(["evaluate", str(tmp_path), str(table), "--model", "zoo:dialdoc/fast/model", "--json", "--no-cuda"]) == 0
    )
    content = json.loads(capsys.readouterr().out)
    assert content["misses"] == [] and content["scores"]["found"]["low"] < 0.25
