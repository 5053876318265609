"""Runs a model over a split: for a submission file, or for the spans that another model starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from tqdm import tqdm

from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import check_output, check_writable
from dialdoc_agents.data.dialogue import Example, Query
from dialdoc_agents.data.fingerprints import is_seen, read_fingerprints
from dialdoc_agents.data.scores.estimates import bleu_estimate, span_estimates
from dialdoc_agents.data.scores.intervals import Estimate
from dialdoc_agents.data.scores.submission import Submission
from dialdoc_agents.documents.document import Span
from dialdoc_agents.models.batching import batches
from dialdoc_agents.models.candidates import Extractor
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.models.manifest import MANIFEST_FILE, model_files, part_of
from dialdoc_agents.zoo.catalogue import locate


@dataclass(frozen=True)
class Scores:
    estimates: dict[str, Estimate] = field(default_factory=dict)  # none for unlabelled turns
    seen: int = 0  # turns that the model was trained on


def write_submission(
    model: str, examples: Sequence[Example], path: Path, *, subtask: int, score_seen: bool = False
) -> Scores:
    """The file has every turn. The scores leave out those that the model was trained on, unless `score_seen`."""
    require(not path.is_dir(), f"{path} is a folder. Name the JSON file to write.")
    check_output(path, Path(model), *model_files(folder := locate(model)))
    check_writable(path)
    queries = batches([example.query for example in examples])
    if subtask == 1:
        extractor = load_extractor(folder, Hardware.detect())
        texts = spans = [best.span.text for batch in tqdm(queries, disable=None) for best, *_ in extractor.rank(batch)]
    else:
        assistant = Assistant.load(model)
        replies = [reply for batch in tqdm(queries, disable=None) for reply in assistant.reply(batch)]
        spans, texts = [reply.span.text for reply in replies], [reply.text for reply in replies]
    Submission(subtask, {example.id: text for example, text in zip(examples, texts, strict=True)}).write(path)
    fingerprints = read_fingerprints(folder)
    seen = [is_seen(example, fingerprints) for example in examples]
    kept = [at for at in range(len(examples)) if score_seen or not seen[at]]
    if not kept or not all(example.span for example in examples):
        return Scores(seen=sum(seen))
    examples, spans, texts = [examples[at] for at in kept], [spans[at] for at in kept], [texts[at] for at in kept]
    estimates = span_estimates(examples, spans)
    if subtask == 2:
        estimates["sacreBLEU"] = bleu_estimate(examples, texts)
        estimates["sacreBLEU, span copied"] = bleu_estimate(examples, spans)
    return Scores(estimates, sum(seen))


class SpanChooser:
    """A model's best span for a query, remembered for later passes over the data."""

    def __init__(self, folder: Path, cuda: bool) -> None:
        self.folder, self._cuda = folder, cuda
        self._known: dict[int, tuple[int, int]] = {}  # by hash, so that augmented documents aren't kept

    @staticmethod
    def of(model: str, *, cuda: bool) -> SpanChooser:
        """One for all the teachers of a run."""
        folder = part_of(locate(model), "extractor").resolve()
        return _chooser(folder, cuda, (folder / MANIFEST_FILE).stat().st_mtime_ns)

    @cached_property
    def _extractor(self) -> Extractor:
        return load_extractor(self.folder, Hardware.detect(cuda=self._cuda))

    def __call__(self, query: Query) -> Span:
        if hash(query) not in self._known:
            best = self._extractor.rank([query])[0][0].span
            self._known[hash(query)] = best.start, best.end
        return Span(query.document, *self._known[hash(query)])


@lru_cache(maxsize=1)
def _chooser(folder: Path, cuda: bool, _written: int) -> SpanChooser:
    return SpanChooser(folder, cuda)
