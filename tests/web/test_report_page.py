"""The page that `dialdoc report` writes, in a real Chromium."""

from playwright.sync_api import expect

from dialdoc_agents import Document
from dialdoc_agents.data.dialogue import Example, Query, Utterance
from dialdoc_agents.data.scores.submission import Submission
from dialdoc_agents.review.report.page import write_report

DOCUMENT = Document.from_units("d", [f"Unit {number} is 🙂 </script> here. " for number in range(60)])


def test_either_systems_mistakes_are_filtered_and_opened_in_full(browser, tmp_path):
    history = tuple(Utterance(("user", "agent")[at % 2], f"Turn {at}") for at in range(5))
    examples = [
        Example(f"d_{number}", Query(DOCUMENT, history), DOCUMENT.run(30, 30), user_act=act)
        for number, act in enumerate(["response_negative", "response_positive", "response_positive"])
    ]
    for name, units in (("a", (31, 31, 30)), ("b", (30, 31, 5))):
        Submission(1, {f"d_{at}": DOCUMENT.unit(unit) for at, unit in enumerate(units)}).write(tmp_path / name)
    write_report(examples, [tmp_path / "a", tmp_path / "b"], None, tmp_path / "report.html")
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    for field, value, ids in (
        ("system", "A", ["d_0", "d_1"]),
        ("act", "says yes", ["d_1"]),
        ("system", "B", ["d_1", "d_2"]),
        ("other", "wrong", ["d_1"]),
        ("other", "any", ["d_1", "d_2"]),
    ):
        page.select_option(f"[name={field}]", label=value)
        expect(page.locator("article:not([hidden]) small")).to_contain_text(ids)
        expect(page.locator("[name=count]")).to_have_text(f"{len(ids)} shown")
    page.get_by_label("Text").fill("UNIT 5 is")
    page.get_by_text("Elsewhere in the document: 1").click()
    expect(page.locator("article:visible").get_by_text("Turn 0")).to_be_hidden()
    page.get_by_role("button", name="Open in full").click()
    expect(page.locator("article:visible").get_by_text("Turn 0")).to_be_visible()
    assert page.locator("article:visible blockquote").text_content() == DOCUMENT.text
