"""What people's ratings in chat logs add up to."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from dialdoc_agents.data.scores.intervals import FEWEST_DIALOGUES, Estimate, mean
from dialdoc_agents.review.log import LoggedTurn, model_name

# Resampling ratings that all agree gives an interval of no width. So, as in Agresti and Coull's interval, a few
# made-up turns that disagree are resampled with them.
_RATE_PADDING = (0.0, 0.0, 1.0, 1.0)
_DIFFERENCE_PADDING = (-1.0, 1.0)


def _estimate(values: dict[tuple[str, int], float], padding: Sequence[float]) -> str:
    if not values:
        return "not rated"
    conversations, value = [conversation for conversation, _ in values], fmean(values.values())
    if len(set(conversations)) < FEWEST_DIALOGUES:
        return f"{100 * value:.1f} (too few chats for an interval), {len(values)} turns"
    padded = mean([*values.values(), *padding], [*conversations, *(f"/{at}" for at in range(len(padding)))])
    return f"{Estimate(value, min(padded.low, value), max(padded.high, value))}, {len(values)} turns"


def summarise(turns: Sequence[LoggedTurn]) -> str:
    """Percentages with 95% intervals for each model, and paired differences where models answered the same turns."""
    lines = [f"{len(turns)} answers in {len({turn.conversation for turn in turns})} conversations"]
    for question in ("right_span", "good_reply"):
        rated: dict[str, dict[tuple[str, int], float]] = defaultdict(dict)
        for turn in turns:
            if (verdict := getattr(turn.rating, question)) is not None:
                rated[model_name(turn.model)][turn.conversation, turn.turn] = float(verdict)
        models = sorted({model_name(turn.model) for turn in turns})
        lines += [
            f"{question.replace('_', ' ')}, %:",
            *(f"  {model}: {_estimate(rated[model], _RATE_PADDING)}" for model in models),
        ]
        for one, other in combinations(models, 2):
            if paired := {key: value - rated[other][key] for key, value in rated[one].items() if key in rated[other]}:
                lines.append(f"  {one} minus {other}: {_estimate(paired, _DIFFERENCE_PADDING)}")
    return "\n".join(lines)
