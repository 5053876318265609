"""The terminal chats, through a pseudo-terminal."""

import sys

import pexpect
import pytest

from dialdoc_agents.review.log import read_logs

FAST = "zoo:dialdoc/fast/model"


def converse(arguments, *steps):
    """Waits for each prompt in turn and types its reply, and then for a clean exit. Returns the last of the output."""
    child = pexpect.spawn(
        sys.executable, ["-m", *map(str, arguments)], encoding="utf-8", timeout=120, dimensions=(50, 200)
    )
    for expected, reply in steps:
        child.expect(expected)
        child.sendline(reply)
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 0, child.before
    return child.before


@pytest.mark.usefixtures("fast")
class TestWithAnAssistant:
    def test_dialdoc_chat_shows_sources_and_takes_ratings(self, handbook, tmp_path):
        converse(
            ["dialdoc_agents", "chat", handbook, "--model", FAST, "--log", tmp_path / "log.jsonl"],
            ("You: ", "What is the notice period?"),
            (r"handbook.md.*right span\?", "n"),
            ("good reply", "y"),
            ("Quote the right span", "not in there"),
            ("exactly once.*Quote the right span", "27 days"),
            ("You: ", "Who painted the Mona Lisa?"),
            ("right to decline", "y"),
            ("You: ", "/quit"),
        )
        turn, declined = read_logs([tmp_path / "log.jsonl"])
        assert declined.unanswerable
        assert turn.rating.good_reply and turn.rating.correction.text.startswith("Full-time staff")

    def test_parlai_interactive_with_a_file(self, handbook):
        converse(
            ["parlai", "interactive", "-mf", FAST, "--document", handbook],
            ("Enter Your Message", "What is the notice period?"),
            ("one month.*handbook.md, Leaving.*Enter Your Message", "[DONE]"),
            ("Enter Your Message", "[EXIT]"),
        )

    def test_parlai_interactive_with_the_task(self):
        converse(
            ["parlai", "interactive", "-mf", FAST, "-t", "doc2dial:sample", "--doc-id", "passes"],
            ("Riverline travel passes.*Enter Your Message", "How much is a monthly pass?"),
            (r"\$60.*Enter Your Message", "[EXIT]"),
        )


def test_a_person_takes_the_agents_seat():
    report = converse(
        ["parlai", "eval_model", "-m", "local_human", "-t", "doc2dial:sample", "-ne", 2],
        ("17 We do not charge for late books.*Enter Your Message", "17"),
        ("Enter Your Message", "Your first card is free."),
    )
    assert report.split("all")[-1].split()[:3] == ["1", "2", "1"]
