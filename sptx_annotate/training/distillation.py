"""Learning the teacher's site probabilities, and how they change with the sequence."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

from sptx_annotate.training.compact import CompactNetwork
from sptx_annotate.training.corpus import Shard, shard_paths
from sptx_annotate.training.objective import Draw, Objective

_OUTPUTS = 400
"""Wider than the network ships with: it is nearly free, and covers both ends of an exon."""
_TEMPERATURE = 2.0
_FLOOR = -10.0
_CANDIDATE = -9.0
_CANDIDATE_SLOPE = 0.35
"""How fast a site's chance of being drawn falls with its log-odds. If faint sites are drawn too
rarely, the network learns to believe in every pseudo-exon."""
_ANNOTATION_WEIGHT = 0.25
_VALIDATION_WINDOWS = 1536


class Distillation(Objective):
    """Recombined REF and ALT pairs, and a little real sequence: more would be learnt by heart."""

    def __init__(self, corpus: str) -> None:
        self._real, self._recombined, self._validation = (
            _Windows(Shard.load(shard_paths(Path(corpus), name)))
            for name in ("real", "recombined", "validation")
        )
        self._real.lean_towards_annotation()

    def losses(self, network: nn.Module, draw: Draw) -> dict[str, Tensor]:
        assert isinstance(network, CompactNetwork)
        count, random = max(draw.batch * 5 // 12, 1), draw.random
        window = network.config.window
        parts = (
            self._recombined.sample(count, window, random),
            self._real.sample(max(draw.batch - 2 * count, 1), window, random),
        )
        device = network.position.device
        codes, target = (torch.cat(tensors).to(device) for tensors in zip(*parts, strict=True))
        logits = network(codes, _OUTPUTS)[..., 1:]
        ref, alt = slice(count), slice(count, 2 * count)
        return {
            "sites": _divergence(logits, target) / len(codes),
            "weak_sites": 2
            * _divergence(logits / _TEMPERATURE, target / _TEMPERATURE)
            / len(codes),
            "changes": _change_error(logits[ref], logits[alt], target[ref], target[alt]) / count,
        }

    def validate(self, network: nn.Module) -> dict[str, float]:
        assert isinstance(network, CompactNetwork)
        random = np.random.default_rng(0)
        codes, target = self._validation.sample(_VALIDATION_WINDOWS, network.config.window, random)
        outputs = [
            network(part.to(network.position.device)).cpu() for part in torch.split(codes, 64)
        ]
        margin = (_OUTPUTS - network.outputs) // 2
        divergence = _divergence(torch.cat(outputs)[..., 1:], target[:, margin:-margin])
        return {"divergence": float(divergence) / len(codes)}


class _Windows:
    """Draws windows near exons, near sites that the teacher half believes in, and anywhere."""

    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        logits = shard.logits[0].ravel()
        found = np.flatnonzero(logits > _CANDIDATE)
        chances = np.exp(_CANDIDATE_SLOPE * np.minimum(logits[found], 0), dtype=np.float64)
        self._candidates, self._cumulative = found // 2, chances.cumsum() / chances.sum()

    def lean_towards_annotation(self) -> None:
        positions, kinds = self._shard.sites.T
        believed = torch.from_numpy(self._shard.logits[0, positions, kinds]).float().sigmoid()
        leaning = believed + _ANNOTATION_WEIGHT * believed.sqrt() * (1 - believed)
        self._shard.logits[0, positions, kinds] = leaning.logit(1e-6).numpy()

    def sample(self, count: int, window: int, random: Generator) -> tuple[Tensor, Tensor]:
        """Codes and target logits: `count` windows of the first copy, then of the second."""
        shard = self._shard
        length = shard.codes.shape[1]
        exons = shard.exons[random.integers(len(shard.exons), size=count)]
        sources = np.stack(
            [
                (exons[:, 0] + random.random(count) * (exons[:, 1] - exons[:, 0])).astype(int),
                self._candidates[self._cumulative[:-1].searchsorted(random.random(count))],
                random.integers(length, size=count),
            ]
        )
        shares = [0.7, 0.3, 0] if len(shard.codes) > 1 else [0.12, 0.83, 0.05]
        centres = sources[random.choice(3, count, p=shares), np.arange(count)]
        centres = np.clip(centres + random.integers(-90, 91, count), window, length - window)
        return _cut(shard.codes, centres, window), _cut(shard.logits, centres, _OUTPUTS).float()


def _cut(copies: NDArray[np.generic], centres: NDArray[np.int64], length: int) -> Tensor:
    starts = centres - length // 2
    return torch.from_numpy(np.stack([copy[at : at + length] for copy in copies for at in starts]))


def _divergence(logits: Tensor, target: Tensor) -> Tensor:
    """Summed Kullback-Leibler divergence of each site's probability from its target."""
    entropy = F.binary_cross_entropy_with_logits(target, target.sigmoid(), reduction="sum")
    return F.binary_cross_entropy_with_logits(logits, target.sigmoid(), reduction="sum") - entropy


def _change_error(ref: Tensor, alt: Tensor, target_ref: Tensor, target_alt: Tensor) -> Tensor:
    """Error in the change of log-odds, where either sequence has a site in the balance.

    What the network cannot know of the teacher's mind, such as its far context, cancels here.
    """
    ref, alt, target_ref, target_alt = (
        logits.clamp(min=_FLOOR) for logits in (ref, alt, target_ref, target_alt)
    )
    nearest_to_even = torch.where(
        target_ref * target_alt < 0, 0, torch.minimum(target_ref.abs(), target_alt.abs())
    )
    soft = torch.sigmoid(nearest_to_even / _TEMPERATURE)
    error = F.huber_loss(alt - ref, target_alt - target_ref, reduction="none")
    return (soft * (1 - soft) * error).sum()
