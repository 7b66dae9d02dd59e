"""Learning from measured variant effects, while distillation holds the network to the genome."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.metrics import average_precision_score
from torch import Tensor, nn

from sptx_annotate.genome.reference import Reference
from sptx_annotate.genome.regions import parse_regions
from sptx_annotate.genome.sequence import encode
from sptx_annotate.scoring.settings import DEFAULT_DISTANCE
from sptx_annotate.training.assays import HOST_FLANK, Hosts, Measurement, read_assay
from sptx_annotate.training.compact import CompactNetwork
from sptx_annotate.training.distillation import Distillation
from sptx_annotate.training.objective import Draw, Objective
from sptx_annotate.training.published import probabilities

_LOSS_OF_INCLUSION = (0.2, 0.7)
"""A smaller loss is the assay's noise; a larger one counts in full."""
_SCORE_FLOOR = 0.003


class AssayTuning(Objective):
    """Half of each batch is REF and ALT of assayed substitutions, each pair in a new intron."""

    def __init__(
        self,
        corpus: str,
        assay: str,
        fasta: str,
        hosts: str,
        validation_contigs: Sequence[str],
        weight: float = 1,
        boost: float = 4,
    ) -> None:
        rows = [m for m in read_assay(Path(assay), "train") if len(m.ref) == len(m.alt) == 1]
        self._train = [m for m in rows if not m.lies_on(validation_contigs)]
        self._validation = [m for m in rows if m.lies_on(validation_contigs)]
        self._hosts = Hosts(Reference(Path(fasta)), parse_regions(hosts))
        self._distillation, self._weight = Distillation(corpus), weight
        self._targets = np.interp([-m.delta_psi for m in self._train], _LOSS_OF_INCLUSION, (0, 1))
        # The rare large effects are drawn more often, and weighted back down in the loss.
        self._chances = 1 + boost * self._targets
        self._chances /= self._chances.sum()

    def losses(self, network: nn.Module, draw: Draw) -> dict[str, Tensor]:
        rows = draw.random.choice(len(self._train), draw.batch // 4, p=self._chances)
        cases = [(self._train[row], self._hosts.draw(draw.random)) for row in rows]
        scores = _delta_splice(network, cases) * (1 - 2 * _SCORE_FLOOR) + _SCORE_FLOOR
        targets, weights = (
            scores.new_tensor(values[rows])
            for values in (self._targets, (self._chances * len(self._train)) ** -0.5)
        )
        error = F.binary_cross_entropy_with_logits(scores.logit(), targets, weights)
        return self._distillation.losses(network, replace(draw, batch=draw.batch // 2)) | {
            "assay": self._weight * error
        }

    def validate(self, network: nn.Module) -> dict[str, float]:
        figures = self._distillation.validate(network)
        cases = [(measured, self._hosts.of(measured.fragment)) for measured in self._validation]
        if cases:
            scores = torch.cat(
                [_delta_splice(network, cases[at : at + 16]) for at in range(0, len(cases), 16)]
            )
            labels = [measured.disrupting for measured in self._validation]
            figures["assay_au_prc"] = float(average_precision_score(labels, scores.cpu()))
        return figures


def _delta_splice(
    network: nn.Module, cases: list[tuple[Measurement, tuple[bytes, bytes]]]
) -> Tensor:
    assert isinstance(network, CompactNetwork)
    half, windows = network.config.window // 2, []
    for measured, host in cases:
        centre = HOST_FLANK + measured.offset
        windows += [
            bases.join(host)[centre - half : centre + half]
            for bases in (measured.fragment.bases, measured.mutated)
        ]
    codes = torch.from_numpy(encode(b"".join(windows))).view(len(windows), -1)
    middle = network.outputs // 2
    tracks = probabilities(network(codes.to(network.position.device)))
    tracks = tracks[:, middle - DEFAULT_DISTANCE : middle + DEFAULT_DISTANCE + 1]
    return (tracks[1::2] - tracks[::2]).abs().amax((1, 2))
