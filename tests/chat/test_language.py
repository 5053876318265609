import inspect
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents.chat.language import is_foreign, passage_notice, question_notice
from dialdoc_agents.chat.library import Library
from dialdoc_agents.documents.document import Document, Span

ENGLISH = "Staff get 27 days of paid holiday a year. Ask your manager before you book more than two weeks."
FOREIGN = [
    "Сотрудникам предоставляется 28 дней оплачиваемого отпуска в год.",
    "يحصل الموظفون على ثلاثين يوما من الإجازة المدفوعة كل سنة.",
    "员工每年享有十五天带薪年假。请在 Workday 中提前申请。",
    "Mitarbeiter erhalten 30 Tage bezahlten Urlaub im Jahr. Er muss vorher beantragt und genehmigt werden.",
    "Los empleados tienen derecho a treinta días de vacaciones pagadas al año.",
    "Les salariés ont droit à cinq semaines de congés payés par an.",
]


def whole(text, name="a.txt"):
    return Document.from_units(name, [text]).run(0, 0)


@pytest.fixture(scope="module")
def library():
    return Library(
        [whole(f"{ENGLISH} Netcool omnibus fixpacks are in the portal. Crème brûlée is à la carte.").document]
    )


@pytest.mark.parametrize(
    "question",
    [
        "Сколько дней отпуска?",
        "كم يوم إجازة؟",
        "如何配置 Amazon SageMaker?",
        "Wie viele Urlaubstage habe ich?",
        FOREIGN[4],
    ],
)
def test_a_question_in_another_language_is_told_so(library, question):
    assert "only English" in question_notice(question, library)


@pytest.mark.parametrize(
    "question",
    [
        "pet deposit",
        "Who is Иван Петрович Сидоров?",
        "What does 押金 mean?",
        "10 kΩ resistor",
        "installing netcool omnibus fixpacks?",
        "sudo dpkg -i ../*.deb",
        "XK-2200/B SQL0204N",
        "Is crème brûlée à la carte?",
    ],
)
def test_english_questions_pass(library, question):
    assert question_notice(question, library) is None


@pytest.mark.parametrize("text", FOREIGN)
@pytest.mark.parametrize("declined", [False, True])
def test_a_document_in_another_language_is_named(text, declined):
    span = whole(text)
    assert "a.txt is in another language" in passage_notice(span, Library([span.document]), declined=declined)


@pytest.mark.parametrize(
    "text",
    [
        inspect.getsource(json.decoder.py_scanstring),
        "Name: José García López, City: São Paulo.\nName: François Müller, City: Zürich.\nName: 王小明, City: Wuhan.",
        "XK-2200 | M8 x 1.25 | 40 Nm\nXK-2300 | M10 x 1.5 | 65 Nm",
        f"{ENGLISH} Our motto is: la liberté est le droit de faire tout. {ENGLISH}",
    ],
)
def test_code_names_part_numbers_and_mottoes_are_english(text):
    document = whole(text).document
    assert not any(is_foreign(Span(document, at, at + 45)) for at in range(0, len(text), 15))


def test_the_english_half_of_a_manual_is_read():
    document = Document.from_units("a.txt", [FOREIGN[3] * 9, ENGLISH, FOREIGN[5] * 9])
    assert [is_foreign(document.run(at, at)) for at in range(3)] == [True, False, True]


def test_one_foreign_file_is_blamed_only_when_it_would_be_quoted():
    english, other, russian = whole(ENGLISH), whole(ENGLISH, "b.txt"), whole(FOREIGN[0], "c.txt")
    library = Library([span.document for span in (english, other, russian)])
    assert passage_notice(english, library) is passage_notice(russian, library, declined=True) is None
    assert "c.txt" in passage_notice(russian, library)


@given(st.text(st.characters(), min_size=1).filter(str.strip))
def test_any_text_gets_a_notice_or_none(library, text):
    for notice in question_notice(text, library), passage_notice(whole(text), library):
        assert notice is None or "only English" in notice
