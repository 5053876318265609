"""Runs a model over a split, for a submission file."""

from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from dialdoc_agents.chat.assistant import Assistant
from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import check_writable
from dialdoc_agents.data.dialogue import Example
from dialdoc_agents.data.scores.estimates import bleu_estimate, span_estimates
from dialdoc_agents.data.scores.intervals import Estimate
from dialdoc_agents.data.scores.submission import Submission
from dialdoc_agents.models.batching import batches
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.zoo.catalogue import locate


def write_submission(model: str, examples: Sequence[Example], path: Path, *, subtask: int) -> dict[str, Estimate]:
    """Returns the scores, if the examples are labelled."""
    require(not path.is_dir(), f"{path} is a folder. Name the JSON file to write.")
    check_writable(path)
    queries = batches([example.query for example in examples])
    if subtask == 1:
        extractor = load_extractor(locate(model), Hardware.detect())
        texts = spans = [best.span.text for batch in tqdm(queries, disable=None) for best, *_ in extractor.rank(batch)]
    else:
        assistant = Assistant.load(model)
        replies = [reply for batch in tqdm(queries, disable=None) for reply in assistant.reply(batch)]
        spans, texts = [reply.span.text for reply in replies], [reply.text for reply in replies]
    Submission(subtask, {example.id: text for example, text in zip(examples, texts, strict=True)}).write(path)
    if not all(example.span for example in examples):
        return {}
    scores = span_estimates(examples, spans)
    if subtask == 2:
        scores["sacreBLEU"] = bleu_estimate(examples, texts)
        scores["sacreBLEU, span copied"] = bleu_estimate(examples, spans)
    return scores
