"""Where the server's slow work runs, so that an upload never holds up a turn, nor one turn all the others."""

import asyncio
import multiprocessing
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.documents.document import Document
from dialdoc_agents.documents.reading import parse_document

TURNS_AT_ONCE = 8
_LARGE = 1_000_000  # bytes of a file, or characters of its text


class Workers:
    """Large uploads take their turns, which bounds memory. Small ones have a queue of their own."""

    def __init__(self) -> None:
        self._turns = ThreadPoolExecutor(TURNS_AT_ONCE)
        self._reading = {large: ThreadPoolExecutor(1 if large else 2) for large in (False, True)}
        self._indexing = {large: ThreadPoolExecutor(1) for large in (False, True)}
        self._large_bodies = asyncio.Semaphore(2)
        self._small_bodies = asyncio.Semaphore(64)
        forks = "forkserver" in multiprocessing.get_all_start_methods()
        self._processes = multiprocessing.get_context("forkserver" if forks else "spawn")
        self._processes.set_forkserver_preload([parse_document.__module__])

    def turn[T](self, work: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._turns.submit(work))

    def room_for(self, size: int) -> asyncio.Semaphore:
        """To hold while a file of `size` bytes is in memory."""
        return self._large_bodies if size > _LARGE else self._small_bodies

    def read(self, name: str, content: bytes) -> asyncio.Future[Document]:
        return asyncio.wrap_future(self._reading[len(content) > _LARGE].submit(self._read, name, content))

    def index[T](self, characters: int, work: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._indexing[characters > _LARGE].submit(work))

    def _read(self, name: str, content: bytes) -> Document:
        """In a process of its own: a parser holds Python's lock, keeps the memory that it took, and may crash."""
        ends_at_ctrl_c = (signal.SIGINT, signal.SIG_DFL)  # at once, and with no traceback
        with ProcessPoolExecutor(1, self._processes, signal.signal, ends_at_ctrl_c) as process:
            try:
                return process.submit(parse_document, name, content).result()
            except BrokenProcessPool as error:
                raise DialdocError(f"Can't read {name}: its reader crashed, or ran out of memory.") from error
