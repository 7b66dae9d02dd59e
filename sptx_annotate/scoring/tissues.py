"""Changes in site usage per tissue, and the z-scores that single tissues out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sptx_annotate.alleles.alignment import Comparison
from sptx_annotate.errors import InputError
from sptx_annotate.genome.genes import Gene
from sptx_annotate.genome.inclusion import TISSUES, InclusionTable
from sptx_annotate.runtime.bundle import Manifest

PROBABILITY_CLIP = 0.002
PSI_CLIP = 0.02


def logit(probability: ArrayLike, clip: float) -> NDArray[np.float64]:
    clipped = np.clip(np.asarray(probability, np.float64), clip, 1 - clip)
    return np.asarray(np.log(clipped / (1 - clipped)))


def sigmoid(odds: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(np.negative(odds))))


def inclusion_change(psi: ArrayLike, odds_change: ArrayLike) -> NDArray[np.float64]:
    """How far inclusion moves from Ψ, for an effect that is constant on the logit scale."""
    odds = logit(psi, PSI_CLIP)
    return sigmoid(odds + np.asarray(odds_change)) - sigmoid(odds)


class TissueUsage:
    def __init__(self, manifest: Manifest, inclusion: InclusionTable, percentile: int) -> None:
        self._manifest, self._inclusion = manifest, inclusion
        if str(percentile) not in manifest.z_lines:
            raise InputError(
                f"The model {manifest.name} has no {percentile}% line for tissue z-scores. "
                f"Choose one of {', '.join(manifest.z_lines)}."
            )
        self._lines = manifest.z_lines[str(percentile)]
        self.is_measured = manifest.usage["source"] == "measured"
        if self.is_measured and tuple(manifest.tissues) != TISSUES:
            raise InputError(f"{manifest.name} uses measured usage, so must list the GTEx tissues.")

    def floored(self, comparison: Comparison) -> Comparison:
        """A network's usage counts only where it also sees a site."""
        if self.is_measured:
            return comparison
        ref, alt = comparison.ref.copy(), comparison.alt.copy()
        for track in (ref, alt):
            track[track[:, :2].max(1) < self._manifest.usage["floor"], 2:] = 0
        return comparison._replace(ref=ref, alt=alt)

    def deltas(self, comparison: Comparison, gene: Gene, delta_splice: float) -> list[float]:
        """The largest absolute change in usage, for each tissue."""
        ref, alt = comparison.ref, comparison.alt
        if not self.is_measured:
            return [*np.abs(alt[:, 2:] - ref[:, 2:]).max(0).tolist()]
        measured = [
            (row, kind, psi)
            for (position, kind), psi in self._inclusion.sites(gene).items()
            if (row := comparison.row(position)) is not None
        ]
        if not measured:
            return [delta_splice] * len(TISSUES)
        elsewhere = np.abs(alt - ref)
        deltas = np.zeros(len(TISSUES))
        for row, kind, psi in measured:
            elsewhere[row, kind] = 0
            before, after = logit([ref[row, kind], alt[row, kind]], PROBABILITY_CLIP)
            change = np.abs(inclusion_change(psi, self._manifest.usage["beta"] * (after - before)))
            # A tissue without coverage gets the average, so that it never stands out.
            deltas = np.maximum(deltas, np.where(np.isnan(psi), np.nanmean(change), change))
        return [*np.maximum(deltas, elsewhere.max()).tolist()]

    def z_scores(self, deltas: list[float]) -> list[float]:
        centred = np.array(deltas) - np.mean(deltas)
        return [*((centred - self._manifest.z_mean) / self._manifest.z_sd).tolist()]

    def specific(self, z_scores: list[float]) -> list[str]:
        lines = zip(self._manifest.tissues, z_scores, self._lines, strict=True)
        return [tissue for tissue, z, line in lines if z > line]
