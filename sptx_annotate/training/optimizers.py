"""Optimizers by the name that a recipe gives them."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim import Adam, AdamW, Optimizer

_SMALLEST_MATRIX = 16
_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ADAM_RMS = 0.2


def make_optimizers(name: str, network: nn.Module, weight_decay: float) -> list[Optimizer]:
    """`adam`, or `muon`: Muon for the hidden weight matrices and AdamW for the rest."""
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if name == "adam":
        return [Adam(trained, weight_decay=weight_decay)]
    hidden = [p for p in trained if p.ndim > 1 and min(p.shape[:2]) >= _SMALLEST_MATRIX]
    rest = [p for p in trained if all(p is not matrix for matrix in hidden)]
    return [AdamW(rest, betas=(0.9, 0.98), weight_decay=0), _Muon(hidden, weight_decay)]


class _Muon(Optimizer):
    """Momentum, orthogonalised (Jordan et al. 2024), and scaled to the size of Adam's steps.

    torch's own takes no kernels, and works in bfloat16, which many processors only emulate.
    """

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": list(parameters)}], {"lr": 0.0})
        self._weight_decay = weight_decay

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            gradient = weight.grad.flatten(1)
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(gradient))
            direction = _orthogonal(
                gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
            )
            size = group["lr"] * _ADAM_RMS * max(gradient.shape) ** 0.5
            weight.mul_(1 - group["lr"] * self._weight_decay).sub_(
                direction.reshape(weight.shape), alpha=size
            )


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / (torch.linalg.norm(matrix) + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x  # type: ignore[no-any-return]
