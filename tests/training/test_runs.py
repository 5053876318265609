"""Training as users meet it: interrupted, resumed, and spread over processes."""

import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import torch
from parlai.core.metrics import AverageMetric
from parlai.scripts.eval_model import EvalModel
from parlai.tasks.doc2dial.agents import Doc2dialTeacher
from safetensors.torch import load_file

from dialdoc_agents.agents.extractor import ExtractorAgent
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.models.paper.reader import PaperReader
from dialdoc_agents.training import ranks, shortlist
from dialdoc_agents.training.checkpoint import read_progress, restore_checkpoint, save_checkpoint
from dialdoc_agents.training.record import Record
from dialdoc_agents.training.trainer import Budget, Trainer

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]


@pytest.fixture
def options(encoders):
    return ["--encoder", encoders["bert"], "--reader", "paper", "-lr", "0.01"]


@pytest.fixture
def new_trainer(encoders, cpu):
    def make(**changes):
        torch.manual_seed(0)
        reader = PaperReader(encoders["bert"], ExtractorSettings(reader="paper"), cpu, training=True)
        return Trainer(reader, replace(reader.recipe, learningrate=0.01, **changes), Budget(6))

    return make


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_a_restored_trainer_takes_the_same_steps(new_trainer, validation, tmp_path, lora_rank):
    first = new_trainer(lora_rank=lora_rank)
    for _ in range(3):
        first.step(validation)
    save_checkpoint(tmp_path / "checkpoint", first, Record({}))
    expected = [first.step(validation) for _ in range(3)]
    second = new_trainer(lora_rank=lora_rank)
    restore_checkpoint(tmp_path / "checkpoint", second)
    assert [second.step(validation) for _ in range(3)] == expected
    assert second.learning_rate == first.learning_rate < 0.002


def test_passes_and_gradient_checkpointing_change_no_loss(new_trainer, validation, monkeypatch):
    def losses(**changes):
        trainer = new_trainer(dropout=0, lora_rank=2, **changes)
        return [trainer.step(validation)[0] for _ in range(3)]

    expected = losses()
    monkeypatch.setattr(Hardware, "training_tokens", 1)
    assert losses(gradient_checkpointing=True) == pytest.approx(expected, rel=1e-3)


def test_accumulated_batches_make_one_step(train, options, tmp_path):
    train(tmp_path / "model", *options, "-tstep", 2, "--update-freq", 3)
    progress = read_progress(tmp_path / "model.checkpoint")
    assert (progress.steps, progress.epochs) == (2, pytest.approx(2 * 3 * 4 / 30))


@pytest.fixture
def scripted(monkeypatch):
    """Makes the validation score follow a script, by training step."""

    def script(scores):
        steps, answer = [0], ExtractorAgent.answer

        def note_step(self, examples):
            steps[0] = self.run.trainer.steps if self.run and self.run.trainer else 0
            return answer(self, examples)

        monkeypatch.setattr(ExtractorAgent, "answer", note_step)
        monkeypatch.setattr(Doc2dialTeacher, "score", lambda *_: {"em": AverageMetric(scores.get(steps[0], 0))})

    return script


def test_the_last_weights_are_validated_too(train, options, scripted, tmp_path):
    scripted({2: 0.1, 3: 0.5})
    train(tmp_path / "model", *options, "-vstep", 2, "-tstep", 3)
    assert Manifest.read(tmp_path / "model").validation == {"em": 0.5}


