"""Training and validation dialogues from a team's tables and corrected chat logs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dialdoc_agents.common.errors import require
from dialdoc_agents.data.dialogue import Dialogue, dialogues_from
from dialdoc_agents.data.tables import read_exchanges
from dialdoc_agents.review.log import approved_exchanges, is_chat_log, read_logs


def split_own_dialogues(paths: Sequence[Path], hold_out: int = 5) -> tuple[list[Dialogue], list[Dialogue]]:
    """Whole conversations are held out, with every model's side of them, so no turn is in both splits."""
    require(hold_out == 0 or hold_out >= 2, f"--hold-out must be 0, or 2 or more, not {hold_out}.")
    logs = [path for path in paths if path.is_file() and is_chat_log(path)]
    exchanges = approved_exchanges(read_logs(logs))
    for number, path in enumerate(path for path in paths if path not in logs):
        exchanges += [replace(e, dialogue=f"{number}:{e.dialogue.replace('/', ':')}") for e in read_exchanges(path)]
    conversations = list(dict.fromkeys(e.dialogue.partition("/")[0] for e in exchanges if e.span))
    fewest = 2 if hold_out else 1
    require(
        len(conversations) >= fewest,
        f"Training needs {fewest} or more conversations with a quoted, marked or approved span; "
        f"{', '.join(map(str, paths))} has {len(conversations)}.",
    )
    held_out = set(conversations[1::hold_out] if hold_out else ())
    train, validation = (
        dialogues_from([e for e in exchanges if (e.dialogue.partition("/")[0] in held_out) == side])
        for side in (False, True)
    )
    return train, validation
