import os
import stat

import numpy as np
import pytest

from dialdoc_agents import DialdocError, Document
from dialdoc_agents.chat import cache
from dialdoc_agents.chat.library import Library


class Lengths:
    """An embedder that notes what it is given."""

    key = "lengths"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        return np.array([[len(text), 1] for text in texts], np.float32)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DIALDOC_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "docs").mkdir()
    for name, text in {"a.md": "Parking costs $3.", "b.txt": "Lunch is at noonish.", "c.xyz": "?"}.items():
        (folder / name).write_text(text)
    return folder


def opened(folder, **options):
    library, embedder = Library.open(folder, **options), Lengths()
    lengths = library.similarity(np.array([1, 0], np.float32), embedder)
    assert lengths.tolist() == [len(library.passage(row).text) for row in range(library.size)]
    return library, embedder.seen


def cached_bytes(folder):
    return b"".join(path.read_bytes() for path in (folder.parent / "cache").rglob("*") if path.is_file())


def test_only_changed_files_are_done_again_whatever_their_size_and_time(folder, monkeypatch):
    first, embedded = opened(folder)
    assert len(embedded) == 2 and first.names == ["a.md", "b.txt"] and "c.xyz" in first.skipped[0]
    parsed, parse = [], cache.parse_document
    monkeypatch.setattr(cache, "parse_document", lambda name, content: parsed.append(name) or parse(name, content))
    again, embedded = opened(folder)
    assert (parsed, embedded, again.skipped) == ([], [], first.skipped)
    assert list(again.documents) == [Document.read(folder / name) for name in first.names]

    before = (folder / "a.md").stat()
    (folder / "a.md").write_text("Parking costs $4.")
    os.utime(folder / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    changed, embedded = opened(folder)
    assert parsed == ["a.md"] and len(embedded) == 1 and "$4" in changed.document("a.md").text
    assert "$3" in first.document("a.md").text  # a library that is open keeps working


def test_a_deleted_file_leaves_the_answers_and_the_cache(folder):
    opened(folder)
    assert b"noonish" in cached_bytes(folder)
    (folder / "b.txt").unlink()
    library, _ = opened(folder)
    assert library.names == ["a.md"] and not library.knows("lunch") and b"noonish" not in cached_bytes(folder)
    opened(folder.rename(folder.with_name("moved")), exclude=["*.xyz"])
    assert len(list((folder.parent / "cache/indexes").iterdir())) == 1


def test_the_cache_is_private_and_has_no_uploads(folder):
    library, _ = opened(folder)
    both = library.plus([Document.from_units("a.md", ["The secret is swordfish."])])
    both.embed(Lengths())
    assert both.names == ["a.md", "b.txt", "a.md (2)"] and both.match(["swordfish"]).argmax() == 2
    assert b"swordfish" not in cached_bytes(folder)
    assert stat.S_IMODE((folder.parent / "cache/indexes").stat().st_mode) == 0o700


@pytest.mark.parametrize("pattern", ["*.json", "*.jsonl", "*.npy"])
def test_a_damaged_cache_changes_nothing(folder, pattern):
    wanted = list(opened(folder)[0].documents)
    for path in (folder.parent / "cache").rglob(pattern):
        path.replace(path.with_name("old"))
        path.write_bytes(path.with_name("old").read_bytes()[:20])
    assert list(opened(folder)[0].documents) == list(opened(folder)[0].documents) == wanted


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    (folder.parent / "cache").write_text("a file in the way")
    assert opened(folder)[0].names == ["a.md", "b.txt"]


def test_a_lone_file_that_cannot_be_read_is_an_error_each_time(folder):
    (folder / "empty.txt").touch()
    for _ in range(2):
        with pytest.raises(DialdocError, match=r"empty\.txt: it is empty"):
            Library.open(folder / "empty.txt")


def test_no_way_of_opening_a_folder_leaves_deleted_text_behind(folder, caplog):
    opened(folder)
    (folder / "b.txt").unlink()
    assert opened(folder, exclude=["*.xyz"])[1] == [] and b"noonish" not in cached_bytes(folder)
    (folder / "a.md").unlink()
    for path in (folder, folder / "missing.pdf"):
        with pytest.raises(DialdocError):
            Library.open(path)
    assert b"Parking" not in cached_bytes(folder) and "not being kept" not in caplog.text


def test_joined_libraries_keep_their_order_and_their_vectors(folder):
    (library, _), note, embedder = opened(folder), Document.from_units("note", ["Hello there."]), Lengths()
    joined = Library.joining([note, library])
    joined.embed(embedder)
    assert joined.names == ["note", "a.md", "b.txt"] and len(embedder.seen) == 1
    assert Library.joining([library, library]).names == library.names and Library.joining([library]) is library
