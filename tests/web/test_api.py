import mimetypes
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents import Document
from dialdoc_agents.common import limits
from dialdoc_agents.documents.document import Span
from dialdoc_agents.documents.reading import parse_document
from dialdoc_agents.web import visits
from dialdoc_agents.web.excerpts import quote
from dialdoc_agents.web.server import Server, link_to

TABLE = parse_document(
    "t.md", b"# Plans\n\nPick one. Or two.\n\n| Plan | Fee |\n|---|---|\n| Basic | $5 |\n| Plus | $9 |"
)


def ask(site, at, text):
    return site.client.post(f"{at}/turns", json={"text": text})


def upload(site, at, name, text):
    return site.client.post(f"{at}/documents", params={"name": name}, content=text.encode())


def test_a_real_answer_points_into_an_upload_beside_the_served_file(serve, fast, handbook):
    site = serve([Document.read(handbook)], assistant=fast)
    upload(site, at := site.start(), "door.txt", "The door code for the bicycle shed is 4711.")
    for question, name in (("What is the notice period?", "handbook.md"), ("What is the door code?", "door.txt")):
        (answer,) = ask(site, at, question).json()["answers"]
        document = site.client.get(f"{at}/documents/{answer['place']['document']}").json()
        assert "".join(unit["text"] for unit in document["units"])[answer["start"] : answer["end"]] == answer["span"]
        assert document["name"] == answer["document"] == name
    assert "/api/conversations/{conversation}/turns" in site.client.get("/openapi.json").json()["paths"]


def test_uploads_are_private_and_a_name_is_never_a_path(site, handbook):
    mine, theirs = site.start(), site.start()
    assert upload(site, mine, str(handbook), "The code is 7.").json()["added"] == 1
    assert [unit["text"] for unit in site.client.get(f"{mine}/documents/1").json()["units"]] == ["The code is 7.\n"]
    assert site.client.get(f"{theirs}/documents/1").status_code == 404
    assert ask(site, theirs, "code is 7").json()["answers"][0]["declined"]
    site.client.delete(mine)
    assert site.client.get(f"{mine}/documents/0").status_code == 404


def test_documents_come_and_go_and_the_chat_goes_on(site):
    ask(site, at := site.start(), "notice period")
    for text in ("The code is 7.", "The code is 8.", "The code is 8."):
        info = upload(site, at, "code.txt", text).json()
    assert (info["documents"], info["added"]) == (["guide.md", "code.txt", "code (2).txt"], 2)
    ask(site, at, "is 7")
    rating = {"correction": {"document": 1, "first": 0, "last": 0}}
    site.client.put(f"{at}/turns/1/answers/0/rating", json=rating)
    info = site.client.delete(f"{at}/documents/1").json()
    assert site.client.put(f"{at}/turns/1/answers/0/rating", json=rating | {"good_reply": True}).is_success
    assert (info["documents"], len(info["turns"])) == (["guide.md", None, "code (2).txt"], 2)
    assert ask(site, at, "is 7").json()["answers"][0]["declined"]
    assert ask(site, at, "is 8").json()["answers"][0]["place"]["document"] == 2
    assert site.model.histories == [[], *[["notice period"]] * 3]
    assert [site.client.delete(f"{at}/documents/{number}").status_code for number in (0, 1)] == [400, 404]


def test_turns_come_back_with_the_ratings_that_were_logged(site):
    ask(site, at := site.start(), "parking")
    path, correction = f"{at}/turns/0/answers/0/rating", {"document": 0, "first": 0, "last": 0}
    assert site.client.put(path, json={"right_span": False, "correction": correction}).status_code == 204
    assert site.client.put(path, json={"no_answer": True, "correction": correction}).status_code == 400
    (logged,) = site.logged()
    assert logged.declined and logged.rated_at > logged.asked_at
    site.log.write_text("Something else.")
    assert site.client.put(path, json={"no_answer": True}).status_code == ask(site, at, "badge").status_code == 400
    (turn,) = site.client.get(at).json()["turns"]
    assert (turn["text"], turn["answers"][0]["rating"]["marked"]) == ("parking", "Larkspur field guide")


def test_nothing_tells_compared_models_apart(serve):
    site = serve(models=[{"confidence": 0.99, "note": "Approved."}, {"confidence": 0.4, "refusal": "Ask Pat."}])
    at = site.start()
    turns = [ask(site, at, text).json() for text in ("notice period", "parking")]
    for turn in turns + site.client.get(at).json()["turns"]:
        assert turn["answers"][0] == turn["answers"][1] and "model-" not in str(turn)


def test_neither_slow_turns_nor_an_upload_hold_up_other_turns(site):
    flooding, uploading, other = site.start(), site.start(), site.start()
    with ThreadPoolExecutor(17) as clients:
        slow = [clients.submit(ask, site, flooding, "Slowly badge") for _ in range(16)]
        slow.append(clients.submit(upload, site, uploading, "slow.txt", "The code is 7."))
        assert site.model.waiting.acquire(timeout=60) and site.model.waiting.acquire(timeout=60)
        assert ask(site, other, "badge").is_success and ask(site, uploading, "badge").is_success
        assert not any(request.done() for request in slow)
        site.model.go.set()
    assert sorted(request.result().json()["turn"] for request in slow[:-1]) == list(range(16))


