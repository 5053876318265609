import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from dialdoc_agents import DialdocError, Document
from dialdoc_agents.chat.approved import APPROVED_FILE, Approved, read_approved, write_approved
from dialdoc_agents.chat.library import Library
from dialdoc_agents.chat.memory import Memory
from dialdoc_agents.chat.settings import ChatSettings
from dialdoc_agents.data.dialogue import Utterance
from dialdoc_agents.models.relevance import Embedder
from dialdoc_agents.review.approvals import read_approvals
from dialdoc_agents.review.log import ChatLog, LoggedTurn, Rating

STORED = Path(__file__).with_name("stored")
UNITS = ["Staff get 27 days. ", "Work from home on Fridays. ", "The trip costs $180. ", "The textbook costs $40.\n"]
DOCUMENT = Document.from_units("hr/faq.md", UNITS)
DAYS, HOME, TRIP, BOOK = (DOCUMENT.run(at, at).stripped() for at in range(4))
START = datetime(2020, 1, 1, tzinfo=UTC)
YES, NO, NO_ANSWER = Rating(right_span=True), Rating(right_span=False), Rating(no_answer=True)


def chat(*questions):
    turns = [turn for question in questions for turn in (Utterance("user", question), Utterance("agent", "So."))]
    return turns[:-1]


@pytest.fixture(scope="module")
def embed(fast, cpu):
    return Embedder(ChatSettings().embedder, cpu).embed


@pytest.fixture
def rate(tmp_path):
    """Logs a conversation whose last turn showed a span, and was rated on a given day."""
    log, conversations = ChatLog(tmp_path / "chats.jsonl"), []

    def rate(questions, shown, rating, day=0):
        conversations.append(name := str(len(conversations)))
        for at, question in enumerate([questions] if isinstance(questions, str) else questions):
            log.add_turn(turn := LoggedTurn(name, at, "m", question, "So.", shown, declined=shown is None))
        turn.rating, turn.rated_at = rating, START + timedelta(day)
        log.add_rating(turn)

    return rate


@pytest.fixture
def recall(tmp_path, embed):
    def recall(*questions, documents=(DOCUMENT,)):
        write_approved(tmp_path, read_approvals([tmp_path / "chats.jsonl", *tmp_path.glob("*.csv")]).answers)
        recalled = Memory(read_approved(tmp_path), embed).recall(Library(documents), chat(*questions))
        return recalled and (recalled.span.stripped() if recalled.span else "declined")

    return recall


@pytest.mark.parametrize("made_after", [[], ["How much holiday is there?"]])
@pytest.mark.parametrize("asked_after", [[], ["Hi", "Where is the trip?"]])
@pytest.mark.parametrize("question", ["What is WFH?", "Is it possible to work remotely?", "Who is the IT manager?"])
def test_a_correction_applies_wherever_it_was_made_or_is_asked(rate, recall, made_after, asked_after, question):
    rate([*made_after, question], DAYS, Rating(correction=HOME))
    assert recall(*asked_after, question) == HOME


def test_a_follow_up_holds_after_its_own_subject(rate, recall):
    rate(["Where is the trip?", "Thanks", "How much does it cost?"], DAYS, Rating(correction=TRIP))
    rate(["Is there a textbook?", "How much does it cost?"], HOME, Rating(correction=BOOK))
    assert recall("Tell me about the trip", "When is it?", "How much does it cost?") == TRIP
    assert recall("Which textbook do I need?", "How much does it cost?") == BOOK
    assert recall("Is there parking?", "How much does it cost?") is recall("How much does it cost?") is None


def test_a_declined_question_is_no_subject(rate, recall):
    rate(["Who is Napoleon?", "How much does it cost?"], None, Rating(correction=TRIP))
    assert recall("How much does it cost?") == TRIP


def test_the_latest_rating_stands_whatever_the_order_of_the_chats(rate, recall):
    rate("How can I appeal my grade?", DAYS, Rating(correction=TRIP), day=3)
    rate("How do I appeal a grade?", BOOK, YES, day=2)
    rate("how do I appeal a grade", HOME, YES, day=1)
    assert recall("How do I appeal a grade?") == TRIP


@pytest.mark.parametrize("wording", ["How do I appeal a grade?", "How can I appeal my grade?"])
def test_a_later_no_withdraws_the_answer_that_it_was_about(rate, recall, wording):
    rate(wording, HOME, NO, day=0)
    rate("How do I appeal a grade?", DAYS, Rating(correction=HOME), day=1)
    rate(wording, DAYS, NO, day=2)
    assert recall("How do I appeal a grade?") == HOME
    rate(wording, HOME, NO, day=3)
    assert recall("How do I appeal a grade?") is None
    rate("How do I appeal a grade?", HOME, YES, day=4)
    assert recall(wording) == HOME


def test_no_answer_makes_it_decline_until_that_is_called_wrong(rate, recall):
    rate("Is there a bonus?", DAYS, YES)
    rate("Is there a bonus?", DAYS, NO_ANSWER, day=1)
    rate("Is there a bonus?", None, YES, day=2)
    rate("Is there a gym?", None, YES)
    assert (recall("Is there a bonus?"), recall("Is there a gym?")) == ("declined", None)
    rate("Is there a bonus?", None, NO, day=3)
    assert recall("Is there a bonus?") is None


