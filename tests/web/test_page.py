"""The page, in a real Chromium."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from dialdoc_agents import Document
from dialdoc_agents.review.log import Rating

expect.set_options(timeout=20_000)
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
BADGE, UNUSED = "Return your badge on the last day.", "Unused days are paid out."


@pytest.fixture
def visit(browser, serve):
    requests, errors, contexts = [], [], []

    def visit(site, path="", **device):
        contexts.append(browser.new_context(**{"viewport": {"width": 1200, "height": 700}} | device))
        page = contexts[-1].new_page()
        page.on("request", lambda request: request.url.startswith(site.url) or requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(site.url + path)
        expect(page.locator("#text [data-first], #invitation:visible").first).to_be_visible()
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not errors and not requests


@pytest.fixture
def page(visit, site):
    return visit(site)


def send(page, text):
    page.fill("#question", text)
    page.press("#question", "Enter")


def ask(page, text):
    count = page.locator(".turn").count()
    send(page, text)
    expect(page.locator(".turn")).to_have_count(count + 1)
    return page.locator(".turn").nth(count).locator(".answer").last


def upload(page, name, text):
    page.set_input_files("#files", {"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def verdict(answer, question, name):
    return button(answer.get_by_role("group", name=question), name)


def choose(answer, question, name):
    verdict(answer, question, name).click()
    expect(verdict(answer, question, name)).to_have_attribute("aria-pressed", "true")


def unit(page, text):
    return page.locator("#text [data-first]", has_text=text)


def fail(page, pattern):
    page.route(re.compile(pattern), lambda route: route.fulfill(status=500), times=1)


def saved_mark(page, site):
    button(page, "Save").click()
    expect(page.get_by_text("Marked: ")).to_be_visible()
    return [turn.rating.correction.text.strip() for turn in site.logged() if turn.rating.correction]


class TestNothingIsLost:
    def test_reload_and_back_keep_turns_uploads_ratings_and_the_draft(self, page, site):
        choose(ask(page, "notice period"), "Good reply?", "Yes")
        upload(page, "door.txt", "The door code is 4711.")
        button(ask(page, "door code"), "Mark the right span").click()
        unit(page, "4711").click()
        assert saved_mark(page, site) == ["The door code is 4711."]
        page.fill("#question", "Half a thought")
        for leave in (page.reload, lambda: (page.goto(f"{site.url}/style.css"), page.go_back())):
            leave()
            expect(page.locator(".user")).to_have_text(["notice period", "door code"])
            expect(verdict(page.locator(".answer").first, "Good reply?", "Yes")).to_have_attribute(
                "aria-pressed", "true"
            )
            expect(page.locator(".answer").last).to_contain_text("Marked: “The door code is 4711.”")
            expect(page.locator("#documents option")).to_have_text(["guide.md", "door.txt"])
            expect(page.locator("#question")).to_have_value("Half a thought")

    def test_a_turn_under_way_survives_a_reload(self, page, site):
        send(page, "Slowly badge")
        assert site.model.waiting.acquire(timeout=60)
        page.reload()
        expect(page.locator("#waiting")).to_have_text("Slowly badge")
        site.model.go.set()
        expect(page.locator(".answer")).to_contain_text(BADGE)

    def test_uploads_are_added_shown_and_removed(self, page):
        expect(button(page, "Remove")).to_be_hidden()
        upload(page, "door.txt", "The door code is 4711.")
        answer = ask(page, "door code")
        upload(page, "door.txt", "The gate code is 1234.")
        expect(page.locator("#name")).to_have_text("door (2).txt")
        answer.locator(".citation").click()
        expect(page.locator(".chosen")).to_contain_text("4711")
        button(page, "Remove").click()
        expect(page.locator("#documents option")).to_have_text(["guide.md", "door (2).txt"])
        expect(page.locator("#text")).to_contain_text("Larkspur")
        answer.locator(".citation").click()
        expect(page.get_by_role("alert")).to_contain_text("has been removed")

    def test_a_new_chat_keeps_the_uploads_even_if_it_fails(self, page):
        upload(page, "door.txt", "The door code is 4711.")
        ask(page, "door code")
        fail(page, "/reset")
        button(page, "New chat").click()
        expect(page.get_by_role("alert")).to_contain_text("Can't start a new chat")
        expect(page.locator(".answer")).to_have_count(1)
        button(page, "New chat").click()
        expect(page.locator(".answer")).to_have_count(0)
        expect(ask(page, "door code")).to_contain_text("4711")

    def test_an_ended_conversation_is_replaced_silently_only_if_it_was_empty(self, page, site):
        def end():
            site.client.delete(f"/api/conversations/{page.evaluate('''sessionStorage['dialdoc.conversation']''')}")

        end()
        expect(ask(page, "badge")).to_contain_text(BADGE)
        end()
        send(page, "Unused")
        expect(page.get_by_role("alert")).to_contain_text("This conversation has ended")
        expect(page.locator(".answer")).to_have_count(1)
        expect(page.locator("#question")).to_have_value("Unused")


class TestMarking:
    def test_a_drag_is_what_is_saved_whatever_is_asked_meanwhile(self, page, site):
        button(ask(page, "Unplug"), "Mark the right span").click()
        expect(button(page, "Save")).to_be_disabled()
        unit(page, UNUSED).scroll_into_view_if_needed()
        start, end = (
            unit(page, text).evaluate("node => node.getClientRects()[0].toJSON()") for text in (BADGE, UNUSED)
        )
        page.mouse.move(start["x"] + 20, start["y"] + 8)
        page.mouse.down()
        page.mouse.move(end["x"] + 30, end["y"] + 8, steps=3)
        page.mouse.up()
        ask(page, "paper clip")
        expect(page.locator("#marking")).to_contain_text("the answer to “Unplug”")
        expect(page.locator(".being-marked")).to_contain_text("Unplug")
        expect(page.locator(".chosen")).to_have_text([BADGE, UNUSED])
        assert saved_mark(page, site) == [f"{BADGE} {UNUSED}"] and site.logged()[1].rating == Rating()

    def test_by_keyboard(self, page, site):
        button(ask(page, "parking"), "Mark the right span").press("Enter")
        for key in ("Enter", "ArrowDown", "ArrowDown", "Shift+ArrowDown", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_text("Marked: “Everything")).to_be_visible()
        assert site.logged()[0].rating.correction.units == (1, 2)

    def test_by_touch(self, visit, site):
        page = visit(site, **PHONE)
        button(ask(page, "Unplug"), "Mark the right span").tap()
        for target in (unit(page, "Basic"), unit(page, BADGE), button(page, "Add next")):
            target.tap()
        assert saved_mark(page, site) == [f"{BADGE} {UNUSED}"]

    def test_a_choice_does_not_outlive_its_document(self, page):
        upload(page, "door.txt", "The door code is 4711.")
        button(ask(page, "badge"), "Mark the right span").click()
        unit(page, "Larkspur").click()
        page.select_option("#documents", label="door.txt")
        expect(button(page, "Save")).to_be_disabled()


class TestItNeverClaimsWhatDidNotHappen:
    def test_a_rating_shows_only_what_is_saved(self, page, site):
        button(answer := ask(page, "badge"), "Mark the right span").click()
        unit(page, "Basic").click()
        assert "$5" in saved_mark(page, site)[0]
        fail(page, "/rating")
        verdict(answer, "Right span?", "Yes").click()
        expect(answer).to_contain_text("Not saved")
        expect(answer).to_contain_text("Marked: ")
        expect(answer.locator("[aria-pressed=true]")).to_have_text(["No"])
        button(answer, "Try again").click()
        expect(answer).not_to_contain_text("Marked: ")
        choose(answer, "Right span?", "No")
        expect(answer).not_to_contain_text("Marked: ")
        assert site.logged()[0].rating == Rating(False)

    def test_the_documents_can_be_said_to_have_no_answer(self, page, site):
        button(ask(page, "badge"), "The documents have no answer").click()
        expect(page.locator("[aria-pressed=true]")).to_have_count(2)
        choose(ask(page, "parking"), "Right to decline?", "Yes")
        assert [turn.rating for turn in site.logged()] == [Rating(False, no_answer=True), Rating(True, no_answer=True)]

    def test_an_uploads_error_names_the_file_and_stays(self, page):
        upload(page, "scan.pdf", "Not a PDF")
        ask(page, "badge")
        expect(page.get_by_role("alert")).to_contain_text("Can't read scan.pdf: ")
        button(page, "Dismiss").click()
        expect(page.get_by_role("alert")).to_be_empty()

    def test_a_failed_switch_keeps_the_old_name(self, page):
        upload(page, "door.txt", "The door code is 4711.")
        expect(page.locator("#text")).to_contain_text("4711")
        fail(page, "/documents/0")
        page.select_option("#documents", label="guide.md")
        expect(page.get_by_role("alert")).to_contain_text("Can't show guide.md")
        expect(page.locator("#name")).to_have_text("door.txt")
        expect(page.locator("#documents")).to_have_value("1")

    def test_a_hung_turn_can_be_cancelled(self, page, site):
        send(page, "Slowly badge")
        assert site.model.waiting.acquire(timeout=60)
        page.click("#cancel")
        expect(page.locator("#question")).to_have_value("Slowly badge")
        expect(ask(page, "Unused")).to_contain_text(UNUSED)
        assert [turn.user for turn in site.logged()] == page.locator(".user").all_inner_texts() == ["Unused"]

    def test_pages_and_notes_agree_with_the_citation(self, visit, serve):
        document = Document.from_units("a.pdf", ["It starts here. ", "It ends there.\n"])
        page = visit(serve([replace(document, pages=(1, 3), notes=("page 2 is a scan.",))], [{"note": "Mind."}]))
        expect(ask(page, "ends")).to_contain_text(re.compile(r"a.pdf · page 3.*Mind\."))
        assert page.locator(".chosen").evaluate("node => node.previousSibling.textContent") == "Page 3"
        page.click("#skipped summary")
        expect(page.locator("#skipped li")).to_have_text(["a.pdf: page 2 is a scan."])

    def test_compared_answers_look_alike(self, visit, serve):
        page = visit(serve(models=[{"confidence": 0.99, "note": "Approved."}, {}], token="t"), "/?token=t")
        ask(page, "badge")
        one, other = (answer.inner_html() for answer in page.locator(".answer").all())
        assert one.replace(">A<", ">B<") == other and "%" not in one


class TestLooks:
    def test_structure_is_shown_in_the_viewer_and_in_replies(self, page):
        for pane in (page.locator("#text"), ask(page, "Unplug...Phone")):
            expect(pane.locator("ol > li > .marker")).to_have_text(["1.", "2.", "3."])
            expect(pane.locator("ol ul li")).to_have_count(2)
            assert "reset --all\n  routerctl status" in pane.locator("li pre").inner_text()
            expect(pane.get_by_role("heading", name="Plans")).to_be_visible()
            expect(pane.locator("th")).to_have_text(["Plan", "Monthly fee", "Seats", "Support"])
            expect(pane.locator("tbody tr")).to_have_count(2)

    def test_the_empty_page_invites_an_upload_and_markup_stays_text(self, visit, serve):
        page = visit(serve([]))
        expect(page.get_by_text("uploads are recorded")).to_be_in_viewport()
        markup = "<script>window.ran = 1</script> <img src=x onerror='window.ran = 1'> **bold**"
        with page.expect_file_chooser() as chooser:
            button(page, "Choose files").click()
        chooser.value.set_files({"name": "<b>a.txt", "mimeType": "text/plain", "buffer": f"See {markup}.".encode()})
        expect(ask(page, markup)).to_contain_text(markup)
        expect(page.locator("#text")).to_contain_text(markup)
        assert page.evaluate("window.ran") is None and not page.locator("img").count()

    def test_on_a_phone_the_highlight_and_citation_are_whole(self, visit, site):
        page = visit(site, **PHONE)
        upload(page, f"{'long_name' * 9}.md", "".join(f"Step {n} of the procedure is this. " for n in range(60)))
        answer = ask(page, "Step 30...Step 42")
        expect(page.locator(".chosen")).to_have_count(13)
        for node in (page.locator(".chosen").first, page.locator(".chosen").last, answer.locator(".citation")):
            expect(node).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert min(node.bounding_box()["height"] for node in page.locator("button:visible").all()) >= 44

    def test_a_long_document_is_shown_a_stretch_at_a_time(self, visit, serve):
        page = visit(serve([Document.from_units("long.txt", [f"Line {n}.\n" for n in range(5000)])]))
        ask(page, "Line 4000.")
        expect(page.locator(".chosen")).to_be_in_viewport()
        expect(unit(page, "Line 2000.")).to_have_count(0)
        page.get_by_text("Show earlier text").click()
        expect(unit(page, "Line 2000.")).to_have_count(1)
        expect(page.locator(".chosen")).to_have_text("Line 4000.")
