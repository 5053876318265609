"""Lists of conditions, precedents, and the moves that follow from them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents.data.dialogue import Example, Query, Utterance, examples_of
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.focused.outline import NONE, outline_of
from dialdoc_agents.models.focused.precedents import Precedents
from dialdoc_agents.models.focused.shortlist import Shortlist
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.training.tagger import fit_taggers

PIECES = ["\n\nFees \n", "If you rent , ", "you pay. ", "One of these : ", "and ", "or ", "Are 18 ; ", "? ", "\ud7ff "]


def grant(lead_in="Both of these must be true : ", join="and "):
    units = ["\n\nCan I get a housing grant? \n", "You can get a housing grant if you meet the requirements below. "]
    units += [lead_in, "You own the home that needs the changes , ", join, "Your disability is connected to service. "]
    return Document.from_units("grant", [*units, "\n\nHow do I apply? \n", "Send us the form by mail. "], "va")


def ask(document, *texts):
    roles = ["user", "agent"] * len(texts)
    return Query(document, tuple(map(Utterance, roles, texts, strict=False)))


@pytest.mark.parametrize(
    ("lead_in", "join", "needs"),
    [
        ("Both of these must be true : ", "and ", 1),
        ("At least one of these must be true. ", "or ", -1),
        ("You: ", "and ", 1),
        ("You: ", "or ", -1),
    ],
)
def test_a_list_knows_its_conclusion_and_how_many_items_it_needs(lead_in, join, needs):
    outline = outline_of(grant(lead_in, join))
    assert outline.conclusion[[3, 5]].tolist() == [1, 1] and outline.needs[[3, 5]].tolist() == [needs, needs]
    assert outline.next_item[[3, 5]].tolist() == [5, NONE]
    assert outline.lead_in[[0, 1, 6, 7]].tolist() == [NONE] * 4


def test_a_conclusion_comes_after_its_own_if_and_holds_for_a_second_list():
    units = ["If you meet the rules below , ", "you may get a pension. ", "This must be true : ", "You served , "]
    outline = outline_of(Document.from_units("d", [*units, "And one of these : ", "You are 65 , or ", "You are ill "]))
    assert outline.conclusion[3] == 1 and outline.next_item[3] == 5
    assert outline.conclusion[6] == outline.conclusion[3] and outline.needs[6] == -1


def test_a_precedent_holds_in_another_document_but_never_for_its_own_dialogue():
    document = grant()
    example = Example("talk_1", ask(document, "Who qualifies?"), document.run(1, 3))
    precedents = Precedents().with_examples([example]).with_examples([example])
    revised = Document.from_units("other", ["A new first sentence. ", *document.units()])
    counts = precedents.counts(revised)
    assert counts.quoted.tolist() == [0, 0, 1, 1, 1, 0, 0, 0, 0] and np.argwhere(counts.runs).tolist() == [[2, 2]]
    assert not precedents.counts(document, without=replace(example, id="talk_3")).quoted.any()
    assert precedents.counts(document, without=replace(example, id="another_1")).quoted.sum() == 3


def test_training_sees_precedents_only_if_answers_recur():
    document = grant()
    once = [Example(f"talk{unit}_1", ask(document, "?"), document.run(unit, unit)) for unit in (1, 3, 5)]
    twice = once + [replace(example, id=f"other{example.id}") for example in once]
    precedents = Precedents().with_examples(twice)
    assert precedents.to_learn_from(twice) is precedents and not precedents.to_learn_from(once).table.size


def test_no_label_of_a_training_turn_reaches_its_features(models, sample):
    stored = Shortlist.read(models["focused"] / "shortlist.json")
    examples = examples_of(sample.dialogues("train"))
    for example in examples[::5]:
        others = [other for other in examples if other.dialogue_id != example.dialogue_id]
        blind = Shortlist(stored.models, Precedents().with_examples(others))
        ours, theirs = (each.score(example.query, training_on=example) for each in (stored, blind))
        assert np.array_equal(ours.scores, theirs.scores) and np.array_equal(ours.hints, theirs.hints)


def test_the_teacher_tells_training_which_replies_are_questions(models, sample):
    """Messages carry no reply, so this has to travel as a label of its own."""
    examples = [replace(example, act="") for example in examples_of(sample.dialogues("train"))]
    assert any(example.asks for example in examples)
    stored = Shortlist.read(models["focused"] / "shortlist.json").precedents
    assert np.array_equal(stored.table, Precedents().with_examples(examples_of(sample.dialogues("train"))).table)
    plain, silent = (fit_taggers(each)[None] for each in (examples, [replace(e, asks=False) for e in examples]))
    asked = next(example for example in examples if example.asks)
    assert plain.turn(asked.query)["gets_question"] > 2 * silent.turn(asked.query)["gets_question"]


def test_a_little_fine_tuning_keeps_the_ranker_and_adds_precedents(models, train, tmp_path, cpu):
    (tmp_path / "rules.txt").write_text("Bikes go in the shed. The shed is locked at night.")
    (tmp_path / "mine.csv").write_text("document,user,span\nrules.txt,Where do bikes go?,Bikes go in the shed.\n")
    options = ["--dialogues", tmp_path / "mine.csv", "--hold-out", 0, "--init-model", models["focused"], "-tstep", 1]
    train(tmp_path / "tuned", *options, task="doc2dial:own")
    before, after = (load_extractor(folder, cpu).shortlist for folder in (models["focused"], tmp_path / "tuned"))
    assert after.models == before.models
    assert after.precedents.counts(Document.read(tmp_path / "rules.txt")).quoted.tolist() == [1, 0]


@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=12), st.lists(st.text(max_size=9), min_size=1, max_size=4)
)
def test_any_document_and_dialogue_get_probabilities(models, units, texts):
    scored = Shortlist.read(models["focused"] / "shortlist.json").score(ask(Document.from_units("d", units), *texts))
    assert np.exp(scored.scores).sum() == pytest.approx(1, abs=1e-4) and np.isfinite(scored.hints).all()


@pytest.mark.parametrize(
    ("lead_in", "join", "answer", "unit"),
    [
        ("Both of these must be true : ", "and ", "Yes, I do.", 5),
        ("Both of these must be true : ", "and ", "No, I don't.", 1),
        ("At least one of these must be true : ", "or ", "Yes, I do.", 1),
        ("At least one of these must be true : ", "or ", "No, I don't.", 5),
    ],
)
def test_the_zoo_follows_a_list_of_conditions(fast, lead_in, join, answer, unit):
    query = ask(grant(lead_in, join), "Can I get a grant?", "Do you own the home that needs the changes?", answer)
    assert fast.extractor.rank([query])[0][0].span.units[0] == unit
