import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.paper.boundaries import repair
from dialdoc_agents.models.paper.windows import Tokens, cut_windows, longest_span
from dialdoc_agents.models.pretrained import load_tokenizer, plain_tokenizer

TENS = Document.from_units("d", ["x" * 10] * 4)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=80), st.integers(4, 40), st.integers(1, 15))
def test_every_permitted_span_fits_whole_in_a_window(word_sizes, room, span_words):
    words = np.repeat(np.arange(len(word_sizes)), word_sizes)
    windows = cut_windows(words, room, span_words)
    assert all(0 < len(window) <= room for window in windows)
    for first in range(len(words)):
        last = min(np.flatnonzero(words < words[first] + span_words)[-1], first + longest_span(room) - 1)
        assert any(first in window and last in window for window in windows)


@pytest.fixture(scope="module", params=["roberta", "bert"])
def tokenizer(request, encoders):
    return plain_tokenizer(load_tokenizer(encoders[request.param]))


@given(st.lists(st.sampled_from(["card", "e\u0301", "\U0001f600", "\r\n", " ", "\u00a0", "</s>", "[SEP]"])), st.data())
def test_offsets_never_drift(tokenizer, pieces, data):
    cut = data.draw(st.integers(0, len(pieces)))
    before, after = "".join(pieces[:cut]) + " ", " " + "".join(pieces[cut:])
    document = Document.from_units("d", [before + "free tools" + after])
    tokens = Tokens.of(document, tokenizer)
    first, last = tokens.covering(len(before), len(before) + len("free tools"))
    assert document.text[tokens.starts[first] : tokens.ends[last]] == "free tools"
    assert tokenizer.encode("").ids[-1] not in tokens.ids  # the separator


@pytest.mark.parametrize(
    ("span", "expand", "nearest", "expected"),
    [
        ((12, 15), True, False, (10, 20)),
        ((12, 15), False, True, (12, 15)),
        ((12, 28), True, False, (12, 28)),
        ((12, 28), False, True, (10, 30)),
        ((8, 32), True, True, (10, 30)),
        ((19, 23), True, True, (20, 30)),
        ((17, 21), True, True, (10, 20)),
    ],
)
def test_the_two_rules(span, expand, nearest, expected):
    starts, ends = repair(TENS, np.array(span[:1]), np.array(span[1:]), expand=expand, nearest=nearest)
    assert (starts[0], ends[0]) == expected


def test_repaired_spans_are_whole_units_and_never_empty():
    starts, ends = np.triu_indices(41, k=1)
    left, right = repair(TENS, starts, ends, expand=True, nearest=True)
    assert ((left % 10 == 0) & (right % 10 == 0) & (left < right) & (left < ends) & (right > starts)).all()
