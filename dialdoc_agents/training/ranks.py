"""This process's place among those that train together."""

import multiprocessing
import multiprocessing.connection
import os
import sys
import threading
from typing import TypeVar

import torch.distributed as dist

T = TypeVar("T")


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def gather(value: T) -> list[T]:
    """Every rank's value. All ranks must call it, and wait for each other."""
    values = [value] * size()
    if size() > 1:
        dist.all_gather_object(values, value)
    return values


def exit_when_a_peer_fails() -> None:
    """For ranks that one of them spawned: without this, the survivors wait in a collective until it times out."""
    parent = multiprocessing.parent_process()
    peers = [parent] if parent else multiprocessing.active_children()

    def watch(peer: multiprocessing.process.BaseProcess) -> None:
        multiprocessing.connection.wait([peer.sentinel])
        if peer is not parent:
            peer.join()
        if peer is parent or peer.exitcode:
            print(f"Stopping, because training process {peer.pid} failed.", file=sys.stderr, flush=True)
            os._exit(1)

    for peer in peers:
        threading.Thread(target=watch, args=(peer,), daemon=True).start()
