"""Where models run, and in what precision. Torch is imported only by what needs it."""

import ctypes
import os
import platform
import sys
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from numpy._core._multiarray_umath import __cpu_features__  # what numpy.show_runtime prints

from dialdoc_agents.common.errors import require

if TYPE_CHECKING:
    import torch

PRECISIONS = ("auto", "bf16", "fp32")
CPU_FEATURES = frozenset(name for name, present in __cpu_features__.items() if present)

# oneDNN and torch each keep 1,024 compiled CPU kernels: a gigabyte, when every input has its own length.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "64")


def _has_gpu_driver() -> bool:
    """Without one, torch need not be imported to learn that there is no GPU."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # ROCm's
    return True


def _usable_gpu() -> str | None:
    if "torch" not in sys.modules and not _has_gpu_driver():
        return None
    import torch

    place = f"cuda:{torch.cuda.current_device()}" if torch.cuda.is_available() else None
    return place if place and _works(place) else None


@cache
def _works(place: str) -> bool:
    """Torch lists a GPU even if it was built with no kernels for it."""
    import torch

    try:
        torch.ones(1, device=place).add(1).item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        print(f"Using the CPU, since torch {torch.__version__} can't run on this GPU: {cause}", file=sys.stderr)
        return False
    return True


def _has_engine() -> bool:
    """Elsewhere OpenVINO has no fast int8 kernels."""
    x86 = platform.machine().lower() in ("x86_64", "amd64") and "AVX2" in CPU_FEATURES
    return x86 and find_spec("openvino") is not None


@dataclass(frozen=True)
class Hardware:
    place: str  # as torch names it: cpu, or cuda:0
    bf16: bool  # what torch computes in
    int8: bool = False  # whether trained encoders run on the engine instead

    @classmethod
    def detect(cls, *, cuda: bool = True) -> Hardware:
        """This process's GPU if it has one that works, else the CPU.

        DIALDOC_PRECISION=bf16 turns the int8 engine off, and fp32 turns bf16 off too.
        """
        precision = os.environ.get("DIALDOC_PRECISION", "auto")
        require(precision in PRECISIONS, f"DIALDOC_PRECISION must be auto, bf16 or fp32, not {precision!r}.")
        if cuda and (gpu := _usable_gpu()):
            import torch

            return cls(gpu, precision != "fp32" and torch.cuda.is_bf16_supported(including_emulation=False))
        return cls("cpu", precision != "fp32" and "AVX512BF16" in CPU_FEATURES, precision == "auto" and _has_engine())

    @property
    def is_gpu(self) -> bool:
        return str(self.place).startswith("cuda")

    @property
    def device(self) -> torch.device:
        import torch

        return torch.device(self.place)

    @property
    def dtype(self) -> torch.dtype:
        import torch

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
        import torch

        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)
