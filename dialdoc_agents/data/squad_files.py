"""Reads SQuAD- and QuAC-style files as dialogues."""

from pathlib import Path
from typing import Any

from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import expecting, read_json
from dialdoc_agents.data.dialogue import Dialogue, Target, Utterance
from dialdoc_agents.documents.document import Document, Span
from dialdoc_agents.documents.segment import split_units

_NO_ANSWER = "CANNOTANSWER"


def read_squad(path: Path) -> list[list[Dialogue]]:
    """The dialogues about each paragraph. A question with no answer stays in the history, but is not an example."""
    content = read_json(path)
    with expecting(path, "a SQuAD- or QuAC-style file"):
        paragraphs = [paragraph for article in content["data"] for paragraph in article["paragraphs"]]
        found = [dialogues for number, raw in enumerate(paragraphs) if (dialogues := _paragraph(str(number), raw))]
        require(found, "it has no question with an answer.")
    return found


def _paragraph(name: str, raw: dict[str, Any]) -> list[Dialogue]:
    document = Document.from_units(name, split_units(raw["context"].removesuffix(_NO_ANSWER)), "qa")
    conversational = any("followup" in question or "orig_answer" in question for question in raw["qas"])
    groups = [raw["qas"]] if conversational else [[question] for question in raw["qas"]]
    dialogues = (_dialogue(f"{name}.{number}", document, group) for number, group in enumerate(groups))
    return [dialogue for dialogue in dialogues if dialogue.targets]


def _dialogue(name: str, document: Document, questions: list[dict[str, Any]]) -> Dialogue:
    turns: list[Utterance] = []
    targets = []
    for question in questions:
        answer = question.get("orig_answer") or next(iter(question["answers"]), None)
        reply = "I don't know."
        if answer and answer["text"] != _NO_ANSWER:
            span = Span(document, answer["answer_start"], answer["answer_start"] + len(answer["text"]))
            require(
                span.text == answer["text"],
                f"the answer to {question['question']!r} is {answer['text']!r}, but its offset gives {span.text!r}.",
            )
            targets.append(Target(f"{name}_{len(turns)}", len(turns), span))
            reply = answer.get("input_text", answer["text"])
        turns += [Utterance("user", question["question"]), Utterance("agent", reply)]
    return Dialogue(name, document, tuple(turns), tuple(targets))
