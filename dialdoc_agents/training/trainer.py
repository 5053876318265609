"""One optimiser step at a time, on one process or many."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel

from dialdoc_agents.common.errors import require
from dialdoc_agents.models.adapters import add_adapters
from dialdoc_agents.models.batching import by_length
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.training_settings import TrainingSettings
from dialdoc_agents.training import ranks

_HEAD_LEARNING_RATE = 1e-3  # new layers start from nothing, so they move faster than pretrained ones


@dataclass(frozen=True)
class Budget:
    """The run ends at whichever limit comes first."""

    steps: float = float("inf")
    seconds: float = float("inf")


class Trainer:
    def __init__(self, learner: Learner, settings: TrainingSettings, budget: Budget) -> None:
        self.learner, self.settings, self.budget = learner, settings, budget
        self.steps, self.seconds, self.learning_rate = 0, 0.0, 0.0
        self._clock = time.monotonic()
        transformer = learner.transformer
        _set_dropout(transformer, settings.dropout)
        if settings.lora_rank:
            add_adapters(transformer, settings.lora_rank)
        if settings.gradient_checkpointing:
            transformer.activation_checkpointing_enable({"use_reentrant": False})
        if learner.hardware.attention == "eager" and hasattr(transformer.base_model, "embeddings"):
            # Otherwise the padding mask is made in fp32, and drags every attention matrix up with it: 25% slower.
            transformer.base_model.embeddings.register_forward_hook(lambda _module, _inputs, output: output.bfloat16())
        self.parameters = {name: weight for name, weight in learner.named_parameters() if weight.requires_grad}
        groups = [
            {
                "params": [
                    weight
                    for name, weight in self.parameters.items()
                    if name.startswith("head.") == is_head and (weight.ndim > 1) == decays
                ],
                "peak": max(settings.peak, _HEAD_LEARNING_RATE) if is_head else settings.peak,
                "weight_decay": settings.weight_decay * decays,
            }
            for is_head in (False, True)
            for decays in (True, False)
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)
        self._parallel = None
        if ranks.size() > 1:
            self._parallel = DistributedDataParallel(learner, forward_sync_buffers=False, gradient_as_bucket_view=True)

    def step(self, examples: Sequence[Any]) -> tuple[float, int]:
        """Update on `examples`, in as many passes as they need. Returns this rank's summed loss and its weight."""
        rng = np.random.default_rng([self.settings.seed, self.steps, ranks.rank()])
        torch.manual_seed(int(rng.integers(2**63)))
        items = self.learner.items(examples, rng)
        weight = sum(item.weight for item in items)
        now = time.monotonic()
        weights, elapsed = zip(*ranks.gather((weight, now - self._clock)), strict=True)
        self._clock, self.seconds = now, self.seconds + elapsed[0]  # one rank's clock, so that schedules agree

        self.learner.train()
        groups = by_length(items, self.learner.hardware.training_tokens)
        losses = []
        for group in groups:
            with self._parallel.no_sync() if self._parallel and group is not groups[-1] else nullcontext():
                with self.learner.hardware.autocast():
                    loss = (self._parallel or self.learner)([items[index] for index in group])
                (loss * len(weights) / max(sum(weights), 1)).backward()
            losses.append(loss.detach())
        require(
            torch.nn.utils.clip_grad_norm_(self.parameters.values(), 1.0).isfinite(),
            f"Training diverged at step {self.steps + 1}: its gradients are no longer numbers. Train with a lower "
            f"--learningrate than {self.settings.peak:g}, and a new --model-file. Any model stored so far is intact.",
        )
        self._schedule()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.steps += 1
        return float(sum(losses)), weight

    def _schedule(self) -> None:
        done = max((self.steps + 0.5) / self.budget.steps, self.seconds / self.budget.seconds)
        warmup = self.settings.warmup_share
        factor = done / warmup if done < warmup else max(0.0, (1 - done) / (1 - warmup))
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * factor
        self.learning_rate = self.settings.peak * factor


def _set_dropout(transformer: torch.nn.Module, rate: float) -> None:
    for module in transformer.modules():
        is_attention = type(module).__name__.endswith("Attention")
        for child in module.children():
            if isinstance(child, torch.nn.Dropout):
                child.p = 0.0 if is_attention else rate
        if is_attention and isinstance(getattr(module, "dropout", None), float):
            setattr(module, "dropout", 0.0)  # noqa: B010
