"""The torch side of the engine: a module with only tensors for inputs and outputs, which can be run or exported."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import torch
from numpy.typing import NDArray

from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine.network import Facts, Inputs, Network
from dialdoc_agents.models.pretrained import inference, longest_input, plain_tokenizer


class Graph(torch.nn.Module, ABC):
    """Only `transformer` is quantised; any other layer stays exact. The first output is the one that is checked."""

    keeps_word_vectors: ClassVar[bool] = False

    def __init__(self, transformer: Any, tokenizer: Any) -> None:
        super().__init__()
        self.transformer, self.tokenizer = transformer, plain_tokenizer(tokenizer)
        self.facts = Facts(
            longest_input(transformer, tokenizer), tokenizer.pad_token_id or 0, transformer.config.hidden_size
        )

    @abstractmethod
    def samples(self) -> list[Inputs]:
        """Typical inputs, in the order of `forward`'s arguments. They set the range of each int8 activation."""


def encoded(transformer: Any, segments: torch.Tensor, **inputs: torch.Tensor | None) -> Any:
    """The transformer's output with every hidden state. It is given segments only if it was trained with them."""
    if getattr(transformer.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = segments
    return transformer(**inputs, output_hidden_states=True)


def tensors(inputs: Inputs, device: torch.device) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}


class TorchNetwork(Network):
    def __init__(self, graph: Graph, hardware: Hardware) -> None:
        self.graph, self.tokenizer, self.facts = graph, graph.tokenizer, graph.facts
        self._hardware, self.precision = hardware, "bf16" if hardware.bf16 else "fp32"

    def __call__(self, inputs: Inputs) -> list[NDArray]:
        if self.graph.transformer.training:
            self.graph.eval()
        with inference(self.graph.transformer, self._hardware):
            outputs = self.graph(**tensors(inputs, self._hardware.device))
        return [output.float().cpu().numpy() for output in outputs]

    @cached_property
    def word_vectors(self) -> NDArray:
        return self.graph.transformer.get_input_embeddings().weight.detach().float().cpu().numpy()
