"""Keeps a file's or folder's index on the disk, for its owner only.

Every file is hashed at each opening, so nothing is ever served for content that has changed or gone. A folder's room in
the cache has a database with what was made from each file, and a snapshot of the whole index that opens without work.
"""

import hashlib
import json
import logging
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import bm25s
import numpy as np

from dialdoc_agents.chat.scorer import Floats
from dialdoc_agents.chat.shelf import Digest, Shelf, embed_all, embed_passages, progress
from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.common.storage import WriteError, cache_folder, locked, writing, writing_folder
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.folders import check_size, list_files, read_folder
from dialdoc_agents.documents.reading import check_format, parse_document, printable, read_bytes, reader_version
from dialdoc_agents.models.relevance import Embedder

logger = logging.getLogger(__name__)
_DATABASE, _SOURCE, _LOCK = "files.sqlite", "source.json", "lock"
_FAULTS = (WriteError, OSError, sqlite3.Error, ValueError, KeyError, EOFError)  # full, read-only or damaged


def _hashed(*parts: str | bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else ascii(part).encode()).digest())
    return digest.hexdigest()[:32]


@cache
def _version() -> str:
    sources = (Path(__file__).with_name(name).read_bytes() for name in ("cache.py", "passages.py", "shelf.py"))
    return _hashed(reader_version(), bm25s.__version__, *sources)


def cached_shelf(path: Path, exclude: Sequence[str]) -> Shelf:
    listing = list_files(path, exclude)
    room = _Room(path)
    try:
        shelf = room.open(listing.files)
    except _FAULTS as error:
        room.abandon(error)
        documents, skipped = read_folder(path, exclude)
        return replace(Shelf.of(documents), notes=skipped)
    except DialdocError:  # there is nothing to answer from, so what was kept is out of date
        room.remove()
        raise
    return replace(shelf, notes=[*listing.skipped, *shelf.notes])


class _StoredDocuments(Sequence[Document]):
    """Each is parsed when it is first wanted. The file is mapped, so it stays readable if the snapshot is replaced."""

    def __init__(self, path: Path, ends: list[int]) -> None:
        self._content, self._edges = np.memmap(path, mode="r"), [0, *ends]
        if len(self._content) != ends[-1]:
            raise EOFError(f"{path} is cut off")
        self._loaded: dict[int, Document] = {}

    def __len__(self) -> int:
        return len(self._edges) - 1

    def __getitem__(self, index: Any) -> Any:
        if (at := range(len(self))[index]) not in self._loaded:
            content = json.loads(self._content[self._edges[at] : self._edges[at + 1]].tobytes())
            self._loaded.setdefault(at, Document.from_json(content))
        return self._loaded[at]