def test_a_cancelled_turn_is_neither_remembered_nor_logged(site):
    at = site.start()
    ask(site, at, "badge")
    with ThreadPoolExecutor() as client:
        hung = client.submit(ask, site, at, "Slowly notice period")
        assert site.model.waiting.acquire(timeout=60)
        assert site.client.get(at).json()["pending"] == "Slowly notice period"
        assert site.client.post(f"{at}/cancel").json()["pending"] is None
        assert hung.result().status_code == 409
    site.model.go.set()
    assert ask(site, at, "Unused").json()["turn"] == 1
    assert site.model.histories[-1] == ["badge"] and [turn.user for turn in site.logged()] == ["badge", "Unused"]


def test_conversations_make_way_only_for_their_own_kind(site, monkeypatch):
    monkeypatch.setattr(limits, "CONVERSATIONS", 2)
    upload(site, uploaded := site.start(), "a.txt", "The code is 7.")
    ask(site, chatted := site.start(), "badge")
    empty = [site.start() for _ in range(5)]
    assert [site.client.get(at).status_code for at in (chatted, uploaded, empty[0], empty[-1])] == [200, 200, 404, 200]
    for _ in range(3):
        ask(site, site.start(), "badge")
    assert [site.client.get(at).status_code for at in (chatted, uploaded)] == [404, 200]


def test_a_full_server_refuses_an_upload_rather_than_drop_one_in_use(site, monkeypatch):
    monkeypatch.setattr(limits, "UPLOADED_CHARACTERS", 20)
    first, second = site.start(), site.start()
    upload(site, first, "a.txt", "The code is 7.")
    ask(site, first, "is 7")
    site.client.delete(f"{first}/documents/1")  # the turn still holds its text
    assert "b.txt: the server is full" in upload(site, second, "b.txt", "The code is 8.").json()["detail"]
    monkeypatch.setattr(visits, "UPLOADS_KEPT_SECONDS", 0)
    assert upload(site, second, "b.txt", "The code is 8.").is_success and site.client.get(first).status_code == 404


def test_bad_requests_get_a_reason_and_lose_nothing(site, monkeypatch):
    client, at = site.client, site.start()
    assert "Can't read a.pdf: " in upload(site, at, "a.pdf", "x").json()["detail"]
    monkeypatch.setattr(limits, "FILE_BYTES", 3)
    assert upload(site, at, "a.txt", "Four").json()["detail"] == "a.txt has over 3 bytes."
    assert [ask(site, at, "x" * length).status_code for length in (5000, 60000)] == [422, 413]
    for body in (rb'{"text": "a\ud800"}', b'{"text": "\xff"}', b'{"text": NaN}', b"{"):
        response = client.post(f"{at}/turns", content=body, headers={"Content-Type": "application/json"})
        assert response.is_client_error and response.json()["detail"]
    assert client.post(f"{at}/turns", content=iter([b"{}"])).status_code == 411
    assert client.put(f"{at}/turns/0/answers/0/rating", json={}).status_code == 400
    assert ask(site, at, "badge").json()["turn"] == 0
    outside = {"correction": {"document": 0, "first": 0, "last": 999}}
    assert client.put(f"{at}/turns/0/answers/0/rating", json=outside).status_code == 400


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://elsewhere.invalid"}, {"Origin": "null"}, {"Host": "elsewhere.invalid"}]
)
def test_foreign_origins_and_hosts_are_refused(site, headers):
    assert site.client.post("/api/conversations", headers=headers).status_code == 403


def test_with_a_token_every_request_needs_it(serve):
    client, named = serve(token="right").client, {"Host": "wiki.invalid"}
    for path in ("/", "/main.js", "/openapi.json", "/api/conversations/x", "/?token=wrong", "/?token=", "/?token=é"):
        assert client.get(path).status_code == 401
    assert client.post("/api/conversations", headers=named | {"Authorization": "Bearer right"}).status_code == 201
    assert "token" not in str(client.get("/?token=right", follow_redirects=True).url)
    assert client.post("/api/conversations").status_code == 201
    assert client.post("/api/conversations", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403


def test_any_host_gets_a_new_token_in_its_link(monkeypatch):
    plain, one, other = Server(None, 0), Server("127.0.0.1", 0), Server("127.0.0.1", 0)
    assert plain.token is None and one.token != other.token and one.link.endswith(f"/?token={one.token}")
    monkeypatch.setattr("socket.gethostname", lambda: "wiki")
    assert link_to("0.0.0.0", "0.0.0.0", 80, "t") == "http://wiki:80/?token=t"
    assert link_to("::1", "::1", 80, "t") == "http://[::1]:80/?token=t"


def test_scripts_are_scripts_whatever_the_system_calls_them(site, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    assert site.client.get("/main.js").headers["content-type"].startswith("text/javascript")


def test_what_was_not_read_is_listed(serve):
    site = serve([replace(TABLE, notes=("page 2 is a scan.",))])
    assert site.client.get(at := site.start()).json()["skipped"] == ["t.md: page 2 is a scan."]
    assert site.client.get(f"{at}/documents/0?first=99").json()["notes"] == ["page 2 is a scan."]


@given(st.lists(st.integers(0, len(TABLE.text)), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_quote_holds_exactly_its_span_and_any_other_reply_has_none(edges):
    span = Span(TABLE, *edges)
    assert "".join(unit.text for unit in quote(span, span.text).units) == span.text
    assert quote(span, f"{span.text} Probably.") is None
