"""A short conversation about the bundled handbook, with the zoo's default model."""

from dialdoc_agents import Assistant, Document
from dialdoc_agents.data.doc2dial import SAMPLE

QUESTIONS = (
    "Hello",
    "How many vacation days do I get?",
    "Can I carry them over?",
    "What should I do if my laptop is stolen?",
    "What is the capital of Peru?",
    "Thanks!",
)

if __name__ == "__main__":
    conversation = Assistant.load().conversation(Document.read(SAMPLE / "handbook.md"))
    for question in QUESTIONS:
        print(f"\nYou: {question}\nAssistant: {conversation.ask(question)}")
    print(f"\nGo on yourself: .venv/bin/dialdoc chat {SAMPLE / 'handbook.md'}")
