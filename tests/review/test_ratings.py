import re

import pytest
from parlai.utils.conversations import Conversations

from dialdoc_agents import Document
from dialdoc_agents.chat.library import Library
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.review.gaps import list_gaps
from dialdoc_agents.review.log import ChatLog, LoggedTurn, Rating, read_logs
from dialdoc_agents.review.ratings import summarise
from dialdoc_agents.review.session import Session
from dialdoc_agents.review.training_data import split_own_dialogues

DOCUMENT = Document.from_units("d", ["Cards are free. ", "Tools cost $2. "])
WRONG, RIGHT = DOCUMENT.run(0, 0), DOCUMENT.run(1, 1)


@pytest.fixture
def path(tmp_path):
    log = ChatLog(tmp_path / "log.jsonl")
    for number in range(6):
        for model, span, rating in (("good", RIGHT, Rating(True, True)), ("bad", WRONG, Rating(False, None, RIGHT))):
            log.add_turn(turn := LoggedTurn(f"c{number}", 0, model, "Tools?", span.text, span))
            turn.rating = rating
            log.add_rating(turn)
            log.add_turn(LoggedTurn(f"c{number}", 1, model, "Unrated?", "Free.", WRONG))
    return tmp_path / "log.jsonl"


def test_parlai_reads_the_log(path):
    assert [turn["text"] for chat in Conversations(str(path)) for turn in chat][:2] == ["Tools?", "Tools cost $2. "]


def test_the_summary_has_intervals_and_paired_differences(path):
    summary = summarise(read_logs([path]))
    assert re.search(r"good: 100.0 \([45]\d.\d to 100.0\), 6 turns", summary)
    assert "bad minus good: -100.0" in summary and "bad: not rated" in summary


def test_only_approved_or_corrected_spans_are_trained_on(path):
    train, validation = map(examples_of, split_own_dialogues([path]))
    assert (len(train), len(validation)) == (10, 2)
    assert {(example.span, example.reply.strip()) for example in train + validation} == {(RIGHT, "Tools cost $2.")}


def test_a_torn_line_costs_only_itself(path, caplog):
    path.write_bytes(path.read_bytes()[:-30])
    ChatLog(path).add_turn(LoggedTurn("later", 0, "good", "Hello", "Hello!", None))
    turns = read_logs([path])
    assert (len(turns), turns[-1].conversation) == (24, "later") and "cut off" in caplog.text


def test_a_comparison_is_shuffled_and_logged_at_once(fast, tmp_path):
    session = Session({"one": fast, "other": fast}, ChatLog(tmp_path / "log.jsonl"))
    for _ in range(40):
        session.ask(Library([DOCUMENT]), "Hello")
    assert {turn[0].record.model for turn in session.turns} == {"one", "other"}
    session.rate(39, 1, Rating(good_reply=True))
    assert [turn.model for turn in read_logs([tmp_path / "log.jsonl"]) if turn.rating.good_reply] == [
        session.turns[39][1].record.model
    ]


@pytest.mark.parametrize(("count", "wilson"), [(10, 72.2), (100, 96.3)])
def test_ratings_that_all_agree_still_leave_doubt(count, wilson):
    turns = [
        LoggedTurn(f"c{number}", 0, model, "Tools?", "$2.", RIGHT, Rating(True))
        for number in range(count)
        for model in (("runs/a", "runs/a/")[number % 2], "runs/b")
    ]
    rate, _, difference = re.findall(rf"\((\S+) to (\S+)\), {count} turns", summarise(turns))
    assert wilson - 10 < float(rate[0]) <= wilson and float(difference[0]) < 0 < float(difference[1])


@pytest.mark.usefixtures("fast")
def test_what_went_unanswered_is_listed_with_its_like():
    def turn(number, text, model="m", span=None, **fields):
        return LoggedTurn("c", number, model, text, "", span, **fields)

    turns = [
        turn(0, "Is there a dress code?\x1b[2J", span=WRONG, rating=Rating(False, no_answer=True)),
        turn(1, "Where can I park?", declined=True),
        turn(1, "Where can I park?", "other", declined=True),
        turn(2, "Hello"),
        turn(3, "Where do I park my car?", span=WRONG, rating=Rating(False, correction=RIGHT)),
        turn(4, "Where can I park?", declined=True),
        turn(5, "Are tools free?", span=RIGHT, rating=Rating(True, True)),
    ]
    assert [line.strip() for line in list_gaps(turns)] == [
        "Declined or badly rated: 4 questions in 2 groups",
        "",
        "2 x Where can I park?  [declined]",
        "1 x Where do I park my car?  [missed in d]",
        "",
        "1 x Is there a dress code? [2J  [not in the documents]",
    ]
