import json
from pathlib import Path

import pytest

from dialdoc_agents import DialdocError, Document
from dialdoc_agents.chat.intent import Intent, intent_of, small_talk
from dialdoc_agents.cli import main
from dialdoc_agents.data.dialogue import Utterance

HANDBOOKS = Path(__file__).parents[2] / "projects/handbooks"


@pytest.mark.parametrize(
    ("agent", "user", "intent"),
    [
        ("Are you a student?", "Yes, I study law.", Intent.CONTINUATION),
        ("It is free.", "What else?", Intent.CONTINUATION),
        ("Are you a student?", "No, but where do visitors park their cars?", Intent.QUESTION),
        ("It is free.", "Can I renew it?", Intent.FOLLOW_UP),
        ("It is on Tuesday.", "And where?", Intent.FOLLOW_UP),
        ("It is free.", "I lost my library card.", Intent.STATEMENT),
    ],
)
def test_intents(agent, user, intent):
    assert intent_of((Utterance("user", "Hm."), Utterance("agent", agent), Utterance("user", user))) is intent


def test_small_talk_is_only_the_whole_turn():
    assert all(map(small_talk, ["Hi there!", "OK, thanks a lot.", "Thank you for your help", "bye"]))
    assert not any(map(small_talk, ["Hi, when is rent due?", "Thanks. And the fee?", "no"]))


def test_a_conversation(fast, handbook):
    document = Document.read(handbook)
    conversation = fast.conversation(document)
    first = conversation.ask("How many vacation days do I get?")
    assert "27 days" in first.reply and document.text[first.start : first.end] == first.span
    assert (first.document, first.heading) == ("handbook.md", "Holiday")
    assert 0.5 < first.confidence <= 1 - sum(other.confidence for other in first.runners_up) + 1e-6
    assert conversation.ask("Thanks!").span is None
    assert conversation.ask("Who won the 1998 World Cup?").span is None
    assert "five unused days" in conversation.ask("Can I carry them over?").span
    assert "14 characters" in conversation.ask("how long must my pasword be").reply
    assert "door badge" in conversation.ask("What must I hand back on my last day?").reply
    conversation.reset()
    assert conversation.ask("How many vacation days do I get?") == first


def test_it_follows_the_user_across_documents(fast):
    conversation = fast.conversation(*(HANDBOOKS / name for name in ("tenants.md", "espresso.md", "course.md")))
    questions = [
        "Where is the field trip?",
        "How much does it cost?",
        "How often should I descale?",
        "When is rent due?",
    ]
    assert [conversation.ask(text).document for text in questions] == [
        "course.md",
        "course.md",
        "espresso.md",
        "tenants.md",
    ]


def test_a_follow_up_moves_on_unless_the_last_answer_holds_its_own(fast):
    conversation = fast.conversation(HANDBOOKS / "course.md")
    assert "18 April" in conversation.ask("When is the field report due?").span
    assert "3,000 words" in conversation.ask("How long can it be?").span
    conversation.reset()
    assert "$180" in conversation.ask("How much is the field trip?").span
    assert "hardship fund" in conversation.ask("What if I can't afford it?").span


def test_it_is_less_sure_when_two_documents_could_answer(fast):
    north, south = (Document.from_units(name, [f"Parking costs ${fee} a day."]) for name, fee in (("n", 3), ("s", 4)))
    alone, both = (fast.conversation(*given).ask("What does parking cost?") for given in ([north], [north, south]))
    assert both.confidence < 0.7 * alone.confidence


def test_an_answer_keeps_its_caveat_and_nothing_else(fast):
    units = ["Visitors can park in the yard for free. ", "However, it is closed on market days. ", "Lunch is at noon."]
    answer = fast.conversation(Document.from_units("d", units)).ask("Where can visitors park?")
    assert answer.reply == answer.span == "".join(units[:2]).strip()


def test_a_large_document_is_searched_in_other_words_too(fast, handbook):
    filler = [f"Shelf {number} holds box {number + 7} of the archive.\n" for number in range(700)]
    document = Document.from_units("large", [*filler, *Document.read(handbook).units()])
    assert "27 days" in fast.conversation(document).ask("How long is my vacation?").reply


@pytest.mark.parametrize("text", ["", " \n", "x" * 5000])
def test_empty_and_huge_turns_are_refused(fast, handbook, text):
    with pytest.raises(DialdocError):
        fast.conversation(handbook).ask(text)


@pytest.mark.parametrize("units", [["\n\nOnly a heading\n"], ["Open"], ["\U0001f600 5 "]])
def test_odd_documents_and_turns(fast, units):
    conversation = fast.conversation(Document.from_units("d", units))
    assert all(conversation.ask(text).reply for text in ("?", "\ud800 open", "yes", "[SEP] heading"))


def test_ask(fast, handbook, capsys):
    assert (
        main(["ask", str(handbook), "What is the notice period?", "--model", "zoo:dialdoc/fast/model", "--json"]) == 0
    )
    answer = json.loads(capsys.readouterr().out)
    assert (
        answer.keys() >= {"reply", "span", "document", "start", "end", "confidence"} and "one month" in answer["span"]
    )
