import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dialdoc_agents import Assistant, DialdocError
from dialdoc_agents.chat.passages import span_of
from dialdoc_agents.chat.weights import Weights
from dialdoc_agents.cli import main
from dialdoc_agents.training.chat import fitting
from dialdoc_agents.training.chat.cases import read_cases
from dialdoc_agents.training.chat.gold import places_of
from dialdoc_agents.training.chat.optimising import Shape, fit_choice
from dialdoc_agents.training.chat.remembering import remembering
from dialdoc_agents.training.chat.variations import variations

TUNING = Path(__file__).parents[2] / "projects/handbooks/tuning.csv"
FAST = "zoo:dialdoc/fast/model"


def test_a_scorer_learns_the_feature_that_matters_whatever_its_scale():
    lists = [np.random.default_rng(seed).normal(500, 100, (5, 2)).astype(np.float32) for seed in range(80)]
    worths = [1.0 * (rows[:, 1] == rows[:, 1].max()) for rows in lists]
    scorer = fit_choice(["noise", "signal"], lists, worths, np.ones(80), Shape(2, 1e-3), any_will_do=True)
    assert scorer({"noise": np.array([700, 300]), "signal": np.array([450, 550]), "new": 1}).argmax() == 1


def test_a_short_answer_is_placed_in_the_sentence_that_was_asked_about(tmp_path):
    documents = {"a.txt": "A user can have 5 keys. An account can have 5 gateways. Gateways are regional."}
    question = {"id": "q", "history": [], "text": "How many gateways?", "documents": ["a.txt"], "answers": ["5"]}
    (path := tmp_path / "own.json").write_text(json.dumps({"documents": documents, "questions": [question]}))
    ((place,),) = map(places_of, read_cases(path, 10))
    assert span_of(place.document, place.first, place.last).text.strip() == "An account can have 5 gateways."


def test_variations_have_changes_of_topic_and_unanswerable_later_turns():
    later = [case for case in variations(read_cases(TUNING, 10)) if len(case.history) == 3]
    assert {bool(case.answers) for case in later} == {True, False} and all(case.is_variation for case in later)


def test_remembered_models_give_the_same_answers(fast, handbook):
    conversation, results = fast.conversation(handbook), {}
    chat = replace(fast.chat, models=remembering(fast.models, results, "first"))
    answers = [type(conversation)(conversation.library, chat).ask("How is overtime paid?") for _ in range(2)]
    assert results and answers == [conversation.ask("How is overtime paid?")] * 2
    kept, retrained = len(results), replace(chat, models=remembering(fast.models, results, "second"))
    type(conversation)(conversation.library, retrained).ask("How is overtime paid?")
    assert len(results) == kept + 1


def test_fit_stores_weights_that_the_assistant_uses(fast, handbook, tmp_path, monkeypatch, capsys):
    arguments = ["fit", str(TUNING), "--model", FAST, "--out", str(tmp_path / "fitted")]
    monkeypatch.setattr(fitting, "_FEWEST_CASES", 1000)
    assert main(arguments) == 1 and "needs 1000 questions" in capsys.readouterr().err
    monkeypatch.setattr(fitting, "_FEWEST_CASES", 100)
    assert main(arguments) == 0
    assert Weights.of(tmp_path / "fitted") != fast.chat.weights
    conversation = Assistant.load(tmp_path / "fitted").conversation(handbook)
    assert "one month" in conversation.ask("What is the notice period?").span
    assert main(arguments) == 1 and "already exists" in capsys.readouterr().err


@pytest.mark.parametrize("content", ["{", "{}", '{"data": []}'])
def test_a_bad_source_is_named(tmp_path, content):
    (path := tmp_path / "bad.json").write_text(content)
    with pytest.raises(DialdocError, match=r"bad\.json"):
        read_cases(path, 10)