def test_a_resumed_run_keeps_and_reports_the_best_model(train, options, scripted, tmp_path, monkeypatch):
    scripted({2: 0.9})
    train(model := tmp_path / "model", *options, "-vstep", 2, "-tstep", 3)
    best = load_file(model / "model.safetensors")
    monkeypatch.undo()
    valid, _ = train(model, *options, "-vstep", 2, "-tstep", 12, "-vp", 20)
    assert read_progress(tmp_path / "model.checkpoint").steps == 12
    torch.testing.assert_close(load_file(model / "model.safetensors"), best)
    assert valid["f1"] == EvalModel.main("-t", "doc2dial:sample", "-mf", str(model))["f1"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_resumes(train, options, tmp_path, how):
    checkpoint, log = tmp_path / "model.checkpoint", tmp_path / "log"
    saves = ["-stim", "0.0001"] if how == signal.SIGKILL else []  # saving all the time, so the kill may land in a save
    command = [sys.executable, "-m", "parlai", "train_model", "-t", "doc2dial:sample", "-mf", tmp_path / "model"]
    with log.open("w") as output:
        limits = ["-bs", "4", "-veps", "-1", "-lstep", "2", "-tstep", "5000"]
        process = subprocess.Popen([*command, *options, *saves, *limits], stdout=output, stderr=output)
    while "total_steps:4" not in log.read_text():
        assert process.poll() is None, log.read_text()
        time.sleep(0.05)
    process.send_signal(how)
    assert process.wait(60) == (-9 if how == signal.SIGKILL else 143)
    steps = read_progress(checkpoint).steps
    (tmp_path / "model.checkpoint.trainstats").write_text('{"parleys": ')
    train(tmp_path / "model", *options, "-tstep", steps + 2)
    assert steps >= 3
    assert {int(value) for key, value in load_file(checkpoint).items() if key.startswith("step/")} == {steps + 2}
    assert not list(tmp_path.glob(".model.checkpoint.partial-*"))


def test_two_ranks_train_one_model_and_their_metrics_add_up(encoders, sample, tmp_path):
    """They also share the shortlist's folds, and rank 0 takes longer over its own than an ordinary wait allows."""
    (tmp_path / "slow.py").write_text(
        "import datetime, time, warnings\n"
        "from dialdoc_agents.agents.torchrun import dist, main, ranks\n"
        "from dialdoc_agents.training import shortlist\n"
        "warnings.filterwarnings('error', '.*broadcast_buffers')\n"
        "fit, gather = shortlist.fit_shortlist, ranks.gather_after_long_work\n"
        "def slow(examples, folds, seed):\n"
        "    print('folds', list(folds))\n"
        "    time.sleep(2 * (ranks.rank() == 0))\n"
        "    return fit(examples, folds, seed)\n"
        "def impatient(work, limit=dist.distributed_c10d._set_pg_timeout):\n"
        "    limit(datetime.timedelta(seconds=1))\n"
        "    results = gather(work)\n"
        "    limit(datetime.timedelta(seconds=300))\n"
        "    return results\n"
        "shortlist.fit_shortlist, ranks.gather_after_long_work = slow, impatient\n"
        "main()\n"
    )
    arguments = ["-t", "doc2dial:sample", "-mf", tmp_path / "model", "--encoder", encoders["roberta"], "-bs", "2"]
    command = [*TORCHRUN, "--master-port=29611", tmp_path / "slow.py", *arguments, "-eps", "1"]
    output = subprocess.check_output([*command, "--no-cuda"], text=True, timeout=300)
    assert "[None, 1, 3]" in output and "[0, 2]" in output
    fitted_alone = shortlist.fit_shortlist(examples_of(sample.dialogues("train")))
    assert json.loads((tmp_path / "model.shortlist").read_text())["models"] == fitted_alone.models
    report = json.loads((tmp_path / "model.trainstats").read_text())["final_valid_report"]
    alone = EvalModel.main("-t", "doc2dial:sample", "-mf", str(tmp_path / "model"), "--no-cuda")
    assert (report["exs"], report["f1"]) == (8, pytest.approx(alone["f1"].value()))
    assert read_progress(tmp_path / "model.checkpoint").steps <= 8  # 30 examples, four at a time


def test_one_ranks_failure_ends_the_job(options, tmp_path):
    (tmp_path / "fail.py").write_text(
        "from dialdoc_agents.agents.torchrun import main, ranks\n"
        "from dialdoc_agents.models.paper.reader import PaperReader\n"
        "forward = PaperReader.forward\n"
        "PaperReader.forward = lambda self, items: 1 / 0 if ranks.rank() else forward(self, items)\n"
        "main()\n"
    )
    command = [*TORCHRUN, "--master-port=29612", tmp_path / "fail.py", "-t", "doc2dial:sample", "-mf", tmp_path / "m"]
    done = subprocess.run([*command, *options, "--no-cuda"], capture_output=True, text=True, timeout=300)
    assert done.returncode != 0 and "ZeroDivisionError" in done.stderr


def test_a_spawning_rank_stops_when_its_peer_dies():
    script = (
        "import multiprocessing, os, time\n"
        "from dialdoc_agents.training.ranks import exit_when_a_peer_fails\n"
        "multiprocessing.get_context('fork').Process(target=lambda: time.sleep(0.5) or os._exit(3)).start()\n"
        "exit_when_a_peer_fails()\n"
        "time.sleep(60)\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1 and "failed" in done.stderr


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_multiprocessing_train_on_gpus(options, tmp_path):
    command = [sys.executable, "-m", "parlai", "multiprocessing_train", "-t", "doc2dial:sample", "-mf", tmp_path / "m"]
    subprocess.run([*command, *options, "-tstep", "4"], check=True, timeout=300)
    assert json.loads((tmp_path / "m.trainstats").read_text())["final_valid_report"]["exs"] == 8


def test_the_watcher_leaves_a_peers_status_for_torch_to_collect():
    script = (
        "import multiprocessing, os, time\n"
        "from dialdoc_agents.training.ranks import exit_when_a_peer_fails, threading\n"
        "(peer := multiprocessing.get_context('fork').Process(target=time.sleep, args=(0.2,))).start()\n"
        "exit_when_a_peer_fails()\n"
        "[thread.join() for thread in threading.enumerate() if thread.daemon]\n"
        "assert os.waitpid(peer.pid, 0) == (peer.pid, 0)\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "nccl"), (False, "gloo")])
def test_gpus_without_nccl_use_gloo(monkeypatch, has_nccl, backend):
    monkeypatch.setattr(ranks.dist, "is_nccl_available", lambda: has_nccl)
    assert (ranks.backend(on_gpus=True), ranks.backend(on_gpus=False)) == (backend, "gloo")
