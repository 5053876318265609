"""Ranks every short run of units in a few milliseconds, so that the encoder needs to read only the best."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.common.storage import expecting, read_versioned, write_versioned
from dialdoc_agents.data.dialogue import Example, Query
from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.candidates import log_softmax
from dialdoc_agents.models.focused.features import Runs, describe
from dialdoc_agents.models.focused.layout import Floats, Ints
from dialdoc_agents.models.focused.moves import HINTS, describe_moves, hints
from dialdoc_agents.models.focused.perceptron import Perceptron
from dialdoc_agents.models.focused.precedents import Precedents
from dialdoc_agents.models.focused.tags import Linear, Tagger
from dialdoc_agents.models.focused.traces import Traces
from dialdoc_agents.models.focused.trees import Trees

FOLDS = 4
SHORTLIST_FILE = "shortlist.json"
_FORGETS_EVERY = 3  # one training dialogue in this many gets no precedents, as a new document gets none


@dataclass(frozen=True)
class Scored:
    runs: Runs
    scores: Floats  # [runs], log-probabilities
    hints: Floats  # [units, HINTS]


def soft_targets(first: Ints, last: Ints, gold: tuple[int, int], partial_credit: float) -> Floats:
    """Most of the mass goes to the run closest to the gold units, the rest by overlap. Zero if none overlaps."""
    shared = (np.minimum(last, gold[1]) - np.maximum(first, gold[0]) + 1).clip(min=0)
    overlap = shared / (np.maximum(last, gold[1]) - np.minimum(first, gold[0]) + 1)
    if not overlap.any():
        return np.zeros(len(first), np.float32)
    targets = partial_credit * overlap / overlap.sum()
    targets[overlap.argmax()] += 1 - partial_credit
    return np.asarray(targets, np.float32)


def fold_of(document: Document) -> int:
    """Doc2Dial has several cuts of one page, as "Title#1_0" and "Title#2_0". They share a fold."""
    return zlib.crc32(document.id.partition("#")[0].encode(errors="replace")) % FOLDS


def describe_turn(
    query: Query, tagger: Tagger | None, precedents: Precedents, training_on: Example | None = None
) -> tuple[Runs, Floats]:
    """The runs with all their features, and the hints."""
    traces = Traces.of(query)
    runs = describe(query, traces)
    if tagger is None:
        return runs, np.zeros((len(query.document), HINTS), np.float32)
    if training_on and zlib.crc32(training_on.dialogue_id.encode(errors="replace")) % _FORGETS_EVERY == 0:
        precedents = Precedents()
    counts = precedents.counts(query.document, without=training_on)
    features = runs.features | describe_moves(query, traces, runs, tagger, counts)
    return replace(runs, features=features), hints(tagger.units(query.document), counts)


@dataclass(frozen=True)
class Ranker:
    """What is fitted. A shortlist stored as LightGBM's trees names no features and has no tagger."""

    model: Perceptron | Trees
    features: Sequence[str] = ()
    tagger: Tagger | None = None

    @classmethod
    def of(cls, stored: Any) -> Ranker:
        if isinstance(stored, str):
            return cls(Trees(stored))
        tagger = Tagger(*(Linear(**_unpacked(stored[name])) for name in ("units", "turns")))
        return cls(Perceptron(**_unpacked(stored["perceptron"])), stored["features"], tagger)


def as_stored(model: Perceptron, features: Sequence[str], tagger: Tagger) -> dict[str, Any]:
    parts = {"perceptron": model, **tagger.linears}
    return {"features": list(features), **{name: _packed(vars(part)) for name, part in parts.items()}}


class Shortlist:
    """A ranker and, during training, one more for each fold that has never seen that fold's documents.

    The encoder learns how far to trust the shortlist, so it must be trained on scores as fallible as later ones.
    """

    def __init__(self, models: Sequence[Any], precedents: Precedents, fingerprint: int = 0) -> None:
        self.models, self.precedents, self.fingerprint = list(models), precedents, fingerprint
        self.ranker, *self._folds = map(Ranker.of, models)
        self.training_precedents = precedents

    def score(self, query: Query, *, training_on: Example | None = None) -> Scored:
        ranker = self._folds[fold_of(query.document)] if training_on and self._folds else self.ranker
        precedents = self.training_precedents if training_on else self.precedents
        runs, unit_hints = describe_turn(query, ranker.tagger, precedents, training_on)
        try:
            features = runs.matrix(ranker.features or list(runs.features))
        except KeyError as error:
            raise DialdocError(f"This model needs the feature {error}, which this dialdoc lacks. Upgrade.") from error
        return Scored(runs, log_softmax(ranker.model.predict(features)).astype(np.float32), unit_hints)

    def write(self, path: Path, *, with_folds: bool = False) -> None:
        content = {"fingerprint": self.fingerprint, "models": self.models[: None if with_folds else 1]}
        write_versioned(path, content | {"precedents": _packed({"table": self.precedents.table})})

    @classmethod
    def read(cls, path: Path) -> Shortlist:
        content = read_versioned(path)
        with expecting(path, "a shortlist"):
            precedents = Precedents(**_unpacked(content["precedents"])) if "precedents" in content else Precedents()
            return cls(content["models"], precedents, content["fingerprint"])


def _packed(arrays: dict[str, np.ndarray]) -> str:
    return base64.b64encode(save({name: np.ascontiguousarray(array) for name, array in arrays.items()})).decode()


def _unpacked(text: str) -> dict[str, Any]:
    try:
        return load(base64.b64decode(text))
    except SafetensorError as error:
        raise ValueError(error) from error
