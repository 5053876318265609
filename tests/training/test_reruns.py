"""A second command on the same --model-file: it goes on, reports, or is refused, and never loses the best model."""

import json
import shutil

import pytest
from filelock import FileLock
from parlai.core.metrics import AverageMetric
from parlai.tasks.doc2dial.agents import Doc2dialTeacher

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.models.manifest import Manifest
from dialdoc_agents.models.paper.reader import PaperReader
from dialdoc_agents.training.record import Record
from dialdoc_agents.training.trainer import Trainer


@pytest.fixture
def run(train, encoders, tmp_path):
    def run(*arguments, model=tmp_path / "m", task="doc2dial"):
        usual = ["--encoder", encoders["bert"], "--reader", "paper", "-lr", 0.01, "-tstep", 2]
        return train(model, *usual, *arguments, task=task)

    return run


@pytest.fixture
def steps(monkeypatch):
    """The number of each step that is taken."""
    taken, step = [], Trainer.step
    monkeypatch.setattr(Trainer, "step", lambda self, examples: taken.append(self.steps + 1) or step(self, examples))
    return taken


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def score(monkeypatch, value):
    monkeypatch.setattr(Doc2dialTeacher, "score", lambda *_: {"em": AverageMetric(value)})


@pytest.mark.parametrize("how", ["checkpoint deleted", "slash", "never validated"])
def test_a_worse_model_never_replaces_the_best(run, steps, tmp_path, monkeypatch, how):
    model = f"{tmp_path}/m{'/' * (how == 'slash')}"
    score(monkeypatch, 0.9)
    run(*["-vstep", 1] * (how != "never validated"), model=model)
    best = weights(tmp_path / "m")
    if how == "checkpoint deleted":
        (tmp_path / "m.checkpoint").unlink()
    monkeypatch.setattr(Doc2dialTeacher, "score", lambda *_: {"em": AverageMetric(0.9 if len(steps) == 2 else 0.1)})
    run("-vstep", 1, "-tstep", 4, model=model)
    assert steps == [1, 2, 3, 4]
    assert weights(tmp_path / "m") == best
    assert not list((tmp_path / "m").glob(".*"))


def test_a_better_model_does_replace_it(run, tmp_path, monkeypatch):
    score(monkeypatch, 0.1)
    run("-vstep", 1)
    (tmp_path / "m.checkpoint").unlink()
    score(monkeypatch, 0.9)
    run("-vstep", 1, "-tstep", 3)
    assert Manifest.read(tmp_path / "m").validation == {"em": pytest.approx(0.9)}


@pytest.mark.parametrize("ending", [[], ["-tstep", 50, "-vstep", 1, "-vp", 1]], ids=["limit", "patience"])
def test_a_finished_run_is_only_scored_again(run, steps, tmp_path, monkeypatch, ending):
    score(monkeypatch, 0.5)
    first = run(*ending)
    before = weights(tmp_path / "m")
    assert run(*ending) == first
    (tmp_path / "m.checkpoint").unlink()
    assert run(*ending) == first
    assert steps == [1, 2] and weights(tmp_path / "m") == before


def test_a_different_run_is_refused_with_the_way_forward(run, edited, tmp_path):
    def reword(content):
        return json.loads(json.dumps(content).replace("late books", "late returns"))

    run("--mutators", "word_reverse")
    before, same = weights(tmp_path / "m"), ["--mutators", "word_reverse"]
    for arguments, reason in (
        ([], "training data changed"),
        ([*same, "--doc2dial-path", edited("dial_validation", reword)], "validation data changed"),
        ([*same, "-m", "dialdoc/electra"], "belongs to -m dialdoc/roberta, not dialdoc/electra"),
        ([*same, "-lr", 0.02], "--learningrate was 0.01"),
        ([*same, "-bs", 2], "--batchsize"),
        ([*same, "--seed", 1], "--seed was 0"),
        ([*same, "-tstep", 1], "leave it no more"),
    ):
        with pytest.raises(DialdocError, match=rf"{reason}.*new --model-file, with --init-model"):
            run(*arguments)
    assert weights(tmp_path / "m") == before


