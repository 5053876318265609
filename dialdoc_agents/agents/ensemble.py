"""`-m dialdoc/ensemble`: training it means choosing the members' weights on the validation split."""

from functools import cached_property
from pathlib import Path
from typing import Any

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.utils import logging
from tqdm import tqdm

from dialdoc_agents.agents.base import DialdocAgent, span_fields
from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import check_writable
from dialdoc_agents.data.dialogue import Example, Query
from dialdoc_agents.data.fingerprints import digest_of_examples
from dialdoc_agents.data.scores.squad import METRICS
from dialdoc_agents.models.batching import batches
from dialdoc_agents.models.candidates import Extractor, Ranking
from dialdoc_agents.models.ensemble import RULES, Ballot, best_mixture, try_mixtures
from dialdoc_agents.models.folders import load_extractor, save_ensemble
from dialdoc_agents.models.manifest import part_of
from dialdoc_agents.training.record import Record, as_options, digest_of_model, writing_model
from dialdoc_agents.zoo.catalogue import locate

# After training, ParlAI makes a new agent and evaluates it on the validation split. This hands it the answers.
_just_fitted: dict[Path, dict[Query, Ranking]] = {}


class EnsembleAgent(DialdocAgent):
    kind = "ensemble"
    label_types = ("span", "reply", None)
    learns_from = ("span", None)

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        group = parser.add_argument_group("Ensemble")
        group.add_argument("--members", nargs="+", help="two or more trained extractors; p is the first one's weight")
        group.add_argument(
            "--rule",
            choices=["best", *RULES],
            default="best",
            help="mix by the paper's rank weights, by log-probabilities, or by whichever validates best",
        )
        parser.set_defaults(max_train_steps=1, validation_metric="em")
        return parser

    def set_up(self) -> None:
        self._known = _just_fitted.pop(self.model_folder, {})

    @cached_property
    def extractor(self) -> Extractor:
        return load_extractor(self.model_folder, self.hardware)

    def learn(self, examples: list[Example]) -> None:
        if self.model_folder in _just_fitted:
            return
        metric, names = self.opt["validation_metric"], self.opt.get("members") or []
        require(metric in METRICS, f"--validation-metric must be em or f1 for an ensemble, not {metric!r}.")
        require(len(names) >= 2, "An ensemble needs two or more trained extractors: --members FIRST SECOND")
        check_writable(self.model_folder)
        members = [part_of(locate(name), "extractor") for name in names]
        validation = self.read_split("valid").examples
        require(validation, "An ensemble is fitted on the validation split, and this data has none.")
        record = Record(
            as_options({"rule": self.opt["rule"], "validation_metric": metric})
            | {"members": list(map(digest_of_model, members)), "validation data": digest_of_examples(validation)}
        )
        if record.is_stored_in(self.model_folder):
            logging.warning(f"This ensemble has already been fitted, so {self.model_folder} is only scored.")
            _just_fitted[self.model_folder] = {}
            return
        queries = [example.query for example in validation]
        rankings = [self._run(member, queries) for member in members]

        rules = RULES if self.opt["rule"] == "best" else [self.opt["rule"]]
        table = try_mixtures(rankings, [example.gold.text for example in validation], rules)
        best = best_mixture(table, metric)
        rows = [
            f"{mixture.rule:7} {' '.join(f'{weight:.1f}' for weight in mixture.weights)}  "
            f"EM {100 * scores['em']:.2f}  F1 {100 * scores['f1']:.2f}{'  <- chosen' if mixture == best else ''}"
            for mixture, scores in table.items()
        ]
        logging.report("\n".join([f"Rule, weights (p first) and scores on {len(queries)} validation turns:", *rows]))
        with writing_model(self.model_folder, record) as draft:
            save_ensemble(draft, members, table, metric)
        self.save_options()
        _just_fitted[self.model_folder] = {
            query: Ballot(lists).ranking(best, max(map(len, lists)))
            for query, *lists in zip(queries, *rankings, strict=True)
        }

    def _run(self, member: Path, queries: list[Query]) -> list[Ranking]:
        extractor = load_extractor(member, self.hardware)
        return [ranking for batch in tqdm(batches(queries), str(member)) for ranking in extractor.rank(batch)]

    def answer(self, examples: list[Example]) -> list[dict[str, Any]]:
        queries = [example.query for example in examples]
        if all(query in self._known for query in queries):
            return [span_fields(self._known[query]) for query in queries]
        return [span_fields(ranking) for ranking in self.extractor.rank(queries)]
