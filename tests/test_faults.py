"""Full disks, kills and Ctrl-C: nothing stored is lost, and the message says what to do."""

import itertools
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from dialdoc_agents import DialdocError
from dialdoc_agents.common.storage import read_json, write_json, writing_folder
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.focused.reader import FocusedReader
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.review.log import ChatLog, LoggedTurn, read_logs


@contextmanager
def full_disk(room):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_full_disk_leaves_the_stored_model_whole(models, cpu, tmp_path):
    reader = FocusedReader(str(models["focused"]), ExtractorSettings(), cpu)
    reader.save(tmp_path / "model", {"em": 0.1})
    before = contents(tmp_path)
    with full_disk(20_000), pytest.raises(DialdocError, match=r"Can't write \S+/model: .*try again"):
        reader.save(tmp_path / "model", {"em": 0.9})
    assert contents(tmp_path) == before


def test_a_log_goes_on_after_a_full_disk(tmp_path):
    log, turns = ChatLog(tmp_path / "log"), [LoggedTurn("c", n, "m", "Hello", "Hello!", None) for n in range(3)]
    log.add_turn(turns[0])
    with full_disk((tmp_path / "log").stat().st_size + 30), pytest.raises(DialdocError, match="Can't write"):
        log.add_turn(turns[1])
    log.add_turn(turns[2])
    assert read_logs([tmp_path / "log"]) == [turns[0], turns[2]]


def store(folder, value):
    with writing_folder(folder) as draft:
        Manifest("extractor", {"value": value}).write(draft)
        write_json(draft / "part/weights.json", value)


def store_until_killed(folder, step):
    steps = itertools.count()

    def kill(event, _):
        if event in ("open", "os.rename", "os.mkdir", "os.rmdir") and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill)
    store(folder, "new")


def test_a_kill_at_any_step_leaves_the_old_model_or_the_new(tmp_path):
    seen = set()
    for step in itertools.count():
        store(folder := tmp_path / str(step), "old")
        (folder / "notes.txt").write_text("the user's own")
        writer = multiprocessing.get_context("fork").Process(target=store_until_killed, args=(folder, step))
        writer.start()
        writer.join()
        seen.add((Manifest.read(folder).settings["value"], read_json(folder / "part/weights.json")))
        assert (folder / "notes.txt").exists()
        if writer.exitcode == 0:
            break
    assert seen == {("old", "old"), ("new", "new")}


def test_under_parlai_an_error_stands_alone():
    command = [sys.executable, "-m", "parlai", "eval_model", "-t", "doc2dial:sample", "-mf", "zoo:dialdoc/bsae/model"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "zoo:dialdoc/base/model" in done.stderr and "Traceback" not in done.stderr


def test_ctrl_c_ends_a_chat_quietly_and_keeps_its_log(fast, handbook, tmp_path):
    arguments = ["chat", handbook, "--model", "zoo:dialdoc/fast/model", "--log", tmp_path / "log"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-u", "-m", "dialdoc_agents", *arguments], text=True, **pipes) as chat:
        print("What is the notice period?", file=chat.stdin, flush=True)
        assert any("one month" in line for line in chat.stdout)
        chat.send_signal(signal.SIGINT)
        assert chat.wait(60) == 130 and "Traceback" not in chat.stderr.read()
    assert "one month" in read_logs([tmp_path / "log"])[0].reply
