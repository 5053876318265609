import json
from pathlib import Path

import pytest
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
