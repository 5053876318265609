"""`dialdoc chat`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dialdoc_agents.chat.library import Library
from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.tables import find_quote
from dialdoc_agents.review.log import LoggedTurn, Rating
from dialdoc_agents.review.session import Session


def chat(library: Library, new_session: Callable[[], Session]) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives input() line editing and history)
    session, names = new_session(), library.names
    print(f"Ask about {names[0] if len(names) == 1 else f'{len(names):,} documents'}.", end=" ")
    print("/new starts again, and /quit ends.")
    with suppress(EOFError):
        while (text := input("\nYou: ").strip()) != "/quit":
            if text == "/new":
                session = new_session()
                print("Started a new conversation.")
            elif text:
                try:
                    _take_turn(session, library, text)
                except DialdocError as error:
                    print(error)


def _take_turn(session: Session, library: Library, text: str) -> None:
    sides = session.ask(library, text)
    labels = ["A", "B"] if session.blind else ["Assistant"]
    for label, side in zip(labels, sides, strict=True):
        answer = side.answer
        # The usual form has the confidence, which would tell the sides apart.
        print(
            f"{label}: {answer.reply}\n    ({answer.citation})"
            if session.blind and answer.span
            else f"{label}: {answer}"
        )
    for slot, (label, side) in enumerate(zip(labels, sides, strict=True)) if session.log else ():
        rating = _verdicts(label, side.record)
        if rating != Rating():
            session.rate(side.record.turn, slot, rating)
        if rating.right_span is False and (corrected := _corrected(rating, library)):
            session.rate(side.record.turn, slot, corrected)


def _verdicts(label: str, turn: LoggedTurn) -> Rating:
    if turn.declined:
        right = _yes_or_no(f"  {label}: right to decline?")
        return Rating(right, no_answer=bool(right))
    right = _yes_or_no(f"  {label}: right span?") if turn.span else None
    return Rating(right, _yes_or_no(f"  {label}: good reply?"))


def _yes_or_no(question: str) -> bool | None:
    while (reply := input(f"{question} [y/n, or Enter to skip] ").strip().lower()[:1]) not in ("y", "n", ""):
        pass
    return reply == "y" if reply else None


def _corrected(rating: Rating, library: Library) -> Rating | None:
    while quote := input("  Quote the right span, type /none if the documents have none, or Enter to skip: ").strip():
        if quote == "/none":
            return replace(rating, no_answer=True)
        spans = []
        for document in library.documents:
            with suppress(DialdocError):
                spans.append(find_quote(document, quote))
        if len(spans) == 1:
            print(f'  Marked: "{spans[0].text.strip()}"')
            return replace(rating, correction=spans[0])
        print("  That must occur exactly once in the documents.")
    return None
