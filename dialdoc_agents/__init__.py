"""Conversations grounded in a document."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.documents.document import Document

if TYPE_CHECKING:
    from dialdoc_agents.chat.assistant import Assistant
    from dialdoc_agents.chat.llm import LanguageModel

__all__ = ["Assistant", "DialdocError", "Document", "LanguageModel"]
_ON_FIRST_USE = {"Assistant": "assistant", "LanguageModel": "llm"}  # so that `dialdoc --help` is instant


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"dialdoc_agents.chat.{_ON_FIRST_USE[name]}"), name)
