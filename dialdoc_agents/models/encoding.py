"""Lays out a dialogue and a piece of document as the encoder's own pair of segments."""

from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.data.tidy import tidy
from dialdoc_agents.models.focused.layout import Ints
from dialdoc_agents.models.tokens import CHARACTERS_A_TOKEN, token_ids


@dataclass(frozen=True)
class Pair:
    ids: Ints
    segments: Ints
    history: slice
    document: slice


class PairEncoder:
    def __init__(self, tokenizer: Tokenizer, history_tokens: int) -> None:
        self._tokenizer, self._history_tokens = tokenizer, history_tokens
        sample = tokenizer.encode("a", "b")
        ids, owners = sample.ids, sample.sequence_ids
        first, second = ([at for at, owner in enumerate(owners) if owner == side] for side in (0, 1))
        self._before, self._between, self._after = (
            ids[: first[0]],
            ids[first[-1] + 1 : second[0]],
            ids[second[-1] + 1 :],
        )
        self._second_segment = sample.type_ids[second[0]]
        self.special_tokens = len(ids) - len(first) - len(second)

    def history(self, query: Query) -> list[Ints]:
        """The tokens of each turn, newest first, until the budget is spent."""
        turns, left = [], self._history_tokens
        for utterance in reversed(query.history):
            text = f" {utterance.role}: {tidy(utterance.text[: left * CHARACTERS_A_TOKEN])}"
            turns.append(np.array(token_ids(self._tokenizer, text)[:left]))
            left -= len(turns[-1])
            if not left:
                break
        return turns

    def pair(self, history: Ints, document: Ints) -> Pair:
        ids = np.concatenate([self._before, history, self._between, document, self._after]).astype(np.int64)
        history_end = len(self._before) + len(history)
        start = history_end + len(self._between)
        segments = (np.arange(len(ids)) >= start) * self._second_segment
        return Pair(ids, segments, slice(len(self._before), history_end), slice(start, start + len(document)))
