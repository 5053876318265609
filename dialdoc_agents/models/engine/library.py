"""The one place that imports OpenVINO.

It reports to Google Analytics from the moment that it is imported, unless `openvino_telemetry` is missing. So that
package is made to look missing, and OpenVINO falls back on its own stub.
"""

import os
import sys

sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["core", "ops", "ov"]

core = ov.Core()
core.set_property(
    "CPU",
    {
        "INFERENCE_PRECISION_HINT": "f32",  # around the int8 products
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,  # a pinned thread waits for a core that another model or process is using
    },
)
if (_threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():  # the same limit as for torch
    core.set_property("CPU", {"INFERENCE_NUM_THREADS": int(_threads)})
