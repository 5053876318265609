"""Training and validation dialogues from a team's tables and corrected chat logs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Dialogue, Exchange, dialogues_from
from dialdoc_agents.data.tables import read_exchanges
from dialdoc_agents.review.log import LoggedTurn, is_chat_log, read_logs


def approved_exchanges(turns: Iterable[LoggedTurn]) -> list[Exchange]:
    """What can be trained on. A span is a label only if a person marked it, or said that it was right."""
    exchanges = []
    for turn in turns:
        rating = turn.rating
        label = rating.correction or (turn.span if rating.right_span else None)
        if place := label or turn.span:
            reply = label.text.strip() if label and (rating.correction or not rating.good_reply) else turn.reply
            exchanges.append(Exchange(f"{turn.conversation}/{turn.model}", place.document, turn.user, reply, label))
    return exchanges


def logs_and_tables(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    logs = [path for path in paths if path.is_file() and is_chat_log(path)]
    return logs, [path for path in paths if path not in logs]


def split_own_dialogues(
    paths: Sequence[Path], hold_out: int = 5, *, strict: bool = True
) -> tuple[list[Dialogue], list[Dialogue]]:
    """Whole conversations are held out, with every model's side of them, so no turn is in both splits.

    Unless `strict`, a split may be empty.
    """
    require(hold_out == 0 or hold_out >= 2, f"--hold-out must be 0, or 2 or more, not {hold_out}.")
    logs, tables = logs_and_tables(paths)
    exchanges = approved_exchanges(read_logs(logs))
    for number, path in enumerate(tables):
        exchanges += [replace(e, dialogue=f"{number}:{e.dialogue.replace('/', ':')}") for e in read_exchanges(path)]
    conversations = list(dict.fromkeys(e.dialogue.partition("/")[0] for e in exchanges if e.span))
    fewest = 2 if hold_out else 1
    require(
        len(conversations) >= fewest or not strict,
        f"Training needs {fewest} or more conversations with a quoted, marked or approved span; "
        f"{', '.join(map(str, paths))} has {len(conversations)}.",
    )
    held_out = set(conversations[1::hold_out] if hold_out else ())
    train, validation = (
        dialogues_from([e for e in exchanges if (e.dialogue.partition("/")[0] in held_out) == side])
        for side in (False, True)
    )
    return train, validation
