import httpx
import pytest

from dialdoc_agents.common import limits


@pytest.fixture
def client(site):
    with httpx.Client(base_url=site, timeout=60, trust_env=False) as client:
        yield client


def start(client):
    return f"/api/conversations/{client.post('/api/conversations').json()['id']}"


def test_an_answer_points_into_its_document(client):
    at = start(client)
    (answer,) = client.post(f"{at}/turns", json={"text": "What is the notice period?"}).json()["answers"]
    units = [unit["text"] for unit in client.get(f"{at}/documents/0").json()["units"]]
    assert "".join(units)[answer["start"] : answer["end"]] == answer["span"]
    assert "one month" in units[answer["place"]["first"]]
    assert "/api/conversations/{conversation}/turns" in client.get("/openapi.json").json()["paths"]


def test_uploads_are_private_and_a_name_is_never_a_path(client, handbook):
    mine, theirs = start(client), start(client)
    assert client.post(f"{mine}/documents", params={"name": str(handbook)}, content=b"The code is 7.").is_success
    assert [unit["text"] for unit in client.get(f"{mine}/documents/0").json()["units"]] == ["The code is 7.\n"]
    assert "code is 7" not in client.get(f"{theirs}/documents/0").text
    assert client.get(f"{theirs}/documents/1").status_code == 404
    client.delete(mine)
    assert client.get(f"{mine}/documents/0").status_code == 404


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://elsewhere.invalid"}, {"Origin": "null"}, {"Host": "elsewhere.invalid"}]
)
def test_foreign_origins_and_hosts_are_refused(client, headers):
    assert client.post("/api/conversations", headers=headers).status_code == 403


def test_bad_requests_get_a_reason_and_lose_nothing(client):
    at = start(client)
    assert "a.pdf: it is damaged" in client.post(f"{at}/documents?name=a.pdf", content=b"x").json()["detail"]
    assert client.post(f"{at}/turns", json={"text": "x" * 5000}).status_code == 422
    assert client.post(f"{at}/turns", json={"text": "x" * 60000}).status_code == 413
    assert client.post(f"{at}/turns", content=iter([b"{}"])).status_code == 411
    assert client.put(f"{at}/turns/0/answers/0/rating", json={}).status_code == 400
    assert client.post(f"{at}/turns", json={"text": "Hello"}).json()["turn"] == 0
    outside = {"correction": {"document": 0, "first": 0, "last": 999}}
    assert client.put(f"{at}/turns/0/answers/0/rating", json=outside).status_code == 400


def test_the_conversation_idle_for_longest_makes_way(client, monkeypatch):
    monkeypatch.setattr(limits, "CONVERSATIONS", 2)
    busy, idle = start(client), start(client)
    client.post(f"{busy}/reset")
    start(client)
    assert [client.post(f"{at}/reset").status_code for at in (busy, idle)] == [200, 404]
