import json
from dataclasses import replace
from pathlib import Path

import pytest

from dialdoc_agents import Assistant, DialdocError, Document
from dialdoc_agents.chat.assistant import save_assistant
from dialdoc_agents.chat.scorer import Scorer
from dialdoc_agents.chat.settings import ChatSettings
from dialdoc_agents.chat.small_talk import small_talk
from dialdoc_agents.chat.weights import Weights
from dialdoc_agents.cli import main
from dialdoc_agents.zoo.catalogue import locate

HANDBOOKS = Path(__file__).parents[2] / "projects/handbooks"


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
    assert conversation.ask("Can I carry them over?").span.startswith("Up to five unused days")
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


@pytest.mark.parametrize("units", [["\n\nOnly a heading\n"], ["Open"], ["\U0001f600 5 "], ["https://example.org/a"]])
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


def test_a_short_question_is_not_taken_for_a_follow_up(fast):
    def after_the_deposit(text):
        conversation = fast.conversation(HANDBOOKS / "tenants.md")
        assert "$250" in conversation.ask("How much is the pet deposit?").span
        return conversation.ask(text).span

    assert after_the_deposit("Who is Napoleon?") is None
    assert "basement" in after_the_deposit("Where is the laundry?")


def test_a_follow_up_keeps_its_subject_and_given_turns_count_as_spoken_ones(fast, handbook):
    documents = handbook, Document.from_units("cards", ["All staff carry a Visa card.\n"])
    live = fast.conversation(*documents)
    turns = [(text, live.ask(text).reply) for text in ("How much holiday do I get?", "Thanks", "Who is Napoleon?")]
    history = [turn for pair in turns for turn in zip(("user", "agent"), pair, strict=True)]
    answer = live.ask("Can I carry it over?")
    assert "five unused days" in answer.span
    assert fast.conversation(*documents, history=history).ask("Can I carry it over?") == answer
    with pytest.raises(DialdocError, match="assistant"):
        fast.conversation(handbook, history=[("assistant", "Hello")])


def test_a_how_to_keeps_its_steps_and_code(fast, tmp_path):
    steps = "To install one:\n\n1. Download it.\n2. Run:\n\n   ```\n   sudo dpkg -i ../*.deb\n   ```\n3. Reboot."
    (path := tmp_path / "guide.md").write_text(f"## Installing\n\n{steps}\n\n## Support\n\nWrite to the list.\n")
    answer = fast.conversation(path).ask("How do I install a package file?")
    assert all(part in str(answer) for part in ("\n1. Download it.\n", "sudo dpkg -i ../*.deb\n", "3. Reboot."))
    assert "Write to" not in answer.reply


def test_a_look_up_gets_its_row_and_an_absent_part_gets_none(fast, tmp_path):
    rows = "".join(f"| KX-{1200 + 7 * at} | Bracket, size {at} | ${at + 3}.50 |\n" for at in range(30))
    (path := tmp_path / "parts.md").write_text(f"# Parts\n\n| Part | Name | Price |\n|---|---|---|\n{rows}")
    reply = fast.conversation(path).ask("What is the price of KX-1270?").reply
    assert "Price: $13.50" in reply and reply.count("KX-") == 1
    path.write_text(path.read_text().replace("Bracket, size 20", "Hinge"))
    assert fast.conversation(path).ask("How much is the hinge?").reply == "Part: KX-1340, Name: Hinge, Price: $23.50."
    assert fast.conversation(path).ask("What is the price of KX-1271?").span is None


def test_an_assistant_keeps_its_settings_and_weights(fast, handbook, tmp_path):
    source = locate("zoo:dialdoc/fast/model")
    settings = ChatSettings(refusal_threshold=1.0, refusal_message="Ask Sam.")
    weights = replace(Weights.of(source), confidence=Scorer({"holds": [0.0]}, [0.0], []))
    save_assistant(tmp_path, source, source, settings=settings, weights=weights)
    conversation = Assistant.load(tmp_path).conversation(handbook)
    assert conversation.ask("What is the notice period?").reply == "Ask Sam."
    assert conversation.ask("What is the notice period?", always=True).confidence == 0.5
