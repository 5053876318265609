import json
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest
from parlai.core.script import superscript_main
from parlai.scripts.train_model import setup_args

from dialdoc_agents import cli
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.doc2dial import SAMPLE
from dialdoc_agents.training.recipes import read_recipe

PROJECTS = Path(__file__).parents[2] / "projects"


@pytest.mark.usefixtures("needs_apertium")
def test_the_small_recipe_runs_to_a_submission_and_skips_what_is_done(encoders, tmp_path, capfd):
    command = ["run", str(PROJECTS / "small.yaml"), "--data", str(SAMPLE), "--out", str(tmp_path / "a $b; c"), "--set"]
    command += [f"first={encoders['roberta']}", f"second={encoders['electra']}", "pretraining_steps=2"]
    assert cli.main([*command, "steps=2"]) == 0
    assert len(json.loads((tmp_path / "a $b; c/submission.json").read_text())) == 8
    capfd.readouterr()
    assert cli.main([*command, "steps=2"]) == 0
    assert capfd.readouterr().out.count("already done") == 6
    assert cli.main([*command, "steps=3"]) == 1
    assert "other arguments" in capfd.readouterr().err


@pytest.mark.parametrize("path", sorted(PROJECTS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_recipes_commands_parse(path):
    for program, verb, *arguments in read_recipe(path, {"data": "data", "out": "out"}).values():
        if program == "parlai":
            assert setup_args().parse_args(arguments)["model"].startswith("dialdoc/")
        else:
            assert cli.make_parser().parse_args([verb, *arguments]).verb


def test_a_recipe_runs_only_our_commands_and_knows_its_variables(tmp_path):
    (path := tmp_path / "recipe.yaml").write_text("stages: {one: echo hello}")
    with pytest.raises(DialdocError, match="must start with parlai or dialdoc"):
        read_recipe(path, {})
    with pytest.raises(DialdocError, match=r"no variable.*stepz"):
        read_recipe(path, {"stepz": "1"})


@pytest.fixture
def run(encoders, edited, tmp_path, monkeypatch):
    """Runs a recipe of two stages in this process. Returns its status, and the verbs that ran."""
    (recipe := tmp_path / "recipe.yaml").write_text(
        "stages:\n"
        f"  reader: parlai train_model -t doc2dial --doc2dial-path $data --encoder {encoders['bert']} --reader paper"
        " -mf $out/reader -tstep 2 -bs 2 -lr 0.01\n"
        "  submit: dialdoc predict --model $out/reader --data $data --split test --out=$out/spans.json\n"
    )
    data, verbs, usual = edited(), [], subprocess.run

    def in_process(command, **options):
        if command[1:3] not in (["-m", "parlai"], ["-m", "dialdoc_agents"]):
            return usual(command, **options)
        verbs.append(command[3])
        try:
            status = cli.main(command[3:]) if command[2] != "parlai" else superscript_main(command[3:]) and 0
        except DialdocError:
            status = 1
        return subprocess.CompletedProcess(command, status)

    def run(*arguments):
        verbs.clear()
        return cli.main(["run", str(recipe), "--data", str(data), "--out", str(tmp_path / "out"), *arguments]), verbs

    monkeypatch.setattr(subprocess, "run", in_process)
    return run


def test_a_stage_is_done_only_while_its_files_are_unchanged(run, tmp_path, capsys):
    assert run() == (0, ["train_model", "predict"])
    assert run() == (0, [])
    (tmp_path / "out/spans.json").unlink()
    assert run() == (0, ["predict"])
    shutil.rmtree(tmp_path / "out/reader")
    assert run() == (0, ["train_model"])  # which makes the same model again
    train = tmp_path / "data/doc2dial_dial_train.json"
    train.write_text(train.read_text().replace("my daughter", "my son"))
    assert run() == (1, ["train_model"])
    assert "delete its output" in capsys.readouterr().err
    shutil.rmtree(tmp_path / "out/reader")
    assert run() == (0, ["train_model", "predict"])


def test_several_seeds_give_a_mean_and_a_spread(run, tmp_path, capsys):
    assert run("--seeds", "3", "4") == (0, ["train_model"] * 2 + ["predict"] * 2)
    folders = [tmp_path / f"out/seed-{seed}" for seed in (3, 4)]
    assert len({(folder / "reader/model.safetensors").read_bytes() for folder in folders}) == 2
    assert all((folder / "spans.json").exists() for folder in folders)
    f1 = [100 * json.loads((f / "reader.trainstats").read_text())["final_valid_report"]["f1"] for f in folders]
    assert (
        f"reader f1: mean {sum(f1) / 2:.1f}, standard deviation {statistics.stdev(f1):.1f}" in capsys.readouterr().out
    )
    assert run("--seeds", "3", "4") == (0, [])
    assert run("--seeds", "3")[0] == 1
