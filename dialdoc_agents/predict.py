"""Writes the shared task's submission files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dialdoc_agents.assistant import Assistant
from dialdoc_agents.batches import batches
from dialdoc_agents.corpus.dialogue import Example
from dialdoc_agents.errors import require
from dialdoc_agents.evaluation.intervals import Estimate
from dialdoc_agents.evaluation.scores import bleu_estimate, span_estimates
from dialdoc_agents.grounding.folders import load_extractor
from dialdoc_agents.storage import write_json
from dialdoc_agents.training.device import Hardware
from dialdoc_agents.zoo.catalogue import locate


def write_submission(model: str, examples: Sequence[Example], path: Path, *, subtask: int) -> dict[str, Estimate]:
    """Returns the scores, if the examples are labelled."""
    require(not path.is_dir(), f"{path} is a folder. Name the JSON file to write.")
    queries = batches([example.query for example in examples])
    entries: list[dict[str, Any]]
    if subtask == 1:
        extractor = load_extractor(locate(model), Hardware.detect())
        spans = [ranking[0].span.text for batch in tqdm(queries, disable=None) for ranking in extractor.rank(batch)]
        entries = [{"prediction_text": span, "no_answer_probability": 0.0} for span in spans]
    else:
        assistant = Assistant.load(model)
        replies = [reply for batch in tqdm(queries, disable=None) for reply in assistant.reply(batch)]
        spans, entries = [reply.span.text for reply in replies], [{"utterance": reply.text} for reply in replies]
    write_json(path, [{"id": example.id, **entry} for example, entry in zip(examples, entries, strict=True)])
    if not all(example.span for example in examples):
        return {}
    scores = span_estimates(examples, spans)
    if subtask == 2:
        scores["sacreBLEU"] = bleu_estimate(examples, [reply.text for reply in replies])
        scores["sacreBLEU, span copied"] = bleu_estimate(examples, spans)
    return scores
