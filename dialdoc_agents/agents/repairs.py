"""Mends two faults in ParlAI, which is no longer maintained. They apply once a dialdoc task or agent is in use."""

from typing import Any

from parlai.core.worlds import MultiWorld
from parlai.nn.lr_scheduler import ParlAILRScheduler, ReduceOnPlateauLRScheduler
from torch.optim.lr_scheduler import ReduceLROnPlateau


def _start_scheduler(
    self: Any, optimizer: Any, hard_reset: bool, patience: int, decay: float, warmup_updates: int, warmup_rate: float
) -> None:
    """The default scheduler of every stock agent passes `verbose`, which torch has removed."""
    ParlAILRScheduler.__init__(self, hard_reset, warmup_updates, warmup_rate)
    self.scheduler = ReduceLROnPlateau(optimizer, "min", factor=decay, patience=patience)


def _shut_down_tasks(self: Any) -> None:
    """With several tasks, ParlAI never tells the agents that training has ended."""
    for world in self.worlds:
        world.shutdown()


def repair_parlai() -> None:
    ReduceOnPlateauLRScheduler.__init__ = _start_scheduler
    MultiWorld.shutdown = _shut_down_tasks
