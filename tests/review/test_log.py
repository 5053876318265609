import shutil
import stat
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents import DialdocError, Document
from dialdoc_agents.review.log import ChatLog, LoggedTurn, Rating, read_logs

DOCUMENTS = [Document.from_units(name, ["Cards are free. ", f"{name} cost $2. "]) for name in ("Tools", "Books")]
STORED = Path(__file__).with_name("stored") / "chats-0.2.0.jsonl"
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def test_a_log_from_0_2_0_opens_whole_and_can_be_added_to(tmp_path):
    log = ChatLog(path := Path(shutil.copy(STORED, tmp_path)))
    log.add_turn(LoggedTurn("c", 0, "m", "Later?", "Yes.", None, asked_at=NOON))
    tools, hello, parking, cards, later = read_logs([path])
    assert (tools.span.text, tools.rating.correction.text) == ("Cards are free.", "Tools cost $2 a day.\n")
    assert (tools.rating.right_span, tools.rated_at, cards.rating) == (False, None, Rating(True, True))
    assert (hello.declined, parking.declined, parking.unanswerable, later.user) == (False, True, True, "Later?")


@given(st.lists(st.tuples(st.sampled_from(["ask", "rate", "move", "empty"]), st.integers(0, 9)), max_size=12))
def test_every_file_stands_alone_and_together_they_are_the_chat(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("logs")
    log, turns = ChatLog(path := folder / "chats.jsonl"), []
    for minute, (step, pick) in enumerate(steps):
        now, span = NOON + timedelta(minutes=minute), DOCUMENTS[pick % 2].run(1, 1)
        if step == "ask":
            turns.append(LoggedTurn("c", len(turns), "m", "How much?", span.text, span, asked_at=now))
            log.add_turn(turns[-1])
        elif step == "rate" and turns:
            at, rating = pick % len(turns), Rating(False, correction=span) if pick < 7 else Rating(no_answer=True)
            turns[at] = replace(turns[at], rating=rating, rated_at=now)
            log.add_rating(turns[at])
        elif step == "move" and path.exists():
            path.rename(folder / f"{minute}.jsonl")
        elif step == "empty" and path.exists():
            shutil.copy(path, folder / f"{minute}.jsonl")
            path.write_bytes(b"")
    files = sorted(file for file in folder.glob("*.jsonl") if file.stat().st_size)
    assert all(read_logs([file]) for file in files)
    assert read_logs(files) == read_logs(files[::-1]) == turns


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_only_its_owner_can_read_a_log(tmp_path):
    Path(shutil.copy(STORED, tmp_path / "old.jsonl")).chmod(0o644)
    for path in (tmp_path / "new.jsonl", tmp_path / "old.jsonl"):
        ChatLog(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_log_never_writes_into_another_file(tmp_path):
    log = ChatLog(path := tmp_path / "notes.md")
    path.write_text(text := '# The "dialog" box')
    for write in (lambda: ChatLog(path), lambda: log.add_turn(LoggedTurn("c", 0, "m", "Hi", "Hello!", None))):
        with pytest.raises(DialdocError, match="not a chat log"):
            write()
    assert path.read_text() == text
