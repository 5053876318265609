"""Builds an assistant from its parts and a team's corrections."""

from collections.abc import Sequence
from pathlib import Path

from dialdoc_agents.chat.approved import read_approved
from dialdoc_agents.chat.assistant import save_assistant
from dialdoc_agents.chat.questions import Question
from dialdoc_agents.chat.settings import ChatSettings
from dialdoc_agents.chat.weights import Weights
from dialdoc_agents.models.manifest import CHAT_FILE, Manifest
from dialdoc_agents.review.approvals import Approvals, read_approvals


def chat_source(folder: Path | None, extractor: Path) -> Path:
    """Whose settings and weights a build starts from: an earlier build's, unless `extractor` brings its own."""
    return folder if folder and Manifest.exists(folder) and not (extractor / CHAT_FILE).exists() else extractor


def build_assistant(
    folder: Path, extractor: Path, responder: Path, dialogues: Sequence[Path], settings: ChatSettings
) -> str:
    """Store it, over any earlier build, and say what became of each approved answer.

    The answers are those of `dialogues`. Without any, they are the ones that `folder`, or else `extractor`, has.
    """
    earlier = read_approved(folder) or read_approved(extractor)
    approvals = read_approvals(dialogues) if dialogues else Approvals(earlier)
    save_assistant(
        folder, extractor, responder, approvals.answers, settings, Weights.of(chat_source(folder, extractor))
    )
    skipped = [question for _, question in approvals.skipped]
    met = {Question(text).plain for text in [*(a.question for a in approvals.answers), *skipped]}
    cause = "in the earlier assistant but in none of these files"
    dropped = [(cause, answer.question) for answer in earlier if Question(answer.question).plain not in met]
    return str(Approvals(approvals.answers, approvals.skipped + dropped))
