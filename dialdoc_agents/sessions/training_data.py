"""Training and validation dialogues from a team's tables and corrected chat logs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dialdoc_agents.corpus.dialogue import Dialogue, dialogues_from
from dialdoc_agents.errors import require
from dialdoc_agents.files.dialogues import read_exchanges
from dialdoc_agents.sessions.log import approved_exchanges, is_chat_log, read_logs

_HELD_OUT_EVERY = 5


def split_own_dialogues(paths: Sequence[Path]) -> tuple[list[Dialogue], list[Dialogue]]:
    """Whole conversations are held out, with every model's side of them, so no turn is in both splits."""
    logs = [path for path in paths if path.is_file() and is_chat_log(path)]
    exchanges = approved_exchanges(read_logs(logs))
    for number, path in enumerate(path for path in paths if path not in logs):
        exchanges += [replace(e, dialogue=f"{number}:{e.dialogue.replace('/', ':')}") for e in read_exchanges(path)]
    conversations = list(dict.fromkeys(e.dialogue.partition("/")[0] for e in exchanges if e.span))
    require(
        len(conversations) >= 2,
        f"Training needs two or more conversations with a quoted, marked or approved span; "
        f"{', '.join(map(str, paths))} has {len(conversations)}.",
    )
    held_out = set(conversations[1::_HELD_OUT_EVERY])
    train, validation = (
        dialogues_from([e for e in exchanges if (e.dialogue.partition("/")[0] in held_out) == side])
        for side in (False, True)
    )
    return train, validation
