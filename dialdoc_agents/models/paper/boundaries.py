"""The paper's two post-processing rules, applied to many spans at once."""

import numpy as np

from dialdoc_agents.documents.document import Document
from dialdoc_agents.models.focused.layout import Ints


def repair(document: Document, starts: Ints, ends: Ints, *, expand: bool, nearest: bool) -> tuple[Ints, Ints]:
    """`expand` grows a span inside one unit to that unit. `nearest` moves any other's ends to the nearest boundary.

    When both ends would land on the same boundary, the span becomes the unit that it covers more of.
    """
    unit_starts, unit_ends = np.array(document.starts), np.array(document.ends)
    first = np.searchsorted(unit_ends, starts, side="right").clip(max=len(document) - 1)
    last = np.maximum(np.searchsorted(unit_starts, ends) - 1, first)
    inside = first == last
    head, tail = unit_ends[first] - starts, ends - unit_starts[last]  # characters covered in the outer units
    new_first = first + (~inside & (head < starts - unit_starts[first]))
    new_last = last - (~inside & (tail < unit_ends[last] - ends))
    empty, fuller = new_first > new_last, np.where(head >= tail, first, last)
    new_first, new_last = np.where(empty, fuller, new_first), np.where(empty, fuller, new_last)
    applies = np.where(inside, expand, nearest)
    return np.where(applies, unit_starts[new_first], starts), np.where(applies, unit_ends[new_last], ends)
