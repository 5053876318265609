import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents import Document
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.quotes import places_of
from dialdoc_agents.data.tables import read_exchanges

ROWS = [
    ("dialogue", "document", "user", "span"),
    ("1", "handbook.md", "How much holiday is there?", "27 days of paid holiday"),
    ("1", "handbook.md", "And is wine paid for?", "we don\u2019t pay  for alcohol"),
    ("2", "handbook.md", "What is the notice period?", "The notice period is one month."),
]
CSV = "\n".join(",".join(row) for row in ROWS)


@pytest.fixture
def write(tmp_path, handbook):
    shutil.copy(handbook, tmp_path)

    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "form",
    [
        ("a.csv", CSV),
        (
            "a.CSV",
            "Our chats;;;\r\n\r\n" + CSV.replace(",", ";").replace("user", " User").replace("\n", "\r\n;;;\r\n"),
            "cp1252",
        ),
        ("a.txt", CSV.replace(",", "\t"), "utf-16"),
        ("a.jsonl", "\n".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:]), "utf-8-sig"),
    ],
    ids=lambda form: form[0],
)
def test_quotes_become_whole_units(write, form):
    assert [(e.dialogue, e.span.text.strip()) for e in read_exchanges(write(*form))] == [
        ("1", "Full-time staff get 27 days of paid holiday a year."),
        ("1", "We don't pay for alcohol or parking fines."),
        ("2", "The notice period is one month."),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("27 days", "28 days", "line 2.*doesn't contain"),
        ("27 days of paid holiday", "staff portal", "line 2.*occurs 2 times"),
        ("2,handbook.md", "2,gone.md", "line 4.*gone.md"),
        ("2,handbook.md", "2,", "line 4: this row has no document"),
        ("And is", "And, is", "line 3 has more cells"),
        ("span", "quote", "no row names the columns"),
    ],
)
def test_a_bad_row_is_named(write, old, new, message):
    with pytest.raises(DialdocError, match=f"a.csv.*{message}"):
        read_exchanges(write("a.csv", CSV.replace(old, new)))


def test_a_question_with_no_answer_needs_no_document(write):
    rows = '{"user": "Gym?", "span": NaN}\r{"document": null, "user": "Bar?", "span": ""}'
    assert [(e.user, e.document, e.span) for e in read_exchanges(write("a.jsonl", rows))] == [
        ("Gym?", None, None),
        ("Bar?", None, None),
    ]


@given(st.data())
def test_any_run_of_units_is_found_whatever_its_case_and_spacing(handbook, data):
    document = Document.read(handbook)
    first = data.draw(st.integers(0, len(document) - 3))
    span = document.run(first, first + data.draw(st.integers(0, 2)))
    assert span in places_of(document, re.sub(r"(?<=[A-Z]{3})(?=[A-Z])|\s+", "\n ", span.text.upper()))


def test_parlai_trains_on_them(write, train, models, tmp_path):
    options = ["--dialogues", write("a.csv", CSV), "--init-model", models["assistant"], "-tstep", 1]
    assert train(tmp_path / "extractor", *options, task="doc2dial:own")[0]["exs"] == 1
    assert "bleu" in train(tmp_path / "responder", *options, task="doc2dial:own_response")[0]
