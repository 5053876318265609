"""Turns a second on a GPU, training and predicting, beside transformers' Trainer with the official baseline's settings.

    python projects/benchmarks/gpu.py --data DOC2DIAL [--tokenizer FOLDER]

The encoders have RoBERTa-large's and ELECTRA-large's shapes and random weights, which cost the same as trained ones.
`--smoke` runs tiny ones for a few turns on any machine, to check the script itself.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from baselines import official_windows
from speed import as_pairs

from dialdoc_agents.data.dialogue import Example, examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial
from dialdoc_agents.models.batching import batches
from dialdoc_agents.models.device import Hardware
from dialdoc_agents.models.extractor_settings import ExtractorSettings
from dialdoc_agents.models.folders import load_extractor
from dialdoc_agents.models.readers import READERS
from dialdoc_agents.training.shortlist import prepare
from dialdoc_agents.training.trainer import Budget, Trainer

LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}


def rate(turns: int, work: Callable[[], object]) -> float:
    """The second of two runs, so that kernels and caches are warm for both sides."""
    for _ in range(2):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
    return turns / (time.perf_counter() - start)


def baseline(encoder: Path, examples: Sequence[Example]) -> tuple[float, float]:
    """Its tokenising is not timed, and its labels are arbitrary, since neither changes its speed."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    windows = [window for example in examples for window in official_windows(tokenizer, *as_pairs([example.query])[0])]
    rows = [
        {
            **tokenizer.pad({"input_ids": ids}, padding="max_length", max_length=512),
            "start_positions": 1,
            "end_positions": 1,
        }
        for ids in windows
    ]
    arguments = transformers.TrainingArguments(
        str(encoder / "out"),
        fp16=torch.cuda.is_available(),
        per_device_train_batch_size=15,
        per_device_eval_batch_size=32,
        gradient_accumulation_steps=2,
        num_train_epochs=1,
        save_strategy="no",
        disable_tqdm=True,
    )
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(encoder)
    trainer = transformers.Trainer(model, arguments, train_dataset=rows)
    trainer.remove_callback(transformers.PrinterCallback)
    return rate(len(examples), trainer.train), rate(len(examples), partial(trainer.predict, rows))


def ours(encoder: Path, name: str, examples: Sequence[Example]) -> tuple[float, float]:
    hardware, folder = Hardware.detect(), encoder / name
    reader = READERS[name](str(encoder), ExtractorSettings(reader=name), hardware, training=True)
    prepare(reader, examples, folder)
    trainer = Trainer(reader, replace(reader.recipe, learningrate=1e-6), Budget(len(examples)))
    training = rate(len(examples), lambda: [trainer.step(batch) for batch in batches(examples)])
    reader.save(folder, {})
    extractor, queries = load_extractor(folder, hardware), [example.query for example in examples]
    return training, rate(len(examples), lambda: [extractor.rank(batch) for batch in batches(queries, 64)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", required=True)
    parser.add_argument("--tokenizer", default="deepset/roberta-base-squad2", help="used for both encoders")
    parser.add_argument("--smoke", action="store_true")
    args = parser.parse_args()
    if not (args.smoke or torch.cuda.is_available()):
        parser.error("there is no GPU")
    examples = examples_of(Doc2Dial(args.data).dialogues("train", drop_noisy=True))
    examples = random.Random(0).sample(examples, 4 if args.smoke else min(512, len(examples)))
    tokenizer = transformers.AutoTokenizer.from_pretrained(args.tokenizer)
    shape: dict[str, Any] = (TINY if args.smoke else LARGE) | {
        "vocab_size": len(tokenizer),
        "max_position_embeddings": 514,
    }
    configs = {
        "RoBERTa-large": transformers.RobertaConfig(**shape),
        "ELECTRA-large": transformers.ElectraConfig(embedding_size=shape["hidden_size"], **shape),
    }
    print("| encoder | system | training | predicting |\n|---|---|---|---|")
    for label, config in configs.items():
        with tempfile.TemporaryDirectory() as folder:
            transformers.AutoModelForQuestionAnswering.from_config(config).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            theirs = baseline(Path(folder), examples)
            for name, rates in {
                "Trainer": theirs,
                **{name: ours(Path(folder), name, examples) for name in READERS},
            }.items():
                cells = (f"{value:.1f} ({value / base:.1f}x)" for value, base in zip(rates, theirs, strict=True))
                print(f"| {label} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
