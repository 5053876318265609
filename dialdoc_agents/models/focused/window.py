"""Builds the focused reader's one window: which units go in, how their tokens are marked, and the runs on offer."""

from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.documents.document import Document, PerDocument
from dialdoc_agents.models.encoding import PairEncoder
from dialdoc_agents.models.extraction import Window
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.focused.features import EVIDENCE
from dialdoc_agents.models.focused.layout import Floats, Ints, layout_of
from dialdoc_agents.models.focused.matching import MAX_RUN
from dialdoc_agents.models.focused.moves import HINTS
from dialdoc_agents.models.focused.shortlist import Scored
from dialdoc_agents.models.tokens import token_ids

LONGEST_RUN = 12  # units; the shortlist's runs are shorter, but the encoder may choose any that the window holds
_TURN_SLOTS = 4
_PLACE_MARKS = EVIDENCE + 2
_TOKEN_OWN_MARKS = _PLACE_MARKS + 2 + 2 * _TURN_SLOTS + 1
# New marks go last: a stored head that is narrower gives them no weight.
UNIT_MARKS, TOKEN_MARKS = _PLACE_MARKS + HINTS, _TOKEN_OWN_MARKS + HINTS
AFTER_GAP = EVIDENCE + 1  # the column of the unit marks which says that the unit before isn't shown
_UNIT_TOKENS = 64  # a longer unit shows its beginning and its end
_FLOOR = -14.0  # the shortlist's log-probability for a run that it did not score
_NEGLIGIBLE = 1e-3  # a unit worth less than this stays out even when there is room
# A shortlist that gives one run this probability is sure, and a hurried turn then sets a higher bar.
_SURE, _NEGLIGIBLE_IF_SURE = 0.4, 4e-3


@dataclass(frozen=True, kw_only=True)
class FocusedWindow(Window):
    units: Ints  # [shown], in document order
    unit_of_token: Ints  # [document tokens], an index into `units`
    marks: Floats  # [input, TOKEN_MARKS]
    unit_marks: Floats  # [shown, UNIT_MARKS]
    first: Ints  # [runs], indices into `units`
    last: Ints  # [runs]
    prior: Floats  # [runs], the shortlist's log-probability
    # Labels, which only the loss reads. Each is a distribution over the runs, or all zero.
    targets: Floats | None = None
    usual: Floats | None = None  # the runs that any training dialogue about this document is grounded in


@dataclass(frozen=True)
class _UnitTokens:
    ids: list[Ints]
    sizes: Ints


