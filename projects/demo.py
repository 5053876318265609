"""A short conversation about the bundled handbook, and then the zoo's ensemble as it chooses a span."""

import math
from textwrap import shorten

from dialdoc_agents import Assistant, Document
from dialdoc_agents.data.dialogue import Query, examples_of
from dialdoc_agents.data.doc2dial import SAMPLE, Doc2Dial
from dialdoc_agents.models.candidates import Ranking
from dialdoc_agents.models.ensemble import Ensemble

QUESTIONS = (
    "Hello",
    "How many vacation days do I get?",
    "Can I carry them over?",
    "What should I do if my laptop is stolen?",
    "What is the capital of Peru?",
    "Thanks!",
)
MEMBERS = ("RoBERTa", "MiniLM")


def show(title: str, ranking: Ranking) -> None:
    print(f"  {title}")
    for candidate in ranking[:3]:
        print(f"    {math.exp(candidate.score):4.0%}  {shorten(candidate.span.text, 100)}")


def show_choice(assistant: Assistant, ensemble: Ensemble, query: Query) -> None:
    print("", *(f"{turn.role}: {turn.text}" for turn in query.history[-3:]), sep="\n")
    for name, member, weight in zip(MEMBERS, ensemble.members, ensemble.mixture.weights, strict=True):
        show(f"{name}, with weight {weight}", member.rank([query])[0])
    show(f"Together, by their {ensemble.mixture.rule}", ensemble.rank([query])[0])
    print(f"agent: {assistant.reply([query])[0].text}")


if __name__ == "__main__":
    assistant = Assistant.load("zoo:dialdoc/ensemble/model")
    conversation = assistant.conversation(Document.read(SAMPLE / "handbook.md"))
    for question in QUESTIONS:
        print(f"\nYou: {question}\nAssistant: {conversation.ask(question)}")
    assert isinstance(assistant.extractor, Ensemble)
    print("\nHow the ensemble chooses a span, on turns of the bundled sample:")
    for example in examples_of(Doc2Dial(SAMPLE).dialogues("validation"))[:3]:
        show_choice(assistant, assistant.extractor, example.query)
    print(f"\nGo on yourself: .venv/bin/dialdoc chat {SAMPLE / 'handbook.md'}")
