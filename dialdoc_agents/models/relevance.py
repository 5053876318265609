"""Two general-purpose models that say how well a passage fits a question: an embedder and a cross-encoder."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from dialdoc_agents.models.batching import batches, stacked
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.engine.exports import digest, load_network, stamp_of
from dialdoc_agents.models.engine.network import Facts, Inputs
from dialdoc_agents.models.hub import PINNED, encoder_folder
from dialdoc_agents.models.tokens import CHARACTERS_A_TOKEN

QUESTION_TOKENS = 64
_STEP = 8  # inputs are padded to a multiple of this, since the engine prepares kernels for each length that it meets


@dataclass(frozen=True)
class Reading:
    """The cross-encoder's verdict on one passage."""

    logit: float  # with the default model, about 10 for a direct answer and -11 for none
    offsets: NDArray[np.int64]  # [tokens, 2]: the characters of each token of the passage that was read
    states: NDArray[np.float32]  # [tokens, width]: those tokens after the last layer but one


def _cut(tokenizer: Tokenizer, text: str, tokens: int) -> Encoding:
    tokens = max(tokens, 0)
    text = text[: tokens * CHARACTERS_A_TOKEN].encode(errors="replace").decode()  # a lone surrogate is not text
    encoding = tokenizer.encode(text, add_special_tokens=False)
    encoding.truncate(tokens)
    return encoding


def single(tokenizer: Tokenizer, text: str, tokens: int) -> Encoding:
    """One input of at most `tokens`, counting the special ones."""
    return tokenizer.post_process(_cut(tokenizer, text, tokens - tokenizer.num_special_tokens_to_add(False)))


def paired(tokenizer: Tokenizer, question: str, text: str, tokens: int) -> tuple[Encoding, NDArray[np.int64]]:
    """One input of at most `tokens`, of which the question takes no more than half, and the offsets of the text's."""
    room = tokens - tokenizer.num_special_tokens_to_add(True)
    asked = _cut(tokenizer, question, min(QUESTION_TOKENS, room // 2))
    passage = _cut(tokenizer, text, room - len(asked))
    offsets = np.array(passage.offsets, np.int64).reshape(-1, 2)  # joining would trim RoBERTa's a second time
    return tokenizer.post_process(asked, passage), offsets


def in_batches(encodings: Sequence[Encoding], facts: Facts, tokens: int) -> Iterator[tuple[Sequence[int], Inputs]]:
    """Indices and their inputs. How far one is padded depends on its own length alone, and so does its result."""
    groups = defaultdict(list)
    for index, encoding in enumerate(encodings):
        groups[min(-(-max(len(encoding), 1) // _STEP) * _STEP, facts.longest)].append(index)
    for length, indices in groups.items():
        for batch in batches(indices, max(tokens // length, 1)):
            rows = [encodings[index] for index in batch]
            columns = {
                "ids": stacked([row.ids for row in rows], facts.padding, length),
                "segments": stacked([row.type_ids for row in rows], 0, length),
                "mask": stacked([row.attention_mask for row in rows], 0, length),
            }
            yield batch, {name: column.astype(np.int64) for name, column in columns.items()}


class _Encoder:
    kind: str

    def __init__(self, source: str | Path, hardware: Hardware) -> None:
        """`source` is a hub name or a folder."""
        folder = encoder_folder(source)
        self._network = load_network(self.kind, folder, hardware)
        self._batch_tokens = hardware.inference_tokens if hardware.is_gpu else 512
        self.tokenizer = self._network.tokenizer
        self.key = f"{stamp_of(folder)}-{self._network.precision}"  # changes whenever the results would
        if source not in PINNED:  # two models' files may be alike in size and date
            self.key += f"-{digest(str(folder.resolve()))}"

    def _run(self, encodings: Sequence[Encoding]) -> Iterator[tuple[int, tuple[NDArray, ...]]]:
        """Each input's index and outputs, in no particular order."""
        for batch, inputs in in_batches(encodings, self._network.facts, self._batch_tokens):
            yield from zip(batch, zip(*self._network(inputs), strict=True), strict=True)


class Embedder(_Encoder):
    """A sentence-transformers model, with its own pooling. A bare encoder's tokens are averaged."""

    kind = "embedder"

    @property
    def word_vectors(self) -> NDArray[np.float32]:
        """The input embeddings, [vocabulary, width], by token id."""
        return self._network.word_vectors

    def embed(self, texts: Sequence[str], tokens: int = 128) -> NDArray[np.float32]:
        """Unit vectors, [texts, width], of the first `tokens` of each text."""
        facts = self._network.facts
        vectors = np.empty((len(texts), facts.width), np.float32)
        for start in range(0, len(texts), 2048):  # which bounds the memory that encodings take
            chunk = texts[start : start + 2048]
            encodings = [single(self.tokenizer, text, min(tokens, facts.longest)) for text in chunk]
            for index, (vector,) in self._run(encodings):
                vectors[start + index] = vector
        return vectors


class Reranker(_Encoder):
    """A cross-encoder, which reads a question and a passage together."""

    kind = "reranker"

    def read(self, question: str, texts: Sequence[str], tokens: int = 192) -> list[Reading]:
        """`tokens` bounds each input: the question, the start of the passage and the separators."""
        tokens = min(tokens, self._network.facts.longest)
        pairs, readings = [paired(self.tokenizer, question, text, tokens) for text in texts], {}
        for index, (logit, states) in self._run([encoding for encoding, _ in pairs]):
            encoding, offsets = pairs[index]
            passage = [at for at, side in enumerate(encoding.sequence_ids) if side == 1]
            readings[index] = Reading(float(logit), offsets, states[passage])
        return [readings[index] for index in range(len(texts))]
