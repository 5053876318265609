"""The published reader: sliding windows, a start and an end token, and boundaries repaired afterwards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from dialdoc_agents.data.dialogue import Example, Query
from dialdoc_agents.documents.document import Document, PerDocument, Span
from dialdoc_agents.models.batching import padded
from dialdoc_agents.models.candidates import Candidate, Ranking, distinct
from dialdoc_agents.models.focused.layout import Floats, Ints
from dialdoc_agents.models.paper.boundaries import repair
from dialdoc_agents.models.paper.windows import Tokens, cut_windows, longest_span
from dialdoc_agents.models.reader import ActHead, Reader, Window
from dialdoc_agents.models.training_settings import TrainingSettings


@dataclass(frozen=True, kw_only=True)
class SlidingWindow(Window):
    tokens: range  # of the document
    allowed: np.ndarray  # [input]: where a span may start or end; position 0 stands for "not in this window"
    answer: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Reading:
    """The encoder's verdict on one window: the log-probability of each token as the start, and as the end."""

    tokens: range
    starts: Floats
    ends: Floats


class PaperReader(Reader):
    recipe = TrainingSettings()

    def set_up(self) -> None:
        super().set_up()
        self.attach_head(ActHead(self.transformer.config.hidden_size))
        self._tokens = PerDocument(partial(Tokens.of, tokenizer=self.tokenizer))

    def windows(self, query: Query) -> list[SlidingWindow]:
        tokens, history = self._tokens(query.document), np.concatenate(self.pairs.history(query))
        room = self.settings.input_tokens - self.pairs.special_tokens - len(history)
        windows = []
        for part in cut_windows(tokens.words, room, self.settings.span_words):
            pair = self.pairs.pair(history, tokens.ids[part.start : part.stop])
            allowed = np.arange(len(pair.ids)) == 0
            allowed[pair.document] = tokens.visible[part.start : part.stop]
            windows.append(SlidingWindow(pair=pair, tokens=part, allowed=allowed))
        return windows

    def items(self, examples: Sequence[Example], rng: np.random.Generator) -> list[SlidingWindow]:
        items = []
        for example in examples:
            tokens, windows = self._tokens(example.query.document), self.windows(example.query)
            first, last = tokens.covering(example.gold.start, example.gold.end)
            # A gold span too long for any window is cut at the end of the one that holds most of it.
            reach = max(window.tokens.stop for window in windows if first in window.tokens)
            last = min(last, int(np.flatnonzero(tokens.visible[:reach])[-1]))
            holding = [window for window in windows if first in window.tokens and last in window.tokens]
            chosen = holding[rng.integers(len(holding))]
            shift = chosen.pair.document.start - chosen.tokens.start
            items.append(replace(chosen, answer=(first + shift, last + shift), act=example.act))
            answerless = [window for window in windows if window.tokens.stop <= first or window.tokens.start > last]
            count = int(self.settings.answerless_windows + rng.random())
            items += [replace(answerless[index], weight=0) for index in rng.permutation(len(answerless))[:count]]
        return items

    def _log_probabilities(self, windows: Sequence[SlidingWindow]) -> tuple[torch.Tensor, object]:
        output = self.encode(windows)
        logits = torch.stack([output.start_logits, output.end_logits], dim=1).float()  # [windows, 2, input]
        allowed = padded([window.allowed for window in windows], 0, logits.device)
        return logits.masked_fill(~allowed[:, None], -torch.inf).log_softmax(-1), output

    def forward(self, items: Sequence[SlidingWindow]) -> torch.Tensor:
        scores, output = self._log_probabilities(items)
        answers = torch.tensor([item.answer for item in items], device=scores.device)  # [windows, 2]
        return self.act_loss(items, output) - scores.gather(2, answers[..., None]).sum()

    def read(self, queries: Sequence[Query]) -> list[list[Reading]]:
        def read_batch(windows: list[SlidingWindow]) -> list[Reading]:
            scores = self._log_probabilities(windows)[0].cpu().numpy()
            return [Reading(w.tokens, *row[:, w.pair.document]) for w, row in zip(windows, scores, strict=True)]

        windows = [self.windows(query) for query in queries]
        readings = iter(self.infer([window for group in windows for window in group], read_batch))
        return [[next(readings) for _ in group] for group in windows]

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        return [self.decode(q.document, readings) for q, readings in zip(queries, self.read(queries), strict=True)]

    def decode(self, document: Document, readings: list[Reading]) -> Ranking:
        """The best spans across all windows."""
        tokens = self._tokens(document)
        spans = [self._spans(tokens, reading) for reading in readings]
        first, last, scores = (np.concatenate(column) for column in zip(*spans, strict=True))
        return distinct(self._repaired(document, tokens.starts[first], tokens.ends[last], scores), self.settings.top_n)

    def _spans(self, tokens: Tokens, reading: Reading) -> tuple[Ints, Ints, Floats]:
        words = tokens.words[reading.tokens.start : reading.tokens.stop]
        index = np.arange(len(words))
        stop = np.minimum(
            np.searchsorted(words, words + self.settings.span_words), index + longest_span(self.settings.room)
        )
        scores = reading.starts[:, None] + reading.ends  # [start, end]
        first, last = np.nonzero((index >= index[:, None]) & (index < stop[:, None]) & np.isfinite(scores))
        return first + reading.tokens.start, last + reading.tokens.start, scores[first, last]

    def _repaired(self, document: Document, starts: Ints, ends: Ints, scores: Floats) -> Iterator[Candidate]:
        """Candidates from best to worst. They are sorted in growing slices, since few are ever asked for."""
        count, ceiling = 2048, np.inf
        while ceiling > scores.min():
            floor = np.partition(scores, -count)[-count] if count < len(scores) else scores.min()
            chosen = np.flatnonzero((scores >= floor) & (scores < ceiling))
            chosen = chosen[np.argsort(-scores[chosen], kind="stable")]
            left, right = repair(
                document, starts[chosen], ends[chosen], expand=self.settings.expand, nearest=self.settings.nearest
            )
            for at in np.sort(np.unique(left * (len(document.text) + 1) + right, return_index=True)[1]):
                yield Candidate(Span(document, int(left[at]), int(right[at])), float(scores[chosen[at]]))
            count, ceiling = count * 8, floor
