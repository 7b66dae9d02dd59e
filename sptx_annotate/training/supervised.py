"""The paper's two losses, on blocks of labelled genes."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from sptx_annotate.errors import InputError
from sptx_annotate.training.dataset import BLOCK, FLANK, Split
from sptx_annotate.training.objective import Draw, Objective
from sptx_annotate.training.published import SITE_CLASSES, Encoder, PublishedNetwork

_LEAST_WEIGHT = 0.001
_VALIDATION_BLOCKS = 240


def plain_usage_loss(logits: Tensor, usage: Tensor) -> Tensor:
    """Equation 2 of the paper. Both arguments are (positions, tissues)."""
    return F.binary_cross_entropy_with_logits(logits, usage)


def balanced_usage_loss(logits: Tensor, usage: Tensor) -> Tensor:
    """Equations 3 and 4: a geometric mean over tissues, weighted towards sites that vary."""
    weights = usage.var(1, correction=0, keepdim=True) + _LEAST_WEIGHT
    errors = F.binary_cross_entropy_with_logits(logits, usage, reduction="none")
    return (weights * errors).mean(0).log().mean().exp()


class Supervised(Objective):
    def __init__(self, dataset: str, balanced: bool = False, block: int = BLOCK) -> None:
        self._folder, self._block = Path(dataset), block
        self._train = Split.load(self._folder, "train")
        self._validation = Split.load(self._folder, "validation")
        self._starts = self._train.blocks(block)
        self._usage_loss = balanced_usage_loss if balanced else plain_usage_loss
        self.examples, self.tissues = len(self._starts), self._train.tissues

    def losses(self, network: nn.Module, draw: Draw) -> dict[str, Tensor]:
        return self._losses(network, self._train, self._starts[draw.rows(len(self._starts))])

    def validate(self, network: nn.Module) -> dict[str, float]:
        starts = np.random.default_rng(0).permutation(self._validation.blocks(self._block))
        starts = starts[:_VALIDATION_BLOCKS]
        parts = [
            self._losses(network, self._validation, part)
            for part in np.array_split(starts, len(starts) // 12 + 1)
        ]
        return {name: float(np.mean([part[name].item() for part in parts])) for name in parts[0]}

    def _losses(
        self, network: nn.Module, split: Split, starts: NDArray[np.int64]
    ) -> dict[str, Tensor]:
        if (
            not isinstance(network, Encoder | PublishedNetwork)
            or network.context + self._block > FLANK
        ):
            raise InputError(
                "A supervised stage needs kind = 'published' and a context and block within "
                f"{FLANK}."
            )
        tissues, heads = len(split.tissues), network.usage.out_channels
        if not tissues or heads < tissues or (heads > tissues and not isinstance(network, Encoder)):
            raise InputError(
                f"{self._folder} has {tissues} tissues and the network {heads}. Set tissues in "
                "[network] to that of the last stage's dataset, built with junctions."
            )
        context, device = network.context, network.usage.weight.device
        windows = [split.codes[start - context : start + self._block + context] for start in starts]
        labels = zip(*(split.labels(start, self._block) for start in starts), strict=True)
        classes, usage = (torch.from_numpy(np.concatenate(part)).to(device) for part in labels)
        logits = network(torch.from_numpy(np.stack(windows)).to(device)).flatten(0, 1).float()
        return {
            "sites": F.cross_entropy(logits[:, :SITE_CLASSES], classes),
            "usage": self._usage_loss(logits[:, SITE_CLASSES : SITE_CLASSES + tissues], usage),
        }
