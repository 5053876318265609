"""`dialdoc chat`."""

from collections.abc import Callable
from contextlib import suppress

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.tables import find_quote
from dialdoc_agents.documents.document import Span
from dialdoc_agents.review.log import Rating
from dialdoc_agents.review.session import Session


def chat(new_session: Callable[[], Session]) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives input() line editing and history)
    session = new_session()
    count = len(session.library.documents)
    print(f"Ask about {session.library.documents[0].id if count == 1 else f'{count} documents'}.", end=" ")
    print("/new starts again, and /quit ends.")
    with suppress(EOFError):
        while (text := input("\nYou: ").strip()) != "/quit":
            if text == "/new":
                session = new_session()
                print("Started a new conversation.")
            elif text:
                _take_turn(session, text)


def _take_turn(session: Session, text: str) -> None:
    try:
        answers = session.ask(text)
    except DialdocError as error:
        print(error)
        return
    labels = ["Assistant"] if len(answers) == 1 else ["A", "B"]
    for label, answer in zip(labels, answers, strict=True):
        print(f"{label}: {answer}")
    for slot, label in enumerate(labels if session.log else []):
        right, good = (_yes_or_no(f"  {label}: {question}") for question in ("right span?", "good reply?"))
        session.rate(len(session.turns) - 1, slot, Rating(right, good))
        if right is False and (correction := _correction(session)):
            session.rate(len(session.turns) - 1, slot, Rating(right, good, correction))


def _yes_or_no(question: str) -> bool | None:
    while (reply := input(f"{question} [y/n, or Enter to skip] ").strip().lower()[:1]) not in ("y", "n", ""):
        pass
    return reply == "y" if reply else None


def _correction(session: Session) -> Span | None:
    while quote := input("  Quote the right span, or Enter to skip: ").strip():
        spans = []
        for document in session.library.documents:
            with suppress(DialdocError):
                spans.append(find_quote(document, quote))
        if len(spans) == 1:
            print(f'  Marked: "{spans[0].text.strip()}"')
            return spans[0]
        print("  That must occur exactly once in the documents.")
    return None
