"""Loads each kind of model as the torch module that inference runs, and that the engine exports."""

from pathlib import Path

from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine.graph import Graph
from dialdoc_agents.models.extractor_settings import stored_settings
from dialdoc_agents.models.readers import READERS
from dialdoc_agents.models.relevance_graphs import EmbedderGraph, RerankerGraph


def load_graph(kind: str, folder: Path, hardware: Hardware) -> Graph:
    if kind == "extractor":
        settings = stored_settings(folder)
        return READERS[settings.reader](str(folder), settings, hardware).graph
    return {"embedder": EmbedderGraph, "reranker": RerankerGraph}[kind](folder, hardware)
