"""Time for whole turns: replies against plain `generate`, the benchmark's turn, and a chat on small and large inputs.

    python projects/benchmarks/turns.py --data DOC2DIAL [MODEL ...]

Run it on an otherwise idle machine.
"""

import argparse
import io
import random
import resource
import tempfile
import time
from collections.abc import Sequence
from html import escape
from itertools import cycle
from pathlib import Path

import torch
from fastapi.testclient import TestClient
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate
from speed import seconds

from dialdoc_agents import Assistant, Document
from dialdoc_agents.chat.library import Library
from dialdoc_agents.corpus.dialogue import Example, examples_of
from dialdoc_agents.corpus.doc2dial import Doc2Dial
from dialdoc_agents.corpus.tidy import tidy
from dialdoc_agents.files.documents import read_documents
from dialdoc_agents.response.decoding import decode
from dialdoc_agents.web.app import create_app


def as_pdf(documents: Sequence[Document], pages: int) -> bytes:
    """Each page holds the start of one document."""
    styles, story = getSampleStyleSheet(), []
    for document, _ in zip(cycle(documents), range(pages), strict=False):
        story += [Paragraph(escape(document.id[:60]), styles["Heading2"])]
        story += [Paragraph(escape(tidy(document.text)[:3500]), styles["BodyText"]), PageBreak()]
    SimpleDocTemplate(file := io.BytesIO()).build(story)
    return file.getvalue()


def replies(assistant: Assistant, examples: list[Example]) -> None:
    responder = assistant.responder

    def generate(batch: Sequence[Example]) -> None:
        ids = responder.prompt(batch[0].query, batch[0].gold).ids
        responder.transformer.generate(torch.tensor([ids], device=responder.hardware.device), max_new_tokens=128)

    @torch.no_grad()
    def decode_drafted(batch: Sequence[Example]) -> None:
        prompt = responder.prompt(batch[0].query, batch[0].gold)
        decode(responder.transformer, prompt.ids, prompt.draft, limit=128)

    plain = seconds(generate, examples)
    drafted = seconds(decode_drafted, examples)
    print(f"  a reply: {drafted:.3f} s; plain generate: {plain:.3f} s ({plain / drafted:.1f} times as long)")
    assistant.extractor.rank(queries := [example.query for example in examples])
    print(f"  a Doc2Dial turn, span and reply: {seconds(assistant.reply, queries):.3f} s")


def chat(assistant: Assistant, name: str, path: Path, questions: list[str]) -> None:
    start = time.perf_counter()
    library = Library(read_documents(path))
    assistant.finder.prepare(library)
    loading, conversation = time.perf_counter() - start, assistant.conversation(library)
    answers = []
    turn = seconds(lambda batch: answers.append(conversation.ask(batch[0])), questions)
    client = TestClient(create_app({"model": assistant}, library), "http://localhost")
    at = f"/api/conversations/{client.post('/api/conversations').json()['id']}/turns"
    again = seconds(lambda batch: client.post(at, json={"text": batch[0]}).raise_for_status(), questions)
    answered = sum(answer.span is not None for answer in answers)
    print(
        f"  {name}: loading {loading:.1f} s; a turn {turn:.3f} s ({answered} of {len(answers)} answered)"
        f"; again through the API {again:.3f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=["zoo:dialdoc/fast/model", "zoo:dialdoc/base/model"])
    parser.add_argument("--data", required=True)
    args = parser.parse_args()
    data = Doc2Dial(args.data)
    dialogues = data.dialogues("validation")
    examples = random.Random(0).sample(examples_of(dialogues), 48)
    openers = [dialogue.turns[0].text for dialogue in random.Random(0).sample(dialogues, 24)]
    handbook = Path(__file__).parents[1] / "handbooks/gym.md"
    rows = [line.split(",") for line in handbook.with_name("held_out.csv").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        (pdf := Path(scratch, "book.pdf")).write_bytes(as_pdf(data.documents, 500))
        (folder := Path(scratch, "folder")).mkdir()
        for number, document in enumerate(data.documents):
            (folder / f"{number}.txt").write_text(document.text, encoding="utf-8")
        for model in args.models:
            print(model)
            assistant = Assistant.load(model)
            replies(assistant, examples)
            chat(assistant, "one page", handbook, [row[3] for row in rows if row[1:3] == ["direct", handbook.name]])
            chat(assistant, "a 500-page PDF", pdf, openers)
            chat(assistant, f"a folder of {len(data.documents)}", folder, openers)
            print(f"  peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
