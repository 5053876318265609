"""How a model is optimised."""

from dataclasses import dataclass

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.options import option


@dataclass(frozen=True)
class TrainingSettings:
    learningrate: float = option(0.0, "peak learning rate; 0 picks 4e-4 with adapters and 3e-5 without")
    lora_rank: int = option(0, "train low-rank adapters of this rank; 0 trains every weight")
    warmup_share: float = option(0.06, "share of the run over which the learning rate rises; it then falls to 0")
    weight_decay: float = option(0.01, "AdamW's weight decay")
    dropout: float = option(0.1, "dropout on hidden states (never on attention weights, where it is slow)")
    gradient_checkpointing: bool = option(False, "recompute activations, to save memory")
    seed: int = option(0, "seeds new weights, dropout, sampling and the order of episodes")

    def __post_init__(self) -> None:
        for name in ("learningrate", "lora_rank", "weight_decay", "seed"):
            require(getattr(self, name) >= 0, f"--{name.replace('_', '-')} can't be {getattr(self, name)}.")
        require(self.learningrate <= 1, f"--learningrate can be at most 1, not {self.learningrate}. 1e-4 is usual.")
        require(0 <= self.warmup_share < 1, f"--warmup-share must be from 0 to below 1, not {self.warmup_share}.")
        require(0 <= self.dropout < 1, f"--dropout must be from 0 to below 1, not {self.dropout}.")

    @property
    def peak(self) -> float:
        return self.learningrate or (4e-4 if self.lora_rank else 3e-5)
