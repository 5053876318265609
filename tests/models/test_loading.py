"""Other people's machines: a busy hub, and a GPU that torch can't use."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
import transformers as hf

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.pretrained import load_pretrained, load_transformer

_LOAD = """
import sys
from dialdoc_agents.models.hub import encoder_folder
from dialdoc_agents.models.pretrained import load_tokenizer
from dialdoc_agents.zoo.bases import base_folder
for name in sys.argv[1:]:
    assert encoder_folder(name).is_dir() and load_tokenizer(name)
    assert base_folder(name, ["config.json"], "a" * 40).is_dir()
"""


def test_a_busy_hub_is_asked_once_about_a_model_that_is_here(encoders, tmp_path):
    asked = []

    class Busy(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(int(self.path.split("/")[2]))

        do_GET = do_HEAD

    revision, names = "a" * 40, ["owner/429", "owner/503"]
    for name in names:
        home = tmp_path / f"models--{name.replace('/', '--')}"
        shutil.copytree(encoders["bert"], home / "snapshots" / revision)
        for file, content in (("refs/main", revision), (f".no_exist/{revision}/modules.json", "")):
            (home / file).parent.mkdir(parents=True)
            (home / file).write_text(content)
    with ThreadingHTTPServer(("127.0.0.1", 0), Busy) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path)}
        environment = os.environ | settings | {"HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        subprocess.run([sys.executable, "-c", _LOAD, *names], env=environment, check=True, timeout=120)
        hub.shutdown()
    assert [path for path in asked if "owner" in path] == [f"/{name}/resolve/main/config.json" for name in names]


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(monkeypatch, capsys):
    def fail(*shape, device):
        raise torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device\nMore.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 99)
    monkeypatch.setattr(torch, "ones", fail)
    assert Hardware.detect() == Hardware.detect() == Hardware.detect(cuda=False)
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("Using the CPU") and "no kernel image" in message


def test_training_swaps_in_no_kernels_from_the_hub(encoders, cpu, monkeypatch):
    swaps = []
    monkeypatch.setattr(hf.modeling_utils, "kernelize", lambda *model, **options: swaps.append(model))
    model = load_transformer(hf.AutoModel, encoders["bert"], cpu, torch.float32).train()
    assert not swaps and not model.use_kernels


def test_the_precision_can_be_raised(monkeypatch):
    monkeypatch.setenv("DIALDOC_PRECISION", "fp32")
    assert Hardware.detect(cuda=False) == Hardware("cpu", bf16=False, int8=False)
    monkeypatch.setenv("DIALDOC_PRECISION", "bf16")
    assert not Hardware.detect(cuda=False).int8
    monkeypatch.setenv("DIALDOC_PRECISION", "fp8")
    with pytest.raises(DialdocError, match="must be auto, bf16 or fp32"):
        Hardware.detect()


def test_threads_load_transformers_one_at_a_time(encoders):
    class Alone:
        loading = threading.Lock()

        @classmethod
        def from_pretrained(cls, source, **options):
            assert cls.loading.acquire(blocking=False)
            model = hf.AutoModelForMaskedLM.from_pretrained(source, **options)
            cls.loading.release()
            return model

    with ThreadPoolExecutor(4) as pool:
        for model in pool.map(load_pretrained, [Alone] * 8, [encoders["bert"]] * 8):
            assert model.get_output_embeddings().weight is model.get_input_embeddings().weight
