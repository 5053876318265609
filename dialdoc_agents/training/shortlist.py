"""Fits the focused reader's shortlist, before its encoder is trained."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from dialdoc_agents.common.errors import DialdocError, require
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.fingerprints import digest_of_examples
from dialdoc_agents.models.focused.features import describe
from dialdoc_agents.models.focused.layout import Floats
from dialdoc_agents.models.focused.matching import MAX_RUN
from dialdoc_agents.models.focused.reader import FocusedReader
from dialdoc_agents.models.focused.shortlist import FOLDS, Shortlist, fold_of, soft_targets
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.training import ranks

_ENOUGH_TO_REFIT = 2000  # with fewer training turns than this, a trained model's shortlist is better than a new one
MAX_EXAMPLES = 20_000  # fitting holds about 150 kB for each
_ALL = (None, *range(FOLDS))
_FAR_RUNS = 100  # sampled for each example, beside all the runs near its gold span
_PARTIAL_CREDIT = 0.1
_MAX_TREES = 600
_PARAMETERS = {
    "learning_rate": 0.08,
    "num_leaves": 31,
    "feature_fraction": 0.2,
    "max_bin": 63,
    "min_data_in_leaf": 50,
    "lambda_l2": 10,
    "force_col_wise": True,
    "deterministic": True,
    "feature_pre_filter": False,
    "verbose": -1,
}


def prepare(learner: Learner, examples: Sequence[Example], folder: Path) -> None:
    """Fit, once and before the first step, whatever needs the whole training set. `folder` is the model's."""
    if not isinstance(learner, FocusedReader):
        return
    learner.note_usual(examples)
    if learner.trained_folder() and len(examples) < _ENOUGH_TO_REFIT:
        return
    path, fingerprint = folder.with_name(f"{folder.name}.shortlist"), int(digest_of_examples(examples)[:12], 16)
    stored = Shortlist.read(path) if ranks.rank() == 0 and path.exists() else None
    models = ranks.gather(stored.models if stored and stored.fingerprint == fingerprint else [])[0]
    if not models:
        mine = _ALL[ranks.rank() :: ranks.size()]
        shares = ranks.gather_after_long_work(
            lambda: fit_shortlist(examples, mine, threads=_threads()).models if mine else []
        )
        models = [shares[at % ranks.size()][at // ranks.size()] for at in range(len(_ALL))]
        if ranks.rank() == 0:
            Shortlist(models, fingerprint).write(path, with_folds=True)
    learner.shortlist = Shortlist(models)


def _threads() -> int:
    """On macOS, LightGBM and torch each bring an OpenMP, and starting threads in the second is reported to crash."""
    return 1 if sys.platform == "darwin" else torch.get_num_threads()


def fit_shortlist(examples: Sequence[Example], folds: Sequence[int | None] = _ALL, *, threads: int = 1) -> Shortlist:
    """A set of trees for each of `folds`, fitted without that fold's dialogues."""
    try:
        import lightgbm
    except OSError as error:
        raise DialdocError(
            f"LightGBM can't start: {error}. It needs OpenMP: `brew install libomp` on macOS, or libgomp1 on Debian."
        ) from error
    rng = np.random.default_rng(0)
    chosen = [examples[index] for index in np.sort(rng.permutation(len(examples))[:MAX_EXAMPLES])]
    lists = [_sample_runs(example, rng) for example in tqdm(chosen, "Describing turns", disable=None)]
    lists = [entry for entry in lists if entry.targets.any()]
    require(lists, "No training turn has a gold span that the shortlist could learn from.")
    parameters = _PARAMETERS | {"num_threads": threads}
    data = lightgbm.Dataset([entry.features for entry in lists], params=parameters).construct()
    owner = np.repeat(np.arange(len(lists)), [len(entry.targets) for entry in lists])
    models = []
    for held_out in tqdm(folds, "Fitting the shortlist", disable=None):
        kept = [index for index, entry in enumerate(lists) if entry.fold != held_out] or list(range(len(lists)))
        rows = data.subset(np.flatnonzero(np.isin(owner, kept)).tolist())
        objective = _SoftmaxOverRuns([lists[index] for index in kept])
        trees = min(_MAX_TREES, 20 + len(kept) // 4)
        models.append(lightgbm.train(parameters | {"objective": objective}, rows, trees).model_to_string())
    return Shortlist(models)


@dataclass(frozen=True)
class _List:
    features: Floats
    targets: Floats
    log_weights: Floats  # how many runs each sampled one stands for
    fold: int


def _sample_runs(example: Example, rng: np.random.Generator) -> _List:
    runs, (first, last) = describe(example.query), example.gold.units
    chance = np.where(np.abs(runs.first - first) <= 4, 1, min(1, _FAR_RUNS / len(runs.first)))
    kept = rng.random(len(chance)) < chance
    gold = first, min(last, first + MAX_RUN - 1)
    targets = soft_targets(runs.first[kept], runs.last[kept], gold, _PARTIAL_CREDIT)
    return _List(runs.features[kept], targets, -np.log(chance[kept]), fold_of(example))


class _SoftmaxOverRuns:
    """Cross-entropy over each turn's runs. Unlike LightGBM's ranking losses, it gives true log-probabilities."""

    def __init__(self, lists: list[_List]) -> None:
        self._sizes = np.array([len(entry.targets) for entry in lists])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._targets = np.concatenate([entry.targets for entry in lists])
        self._log_weights = np.concatenate([entry.log_weights for entry in lists])

    def __call__(self, scores: Floats, _data: object) -> tuple[Floats, Floats]:
        scores = scores + self._log_weights
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, self._starts), self._sizes))
        chance = odds / np.repeat(np.add.reduceat(odds, self._starts), self._sizes)
        return chance - self._targets, chance * (1 - chance) + 1e-6
