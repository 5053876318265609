"""The page, in a real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from dialdoc_agents.review.log import read_logs

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, site):
    requests, errors = [], []

    def visit(width=1200, height=600):
        page = browser.new_context(viewport={"width": width, "height": height}).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(site)
        expect(page.locator("#text")).to_contain_text("Larkspur")
        return page

    yield visit
    assert not errors and all(url.startswith(site) for url in requests)


def ask(page, text):
    count = page.locator(".answer").count()
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_have_count(count + 1)
    return page.locator(".answer").last


@pytest.mark.parametrize("size", [(1200, 600), (375, 667)], ids=["desktop", "phone"])
def test_the_span_is_highlighted_and_in_view(visit, size):
    page = visit(*size)
    answer = ask(page, "What is the notice period?")
    expect(page.locator(".chosen").first).to_contain_text("one month")
    expect(page.locator(".chosen").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    answer.locator("summary").click()
    expect(answer).to_contain_text("sure of this span")
    answer.locator("details .link").first.click()
    expect(page.locator(".chosen").first).not_to_contain_text("one month")
    page.get_by_role("button", name="New chat").click()
    expect(page.locator(".answer")).to_have_count(0)


def test_two_users_at_once_and_markup_stays_text(visit):
    one, other = visit(), visit()
    markup = "<script>window.ran = 1</script> <img src=x onerror='window.ran = 1'>"
    content = f"The door code is 4711 {markup}.\n\nLunch is at noon.".encode()
    one.set_input_files("#files", {"name": "<b>notes.txt", "mimeType": "text/plain", "buffer": content})
    expect(one.locator("#text")).to_contain_text(markup)
    expect(ask(one, "What is the door code?")).to_contain_text("4711")
    expect(ask(other, "What is the notice period?")).to_contain_text("one month")
    ask(one, markup)
    expect(one.locator(".user").last).to_have_text(markup)
    assert one.evaluate("window.ran") is None
    expect(other.locator("body")).not_to_contain_text("4711")
    expect(one.locator("body")).not_to_contain_text("notice period")


def test_rating_and_marking_by_keyboard(visit, log_path):
    page = visit()
    answer = ask(page, "How many vacation days do I get?")
    answer.get_by_role("group", name="Good reply?").get_by_role("button", name="Yes").press("Enter")
    expect(page.locator(".chosen").first).to_contain_text("27 days")
    answer.get_by_role("button", name="Mark the right span").press("Enter")
    with page.expect_response(lambda response: "correction" in (response.request.post_data or "")):
        for key in ("ArrowDown", "Shift+ArrowDown", "Enter"):
            page.keyboard.press(key)
    rating = read_logs([log_path])[-1].rating
    first, last = rating.correction.units
    assert (rating.right_span, rating.good_reply, last - first) == (False, True, 1)
