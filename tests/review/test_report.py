import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from dialdoc_agents import Document
from dialdoc_agents.cli import main
from dialdoc_agents.data.dialogue import Example, Query
from dialdoc_agents.data.doc2dial import SAMPLE
from dialdoc_agents.data.scores.submission import Submission
from dialdoc_agents.review.report.mistakes import mistakes
from dialdoc_agents.review.report.slices import slices

DOCUMENT = Document.from_units("d", [f"Unit {number} is here. " for number in range(60)])


@pytest.fixture
def report(tmp_path):
    def run(*submissions, options=(), out="report.html"):
        files = [tmp_path / f"{number}.json" for number in range(len(submissions))]
        for file, submission in zip(files, submissions, strict=True):
            submission.write(file) if isinstance(submission, Submission) else file.write_text(json.dumps(submission))
        status = main(["report", *map(str, [*files, "--data", SAMPLE, "--out", tmp_path / out, *options])])
        return None if status else LexborHTMLParser((tmp_path / out).read_text(encoding="utf-8"))

    return run


def overall(page):
    return [cell.text().split()[0] for cell in page.css("tbody tr")[1].css("td")]


def test_two_systems_are_compared_and_text_stays_text(report, validation, models):
    gold = {example.id: example.gold.text for example in validation}
    flawed = gold | {validation[0].id: "<script>alert(1)</script>"}
    del flawed[validation[1].id]
    page = report(Submission(1, flawed), Submission(1, gold), options=["--ensemble", models["assistant"]])
    assert overall(page) == ["8", "75.0", "75.0", "100.0", "100.0", "-25.0", "-25.0"]
    assert "1 turns have no prediction" in page.text() and "only B on\n  2" in page.text()
    assert "official scorer would skip them" in page.text()
    assert [mark.text() for mark in page.css("article .gold")] == [e.gold.text.strip() for e in validation[:2]]
    assert "<script>alert(1)" in page.text() and not page.css("article script, link, img, [src], [href]")
    assert len(page.css("circle")) == 2 * 2 * 11 and len(page.css("circle[r='7']")) == 2


def test_slices_by_act_appear_where_the_data_has_acts():
    plain = [Example(f"d_{n}", Query(DOCUMENT, ()), DOCUMENT.run(0, n)) for n in range(5)]
    acted = [
        replace(plain[0], user_act="response_negative"),
        replace(plain[1], user_act="response_positive"),
        *plain[2:],
    ]
    with_acts, without = (slices(examples, [[DOCUMENT.unit(0)] * 5], 1) for examples in (acted, plain))
    (title,) = with_acts.keys() - without.keys()
    assert [(row.name, row.scores[0]["EM"].value) for row in with_acts[title]] == [("says no", 1), ("says yes", 0)]
    assert [(row.name, row.turns) for row in without["By the gold span's units"]][-2:] == [("3", 1), ("4 or more", 2)]


def test_replies_get_bleu(report, validation):
    assert overall(report(Submission(2, {example.id: example.reply for example in validation}))) == ["8", "100.0"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({}, "a list"),
        ([3], "not a submission"),
        ([{"id": "x"}], "prediction_text"),
        ([{"id": "x", "prediction_text": None}], "must be text"),
        ([{"id": "x", "prediction_text": "a"}] * 2, "more than one"),
        ([{"id": "x", "prediction_text": "a"}], "--split"),
    ],
)
def test_a_bad_file_is_named(report, capsys, content, message):
    assert report(content) is None
    assert message in (error := capsys.readouterr().err) and "0.json" in error


def test_the_page_never_replaces_the_predictions(report, validation, tmp_path):
    submission = Submission(1, {validation[0].id: "a"})
    assert report(submission, out="0.json") is None and Submission.read(tmp_path / "0.json") == submission


runs = st.tuples(st.integers(0, 55), st.integers(0, 4)).map(lambda pair: DOCUMENT.run(pair[0], sum(pair)))


@given(runs, runs)
def test_the_highlights_are_exactly_the_two_spans(gold, predicted):
    found = mistakes([Example("d_1", Query(DOCUMENT, ()), gold)], [[predicted.text.upper().replace(".", " .")]])
    assert bool(found) == (gold != predicted)
    for (mistake,) in found.values():
        for name, span in (("gold", gold), ("predicted", predicted)):
            parts = [DOCUMENT.text[part.start : part.end] for part in mistake.excerpt if part.mark in (name, "both")]
            assert "".join(parts) == span.text.strip()
