"""Runs an exported model with OpenVINO. Neither torch nor transformers is imported."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.models.engine.library import core, ov
from dialdoc_agents.models.engine.network import Facts, Inputs, Network
from dialdoc_agents.models.tokens import read_tokenizer

MODEL_FILE, TOKENIZER_FILE, WORDS_FILE = "model.blob", "tokenizer.json", "words.npy"


class CompiledNetwork(Network):
    def __init__(self, folder: Path, facts: Facts, precision: str) -> None:
        self._folder, self.facts, self.precision = folder, facts, precision
        self._blob = np.memmap(folder / MODEL_FILE, np.uint8, "c")  # the model reads its weights from here
        # Loading releases the GIL, so it goes on beside the rest of a start-up.
        loader = ThreadPoolExecutor(1)
        self._model = loader.submit(core.import_model, ov.Tensor(self._blob, shared_memory=True), "CPU")
        loader.shutdown(wait=False)
        self.tokenizer = read_tokenizer((folder / TOKENIZER_FILE).read_text(encoding="utf-8"))
        self._idle: SimpleQueue[Any] = SimpleQueue()  # a request serves one call at a time

    def _new_request(self) -> Any:
        try:
            return self._model.result().create_infer_request()
        except RuntimeError as error:
            raise DialdocError(
                f"Can't load {self._folder}. Delete that folder, and it is made again: {error}"
            ) from error

    def __call__(self, inputs: Inputs) -> list[NDArray]:
        try:
            request = self._idle.get_nowait()
        except Empty:
            request = self._new_request()
        outputs = list(request.infer(inputs).to_tuple())
        self._idle.put(request)
        return outputs

    @cached_property
    def word_vectors(self) -> NDArray:
        return np.load(self._folder / WORDS_FILE, mmap_mode="r")
