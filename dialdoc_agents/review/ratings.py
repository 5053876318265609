"""What people's ratings in chat logs add up to."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from dialdoc_agents.data.scores.intervals import FEWEST_DIALOGUES, mean
from dialdoc_agents.review.log import LoggedTurn


def _estimate(values: dict[tuple[str, int], float]) -> str:
    if not values:
        return "not rated"
    conversations = [conversation for conversation, _ in values]
    estimate = mean(list(values.values()), conversations)
    figure = (
        estimate
        if len(set(conversations)) >= FEWEST_DIALOGUES
        else f"{100 * estimate.value:.1f} (too few chats for an interval)"
    )
    return f"{figure}, {len(values)} turns"


def summarise(turns: Sequence[LoggedTurn]) -> str:
    """Percentages with 95% intervals for each model, and paired differences where models answered the same turns."""
    lines = [f"{len(turns)} answers in {len({turn.conversation for turn in turns})} conversations"]
    for question in ("right_span", "good_reply"):
        rated: dict[str, dict[tuple[str, int], float]] = defaultdict(dict)
        for turn in turns:
            if (verdict := getattr(turn.rating, question)) is not None:
                rated[turn.model][turn.conversation, turn.turn] = float(verdict)
        models = sorted({turn.model for turn in turns})
        lines += [f"{question.replace('_', ' ')}, %:", *(f"  {model}: {_estimate(rated[model])}" for model in models)]
        for one, other in combinations(models, 2):
            if paired := {key: value - rated[other][key] for key, value in rated[one].items() if key in rated[other]}:
                lines.append(f"  {one} minus {other}: {_estimate(paired)}")
    return "\n".join(lines)
