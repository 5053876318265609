"""Damaged input to every parser gives a result or a DialdocError that names the file, and nothing else."""

import copy
import io
import json
import shutil
import zipfile
from contextlib import contextmanager

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from dialdoc_agents import DialdocError, Document
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.data.scores.submission import Submission
from dialdoc_agents.data.squad_files import read_squad
from dialdoc_agents.data.tables import read_exchanges
from dialdoc_agents.documents.reading import parse_document
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.review.log import ChatLog, LoggedTurn, Rating, read_logs
from dialdoc_agents.review.ratings import summarise
from dialdoc_agents.review.training_data import approved_exchanges
from dialdoc_agents.training.recipes import read_recipe
from dialdoc_agents.zoo.catalogue import bundled
from dialdoc_agents.zoo.entry import Entry

ODD = st.sampled_from([None, True, -1, 10**9, 0.5, "", "x", "\0", "$", [], {}, [[]], [None], {"x": 1}])
QUESTION = {"question": "When?", "answers": [{"text": "noon", "answer_start": 11}], "followup": "y"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(SAMPLE, tmp_path_factory.mktemp("fuzz") / "data")


@contextmanager
def refused_by_name(name):
    try:
        yield
    except DialdocError as error:
        assert name in str(error)


def mutated(data, content):
    """A copy in which one value, at any depth, is removed or replaced by one of another type."""
    parent = root = [copy.deepcopy(content)]
    key = 0
    while isinstance(child := parent[key], dict | list) and child and data.draw(st.integers(0, 6)) < 6:
        parent, key = child, data.draw(st.sampled_from(list(child) if isinstance(child, dict) else range(len(child))))
    parent[key] = data.draw(ODD)
    if parent is not root and data.draw(st.integers(0, 4)) == 0:
        del parent[key]
    return root[0]


def damaged(data, content):
    content = bytearray(content)
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(content)))
        content[at : at + data.draw(st.integers(0, 8))] = data.draw(st.binary(max_size=8))
    return bytes(content)


def read_dialogues(path):
    return [(e.id, e.span and e.span.text) for e in examples_of(Doc2Dial(path.parent).dialogues("validation"))]


JSON_FILES = {
    "doc2dial_dial_validation.json": (read_dialogues, None),
    "doc2dial_doc.json": (read_dialogues, None),
    "qa.json": (read_squad, {"data": [{"paragraphs": [{"context": "We open at noon.", "qas": [QUESTION]}]}]}),
    "submission.json": (Submission.read, [{"id": "a_1", "prediction_text": "x"}]),
    "entry.json": (lambda path: Entry.read(path).digest, json.loads(bundled()["fast"].read_text())),
    "dialdoc.json": (
        lambda path: Manifest.read(path.parent),
        {"version": 1, "kind": "mlm", "settings": {}, "validation": {}},
    ),
    "recipe.yaml": (lambda path: read_recipe(path, {}), {"variables": {"a": 1}, "stages": {"one": "dialdoc zoo $a"}}),
    "rows.jsonl": (read_exchanges, {"document": "handbook.md", "user": "How long?", "span": "one month"}),
}


@pytest.mark.parametrize("name", JSON_FILES)
@given(data=st.data())
def test_json_files(folder, name, data):
    read, content = JSON_FILES[name]
    content = content or json.loads((SAMPLE / name).read_text())
    (folder / name).write_text(json.dumps(mutated(data, content)))
    with refused_by_name(name):
        read(folder / name)
    (folder / name).write_text(json.dumps(content))
    assert read(folder / name)


@given(data=st.data())
def test_chat_logs(folder, data):
    (path := folder / "log.jsonl").unlink(missing_ok=True)
    span = Document.from_units("d", ["One. ", "Two."]).run(0, 0)
    log, turn = ChatLog(path), LoggedTurn("c", 0, "m", "Which?", "One.", span, Rating(False, True, span))
    log.add_turn(turn)
    log.add_rating(turn)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    at = data.draw(st.integers(0, 2))
    lines[at] = mutated(data, lines[at])
    path.write_text("\n".join(map(json.dumps, lines)))
    with refused_by_name("log.jsonl"):
        turns = read_logs([path])
        assert summarise(turns) and all(isinstance(e.user + e.agent, str) for e in approved_exchanges(turns))


@given(data=st.data())
def test_tables_of_dialogues(folder, data):
    rows = b'document,user,span\nhandbook.md,"How long, then?",one month\nhandbook.md,Why?,\n'
    (folder / "rows.csv").write_bytes(damaged(data, rows))
    with refused_by_name("rows.csv"):
        assert all(exchange.user for exchange in read_exchanges(folder / "rows.csv"))


@pytest.fixture(scope="module")
def binaries():
    rows = [("Plan", "Fee"), ("Basic", "$5"), ("Plus", "$9")]
    story = [Paragraph("The fee is $25.<sup>1</sup> " * 9), Table(rows)]
    SimpleDocTemplate(pdf := io.BytesIO(), pageCompression=0, invariant=True).build(story)
    word = docx.Document()
    word.add_table(2, 2).cell(0, 0).text = word.add_paragraph("The fee is $25.", "List Bullet").text
    word.save(file := io.BytesIO())
    return pdf.getvalue(), zipfile.ZipFile(file)


@given(data=st.data())
def test_pdf_and_docx(binaries, data):
    pdf, word = binaries
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in ("[Content_Types].xml", "_rels/.rels", "word/document.xml"):
            archive.writestr(name, damaged(data, word.read(name)) if name.startswith("word") else word.read(name))
    for name, content in (("a.pdf", damaged(data, pdf)), ("a.docx", file.getvalue())):
        with refused_by_name(name):
            assert all(unit.strip() for unit in parse_document(name, content).units())
