"""Loads each kind of model as the torch module that inference runs, and that the engine exports."""

from pathlib import Path

from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine.graph import Graph
from dialdoc_agents.models.relevance_graphs import EmbedderGraph, RerankerGraph


def load_graph(kind: str, folder: Path, hardware: Hardware) -> Graph:
    return {"embedder": EmbedderGraph, "reranker": RerankerGraph}[kind](folder, hardware)