class Focus:
    def __init__(self, tokenizer: Tokenizer, pairs: PairEncoder, settings: ExtractorSettings) -> None:
        self._pairs, self._settings = pairs, settings
        self._budget = budget = min(settings.window_tokens, settings.room)
        self._tokens = PerDocument(lambda document: _tokenise(document, tokenizer, min(_UNIT_TOKENS, budget)))
        self._tokenizer = tokenizer
        self._word_keys: dict[int, int] = {}

    def window(self, query: Query, scored: Scored, *, hurry: bool = False) -> FocusedWindow:
        """`hurry` reads less of a document that doesn't fit in the window anyway, if the shortlist is sure."""
        layout, tokens, count = layout_of(query.document), self._tokens(query.document), len(query.document)
        runs, chance = scored.runs, np.exp(scored.scores)
        starts, ends = (np.bincount(edge, chance, count) for edge in (runs.first, runs.last))
        covers = (np.cumsum(starts) - np.cumsum(ends) + ends).clip(min=0)
        less = hurry and chance.max() > _SURE and tokens.sizes.sum() > self._budget
        worth = self._worth(query.document, starts, ends, covers, runs.evidence)
        units = self._choose(worth, tokens.sizes, _NEGLIGIBLE_IF_SURE if less else _NEGLIGIBLE)

        after_gap = np.diff(units, prepend=-1) > 1
        place_marks = np.column_stack([runs.evidence[units], layout.shape[units, 1], after_gap]).astype(np.float32)
        unit_of_token = np.repeat(np.arange(len(units)), tokens.sizes[units])
        turns = self._pairs.history(query)
        pair = self._pairs.pair(np.concatenate(turns), np.concatenate([tokens.ids[unit] for unit in units]))

        # Marks, by column: the unit's own; its first and last token; which turn a token is in, or also occurs in;
        # whether a token of the dialogue occurs in the window; and the shortlist's hints.
        marks = np.zeros((len(pair.ids), TOKEN_MARKS), np.float32)
        on_history, on_document = marks[pair.history], marks[pair.document]
        on_document[:, :_PLACE_MARKS] = place_marks[unit_of_token]
        on_document[:, _PLACE_MARKS] = np.diff(unit_of_token, prepend=-1)
        on_document[:, _PLACE_MARKS + 1] = np.diff(unit_of_token, append=len(units))
        slots = np.repeat(np.arange(len(turns)).clip(max=_TURN_SLOTS - 1), [len(turn) for turn in turns])
        said, shown = self._words(pair.ids[pair.history]), self._words(pair.ids[pair.document])
        same = (shown[:, None] == said) & (said != 0)  # [document tokens, history tokens]
        for slot in range(_TURN_SLOTS):
            on_history[:, _PLACE_MARKS + 2 + slot] = slots == slot
            on_document[:, _PLACE_MARKS + 2 + _TURN_SLOTS + slot] = same[:, slots == slot].any(axis=1)
        on_history[:, _TOKEN_OWN_MARKS - 1] = same.any(axis=0)
        on_document[:, _TOKEN_OWN_MARKS:] = scored.hints[units[unit_of_token]]

        first, last = self._runs(units, layout.shape[units, 0])
        prior = np.full((MAX_RUN, count), _FLOOR, np.float32)
        prior[runs.last - runs.first, runs.first] = scored.scores.clip(min=_FLOOR)
        return FocusedWindow(
            pair=pair,
            units=units,
            unit_of_token=unit_of_token,
            marks=marks,
            unit_marks=np.hstack([place_marks, scored.hints[units]]),
            first=first,
            last=last,
            prior=prior[(last - first).clip(max=MAX_RUN - 1), units[first]],
        )

    @staticmethod
    def _worth(
        document: Document, starts: np.ndarray, ends: np.ndarray, covers: np.ndarray, evidence: Floats
    ) -> Floats:
        """A unit is worth reading if it may be in the answer, or may explain a unit that is."""
        layout = layout_of(document)
        lead_in = np.r_[starts[1:], 0]
        run_on = np.convolve(ends, [0, 0.06, 0.03, 0.015, 0.008])[: len(ends)]
        heading = layout.shape[:, 1] * np.bincount(layout.section, starts)[layout.section]
        return np.asarray(covers + 0.1 * lead_in + run_on + 0.05 * heading + 0.02 * evidence[:, :2].sum(axis=1))

    def _choose(self, worth: Floats, sizes: Ints, negligible: float) -> Ints:
        value = worth / np.sqrt(sizes + 4)
        chosen: list[int] = []
        left = self._budget
        for unit in np.argsort(-value, kind="stable")[: self._budget]:
            if sizes[unit] <= left and (not chosen or value[unit] > negligible):
                chosen.append(unit)
                left -= sizes[unit]
        return np.sort(chosen)

    def _runs(self, units: Ints, words: Floats) -> tuple[Ints, Ints]:
        """Every stretch of shown units that is unbroken in the document and not too long."""
        first, last = np.triu_indices(len(units))
        total = np.r_[0, np.cumsum(words)]
        short = (total[last + 1] - total[first] <= self._settings.span_words) & (last - first < LONGEST_RUN)
        kept = (units[last] - units[first] == last - first) & (short | (first == last))
        return first[kept], last[kept]

    def _words(self, ids: Ints) -> Ints:
        """A number for each token that is the same whatever its case, leading space or ending; 0 for punctuation."""
        for token in set(ids.tolist()) - self._word_keys.keys():
            text = self._tokenizer.decode([token]).strip(" #").lower().removesuffix("s")[:6]
            self._word_keys[token] = hash(text) if text.isalnum() else 0
        return np.array([self._word_keys[token] for token in ids.tolist()], np.int64)


def _tokenise(document: Document, tokenizer: Tokenizer, most: int) -> _UnitTokens:
    filler = token_ids(tokenizer, " -")  # every unit needs a token to be scored by
    rows = [token_ids(tokenizer, f" {text}") or filler for text in layout_of(document).texts]
    ids = [np.array(row if len(row) <= most else row[: most - most // 4] + row[-(most // 4) :]) for row in rows]
    return _UnitTokens(ids, np.array([len(row) for row in ids]))
