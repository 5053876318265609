"""Conversations grounded in a document."""

from typing import TYPE_CHECKING, Any

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.documents.document import Document

if TYPE_CHECKING:
    from dialdoc_agents.chat.assistant import Assistant

__all__ = ["Assistant", "DialdocError", "Document"]


def __getattr__(name: str) -> Any:
    if name != "Assistant":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dialdoc_agents.chat.assistant import Assistant  # on first use, since it brings in torch

    return Assistant
