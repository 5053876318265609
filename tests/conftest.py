"""Real architectures with tiny random weights, and vocabularies learned from the bundled sample."""

import json
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
import transformers as hf
from hypothesis import settings
from parlai.scripts.train_model import TrainModel

from dialdoc_agents import Assistant, DialdocError
from dialdoc_agents.data.augment.synonyms import wordnet
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.models.device import Hardware

settings.register_profile(
    "quick", derandomize=True, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)), deadline=None, database=None
)
settings.load_profile("quick")
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
hf.logging.disable_progress_bar()

TINY = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    os.environ["DIALDOC_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["PARLAI_DATAPATH"] = str(tmp_path_factory.mktemp("datapath"))


@pytest.fixture(scope="session")
def cpu():
    return Hardware("cpu", bf16=False)


@pytest.fixture(scope="session")
def sample():
    return Doc2Dial(SAMPLE)


@pytest.fixture(scope="session")
def validation(sample):
    return examples_of(sample.dialogues("validation"))


@pytest.fixture(scope="session")
def reference():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "doc2dial").is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def needs_wordnet():
    try:
        wordnet.ensure_loaded()
    except LookupError:
        pytest.skip("WordNet is missing: python -m nltk.downloader wordnet")


@pytest.fixture(scope="session")
def needs_apertium(needs_wordnet):
    if not shutil.which("apertium"):
        pytest.skip("Apertium is missing: see docs/training.md")


@pytest.fixture
def edited(tmp_path):
    """A copy of the sample, after `change` has had its way with one file's JSON."""

    def edit(name="dial_train", change=lambda content: None):
        folder = shutil.copytree(SAMPLE, tmp_path / "data", dirs_exist_ok=True)
        path = folder / f"doc2dial_{name}.json"
        content = json.loads(path.read_text())
        path.write_text(json.dumps(change(content) or content))
        return folder

    return edit


@pytest.fixture
def server(tmp_path):
    """A loopback web server: its folder and its URL."""
    (folder := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


@pytest.fixture(scope="session")
def encoders(tmp_path_factory, sample):
    texts = [document.text for document in sample.documents]
    texts += [f"{turn.role}: {turn.text}" for dialogue in sample.dialogues("train") for turn in dialogue.turns]
    bpe = hf.RobertaTokenizer().train_new_from_iterator(texts, 700, show_progress=False)
    wordpiece = hf.BertTokenizer().train_new_from_iterator(texts, 450, show_progress=False)
    ids = {"bos_token_id": bpe.bos_token_id, "eos_token_id": bpe.eos_token_id, "pad_token_id": bpe.pad_token_id}
    torch.manual_seed(0)
    roberta = hf.RobertaConfig(vocab_size=len(bpe), max_position_embeddings=520, type_vocab_size=1, **ids, **TINY)
    t5 = hf.T5Config(vocab_size=len(bpe), d_model=32, d_kv=16, d_ff=64, num_layers=1, num_heads=2, **ids)
    t5.decoder_start_token_id = bpe.pad_token_id
    sizes = {f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads")}
    bart = hf.BartConfig(vocab_size=len(bpe), d_model=32, encoder_ffn_dim=64, decoder_ffn_dim=64, init_std=0.5, **sizes)
    models = {
        "roberta": (hf.RobertaForMaskedLM(roberta), bpe),
        "bert": (hf.BertForMaskedLM(hf.BertConfig(vocab_size=len(wordpiece), **TINY)), wordpiece),
        "electra": (hf.ElectraModel(hf.ElectraConfig(vocab_size=len(wordpiece), embedding_size=16, **TINY)), wordpiece),
        "t5": (hf.T5ForConditionalGeneration(t5), bpe),
        "bart": (hf.BartForConditionalGeneration(bart), bpe),
    }
    folder = tmp_path_factory.mktemp("encoders")
    for name, (model, tokenizer) in models.items():
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return {name: str(folder / name) for name in models}


@pytest.fixture(scope="session")
def train():
    """`parlai train_model` on the sample. Returns the validation and test reports."""

    def run(model_file, *arguments, task="doc2dial:sample"):
        options = ["-t", task, "--doc2dial-path", SAMPLE, "-mf", model_file, "-bs", 4, "-veps", -1, *arguments]
        return TrainModel.main(*map(str, options))

    return run


@pytest.fixture(scope="session")
def models(tmp_path_factory, encoders, train):
    """One briefly trained model of each kind."""
    at = {name: tmp_path_factory.mktemp("models") / name for name in ("focused", "paper", "ensemble", "responder")}
    at["assistant"] = at["responder"].with_name("assistant")
    train(at["focused"], "--encoder", encoders["roberta"], "-tstep", 6, "--lora-rank", 4)
    train(at["paper"], "-m", "dialdoc/electra", "--encoder", encoders["electra"], "--reader", "paper", "-tstep", 6)
    train(at["ensemble"], "-m", "dialdoc/ensemble", "--members", at["focused"], at["paper"])
    train(at["responder"], "--encoder", encoders["t5"], "-tstep", 30, "-lr", 0.02, task="doc2dial:response")
    train(at["assistant"], "-m", "dialdoc/assistant", "--extractor", at["ensemble"], "--responder", at["responder"])
    return at


@pytest.fixture(scope="session")
def fast():
    """The zoo's real `fast` assistant, whose base models come from the hub."""
    try:
        assistant = Assistant.load("zoo:dialdoc/fast/model")
        assistant.conversation(SAMPLE / "handbook.md")
    except DialdocError as error:
        if "Can't download" not in str(error):
            raise
        pytest.skip("the Hugging Face hub can't be reached")
    return assistant


@pytest.fixture(scope="session")
def handbook():
    return SAMPLE / "handbook.md"