def test_a_table_dates_from_when_it_was_saved(rate, recall, tmp_path):
    (tmp_path / "faq.txt").write_text(DOCUMENT.text)
    (table := tmp_path / "chats.csv").write_text("document,user,span\nfaq.txt,Any bonus?,\n,Any gym?,\n,Hello,\n")
    rate("Any gym?", DAYS, YES, day=1)
    documents = [DOCUMENT, Document.read(tmp_path / "faq.txt")]
    assert recall("Any gym?") == recall("Any bonus?", documents=documents) == "declined"
    assert recall("Any bonus?") is None
    assert str(read_approvals([tmp_path / "chats.jsonl", table])).splitlines() == [
        "Stored 2 approved answers.",
        "  Questions to decline: 2.",
        "Skipped 1, replaced by a later one: 'Any gym?'",
        "Skipped 1, small talk: 'Hello'",
    ]
    os.utime(table, (START.timestamp(),) * 2)
    assert recall("Any gym?") == DAYS


@pytest.mark.parametrize("names", [("hr/faq.md", "it/faq.md"), ("faq.md", "faq.md")])
def test_files_that_share_a_name_keep_their_own_answers(rate, recall, names):
    ours, theirs = Document.from_units(names[0], UNITS), Document.from_units(names[1], ["Ask IT. ", UNITS[0]])
    rate("Who can help?", theirs.run(0, 0), YES)
    rate("Who can help?", ours.run(1, 1), YES, day=1)
    rate("How many days?", ours.run(0, 0), YES)
    assert recall("Who can help?", documents=[theirs]).text == "Ask IT."
    assert recall("Who can help?", documents=[theirs, ours]).text == HOME.text
    assert recall("How many days?", documents=[theirs, ours]).document.text == ours.text


@pytest.mark.parametrize(
    ("approved", "asked", "same"),
    [
        ("How do I apeal a grade?", "How do I apeal a grade?", True),
        ("How do I apeal a grade?", "How can I appeal my grade?", True),
        ("How do I appeal a grade?", "Hwo do I apepal a grade", True),
        ("What is WFH?", "What does WFH mean?", True),
        ("How much is the pet deposit?", "What\u2019s the deposit for a pet?", True),
        ("How do I buy a gift card?", "How can I purchase a gift card?", True),
        ("How much holiday do staff get?", "How much holiday do interns get?", False),
        ("How much holiday do staff get?", "How much holiday do new staff get?", False),
        ("How much holiday do interns get?", "How much holiday do I get?", False),
        (
            "How many days of paid annual holiday do staff get?",
            "How many days of paid annual holiday do interns get?",
            False,
        ),
        ("When is the trip?", "Where is the trip?", False),
        ("Do I need a permit?", "How do I get a permit?", False),
        ("How do I turn on subtitles?", "How do I turn off subtitles?", False),
        ("How do I convert PDF to Word?", "How do I convert Word to PDF?", False),
        ("What does error E42 mean?", "What does error E43 mean?", False),
        ("Is the gym open on saturday?", "Is the gym open on sunday?", False),
        ("What does the employer pay?", "What does the employee pay?", False),
        ("What is the maximum file size?", "What is the minimum file size?", False),
        ("Why can I park here?", "Why can't I park here?", False),
    ],
)
def test_rewordings_get_the_answer_and_near_misses_dont(rate, recall, approved, asked, same):
    rate(approved, DAYS, YES)
    assert recall(asked) == (DAYS if same else None)


def test_the_embedder_is_left_alone_unless_a_question_is_near():
    memory, library = Memory([Approved("What is WFH?", "faq.md", HOME.text, 0)], None), Library([DOCUMENT])
    assert memory.recall(library, chat("what is wfh")).span.stripped() == HOME
    assert memory.recall(library, chat("Where is the trip?")) is Memory([], None).recall(None, []) is None


@pytest.mark.parametrize(
    ("name", "units", "start"),
    [
        ("moved/fees.md", ["It is $5."], 0),
        ("fees.md", ["New. ", "It  is $ 5."], 5),
        ("fees.md", ["New. ", "It is $5. ", "It is $5."], 5),
        ("fees.md", ["It is $6."], None),
        ("fees.md", ["It is $5.50."], None),
        ("fees.md", ["It is not $5."], None),
        ("fines.md", ["It is $5."], None),
    ],
)
def test_an_answer_holds_only_while_its_passage_does(name, units, start):
    span = Approved("The fee?", "fees.md", "It is $5.", 0).find(Library([Document.from_units(name, units)]))
    assert (span and span.start) == start


def test_what_0_2_0_stored_survives_its_files_being_read_better():
    library = Library([Document.read(STORED / name) for name in ("guide.md", "specs.html")])
    memory = Memory(answers := read_approved(STORED), None)
    found = [memory.recall(library, chat(answer.question)).span.text.strip() for answer in answers]
    wanted = [
        r".*Mini.*25\.50\.?",
        r"2\. Leave it for an hour\.",
        r"1\. Fill.*\n2.*\n3.*twice\.",
        r"Run this.*\nsudo dpkg -i \.\./\*\.deb\n  kettle --flash   now",
        r"Parts.*example\.org.*each year\.",
        r". Lids are sold singly\.",
        r"Cord\W+Braided nylon\.?",
        r"The base.*dry\.",
    ]
    assert [text for text, pattern in zip(found, wanted, strict=True) if not re.fullmatch(pattern, text)] == []


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / APPROVED_FILE).write_text('{"version": 1, "answers": [{}]}')
    with pytest.raises(DialdocError, match="not a list of approved answers"):
        read_approved(tmp_path)
