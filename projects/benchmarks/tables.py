"""Prints Markdown tables, and names the machine that their figures come from."""

import platform
from pathlib import Path

import psutil

from dialdoc_agents.models.device import CPU_FEATURES


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines() if platform.system() == "Linux" else []
    facts = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    name = facts.get("model name", platform.processor())
    if "cpu family" in facts:  # a virtual machine may give only the brand as the name
        name += f" (family {facts['cpu family']}, model {facts['model']})"
    features = [feature for feature in ("AVX2", "AVX512VNNI", "AVX512BF16") if feature in CPU_FEATURES]
    busy = f"{psutil.cpu_percent(1):.0f}% busy at the start"
    return f"{name}, {psutil.cpu_count()} cores, with {', '.join(features) or 'no AVX2'}; {busy}"
