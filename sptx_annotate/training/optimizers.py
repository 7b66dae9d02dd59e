"""Optimizers by the name that a recipe gives them."""

import torch
from torch import Tensor, nn
from torch.optim import Adam, AdamW, Muon, Optimizer

_SMALLEST_MATRIX = 16


class Optimizers:
    """`adam`, or `muon`: Muon for the hidden weight matrices and AdamW for the rest."""

    def __init__(self, name: str, network: nn.Module, weight_decay: float) -> None:
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        hidden = [
            parameter
            for parameter in trained
            if name == "muon"
            and parameter.ndim > 1
            and min(parameter.shape[:2]) >= _SMALLEST_MATRIX
        ]
        rest = [parameter for parameter in trained if all(parameter is not h for h in hidden)]
        # Muon takes matrices only, so it updates flat views of the convolution kernels.
        self._views = [(parameter, _as_matrix(parameter.data)) for parameter in hidden]
        self.parts: list[Optimizer] = [Adam(rest, weight_decay=weight_decay)]
        if name == "muon":
            matrices = [view for _, view in self._views]
            self.parts = [
                AdamW(rest, betas=(0.9, 0.98), weight_decay=0),
                Muon(matrices, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"),
            ]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        for parameter, view in self._views:
            gradient = parameter.grad
            view.grad = None if gradient is None else _as_matrix(gradient)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = learning_rate
            part.step()


def _as_matrix(tensor: Tensor) -> Tensor:
    """A view, never a copy, of a linear weight or a channels-last kernel."""
    return tensor.movedim(1, -1).view(len(tensor), -1)
