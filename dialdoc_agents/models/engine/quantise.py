"""Turns the linear layers of an OpenVINO model into int8 products: static quantisation with SmoothQuant's scaling.

NNCF does this too, but can't be installed beside ParlAI: it needs a newer markdown-it-py than ParlAI allows.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialdoc_agents.models.engine.library import core, ops, ov
from dialdoc_agents.models.engine.network import Inputs

ALPHA = 0.7  # how much of the channels' unevenness moves from the activations to the weights
HEADROOM = 1.25  # real text goes beyond what the samples showed, and clipping costs more than coarser levels do
_LEVELS = 256


@dataclass(frozen=True)
class _Range:
    """What one activation held on the samples. Each array is [channels]."""

    low: NDArray
    mean: NDArray
    high: NDArray


def _weights(product: Any) -> NDArray:
    """[outputs, channels]"""
    return product.input_value(1).get_node().data


def _linear_layers(model: Any) -> list[list[Any]]:
    """The transformer's products of token vectors and fixed weights, grouped by the activation that they read."""
    groups = defaultdict(list)
    for node in model.get_ordered_ops():
        if (
            node.get_type_name() == "MatMul"
            and node.get_attributes() == {"transpose_a": False, "transpose_b": True}
            and node.get_input_partial_shape(0).rank == 3
            and node.input_value(1).get_node().get_type_name() == "Constant"
            and any(name.startswith("transformer_") for name in node.input_value(1).get_names())
            and min(_weights(node).shape) >= 16  # a narrow layer gives the logits, and costs nothing
        ):
            groups[node.input_value(0)].append(node)
    return list(groups.values())


def _ranges(model: Any, activations: Sequence[Any], samples: Sequence[Inputs]) -> list[_Range]:
    reductions = (ops.reduce_min, ops.reduce_mean, ops.reduce_max)
    results = [ops.result(reduce(activation, [0, 1])) for activation in activations for reduce in reductions]
    probe = core.compile_model(ov.Model(results, model.get_parameters()), "CPU")
    seen = [np.array(column) for column in zip(*(probe(sample).to_tuple() for sample in samples), strict=True)]
    triples = zip(seen[::3], seen[1::3], seen[2::3], strict=True)
    return [_Range(low.min(0), mean.mean(0), high.max(0)) for low, mean, high in triples]


def _grid(seen: _Range, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Each channel's lowest level, and the step between its levels."""
    # A channel that was quiet on the samples may not be on other text, so none gets less room than the median.
    sides = (seen.mean - seen.low, seen.high - seen.mean)
    below, above = (np.maximum(side, np.median(side) + 1e-6) for side in sides)
    width = below + above
    scale = width**ALPHA / (np.abs(weights).max(0) + 1e-6) ** (1 - ALPHA)
    stretch = scale / width * (width / scale).max() * HEADROOM
    step = width * stretch / (_LEVELS - 1)
    low = np.round((seen.mean - below * stretch) / step) * step  # so that zero, the commonest value, is a level
    return low.astype(np.float32), step.astype(np.float32)


def _to_levels(activation: Any, low: NDArray, step: NDArray) -> Any:
    top = np.float32(_LEVELS - 1)
    scaled = ops.add(ops.multiply(activation, 1 / step[None, None]), -(low / step)[None, None])
    return ops.fake_quantize(scaled, np.float32(0), top, np.float32(0), top, _LEVELS)


def _product(levels: Any, weights: NDArray, largest: int) -> tuple[Any, NDArray]:
    """The product of `levels` and rounded `weights`, and those weights."""
    scale = np.abs(weights).max(1, keepdims=True) / np.float32(largest) + np.float32(1e-12)
    whole = np.round(weights / scale).astype(np.int8)
    rounded = ops.multiply(ops.convert(ops.constant(whole), np.float32), scale)
    return ops.matmul(levels, rounded, False, True), whole * scale


def _largest_weight() -> int:
    """127, or 63 on a CPU without VNNI, which adds pairs of products in 16 bits and would overflow."""
    ones, inputs = np.ones(64, np.float32), ops.parameter([1, 16, 64], np.float32)
    product, _ = _product(_to_levels(inputs, 0 * ones, ones), np.outer(ones, ones), 127)
    total = core.compile_model(ov.Model([product], [inputs]), "CPU")(np.full((1, 16, 64), 255, np.float32))[0]
    return 127 if np.allclose(total, 255 * 64, rtol=0.01) else 63


def quantise(model: Any, samples: Sequence[Inputs]) -> None:
    """Changes `model` in place."""
    groups, largest = _linear_layers(model), _largest_weight()
    for group, seen in zip(groups, _ranges(model, [g[0].input_value(0) for g in groups], samples), strict=True):
        low, step = _grid(seen, np.concatenate([_weights(node) for node in group]))
        levels = _to_levels(group[0].input_value(0), low, step)
        for node in group:
            product, rounded = _product(levels, _weights(node) * step, largest)
            # Restores what the levels leave out, and makes the layer exact for the mean input despite the rounding.
            shift = _weights(node) @ seen.mean - rounded @ ((seen.mean - low) / step)
            _replace(node, product, shift)
    model.validate_nodes_and_infer_types()


def _replace(node: Any, product: Any, shift: NDArray) -> None:
    """Put `product + shift` in the place of `node`. The shift joins the layer's bias, so the two run as one step."""
    reader, *others = (target.get_node() for target in node.output(0).get_target_inputs())
    if not others and reader.get_type_name() == "Add":
        bias = reader.input_value(1).get_node()
        if bias.get_type_name() == "Constant":
            node, shift = reader, shift + bias.data.reshape(-1)
    node.output(0).replace(ops.add(product, shift.astype(np.float32)[None, None]).output(0))
