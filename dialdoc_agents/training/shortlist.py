"""Fits the focused reader's shortlist, before its encoder is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Example, examples_of
from dialdoc_agents.data.fingerprints import digest_of_examples
from dialdoc_agents.models.focused.features import Runs
from dialdoc_agents.models.focused.matching import MAX_RUN
from dialdoc_agents.models.focused.perceptron import Perceptron, squashed
from dialdoc_agents.models.focused.precedents import Precedents
from dialdoc_agents.models.focused.reader import FocusedReader
from dialdoc_agents.models.focused.shortlist import FOLDS, Shortlist, as_stored, describe_turn, fold_of, soft_targets
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.training import ranks
from dialdoc_agents.training.flows.walk import generate
from dialdoc_agents.training.tagger import fit_taggers

_ENOUGH_TO_REFIT = 2000  # with fewer training turns than this, a trained model's ranker is better than a new one
MAX_EXAMPLES = 20_000  # fitting holds about 250 kB for each
_TURNS_A_FLOW = 10  # real turns for each generated dialogue, of about six turns, that the ranker also learns from
# The encoder remembers its training turns, and there meets rankers that saw less, so it trusts itself too much.
_SHARE_IN_USE = 1 / 3
_ALL = (None, *range(FOLDS))
_FAR_RUNS = 60  # sampled for each example, beside all the runs near its gold span
_PARTIAL_CREDIT = 0.1
_WIDTH, _EPOCHS, _BATCH, _LEAST_STEPS = 256, 10, 16, 40
_LEARNING_RATE, _WEIGHT_DECAY, _FEATURE_DROPOUT = 2e-3, 0.3, 0.15


def prepare(learner: Learner, examples: Sequence[Example], folder: Path, seed: int = 0) -> None:
    """Fit, once and before the first step, whatever needs the whole training set. `folder` is the model's."""
    if not isinstance(learner, FocusedReader):
        return
    learner.note_usual(examples)
    if learner.trained_folder() and len(examples) < _ENOUGH_TO_REFIT:
        shortlist = Shortlist(learner.shortlist.models, learner.shortlist.precedents.with_examples(examples))
    else:
        shortlist = _fit_once(examples, folder.with_name(f"{folder.name}.shortlist"), seed)
        learner.head.shortlist_share.fill_(_SHARE_IN_USE)
    shortlist.training_precedents = shortlist.precedents.to_learn_from(examples)
    learner.shortlist = shortlist


def _fit_once(examples: Sequence[Example], path: Path, seed: int) -> Shortlist:
    """The ranks share the work, and `path` keeps it for a resumed run."""
    require(examples, "Generated dialogues alone can't train a new model. Add real ones, or --init-model.")
    fingerprint = int(digest_of_examples(examples)[:12], 16) + seed
    stored = Shortlist.read(path) if ranks.rank() == 0 and path.exists() else None
    models = ranks.gather(
        stored.models if stored and stored.ranker.tagger and stored.fingerprint == fingerprint else []
    )[0]
    precedents = Precedents().with_examples(examples)
    if not models:
        mine = _ALL[ranks.rank() :: ranks.size()]
        shares = ranks.gather_after_long_work(lambda: fit_shortlist(examples, mine, seed).models if mine else [])
        models = [shares[at % ranks.size()][at // ranks.size()] for at in range(len(_ALL))]
        if ranks.rank() == 0:
            Shortlist(models, precedents, fingerprint).write(path, with_folds=True)
    return Shortlist(models, precedents)


def fit_shortlist(examples: Sequence[Example], folds: Sequence[int | None] = _ALL, seed: int = 0) -> Shortlist:
    """A ranker for each of `folds`, fitted without that fold's documents."""
    rng = np.random.default_rng(seed)
    taggers, precedents = fit_taggers(examples), Precedents().with_examples(examples)
    real = [examples[index] for index in np.sort(rng.permutation(len(examples))[:MAX_EXAMPLES])]
    documents = list(dict.fromkeys(example.query.document for example in real))
    generated = examples_of(generate(documents, taggers[None], len(real) // _TURNS_A_FLOW, seed))
    lists, shown = [], precedents.to_learn_from(examples)
    for example in tqdm(real + generated, "Describing turns", disable=None):
        runs, _ = describe_turn(example.query, taggers[fold_of(example.query.document)], shown, example)
        lists.append(_sample_runs(example, runs, rng))
    lists = [entry for entry in lists if entry.targets.any()]
    require(lists, "No training turn has a gold span that the shortlist could learn from.")
    models = []
    for held_out in tqdm(folds, "Fitting the shortlist", disable=None):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            perceptron = _fit([entry for entry in lists if entry.fold != held_out] or lists)
        models.append(as_stored(perceptron, list(runs.features), taggers[held_out]))
    return Shortlist(models, precedents)


@dataclass(frozen=True)
class _List:
    features: Tensor  # [runs, features]
    targets: Tensor  # [runs]
    log_weights: Tensor  # how many runs each sampled one stands for
    fold: int


def _sample_runs(example: Example, runs: Runs, rng: np.random.Generator) -> _List:
    first, last = example.gold.units
    chance = np.where(np.abs(runs.first - first) <= 4, 1, min(1, _FAR_RUNS / len(runs.first)))
    kept = rng.random(len(chance)) < chance
    gold = first, min(last, first + MAX_RUN - 1)
    targets = soft_targets(runs.first[kept], runs.last[kept], gold, _PARTIAL_CREDIT)
    arrays = squashed(runs.matrix(list(runs.features))[kept]), targets, -np.log(chance[kept])
    features, wanted, log_weights = (torch.tensor(array, dtype=torch.float32) for array in arrays)
    return _List(features, wanted, log_weights, fold_of(example.query.document))


def _fit(lists: list[_List]) -> Perceptron:
    """By cross-entropy over each turn's runs, so that the scores are log-probabilities."""
    spread, mean = torch.std_mean(
        torch.cat([entry.features for entry in lists[:: 1 + len(lists) // 500]]), 0, correction=0
    )
    unit_scale = (spread > 0) / (spread + 0.05)  # a feature that never varied must not count when it does
    hidden, output = nn.Linear(len(mean), _WIDTH), nn.Linear(_WIDTH, 1, bias=False)
    optimizer = torch.optim.AdamW([*hidden.parameters(), output.weight], weight_decay=_WEIGHT_DECAY)
    steps = max(_LEAST_STEPS, _EPOCHS * len(lists) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, steps, pct_start=0.1)
    passes = (torch.randperm(count).split(_BATCH) for count in repeat(len(lists)))
    for batch in islice(chain.from_iterable(passes), steps):
        features, targets, log_weights = (
            nn.utils.rnn.pad_sequence([getattr(lists[index], name) for index in batch], True, filler)
            for name, filler in (("features", 0), ("targets", 0), ("log_weights", -1e4))
        )
        scale = nn.functional.dropout(torch.ones(len(batch), 1, len(mean)), _FEATURE_DROPOUT) * unit_scale
        scores = output(hidden(features.sub_(mean).mul_(scale)).relu())[..., 0] + log_weights
        optimizer.zero_grad()
        nn.functional.cross_entropy(scores, targets).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        weights = (hidden.weight * unit_scale).T
        return Perceptron(weights.numpy(), (hidden.bias - mean @ weights).numpy(), output.weight[0].numpy().copy())
