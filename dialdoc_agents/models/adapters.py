"""Low-rank adapters (LoRA). They exist only during training: a saved model has them merged in."""

from typing import Any

import torch


def add_adapters(transformer: Any, rank: int) -> None:
    """Freeze `transformer`, and adapt the linear layers of its blocks. Its task head stays trainable."""
    from peft import LoraConfig, inject_adapter_in_model  # slow to import, and inference never needs it

    blocks = [name for name, module in transformer.named_modules() if isinstance(module, torch.nn.ModuleList)]
    inside = tuple(f"{name}." for name in blocks)
    linear = {name: module for name, module in transformer.named_modules() if isinstance(module, torch.nn.Linear)}
    targets = [name for name in linear if name.startswith(inside)]
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets), transformer)
    for name, module in linear.items():
        if name not in targets and module is not transformer.get_output_embeddings():
            module.requires_grad_(True)
    for name in targets:
        transformer.get_submodule(name).cast_input_dtype_enabled = False  # autocast would only cast it back


def merged_weights(transformer: Any) -> dict[str, torch.Tensor]:
    """The weights as plain transformers names them, leaving the model as it is."""
    weights = {
        name.replace(".base_layer.", "."): tensor
        for name, tensor in transformer.state_dict().items()
        if ".lora_" not in name
    }
    with torch.no_grad():
        for name, module in transformer.named_modules():
            if hasattr(module, "get_delta_weight"):
                weights[f"{name}.weight"] = weights[f"{name}.weight"] + module.get_delta_weight("default")
    return weights