def test_more_rows_make_a_different_run(run, handbook, tmp_path):
    rows = ["document,user,span", f"{handbook},Who do I call?,the IT desk", f"{handbook},Holidays?,27 days"]
    (table := tmp_path / "mine.csv").write_text("\n".join(rows))
    run("--dialogues", table, task="doc2dial:own")
    table.write_text("\n".join([*rows, f"{handbook},Notice?,one month"]))
    with pytest.raises(DialdocError, match="training data changed"):
        run("--dialogues", table, task="doc2dial:own")


def test_a_model_with_no_record_is_never_trained_over(run, models, tmp_path):
    (shutil.copytree(models["paper"], tmp_path / "m") / "run.json").unlink()
    with pytest.raises(DialdocError, match=r"no record.*--init-model"):
        run()


def test_a_deleted_model_is_trained_again_from_the_start(run, steps, tmp_path):
    run()
    before = weights(tmp_path / "m")
    shutil.rmtree(tmp_path / "m")
    run()
    assert steps == [1, 2, 1, 2] and weights(tmp_path / "m") == before


def test_fine_tuning_resumes_after_ctrl_c(train, models, steps, tmp_path, monkeypatch):
    def interrupt(self, examples, step=Trainer.step):
        if self.steps == 1:
            raise KeyboardInterrupt
        return step(self, examples)

    arguments = [tmp_path / "m", "--init-model", models["paper"], "-tstep", 3]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "step", interrupt)
        train(*arguments)
    train(*arguments)
    assert steps == [1, 2, 3] and Record.read(tmp_path / "m").finished


def test_two_trainings_cannot_share_a_model_file(run, tmp_path, monkeypatch):
    other, held = FileLock(tmp_path / ".m.lock"), []
    with other, pytest.raises(DialdocError, match="Another training is using"):
        run(model=f"{tmp_path}/./m/")

    def try_the_lock(*_):
        try:
            with other.acquire(blocking=False):
                held.append(False)
        except TimeoutError:
            held.append(True)
        return {}

    monkeypatch.setattr(Doc2dialTeacher, "score", try_the_lock)
    run()
    assert held and all(held)  # through the final reports, which read the folder
    try_the_lock()
    assert not held[-1]


def test_an_ensemble_is_fitted_once_and_never_mistaken_for_another(train, models, tmp_path):
    arguments = [tmp_path / "e", "-m", "dialdoc/ensemble", "--members", models["paper"]]
    assert train(*arguments, models["focused"]) == train(*arguments, models["focused"])
    with pytest.raises(DialdocError, match=r"members changed.*new --model-file"):
        train(*arguments, models["paper"])


def test_a_seed_repeats_a_run_and_another_does_not(train, encoders, tmp_path):
    for name, seed in (("a", 7), ("b", 7), ("c", 8)):
        options = ["--encoder", encoders["roberta"], "-tstep", 3, "--lora-rank", 0, "--seed", seed]
        train(tmp_path / name, *options, task="doc2dial,doc2dial:sample")
    assert weights(tmp_path / "a") == weights(tmp_path / "b") != weights(tmp_path / "c")
    assert Record.read(tmp_path / "a").finished


def test_a_wild_learning_rate_is_explained(run, tmp_path, monkeypatch):
    with pytest.raises(DialdocError, match="--learningrate can be at most 1"):
        run("-lr", 10)
    with monkeypatch.context() as patch, pytest.raises(DialdocError, match=r"diverged at step 1.*lower --learningrate"):
        patch.setattr(PaperReader, "forward", lambda self, items, forward=PaperReader.forward: forward(self, items) / 0)
        run("-lr", 1)
    assert run()[0]["exs"] == 8


def test_pretraining_never_starts_from_a_random_head_unasked(train, encoders, tmp_path):
    arguments = [tmp_path / "m", "--encoder", encoders["electra"], "--input-tokens", 64, "-tstep", 1]
    with pytest.raises(DialdocError, match="no language-model head"):
        train(*arguments, task="doc2dial:pretrain")
    assert "ppl" in train(*arguments, "--random-head", "true", task="doc2dial:pretrain")[0]
