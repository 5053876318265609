"""A trained transformer as its difference from the base.

Merged adapters are found again as low-rank factors. Any other change to a matrix is stored in 8 bits.
"""

import torch

_SMALL = 2_000  # a tensor of up to this many numbers is stored as it is
_MAX_RANK = 72
_TOLERANCE = 1e-3


def difference(trained: torch.nn.Module, base: torch.nn.Module) -> dict[str, torch.Tensor]:
    tensors, original = {}, dict(base.named_parameters())
    for name, parameter in trained.named_parameters():
        delta = (parameter - original[name]).detach()
        if not delta.any():
            continue
        if delta.ndim != 2 or delta.numel() <= _SMALL:
            tensors[f"value/{name}"] = parameter.detach()
        elif factors := _factorise(delta):
            tensors[f"left/{name}"], tensors[f"right/{name}"] = (factor.half().contiguous() for factor in factors)
        else:
            # Rows that only weight decay has touched, such as the embeddings of unseen words, are left out.
            rows = torch.nonzero(delta.norm(dim=1) > _TOLERANCE * original[name].norm(dim=1))[:, 0]
            scales = delta[rows].abs().amax(dim=1, keepdim=True) / 127
            steps = (delta[rows] / scales).round().to(torch.int8)
            tensors |= {f"rows/{name}": rows, f"scales/{name}": scales, f"steps/{name}": steps}
    return tensors


def _factorise(delta: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor] | None:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        left, sizes, right = torch.svd_lowrank(delta, q=min(_MAX_RANK, *delta.shape))
    kept = sizes > sizes[0] * _TOLERANCE / 10
    left, right = left[:, kept] * sizes[kept].sqrt(), right[:, kept] * sizes[kept].sqrt()
    return (left, right) if torch.dist(left @ right.T, delta) < _TOLERANCE * delta.norm() else None


def apply_difference(base: torch.nn.Module, tensors: dict[str, torch.Tensor]) -> None:
    for name, parameter in base.named_parameters():
        if f"value/{name}" in tensors:
            parameter.data = tensors[f"value/{name}"].float()
        elif f"left/{name}" in tensors:
            parameter.data = parameter.data + tensors[f"left/{name}"].float() @ tensors[f"right/{name}"].float().T
        elif f"rows/{name}" in tensors:
            delta = tensors[f"steps/{name}"] * tensors[f"scales/{name}"]
            parameter.data = parameter.data.index_add(0, tensors[f"rows/{name}"], delta)
