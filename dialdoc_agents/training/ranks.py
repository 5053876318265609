"""This process's place among those that train together."""

import multiprocessing
import multiprocessing.connection
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import cast

import torch.distributed as dist


def backend(*, on_gpus: bool) -> str:
    """Windows has GPUs, but no NCCL."""
    return "nccl" if on_gpus and dist.is_nccl_available() else "gloo"


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def gather[T](value: T) -> list[T]:
    """Every rank's value. All ranks must call it, and wait for each other."""
    values = [value] * size()
    if size() > 1:
        dist.all_gather_object(values, value)
    return values


def gather_after_long_work[T](work: Callable[[], T]) -> list[T]:
    """Every rank's result, however long the slowest takes. An ordinary wait gives up after ten minutes on GPUs."""
    if size() == 1:
        return [work()]
    group = cast(dist.ProcessGroup, dist.new_group(timeout=timedelta(days=1)))  # every rank is a member
    dist.barrier(group)  # connects the ranks now, while they are all here
    values = [work()] * size()
    dist.all_gather_object(values, values[0], group)
    dist.destroy_process_group(group)
    return values


def _has_failed(child: int) -> bool:
    """Leaves the status to be collected: torch waits for its children too, and takes a missing status for a crash."""
    with suppress(ChildProcessError):  # torch has collected it, and will act on it
        status = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        return bool(status and status.si_status)
    return False


def exit_when_a_peer_fails() -> None:
    """For ranks that one of them spawned: without this, the survivors wait in a collective until it times out."""
    parent = multiprocessing.parent_process()
    peers = [parent] if parent else multiprocessing.active_children()

    def watch(peer: multiprocessing.process.BaseProcess) -> None:
        multiprocessing.connection.wait([peer.sentinel])
        if peer is parent or _has_failed(peer.pid or 0):
            print(f"Stopping, because training process {peer.pid} failed.", file=sys.stderr, flush=True)
            os._exit(1)

    for peer in peers:
        threading.Thread(target=watch, args=(peer,), daemon=True).start()
