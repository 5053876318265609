import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.models.relevance import Embedder, Reranker

TEXT = "Books are due after 3 weeks."


def sentence_model(encoder, folder, **modules):
    """A sentence-transformers folder, with a configuration for each module."""
    shutil.copytree(encoder, folder)
    listed = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
    for number, (kind, config) in enumerate(modules.items(), start=1):
        listed.append({"path": f"{number}_{kind}", "type": f"sentence_transformers.models.{kind}"})
        (folder / listed[-1]["path"]).mkdir()
        (folder / listed[-1]["path"] / "config.json").write_text(json.dumps(config))
    (folder / "modules.json").write_text(json.dumps(listed))
    return folder


def states_of(encoder):
    inputs = hf.AutoTokenizer.from_pretrained(encoder)(TEXT, return_tensors="pt")
    return hf.AutoModel.from_pretrained(encoder)(**inputs).last_hidden_state[0].detach().numpy()


def assert_parallel(vector, wanted):
    assert vector == pytest.approx(wanted / np.linalg.norm(wanted), abs=1e-5)


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, lambda s: s.mean(0)),
        ({"pooling_mode": "cls"}, lambda s: s[0]),
        ({"pooling_mode_lasttoken": True}, lambda s: s[-1]),
        ({"pooling_mode_weightedmean_tokens": True}, lambda s: np.arange(1, len(s) + 1) @ s),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}, lambda s: np.r_[s.max(0), s.mean(0)]),
    ],
)
def test_an_embedder_pools_as_its_folder_says(config, pool, encoders, cpu, tmp_path):
    embedder = Embedder(sentence_model(encoders["roberta"], tmp_path / "m", Pooling=config), cpu)
    assert_parallel(
        embedder.embed(["short", TEXT, "long " * 2000], tokens=9999)[1], pool(states_of(encoders["roberta"]))
    )


def test_an_embedders_dense_layer_is_applied(encoders, cpu, tmp_path):
    dense = {"in_features": 32, "out_features": 5, "bias": False, "activation_function": "torch.nn.Tanh"}
    folder = sentence_model(encoders["bert"], tmp_path / "m", Pooling={"pooling_mode": "cls"}, Dense=dense)
    save_file({"linear.weight": (weight := torch.randn(5, 32))}, folder / "2_Dense/model.safetensors")
    assert_parallel(Embedder(folder, cpu).embed([TEXT])[0], np.tanh(weight.numpy() @ states_of(encoders["bert"])[0]))
    assert Embedder(folder, cpu).embed([]).shape == (0, 5)


def test_what_cant_be_used_is_named(encoders, cpu, tmp_path):
    with pytest.raises(DialdocError, match="A LSTM module can't be used"):
        Embedder(sentence_model(encoders["bert"], tmp_path / "m", LSTM={}), cpu)
    with pytest.raises(DialdocError, match="neither a folder nor"):
        Embedder(tmp_path / "missing", cpu)


@pytest.fixture(scope="module", params=[("bert", 1), ("roberta", 2)])
def cross_encoder(request, encoders, tmp_path_factory, cpu):
    family, labels = request.param
    folder, tokenizer = tmp_path_factory.mktemp("reranker"), hf.AutoTokenizer.from_pretrained(encoders[family])
    config = hf.AutoConfig.from_pretrained(encoders[family], num_labels=labels, num_hidden_layers=2)
    model = hf.AutoModelForSequenceClassification.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Reranker(folder, cpu), model, tokenizer


def test_a_reading_is_the_models_own(cross_encoder):
    reranker, model, tokenizer = cross_encoder
    inputs = tokenizer("When?", TEXT, return_tensors="pt")
    with torch.no_grad():
        output = model(**inputs, output_hidden_states=True)
    reading, logits = reranker.read("When?", ["other", TEXT])[1], output.logits[0].tolist()
    assert reading.logit == pytest.approx(logits[0] if len(logits) == 1 else logits[1] - logits[0], abs=1e-5)
    passage = [side == 1 for side in inputs.sequence_ids()]
    assert reading.states == pytest.approx(output.hidden_states[-2][0, passage].numpy(), abs=1e-4)
    assert "".join(TEXT[start:end] for start, end in reading.offsets) == TEXT.replace(" ", "")


PIECES = st.lists(st.sampled_from(["card ", "[SEP]", "</s>", "\U0001f600", "\ud800", "\r\n", "why? " * 80])).map(
    "".join
)


@given(PIECES, PIECES, st.integers(16, 600))
def test_any_text_is_read_within_its_budget(cross_encoder, question, text, tokens):
    (reading,) = cross_encoder[0].read(question, [f"free {text}"], tokens)
    assert np.isfinite(reading.logit)
    assert 0 < len(reading.offsets) == len(reading.states) < tokens
    assert reading.offsets.max() <= len(f"free {text}")
