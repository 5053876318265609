import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents.data.augment.rewrite import Rewriter, pieces
from dialdoc_agents.data.augment.synonyms import synonyms, with_synonyms
from dialdoc_agents.models.masking import mask_words, pack
from dialdoc_agents.models.pretrained import load_tokenizer


def rewrite(text, translation):
    rewriter = Rewriter({piece.source: translation for piece in pieces(text)}, {"you", "the", "to", "your"}, "seed")
    return rewriter(text), *rewriter.outcomes


@given(st.text("ab Yes,no.?\n-1"))
def test_pieces_join_back(text):
    assert "".join(piece.before + piece.body + piece.after for piece in pieces(text)) == text


@pytest.mark.usefixtures("needs_wordnet")
class TestRewriting:
    def test_layout_and_a_leading_answer_stay(self):
        assert rewrite("\n\nPaying the fee \n", "paying the charge.") == ("\n\nPaying the charge \n", "translated")
        assert rewrite("No, you pay $5 , ", "You owe $5") == ("No, you owe $5 , ", "translated")

    @pytest.mark.parametrize(
        "translation",
        [
            "",
            "Do not mail Form W-2 and $50 to 12 Quay Street",
            "Do not mail Form W-4 and $5 to 12 Quay Street",
            "Do not mail Form W-2 and $5 to 12 Dock Road",
            "Do mail Form W-2 and $5 to 12 Quay Street",
            "Do not enviar Form W-2 and $5 to 12 Quay Street",
            "Do not send Form W-2 and $5 to 12 Quay Street" + " again" * 20,
        ],
    )
    def test_a_bad_translation_is_not_used(self, translation):
        text, outcome = rewrite("Do not send Form W-2 and $5 to 12 Quay Street.", translation)
        assert outcome != "translated" and text.endswith("Form W-2 and $5 to 12 Quay Street.")

    def test_a_question_keeps_its_question_word(self):
        assert rewrite("What is the fee?", "That is the fee?")[0] == "What is the fee?"

    def test_unchanged_text_gets_synonyms(self):
        text, outcome = rewrite("Sell the automobile.", "sell the automobile")
        assert outcome == "synonyms" and text != "Sell the automobile."

    def test_synonyms_respect_part_of_speech(self):
        assert "car" in synonyms("automobile")
        assert synonyms("report") == synonyms("cars") == synonyms("never") == synonyms("three") == ()
        assert with_synonyms("an automobile", random.Random(0)) in ("an auto", "a car", "a motorcar")


@pytest.fixture(scope="module", params=["roberta", "bert"])
def tokenizer(request, encoders):
    return load_tokenizer(encoders[request.param])


@given(
    st.lists(st.lists(st.sampled_from(["card", "unrenewable", "ferryboats", "a"]), min_size=1), min_size=1),
    st.randoms(),
)
def test_packing_loses_nothing_and_masks_hide_whole_words(tokenizer, texts, seeds):
    sequences = pack([" ".join(text) for text in texts], tokenizer, 24)
    found = [tokenizer.decode(s.ids[s.words == word]).strip() for s in sequences for word in np.unique(s.words)[1:]]
    assert found == [word for text in texts for word in text]
    assert all(len(s.ids) <= 24 for s in sequences) and all(len(s.ids) > 12 for s in sequences[:-1])
    for sequence in sequences:
        masked = mask_words(sequence, tokenizer, 0.15, np.random.default_rng(seeds.getrandbits(32)))
        hidden = np.isin(sequence.words, sequence.words[masked.positions])
        assert np.flatnonzero(hidden).tolist() == masked.positions.tolist() and -1 not in sequence.words[hidden]
        assert (masked.ids[~hidden] == sequence.ids[~hidden]).all() and (masked.labels == sequence.ids[hidden]).all()


def test_masks_are_dynamic_and_at_the_usual_rates(tokenizer, sample):
    (sequence,) = pack([document.text for document in sample.documents] * 4, tokenizer, 10_000)
    one, other = (mask_words(sequence, tokenizer, 0.15, np.random.default_rng(seed)) for seed in (0, 1))
    assert set(one.positions) != set(other.positions)
    assert one.weight / len(one) == pytest.approx(0.15, abs=0.01)
    assert np.mean(one.ids[one.positions] == tokenizer.mask_token_id) == pytest.approx(0.8, abs=0.07)
