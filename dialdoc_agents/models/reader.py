"""What the two readers share in torch: the encoder call, and the dialogue act as a second target."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import AutoModelForQuestionAnswering

from dialdoc_agents.data.dialogue import Query
from dialdoc_agents.models.candidates import Ranking
from dialdoc_agents.models.engine import calibration
from dialdoc_agents.models.engine.graph import Graph, TorchNetwork, encoded, tensors
from dialdoc_agents.models.engine.network import Inputs
from dialdoc_agents.models.extraction import Window, WindowExtractor
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.learner import Learner
from dialdoc_agents.models.pretrained import check_length

ACTS = ("respond_solution", "query_condition", "respond_solution_positive", "respond_solution_negative")


class ActHead(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.act = torch.nn.Linear(width, len(ACTS))


class ReaderGraph(Graph):
    """A reader's own transformer and head, from a batch of windows to its scores and the acts' logits."""

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader.transformer, reader.tokenizer)
        self.head = reader.head
        self._extractor: Callable[[], WindowExtractor] = lambda: reader.extractor

    def encode(self, ids: Tensor, segments: Tensor, mask: Tensor | None, marks: Tensor | None = None) -> Any:
        """Start logits, end logits and hidden states. `marks` are added to the word embeddings."""
        embedded = self.transformer.get_input_embeddings()(ids)
        embedded = embedded if marks is None else embedded + marks.to(embedded.dtype)
        return encoded(self.transformer, segments, inputs_embeds=embedded, attention_mask=mask)

    def acts(self, output: Any) -> Tensor:
        return self.head.act(output.hidden_states[-1][:, 0].float()).float()  # [windows, acts]

    def samples(self) -> list[Inputs]:
        extractor = self._extractor()
        return [extractor.inputs(extractor.windows(query)[:1]) for query in calibration.queries()]


class Reader(Learner):
    """Trains what its `extractor` runs."""

    kind = "extractor"
    auto_class = AutoModelForQuestionAnswering
    config: ClassVar[dict[str, Any]] = {"num_labels": 2}  # start and end, whatever the encoder last classified
    settings: ExtractorSettings
    extractor: WindowExtractor

    def network(self, graph: type[ReaderGraph]) -> TorchNetwork:
        """For `set_up`, once the head is attached."""
        check_length(self.transformer, self.tokenizer, self.settings.input_tokens)
        self._network = TorchNetwork(graph(self), self.hardware)
        return self._network

    @property
    def graph(self) -> Graph:
        return self._network.graph

    def rank(self, queries: Sequence[Query]) -> list[Ranking]:
        return self.extractor.rank(queries)

    def outputs(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        return self.graph(**tensors(self.extractor.inputs(windows), self.hardware.device))

    def act_loss(self, windows: Sequence[Window], logits: Tensor) -> Tensor:
        labels = torch.tensor([ACTS.index(w.act) if w.act in ACTS else -100 for w in windows], device=logits.device)
        return self.settings.act_weight * torch.nn.functional.cross_entropy(logits, labels, reduction="sum")
