"""An encoder as inference sees it, whether torch or the engine runs it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from numpy.typing import NDArray
from tokenizers import Tokenizer

Inputs = dict[str, NDArray]
RECORD_FILE = "export.json"
BAD_MODEL = 3  # the status of an export whose model can't be loaded at all


@dataclass(frozen=True)
class Facts:
    """What callers need to know of a model, beside its tokenizer."""

    longest: int  # tokens in one input
    padding: int  # the padding token
    width: int  # of the vectors that come out


class Network(ABC):
    """Several threads may call it at once."""

    tokenizer: Tokenizer
    facts: Facts
    precision: str

    @abstractmethod
    def __call__(self, inputs: Inputs) -> list[NDArray]: ...

    @property
    @abstractmethod
    def word_vectors(self) -> NDArray:
        """The input embeddings, [vocabulary, width]. Only an embedder is sure to have them."""
