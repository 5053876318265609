import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.data.squad_files import read_squad
from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.facts import facts
from dialdoc_agents.documents.segment import split_units

PIECES = ["If you are ill", "Dr", "we will pay you", "A", "3", ". ", ", ", "? ", "; ", "\r\n", " ", "\U0001f600", "."]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip))
def test_units_join_back_and_know_their_place(text):
    document = Document.from_units("d", split_units(text))
    assert document.text == text
    assert all(document.run(unit, unit).units == (unit, unit) for unit in range(len(document)))


def test_units_are_like_doc2dials():
    assert split_units("If you are ill, you must call Dr. Lee. It costs $3.50.") == [
        "If you are ill, ",
        "you must call Dr. Lee. ",
        "It costs $3.50.",
    ]


def test_tokenised_text_and_prose_tidy_to_the_same():
    prose = "If you're self-employed, you can't use the Board's form."
    assert tidy("If you re self - employed , you can t use the Board s form [2 ] . ") == tidy(prose) == prose


def test_facts():
    text = "Send Form SSA-16 and $1,200.50 to a@b.gov by May 5, call 1-800-555-0100, or see www.x.gov/a. You may."
    assert facts(text) == ["ssa-16", "$1,200.50", "a@b.gov", "may", "5", "1-800-555-0100", "www.x.gov/a"]


def squad(tmp_path, **extra):
    questions = [
        {"question": "Who?", "answers": [], **extra},
        {"question": "When?", "answers": [{"text": "noon", "answer_start": 20}], **extra},
    ]
    content = {"data": [{"paragraphs": [{"context": "We open daily. From noon.", "qas": questions}]}]}
    (path := tmp_path / "qa.json").write_text(json.dumps(content))
    return path


@pytest.mark.parametrize(("extra", "turns"), [({}, 1), ({"followup": "y"}, 3)])
def test_squad_questions_stand_alone_and_quac_ones_follow_on(tmp_path, extra, turns):
    (example,) = examples_of(read_squad(squad(tmp_path, **extra))[0])
    assert (example.span.text, len(example.query.history)) == ("noon", turns)


def test_a_wrong_answer_offset_is_refused(tmp_path):
    path = squad(tmp_path)
    path.write_text(path.read_text().replace("20", "19"))
    with pytest.raises(DialdocError, match=r"qa.json.*offset gives"):
        read_squad(path)


def test_doqa(reference):
    paragraphs = read_squad(reference / "doqa/doqa-cooking-dev-v2.1.json")
    assert sum(len(examples_of(dialogues)) for dialogues in paragraphs) == 911 - 249
