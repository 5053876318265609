"""Makes a copy of an assistant with its chat's weights fitted afresh."""

from collections.abc import Sequence
from pathlib import Path

from dialdoc_agents.chat.approved import read_approved
from dialdoc_agents.chat.assistant import Assistant, save_assistant
from dialdoc_agents.common.errors import require
from dialdoc_agents.common.storage import check_writable
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.training.chat.cases import Case, read_cases
from dialdoc_agents.training.chat.fitting import Fitter
from dialdoc_agents.training.chat.variations import variations

_MOST = 300  # questions drawn from each large source


def cases_in(sources: Sequence[Path]) -> list[Case]:
    cases = [case for source in sources for case in read_cases(source, _MOST)]
    return [*cases, *variations(cases)]


def refit(model: Path, sources: Sequence[Path], out: Path, hardware: Hardware) -> int:
    """Returns how many questions it was fitted to, variations included."""
    require(not out.exists(), f"{out} already exists. Name a new folder for the fitted assistant.")
    check_writable(out)
    assistant = Assistant.load(model, hardware=hardware, lazy=True)
    cases = cases_in(sources)
    weights = Fitter(cases, assistant.models).fit()
    save_assistant(out, model, model, read_approved(model), assistant.settings, weights)
    return len(cases)
