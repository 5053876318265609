import json
import random
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parlai.core.params import ParlaiParser
from parlai.core.teachers import create_task_agent_from_taskname

from dialdoc_agents.cli import main
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.augment.flows import read_flows
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.data.doc2dial import SAMPLE
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.focused.shortlist import Shortlist
from dialdoc_agents.models.focused.tags import UnitTags
from dialdoc_agents.training.flows.phrases import Phrases
from dialdoc_agents.training.flows.steps import Steps


def write(models, path, *arguments):
    return main(["flows", "--model", str(models["focused"]), "--out", str(path), *map(str, arguments)])


@pytest.fixture(scope="module")
def flows(models, tmp_path_factory):
    path = tmp_path_factory.mktemp("flows") / "flows.json"
    assert write(models, path, "--data", SAMPLE, "--dialogues", 30) == 0
    return path


@pytest.mark.parametrize(("needs", "join", "after_yes", "after_no"), [("All", "and", 4, 1), ("One", "or", 1, 4)])
def test_an_answer_leads_where_the_list_says(needs, join, after_yes, after_no):
    units = ["\n\nLoans \n", "You qualify under the rules below. ", f"{needs} of these must hold : "]
    units += [f"You are enrolled , {join} ", "You are a citizen. ", "\n\nGrants \n", "If you teach , ", "you get one. "]
    condition, never = np.array([1, 0, 0, 1, 1, 1, 1, 0], "f"), np.zeros(8, "f")
    steps = Steps(Document.from_units("d", units), UnitTags(condition, never, never, never))

    def after(unit, yes):
        step = steps.after_answer(steps.all[unit], yes=yes)
        return step and step.first

    assert (after(3, True), after(3, False)) == (after_yes, after_no)
    assert (after(4, True), after(4, False)) == (1, 1)
    assert (after(0, True), after(0, False)) == (3, 5)
    assert (after(6, True), after(6, False)) == (7, None)


@given(st.text("ab If you can {}?.,'", min_size=1).filter(str.strip), st.integers(0, 9))
def test_any_text_can_be_worded(text, seed):
    phrases = Phrases(random.Random(seed))
    assert all([phrases.raising(text), phrases.wanting(text), phrases.asking(text, heading=bool(seed % 2))])


def test_flows_have_every_kind_of_turn_and_come_from_documents_alone(flows, models, tmp_path):
    examples = examples_of(read_flows(flows))
    acts = {"query_condition", "query_solution", "response_positive", "response_negative"}
    assert {example.user_act for example in examples} == acts
    assert all(example.query.history[-1].role == "user" for example in examples)
    assert json.loads(flows.read_text())["written_by"] == "model"
    shutil.copy(SAMPLE / "doc2dial_doc.json", tmp_path)
    assert write(models, tmp_path / "again.json", "--data", tmp_path, "--dialogues", 30) == 0
    assert (tmp_path / "again.json").read_bytes() == flows.read_bytes()


@pytest.mark.parametrize(
    ("datatype", "streamed"), [("train:ordered", True), ("train:evalmode", False), ("valid", False)]
)
def test_only_training_streams_them(flows, sample, datatype, streamed):
    opt = ParlaiParser().parse_args(["-t", "doc2dial:sample", "-dt", datatype, "--flows", str(flows)])
    (teacher,) = create_task_agent_from_taskname(opt)
    names = [teacher.act()["example_id"] for _ in range(teacher.num_examples())]
    generated = {example.id for example in examples_of(read_flows(flows))}
    assert generated & set(names) == (generated if streamed else set())
    assert not generated & {example.id for example in teacher.plain_examples()}


def test_a_model_is_tuned_on_own_documents_with_no_dialogues(models, handbook, train, tmp_path):
    path = tmp_path / "flows.json"
    assert write(models, path, "--documents", handbook, "--dialogues", 3) == 0
    train(tmp_path / "tuned", "--flows", path, "--init-model", models["focused"], "-tstep", 2, task="doc2dial:own")
    before, after = (Shortlist.read(folder / "shortlist.json") for folder in (models["focused"], tmp_path / "tuned"))
    assert after.models == before.models and np.array_equal(after.precedents.table, before.precedents.table)
    assert (tmp_path / "tuned/head.safetensors").read_bytes() != (models["focused"] / "head.safetensors").read_bytes()


def test_flows_alone_train_neither_a_new_model_nor_a_responder(flows, encoders, train, tmp_path):
    with pytest.raises(DialdocError, match="--init-model"):
        train(tmp_path / "new", "--flows", flows, "--encoder", encoders["bert"], "-tstep", 1, task="doc2dial:own")
    with pytest.raises(DialdocError, match="is for extractors"):
        train(tmp_path / "replies", "--flows", flows, "--encoder", encoders["t5"], task="doc2dial:response")


def test_bad_requests_are_explained_and_lose_nothing(models, flows, tmp_path, capsys):
    (document := tmp_path / "a.txt").write_text("Hello")
    for arguments, message in (
        ([], "no sentence"),
        (["--out", document], "a.txt"),
        (["--dialogues", 0], "at least 1"),
        (["--model", models["paper"]], "can't tell conditions"),
    ):
        assert write(models, tmp_path / "out.json", "--documents", document, *arguments) == 1
        assert message in capsys.readouterr().err
    assert document.read_text() == "Hello" and not (tmp_path / "out.json").exists()
    (tmp_path / "cut.json").write_text(flows.read_text().replace('"turns"', '"t"'))
    with pytest.raises(DialdocError, match="not a file from `dialdoc flows`"):
        read_flows(tmp_path / "cut.json")