class _Room:
    def __init__(self, source: Path) -> None:
        self._source = source
        self._folder = cache_folder() / "indexes" / _hashed(str(source.resolve()))

    @contextmanager
    def _entered(self) -> Iterator[None]:
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with locked(self._folder / _LOCK):
            yield

    def abandon(self, error: Exception) -> None:
        logger.warning("The index is not being kept, because %s can't be used: %s", self._folder, error)
        self.remove()

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def _kept(self, kind: str) -> Iterator[Callable[[str, Callable[[], bytes]], bytes]]:
        """Yields `remember(key, make)`. What is made outlives an interruption; what is not asked for goes."""
        with closing(sqlite3.connect(self._folder / _DATABASE, isolation_level=None)) as database:
            for setting in ("secure_delete = ON", "journal_mode = WAL", "synchronous = NORMAL"):
                database.execute(f"PRAGMA {setting}")
            database.execute("CREATE TABLE IF NOT EXISTS made (kind, key, value, PRIMARY KEY (kind, key))")
            unused = {key for (key,) in database.execute("SELECT key FROM made WHERE kind = ?", (kind,))}

            def remember(key: str, make: Callable[[], bytes]) -> bytes:
                unused.discard(key)
                if row := database.execute("SELECT value FROM made WHERE kind = ? AND key = ?", (kind, key)).fetchone():
                    return bytes(row[0])
                database.execute("INSERT INTO made VALUES (?, ?, ?)", (kind, key, value := make()))
                return value

            yield remember
            database.executemany("DELETE FROM made WHERE kind = ? AND key = ?", [(kind, key) for key in unused])

    def open(self, files: dict[str, Path]) -> Shelf:
        keys = [self._load(name, file)[0] for name, file in progress(files.items(), "Checking", "files")]
        with self._entered():
            snapshot = self._folder / _hashed(*keys)
            if not snapshot.exists():
                snapshot = self._index(files)
            stored = json.loads((snapshot / "shelf.json").read_bytes())
            return Shelf(
                stored["names"],
                _StoredDocuments(snapshot / "documents.jsonl", stored["ends"]),
                stored["notes"],
                np.load(snapshot / "table.npy"),
                bm25s.BM25.load(snapshot, mmap=True, show_progress=False),
                stored["words"].split(),
                partial(self._embed, snapshot, stored["keys"]),
            )

    @staticmethod
    def _load(name: str, file: Path) -> tuple[str, bytes | DialdocError]:
        try:
            check_format(name)
            content = read_bytes(file)
        except DialdocError as error:
            return _hashed(_version(), name, str(error)), error
        return _hashed(_version(), name, content), content

    def _index(self, files: dict[str, Path]) -> Path:
        """Writes a snapshot, and names it for the files as they were when they were read."""
        (self._folder / _SOURCE).write_text(json.dumps(str(self._source.resolve())), encoding="utf-8")
        self._forget_what_has_gone()
        all_keys, keys, digests, ends, skipped, size = [], [], [], [], [], 0
        with self._kept("read") as remember, writing_folder(self._folder / "new") as draft:
            with (draft / "documents.jsonl").open("wb") as documents:
                for name, file in progress(files.items(), "Reading", "files"):
                    key, content = self._load(name, file)
                    all_keys.append(key)
                    summary, _, document = remember(key, partial(_read, name, content)).partition(b"\n")
                    if not document:
                        require(self._source.is_dir(), json.loads(summary))
                        skipped.append(json.loads(summary))
                        continue
                    keys.append(key)
                    digests.append(Digest(**json.loads(summary)))
                    documents.write(document + b"\n")
                    ends.append(documents.tell())
                    check_size(self._source, size := size + digests[-1].characters)
            nothing = f"{printable(self._source)} holds no document that dialdoc can read."
            require(digests, " ".join([nothing, *skipped[:3]]))
            shelf = Shelf.indexing(digests, [])
            shelf.keywords.save(draft, show_progress=False)
            np.save(draft / "table.npy", shelf.table)
            stored = {"names": shelf.names, "notes": skipped + shelf.notes, "words": " ".join(shelf.words)}
            (draft / "shelf.json").write_text(json.dumps(stored | {"keys": keys, "ends": ends}), encoding="utf-8")
        return (self._folder / "new").rename(self._folder / _hashed(*all_keys))

    def _forget_what_has_gone(self) -> None:
        """This room's older snapshots, and the rooms of files and folders that no longer exist."""
        gone = [entry for entry in self._folder.iterdir() if entry.is_dir()]
        for record in self._folder.parent.glob(f"*/{_SOURCE}"):
            with suppress(*_FAULTS):
                gone += (
                    []
                    if Path(json.loads(record.read_bytes())).exists() or record.parent == self._folder
                    else [record.parent]
                )
        for folder in gone:
            shutil.rmtree(folder, ignore_errors=True)

    def _embed(self, snapshot: Path, keys: list[str], shelf: Shelf, embedder: Embedder) -> Floats:
        def embed(number: int) -> bytes:
            return embed_passages(shelf.documents[number], embedder).astype(np.float32).tobytes()

        path = snapshot / f"{_hashed(embedder.key)}.npy"
        try:
            if not path.exists():
                with self._entered(), self._kept(embedder.key) as remember, writing(path) as draft:
                    numbers = progress(range(len(keys)), "Embedding", "files")
                    content = b"".join(remember(keys[number], partial(embed, number)) for number in numbers)
                    np.save(draft, np.frombuffer(content, np.float32).reshape(len(shelf.table), -1))
            return np.asarray(np.load(path, mmap_mode="r"))
        except _FAULTS as error:
            self.abandon(error)
            return embed_all(shelf, embedder)


def _read(name: str, content: bytes | DialdocError) -> bytes:
    """Two lines of JSON, the digest and the document; or one, that says why there are none."""
    try:
        if isinstance(content, DialdocError):
            raise content
        document = parse_document(name, content)
    except DialdocError as error:
        return json.dumps(str(error)).encode()
    return f"{json.dumps(asdict(Digest.of(document)))}\n{json.dumps(document.as_json())}".encode()
