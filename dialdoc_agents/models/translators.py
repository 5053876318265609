"""Round trips from English through a pivot language."""

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from dialdoc_agents.common.errors import require


class Translator(Protocol):
    name: str
    pivots: Mapping[str, tuple[str, str]]  # for each language, the way there and the way back

    def translate(self, route: str, texts: Sequence[str]) -> list[str]:
        """One result for each text. A text is at most one sentence, on one line."""


class Apertium:
    name = "apertium"
    pivots: Mapping[str, tuple[str, str]] = {
        "spanish": ("eng-spa", "spa-eng_US"),
        "catalan": ("eng-cat", "cat-eng_US"),
        "galician": ("en-gl", "gl-en"),
        "esperanto": ("en-eo", "eo-en"),
    }

    def __init__(self) -> None:
        installed = self._run(["-l"], "").split() if shutil.which("apertium") else []
        require(
            all(route in installed for routes in self.pivots.values() for route in routes),
            "Apertium or one of its language pairs is missing. On Debian or Ubuntu: "
            "apt-get install apertium apertium-eng-spa apertium-eng-cat apertium-en-gl apertium-eo-en",
        )

    def translate(self, route: str, texts: Sequence[str]) -> list[str]:
        results = self._run(["-u", route], "\n\n".join(text or "-" for text in texts) + "\n").split("\n")[:-1:2]
        if len(results) == len(texts):
            return [" ".join(result.split()) for result in results]
        # A rule has joined or dropped a paragraph. Halve until the text that trips it is alone.
        half = len(texts) // 2
        return self.translate(route, texts[:half]) + self.translate(route, texts[half:]) if half else [""]

    @staticmethod
    def _run(arguments: list[str], text: str) -> str:
        done = subprocess.run(
            ["apertium", *arguments],
            input=text,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | {"LC_ALL": "C.UTF-8"},
        )
        require(done.returncode == 0, f"apertium {' '.join(arguments)} failed: {done.stderr.strip()}")
        return done.stdout


class Marian:
    """Each model has one target language, so none needs a `>>xx<<` prefix."""

    name = "marian"
    pivots: Mapping[str, tuple[str, str]] = {
        "spanish": ("Helsinki-NLP/opus-mt-en-es", "Helsinki-NLP/opus-mt-es-en"),
        "german": ("Helsinki-NLP/opus-mt-en-de", "Helsinki-NLP/opus-mt-de-en"),
        "japanese": ("Helsinki-NLP/opus-tatoeba-en-ja", "Helsinki-NLP/opus-mt-ja-en"),
        "french": ("Helsinki-NLP/opus-mt-en-fr", "Helsinki-NLP/opus-mt-fr-en"),
    }

    def __init__(self) -> None:
        require(
            importlib.util.find_spec("sentencepiece"),
            "Marian needs an extra. In dialdoc's folder, run: pip install '.[marian]'. "
            "Or from anywhere: pip install sentencepiece sacremoses",
        )
        self._loaded: dict[str, tuple[Any, Any]] = {}

    def translate(self, route: str, texts: Sequence[str]) -> list[str]:
        from dialdoc_agents.models.batching import by_length  # these bring in torch, which Apertium doesn't need

        tokenizer, model = self._load(route)
        rows = tokenizer(list(texts), verbose=False)["input_ids"]
        limit = model.config.max_position_embeddings
        results = [""] * len(texts)  # a sentence too long for the model stays untranslated, rather than cut
        for group in by_length(rows, 2048):
            if group := [index for index in group if len(rows[index]) <= limit]:
                batch = tokenizer.pad({"input_ids": [rows[index] for index in group]}, return_tensors="pt")
                longest = min(limit, 2 * batch["input_ids"].shape[1] + 8)
                output = model.generate(**batch.to(model.device), num_beams=1, do_sample=False, max_length=longest)
                for index, text in zip(group, tokenizer.batch_decode(output, skip_special_tokens=True), strict=True):
                    results[index] = text
        return results

    def _load(self, route: str) -> tuple[Any, Any]:
        from transformers import MarianMTModel, MarianTokenizer

        from dialdoc_agents.models.device import Hardware
        from dialdoc_agents.models.pretrained import load_pretrained, load_transformer

        if route not in self._loaded:
            hardware = Hardware.detect()
            tokenizer = load_pretrained(MarianTokenizer, route)
            require(
                len(tokenizer.supported_language_codes) < 2,
                f"{route} translates into several languages and needs a prefix, which dialdoc doesn't add.",
            )
            self._loaded = dict(list(self._loaded.items())[-1:])  # one pivot's two models at a time
            self._loaded[route] = tokenizer, load_transformer(MarianMTModel, route, hardware, hardware.dtype)
        return self._loaded[route]


TRANSLATORS: dict[str, type[Translator]] = {"marian": Marian, "apertium": Apertium}
