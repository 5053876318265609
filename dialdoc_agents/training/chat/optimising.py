"""Fits a `Scorer` or a `Phrasing` to examples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from dialdoc_agents.chat.scorer import Floats, Phrasing, Scorer, phrasing_of

_STEPS = 120
_FEWEST_COLLECTIONS = 5  # that must use a word twice, for a phrasing to know it


@dataclass(frozen=True)
class Shape:
    hidden: int
    decay: float


def _rounded(values: torch.Tensor | Floats) -> list[Any]:
    return np.asarray(values, np.float64).round(5).tolist()


def _fit(names: list[str], rows: Floats, shape: Shape, loss_of: Callable[[torch.Tensor], torch.Tensor]) -> Scorer:
    mean, spread = rows.mean(axis=0), np.maximum(rows.std(axis=0), 0.05)
    inputs = torch.from_numpy((rows - mean) / spread)
    random = torch.Generator().manual_seed(0)
    weights = torch.randn(len(names), 1 + shape.hidden, generator=random) * 0.3 / len(names) ** 0.5
    biases, outputs = torch.zeros(1 + shape.hidden), torch.randn(shape.hidden, generator=random) * 0.3
    optimiser = torch.optim.LBFGS(
        [each.requires_grad_() for each in (weights, biases, outputs)],
        max_iter=_STEPS,
        history_size=20,
        line_search_fn="strong_wolfe",
    )

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        sums = torch.addmm(biases, inputs, weights)
        size = weights[:, 0].square().sum() + weights[:, 1:].square().sum() + outputs.square().sum() / 4
        loss = loss_of(sums[:, 0] + sums[:, 1:].tanh() @ outputs) + shape.decay * size
        loss.backward()
        return loss

    optimiser.step(closure)
    raw = weights.detach().numpy() / spread[:, None]
    return Scorer(
        dict(zip(names, _rounded(raw), strict=True)),
        _rounded(biases.detach().numpy() - mean @ raw),
        _rounded(outputs.detach()),
    )


def fit_choice(
    names: list[str],
    lists: Sequence[Floats],
    worths: Sequence[Floats],
    weights: Floats,
    shape: Shape,
    *,
    any_will_do: bool,
) -> Scorer:
    """A softmax over each list. It learns to put its mass on worthy candidates, or else to spread it as they are."""
    sizes = torch.tensor([len(rows) for rows in lists])
    real = torch.arange(int(sizes.max())) < sizes[:, None]  # [lists, candidates]
    worth = torch.zeros(real.shape).masked_scatter(real, torch.from_numpy(np.concatenate(worths)).float())
    worth /= worth.sum(1, keepdim=True)
    share = torch.from_numpy(weights / weights.sum()).float()

    def loss_of(scores: torch.Tensor) -> torch.Tensor:
        chances = torch.full(real.shape, -1e4).masked_scatter(real, scores).log_softmax(1)
        return -share @ ((chances + (worth + 1e-30).log()).logsumexp(1) if any_will_do else (chances * worth).sum(1))

    return _fit(names, np.concatenate(lists), shape, loss_of)


def fit_verdict(names: list[str], rows: Floats, labels: Floats, weights: Floats, shape: Shape) -> Scorer:
    wanted, share = (torch.from_numpy(values).float() for values in (labels, weights / weights.sum()))
    loss = torch.nn.functional.binary_cross_entropy_with_logits
    return _fit(names, rows, shape, lambda scores: loss(scores, wanted, share, reduction="sum"))


def fit_phrasing(
    texts: Sequence[str], collections: Sequence[str], targets: Sequence[float], weights: Floats, *, logistic: bool
) -> Phrasing:
    marks, users = [phrasing_of(text) for text in texts], defaultdict[str, Counter[str]](Counter)
    for own, collection in zip(marks, collections, strict=True):
        for mark in own:
            users[mark][collection] += 1
    fewest = min(_FEWEST_COLLECTIONS, len(set(collections)))
    shared = {mark for mark, uses in users.items() if sum(count > 1 for count in uses.values()) >= fewest}
    vectoriser = DictVectorizer(sparse=False)
    rows = vectoriser.fit_transform([{mark: 1 for mark in own if mark in shared} for own in marks])
    model = LogisticRegression(alpha=2, max_iter=500) if logistic else Ridge(alpha=40)
    model.fit(rows, targets, weights / weights.mean())
    fitted = dict(zip(vectoriser.feature_names_, model.coef_.ravel(), strict=True))
    fitted[""] += np.ravel(model.intercept_)[0]
    return Phrasing({mark: round(float(weight), 3) for mark, weight in fitted.items() if abs(weight) >= 0.02})
