"""The trainable readers, by the name that `--reader` gives them."""

from dialdoc_agents.models.focused.reader import FocusedReader
from dialdoc_agents.models.paper.reader import PaperReader
from dialdoc_agents.models.reader import Reader

READERS: dict[str, type[Reader]] = {"focused": FocusedReader, "paper": PaperReader}
