import json
import os
import sys

import pytest

from dialdoc_agents import DialdocError
from dialdoc_agents.cli import main
from dialdoc_agents.common import limits
from dialdoc_agents.documents.folders import list_files, read_folder


@pytest.fixture
def folder(tmp_path):
    for name in ("a.md", "old/b.md", "sub/old/c.txt", "sub/d.txt", ".git/e.md", "~$f.docx", "g.png", "h.docx"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text("# Fees\n\n1. Pay\n2. Go\n")
    return tmp_path


def test_what_is_skipped_is_in_the_result(folder):
    (folder / "link").symlink_to(folder / "sub")
    documents, skipped = read_folder(folder)
    assert [document.id for document in documents] == ["a.md", "old/b.md", "sub/d.txt", "sub/old/c.txt"]
    assert sorted(message.split(":")[0] for message in skipped) == [
        f"Can't read {n}" for n in ("g.png", "h.docx", "link")
    ]


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("old", {"old/b.md", "sub/old/c.txt"}),
        ("./old/", {"old/b.md", "sub/old/c.txt"}),
        ("**/*.md", {"a.md", "old/b.md"}),
        ("sub/**", {"sub/d.txt", "sub/old/c.txt"}),
        ("*.txt", {"sub/d.txt", "sub/old/c.txt"}),
    ],
)
def test_exclude(folder, pattern, gone):
    assert list_files(folder).files.keys() - list_files(folder, [pattern]).files.keys() == gone


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_are_spelled_out(tmp_path):
    for name in (b"caf\xe9.txt", b"\x1b[31mred.txt"):
        (tmp_path / os.fsdecode(name)).write_text("Open daily.")
    assert [document.id for document in read_folder(tmp_path)[0]] == ["\\x1b[31mred.txt", "caf\\xe9.txt"]


@pytest.mark.parametrize("limit", ["FOLDER_FILES", "FOLDER_CHARACTERS"])
def test_limits(folder, limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DialdocError, match="over 2 "):
        read_folder(folder)


def test_the_read_command(folder, capsys):
    assert main(["read", str(folder), "--exclude", "sub", "--exclude", "old"]) == 0
    printed = capsys.readouterr()
    assert printed.out == "==> a.md <==\n\n# Fees\n\n1. Pay\n2. Go\n" and "g.png" in printed.err
    assert main(["read", str(folder / "a.md"), "--json"]) == 0
    (document,) = json.loads(capsys.readouterr().out)["documents"]
    last = document["blocks"][-1]
    assert (document["text"][last["start"] : last["end"]], last["kind"], last["headings"]) == (
        "2. Go",
        "item",
        ["Fees"],
    )
