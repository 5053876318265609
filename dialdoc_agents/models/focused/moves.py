"""Describes each run as the dialogue's next move.

A turn is about one unit, its anchor. Given that and what the turn does, the answer's start is nearly fixed: a condition
is followed by its solution, a "no" by the next condition, and a list by its conclusion. The anchor is never known, so
each feature sums over every unit that it may be.
"""

import numpy as np

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.models.focused.features import Features, Runs, around, at, named
from dialdoc_agents.models.focused.layout import Floats, Ints, layout_of
from dialdoc_agents.models.focused.matching import MAX_RUN
from dialdoc_agents.models.focused.outline import NONE, following, outline_of, preceding
from dialdoc_agents.models.focused.precedents import Counts
from dialdoc_agents.models.focused.tags import Tagger, UnitTags
from dialdoc_agents.models.focused.traces import Traces

HINTS = 8


def hints(tags: UnitTags, counts: Counts) -> Floats:
    """[units, HINTS], for the encoder: how the document is likely to be cut into conditions and answers."""
    leanings = map(counts.leaning, (counts.started, counts.ended, counts.asked))
    return np.array([tags.condition, tags.goes_on, tags.starts, tags.opens, counts.quoted > 0, *leanings], "f").T


def describe_moves(query: Query, traces: Traces, runs: Runs, tagger: Tagger, counts: Counts) -> Features:
    tags, turn = tagger.units(query.document), tagger.turn(query)
    return (
        named("turn", turn)
        | named("tags", _cuts(tags, runs.first, runs.last))
        | named("precedents", _precedents(counts, runs.first, runs.last))
        | named("moves", _moves(query, traces, tags, turn, runs.first, runs.last))
    )


def _cuts(tags: UnitTags, first: Ints, last: Ints) -> Features:
    """Whether the run is one whole answer."""
    features: Features = {}
    for name in ("condition", "goes_on", "starts"):
        features |= named(name, around(getattr(tags, name), first, last))
    held = np.r_[0, np.cumsum(np.log(tags.goes_on))]
    whole = held[last] - held[first] + np.log1p(-tags.goes_on[last]) * (last - first < MAX_RUN - 1)
    return features | {
        "whole": whole,
        "whole_and_apart": whole + np.log1p(-at(tags.goes_on, first - 1).clip(min=0)),
        "opens": tags.opens[first],
        "whole_and_opens": whole + np.log(tags.opens[first].clip(min=1e-6)),
    }


def _precedents(counts: Counts, first: Ints, last: Ints) -> Features:
    same = counts.runs[last - first, first]
    touching = np.max([counts.quoted[units] for units in (first, (first + last) // 2, last)], axis=0)
    started, ended, asked = map(counts.leaning, (counts.started, counts.ended, counts.asked))
    return {
        "same": same,
        "other": touching - same,
        "share": (2 * same - touching) / (touching + 1),
        "coverage": np.mean(counts.quoted > 0),
        "started": started[first],
        "ended": ended[last],
        "ended_before": at(ended, first - 1),
        "started_after": at(started, last + 1),
        "asked": asked[first],
        "asked_before": at(asked, first - 1),
    }


def _moves(query: Query, traces: Traces, tags: UnitTags, turn: dict[str, float], first: Ints, last: Ints) -> Features:
    layout, outline, count = layout_of(query.document), outline_of(query.document), len(query.document)
    user, heading, units = traces.users[0], layout.has("heading"), np.arange(count)
    next_unit = np.r_[units[1:], NONE]
    listed = (outline.lead_in != NONE) * 0.5**outline.sentences_on
    is_last = outline.next_item == NONE
    likely, possible = (~heading & (tags.condition > least) for least in (0.5, 0.2))
    # Each move: where it leads from each anchor, and how far it applies to that anchor.
    moves: dict[str, tuple[Ints, np.ndarray]] = {
        "into_section": (next_unit, heading),
        "solution": (next_unit, tags.condition),
        "next_answer": (following(tags.starts * tags.opens > 0.3), np.ones(count)),
        "next_statement": (following(~heading & ~likely), np.ones(count)),
        "next_heading": (following(heading), heading),
        "next_condition": (following(likely), ~heading * (1 - listed)),
        "next_possible_condition": (following(possible), ~heading),
        "previous_condition": (preceding(possible), ~heading),
        "next_item": (outline.next_item, listed),
        "lead_in": (outline.lead_in, listed),
        "conclusion": (outline.conclusion, listed),
        "before_conclusion": (np.maximum(outline.conclusion - 1, NONE), listed),
        "conclusion_after_last": (outline.conclusion, listed * is_last),
    }
    # If a list needs all of its items, "yes" leads to the next and "no" concludes. If any will do, the reverse.
    needs_all = (1 + outline.needs) / 2
    carries_on = (turn["yes"] * needs_all + turn["no"] * (1 - needs_all)) * ~is_last
    answers = {
        "yes": [(next_unit, turn["yes"] * (1 - listed))],
        "no": [(moves[name][0], turn["no"] * moves[name][1]) for name in ("next_heading", "next_condition")],
        "list_goes_on": [(outline.next_item, listed * carries_on)],
        "list_concludes": [(outline.conclusion, listed * (turn["yes"] + turn["no"] - carries_on))],
    }

    def reached(anchors: Floats, targets: Ints, weights: np.ndarray) -> np.ndarray:
        return np.bincount(targets + 1, anchors * weights, count + 1)[first + 1]

    features: Features = {
        "lead_in_first": outline.is_lead_in[first],
        "lead_in_last": outline.is_lead_in[last],
        "lead_in_after": at(outline.is_lead_in.astype(np.float32), last + 1),
        "listed": listed[first],
        "from_lead_in": np.where(outline.lead_in == NONE, -1, units - outline.lead_in)[first],
        "question": turn["gets_question"] * tags.condition[first] * (first == last),
        "raised": at(user.ends, first - 1) * turn["raises_condition"] * user.best,
        "wanted": user.covers[first] * turn["wants_solution"] * (1 - tags.condition[first]) * user.best,
    }
    exchange = traces.exchange(user.ends, traces.agents[0].ends)
    for name, routes in answers.items():
        features[name] = sum(reached(exchange, *route) for route in routes)
    features["answer"] = np.log(np.sum([features[name] for name in answers], axis=0) + 1e-3)
    conditions = np.r_[0, np.cumsum(tags.condition * ~heading)]
    for name, anchors in (("exchange", exchange), ("user", user.ends)):
        anchor = anchors.argmax()
        relations = {move: reached(anchors, *route) for move, route in moves.items()} | {
            "conditions_between": conditions[first + (first <= anchor)] - conditions[anchor + (first > anchor)],
            "at_condition": tags.condition[anchor],
            "at_item": listed[anchor],
            "same_list": (outline.lead_in[first] == outline.lead_in[anchor]) * listed[anchor],
            "alike": (layout.shape[first] > 0) @ (layout.shape[anchor] > 0).astype(np.float32),
        }
        features |= named(name, relations)
    return features
