"""Matching, and the shortlists and heads that users have stored."""

import json
import shutil
from pathlib import Path

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.extractor_settings import stored_settings
from dialdoc_agents.models.focused.layout import layout_of
from dialdoc_agents.models.focused.matching import MAX_RUN, TermIndex, character_terms, word_terms
from dialdoc_agents.models.focused.moves import HINTS
from dialdoc_agents.models.focused.reader import FocusedReader
from dialdoc_agents.models.focused.shortlist import Shortlist
from dialdoc_agents.models.focused.trees import Trees
from dialdoc_agents.models.folders import load_extractor

STORED = Path(__file__).with_name("stored")
WORDS = st.sampled_from(["a", "card", "cards", "fee", "renew", "caf\u00e9", "\U0001f600", "42"])


def fitted(leaves, rows=600):
    rng = np.random.default_rng(leaves)
    features = rng.normal(size=(rows, 6)).round(1).astype(np.float32)
    options = {"num_leaves": leaves, "min_data_in_leaf": 2, "verbose": -1, "num_threads": 1}
    return lightgbm.train(options, lightgbm.Dataset(features, rng.normal(size=rows)), 12), features


@pytest.mark.parametrize(("leaves", "rows"), [(2, 600), (31, 600), (32, 600), (300, 2000), (31, 3)])
def test_trees_give_lightgbms_scores(leaves, rows):
    booster, features = fitted(leaves, rows)
    trees = Trees(booster.model_to_string())
    cuts = [
        float(cut)
        for line in booster.model_to_string().split("\nthreshold=")[1:]
        for cut in line.split("\n")[0].split()
    ]
    at_thresholds = np.tile(np.array([0, *(cut for cut in cuts if abs(cut) > 1e-30)], np.float32)[:, None], 6)
    for some in (features[:1], features[:64], features[:65], features, at_thresholds):
        np.testing.assert_allclose(trees.predict(some), booster.predict(some, num_threads=1), atol=1e-12)


@pytest.mark.parametrize("kept", [0, 0.3])
def test_cut_off_trees_are_refused(kept):
    model = fitted(31)[0].model_to_string()
    with pytest.raises(DialdocError, match="cut off"):
        Trees(model[: int(len(model) * kept)])


def test_terms_keep_the_numbers_that_stored_shortlists_were_fitted_on():
    """From scikit-learn's HashingVectorizer, with `char_wb` 3- to 5-grams and with word 1- and 2-grams."""
    characters = sorted(character_terms("a caf\u00e9"))
    assert characters == [115466, 238520, 316512, 521457, 669586, 671029, 683382, 702476, 790280, 876489]  # fmt: skip
    assert sorted(word_terms("a caf\u00e9 card's fee_2")) == [37142, 246568, 790280, 855815, 1031983]


@given(st.lists(st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=7), st.lists(WORDS), st.data())
def test_a_match_weighs_each_shared_term_once(units, said, data):
    ends = data.draw(st.lists(st.sampled_from([" ", ". ", "\n"]), min_size=len(units), max_size=len(units)))
    document = Document.from_units("d", [" ".join(unit) + end for unit, end in zip(units, ends, strict=True)])
    layout, count = layout_of(document), len(document)
    held = [set(character_terms(text.replace(".", " "))) for text in layout.texts]
    segments = [held[first : first + size] for size in range(1, MAX_RUN + 1) for first in range(count)]
    for groups in (layout.sentence, layout.section):
        segments += [[held[unit] for unit in np.flatnonzero(groups == group)] for group in np.unique(groups)]

    def weight(terms):
        return sum(np.log((count + 1) / (sum(term in unit for unit in held) + 0.5)) ** 2 for term in terms)

    asked, segments = set(character_terms(" ".join(said))), [set().union(*segment) for segment in segments]
    expected = [weight(terms & asked) / (weight(terms) + 1) for terms in segments]
    assert TermIndex(document, character_terms).match(" ".join(said)).precision == pytest.approx(expected, rel=1e-4)


def test_a_shortlist_from_0_2_0_scores_as_it_did(validation):
    shortlist = Shortlist.read(STORED / "shortlist-0.2.0.json")
    expected = json.loads((STORED / "scores-0.2.0.json").read_text())
    for example in validation:
        assert shortlist.score(example.query).scores[::7] == pytest.approx(expected[example.id], abs=1e-3)


def test_a_narrower_head_gives_what_it_lacks_no_weight(models, cpu, validation, tmp_path):
    zeroed, narrow = (shutil.copytree(models["focused"], tmp_path / name) for name in ("zeroed", "narrow"))
    head = load_file(zeroed / "head.safetensors")
    columns = [head[name][:, -HINTS:] for name in ("marks.weight", "unit.weight")]
    for weights in (head["beside.weight"], head["shortlist_share"], *columns):
        assert weights.any()
        weights.zero_()
    save_file(head, zeroed / "head.safetensors")
    del head["beside.weight"], head["shortlist_share"]
    head |= {name: head[name][:, :-HINTS].contiguous() for name in ("marks.weight", "unit.weight")}
    save_file(head, narrow / "head.safetensors")
    queries = [example.query for example in validation]
    assert load_extractor(narrow, cpu).rank(queries) == load_extractor(zeroed, cpu).rank(queries)


def test_the_shortlists_share_counts_in_use_but_not_in_training(models, cpu, validation):
    reader = FocusedReader(str(models["focused"]), stored_settings(models["focused"]), cpu)
    windows = reader.items(validation[:1], np.random.default_rng(0))
    assert reader.head.shortlist_share.item() == pytest.approx(1 / 3)

    def final(share, training):
        reader.head.train(training).shortlist_share.fill_(share)
        return reader.outputs(windows)[0][0, -1].detach().numpy()

    assert final(1, training=True) == pytest.approx(final(0, training=False))
    short = windows[0].last - windows[0].first < MAX_RUN
    assert np.ptp((final(1, training=False) - windows[0].prior)[short]) < 1e-4


def test_a_shortlist_reads_the_features_that_it_names(models, validation, tmp_path):
    content = json.loads((models["focused"] / "shortlist.json").read_text())
    shortlist, query = Shortlist.read(models["focused"] / "shortlist.json"), validation[0].query
    assert content["models"][0]["features"] == list(shortlist.score(query).runs.features)
    content["models"][0]["features"][3] = "from.the.future"
    (path := tmp_path / "shortlist.json").write_text(json.dumps(content))
    with pytest.raises(DialdocError, match=r"from\.the\.future.*Upgrade"):
        Shortlist.read(path).score(query)
    content["models"][0]["perceptron"] = content["models"][0]["perceptron"][:400]
    path.write_text(json.dumps(content))
    with pytest.raises(DialdocError, match="is not a shortlist"):
        Shortlist.read(path)
