import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents.chat.small_talk import small_talk
from dialdoc_agents.chat.word import Wording, word
from dialdoc_agents.data.dialogue import Query, Utterance
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.reading import parse_document
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.models.response.wording import Reply

HISTORY = (Utterance("user", "How?"),)
EXACT = [
    "sudo dpkg -i ../*.deb",
    "ln -s a b",
    "If the alarm sounds, leave the building",
    "If you are over 18,",
    "1. Open it\n2. Close it",
    "if x:\n    y [1] - z",
]


def whole(text, domain=""):
    return Document.from_units("d", [f"{text}\n"], domain=domain).run(0, 0)


@pytest.mark.parametrize("text", EXACT)
def test_a_users_text_is_not_rewritten(text, models, cpu):
    wording, span = Wording(models["assistant"], cpu), whole(text)
    assert word(span) == wording(HISTORY, span).reply == text
    assert "responder" not in vars(wording)
    assert wording.respond([Query(span.document, HISTORY)], [span]) == [Reply(text, span)]


@given(st.text().filter(str.strip))
def test_the_reply_is_the_span(text):
    assert word(whole(text)) == text.strip()


def test_doc2dial_is_tidied_line_by_line():
    assert word(whole("\n\nFees \nIt s $ 3 , or free [2].", "dmv")) == "Fees\nIt's $3, or free."


@pytest.mark.parametrize(
    ("source", "written", "reply"),
    [
        ("A card is $3.", "It is $3.", "It is $3."),
        ("A card is $3.", "A card is cheap.", "A card is $3."),
        ("Use ls -l here.", "Reworded.", "Use ls -l here."),
        ("- A card.", "Reworded.", "\u2022 A card."),
        ("```\nmake all\n```", "Reworded.", "make all"),
        ("| Item | Colour |\n|--|--|\n| Card | red |", "Reworded.", "Item: Card, Colour: red."),
    ],
)
def test_a_responder_that_rewrites_all_gets_only_prose_and_must_keep_its_figures(tmp_path, source, written, reply):
    class Writer:
        def respond(self, queries, spans):
            return [Reply(written, spans[0])]

    Manifest("responder", {"rewrite": "all"}).write(tmp_path)
    wording, document = Wording(tmp_path), parse_document("a.md", source.encode())
    wording.responder = Writer()
    assert wording(HISTORY, Span(document, 0, len(document.text))).reply == reply


def test_wording_needs_no_heavy_library():
    script = "import sys, dialdoc_agents.chat.word; print(sys.modules.keys() & {'torch', 'transformers', 'openai'})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_small_talk_is_only_the_whole_turn():
    assert all(map(small_talk, ["Hi there!", "OK, thanks a lot.", "Thank you for your help", "bye"]))
    assert not any(map(small_talk, ["Hi, when is rent due?", "Thanks. And the fee?", "no"]))
