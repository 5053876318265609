import io
import json
import shutil
from collections import Counter

import pytest
import sentencepiece
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from parlai.core.params import ParlaiParser
from parlai.tasks.doc2dial.agents import SampleTeacher

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.augment.episodes import AugmentedEpisodes
from dialdoc_agents.data.augment.store import TEXTS_FILE, Versions
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.data.messages import Transcript
from dialdoc_agents.documents.facts import facts
from dialdoc_agents.models.translators import Apertium, Marian
from dialdoc_agents.training import augmenting


class Adverbs:
    """Each pivot adds its own word, which shows what version a text is."""

    name = "adverbs"

    def __init__(self, batches_before_failing=10**6):
        self.pivots = {word: (word, "back") for word in ("so", "now", "too", "yet")}
        self.seen, self.left = Counter(), batches_before_failing

    def translate(self, route, texts):
        if route == "back":
            return list(texts)
        if not self.left:
            raise KeyboardInterrupt
        self.left -= 1
        self.seen.update((route, text) for text in texts)
        return [f"{text.rstrip('?')} {route}" for text in texts]


@pytest.fixture(scope="module")
def augmented(sample, tmp_path_factory, needs_wordnet):
    augmenting.augment(sample, folder := tmp_path_factory.mktemp("augmented"), Adverbs())
    return folder


def versions(data, folder):
    return Versions(data.documents, data.dialogues("train"), folder)


@given(st.integers(0, 25 * 11 - 1))
def test_every_augmented_gold_span_is_the_rewrite_of_the_gold_units(sample, augmented, index):
    dialogues = sample.dialogues("train")
    rows = [json.loads(line) for line in (augmented / TEXTS_FILE).read_text().splitlines()]
    original, version = dialogues[index % 11], index // 11 % 5
    stored = rows[(version - 1) * 15 + sample.documents.index(original.document)]
    units = stored if version else original.document.units()
    for example, plain in zip(AugmentedEpisodes(versions(sample, augmented))[index], original.examples(), strict=True):
        first, last = plain.span.units
        assert example.span.text == "".join(units[first : last + 1])
        assert example.span.document is example.query.document
        assert facts(example.span.text) == facts(plain.span.text)
        assert (example.span.text == plain.span.text) == (version == 0)


def test_the_teacher_serves_all_pairings_for_training_only(augmented):
    def teacher(datatype):
        arguments = ["-t", "doc2dial:sample", "-dt", datatype, "--augmentations", str(augmented)]
        return SampleTeacher(ParlaiParser().parse_args(arguments))

    train = teacher("train:stream")
    transcript = Transcript()
    examples = [transcript.read(train.act()) for _ in range(train.num_examples())]
    assert len(examples) == 25 * 30
    assert len({example.query for example in examples if example.id == "train1_1"}) == 25
    assert len({example.query.document.text for example in examples[:60]}) > 8
    assert [teacher(datatype).num_examples() for datatype in ("valid", "test", "train:evalmode")] == [8, 4, 30]


def test_it_resumes_translates_nothing_twice_and_gives_the_same_result(sample, augmented, tmp_path, monkeypatch):
    monkeypatch.setattr(augmenting, "BATCH", 40)
    with pytest.raises(KeyboardInterrupt):
        augmenting.augment(sample, tmp_path, first := Adverbs(batches_before_failing=5))
    with pytest.raises(DialdocError, match="no finished augmentations"):
        versions(sample, tmp_path)
    with pytest.raises(DialdocError, match="another translator or seed"):
        augmenting.augment(sample, tmp_path, Adverbs(), seed=1)
    augmenting.augment(sample, tmp_path, second := Adverbs())
    assert set((first.seen + second.seen).values()) == {1}
    assert (tmp_path / TEXTS_FILE).read_bytes() == (augmented / TEXTS_FILE).read_bytes()


def test_foreign_or_damaged_augmentations_are_refused(sample, augmented, edited, tmp_path):
    other = Doc2Dial(edited(change=lambda content: content["dial_data"]["library"].clear()))
    with pytest.raises(DialdocError, match="made from other data"):
        versions(other, augmented)
    copy = shutil.copytree(augmented, tmp_path / "copy")
    (copy / TEXTS_FILE).write_bytes((copy / TEXTS_FILE).read_bytes()[:-9])
    with pytest.raises(DialdocError, match="cut off"):
        versions(sample, copy)


@pytest.mark.usefixtures("needs_apertium")
def test_apertium_returns_one_result_for_each_text():
    texts = ["The dog costs 1", "", "[2] ^a$ \\ <b> @", "Is the house 3?"]
    results = Apertium().translate("eng-spa", texts)
    assert [facts(text) for text in results] == [["1"], [], ["2"], ["3"]] and "perro" in results[0]


def test_marian_loads_and_generates_as_transformers_does(sample, tmp_path):
    texts = [unit.strip() for unit in sample.documents[0].units()]
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=pieces, vocab_size=90, minloglevel=2, num_threads=1
    )
    (tmp_path / "pieces.spm").write_bytes(pieces.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=pieces.getvalue())
    (tmp_path / "v.json").write_text(json.dumps({processor.id_to_piece(n): n for n in range(90)} | {"<pad>": 90}))
    tokenizer = transformers.MarianTokenizer(*[str(tmp_path / name) for name in ("pieces.spm", "pieces.spm", "v.json")])
    sizes = {
        f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")
    }
    ids = {"pad_token_id": 90, "decoder_start_token_id": 90, "eos_token_id": 2, "forced_eos_token_id": 2}
    torch.manual_seed(0)
    config = transformers.MarianConfig(
        vocab_size=91, d_model=16, max_position_embeddings=64, init_std=1.0, **ids, **sizes
    )
    model = transformers.MarianMTModel(config).eval()
    model.save_pretrained(tmp_path / "marian")
    tokenizer.save_pretrained(tmp_path / "marian")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIALDOC_PRECISION", "fp32")
        results = Marian().translate(str(tmp_path / "marian"), [texts[2], "card " * 200, texts[6]])
    expected = model.generate(**tokenizer(texts[6], return_tensors="pt"), max_length=8)[0, :-1]
    assert results[1] == "" and results[0]
    assert results[2].startswith(tokenizer.decode(expected, skip_special_tokens=True))
