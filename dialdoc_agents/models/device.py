"""Where models run, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from dialdoc_agents.common.errors import require

# oneDNN and torch each keep 1,024 compiled CPU kernels: a gigabyte, when every input has its own length.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "64")


@contextmanager
def single_threaded() -> Iterator[None]:
    """Start no OpenMP workers. Once two threads have their own, all of them sleep between operations, which is slow."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool

    @classmethod
    def detect(cls, *, cuda: bool = True) -> "Hardware":
        """This process's GPU if it has one, else the CPU. DIALDOC_PRECISION=fp32 turns bf16 off."""
        precision = os.environ.get("DIALDOC_PRECISION", "auto")
        require(precision in ("auto", "fp32"), f"DIALDOC_PRECISION must be auto or fp32, not {precision!r}.")
        if cuda and torch.cuda.is_available():
            device = torch.device("cuda", torch.cuda.current_device())
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            device, found = torch.device("cpu"), torch.cpu.get_capabilities()
            native = any(found.get(feature) for feature in ("avx512_bf16", "amx_bf16"))
        return cls(device, native and precision == "auto")

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bf16 else torch.float32

    @property
    def attention(self) -> str | None:
        """None lets transformers use fused attention. In bf16 on a CPU, two plain matrix products beat that kernel."""
        return "eager" if self.bf16 and not self.is_gpu else None

    @property
    def training_tokens(self) -> int:
        """How many tokens one forward and backward pass takes."""
        return 8192 if self.is_gpu else 1200

    @property
    def inference_tokens(self) -> int:
        """A CPU gains little from batches, and an input read alone and unpadded never depends on its neighbours."""
        return 32768 if self.is_gpu else 1

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)
