"""Reduces aligned tracks to the gains and losses of one gene's sites."""

from dataclasses import dataclass

import numpy as np

from sptx_annotate.alleles.alignment import Comparison
from sptx_annotate.genome.genes import Gene
from sptx_annotate.scoring.prior import with_prior
from sptx_annotate.scoring.results import DECIMALS, EVENTS, Event, GeneScore
from sptx_annotate.scoring.tissues import TissueUsage


@dataclass(frozen=True)
class Scorer:
    model: str
    usage: TissueUsage
    distance: int
    cutoff: float
    mask: bool
    main_site_usage: float

    def score(self, comparison: Comparison, gene: Gene) -> GeneScore:
        comparison = self.usage.floored(comparison.within(self.distance))
        comparison = with_prior(comparison, gene, self.main_site_usage)
        if self.mask:
            comparison = masked(comparison, gene)
        change = comparison.alt[:, :2] - comparison.ref[:, :2]
        rises, falls = change.argmax(0).tolist(), change.argmin(0).tolist()
        rows = rises[0], falls[0], rises[1], falls[1]
        events = []
        for index, row in enumerate(rows):
            size = max(0.0, change.item(row, index // 2) * (-1 if index % 2 else 1))
            events.append(
                Event(size, comparison.position(row) + 1 if round(size, DECIMALS) else None)
            )
        strongest = max(range(len(EVENTS)), key=lambda index: events[index].change)
        delta, site = events[strongest].change, (rows[strongest], strongest // 2)
        # Judged as written, so that a filter on the printed score agrees with the consequence.
        passes = round(delta, DECIMALS) >= self.cutoff and events[strongest].position is not None
        tissue_deltas = self.usage.deltas(comparison, gene, delta)
        z_scores = self.usage.z_scores(tissue_deltas) if passes else None
        return GeneScore(
            gene=gene.id,
            symbol=gene.symbol,
            strand=gene.strand,
            consequence=EVENTS[strongest] if passes else "none",
            acceptor_gain=events[0],
            acceptor_loss=events[1],
            donor_gain=events[2],
            donor_loss=events[3],
            ref_probability=comparison.ref.item(site),
            alt_probability=comparison.alt.item(site),
            tissue_deltas=tissue_deltas,
            z_scores=z_scores,
            tissues=self.usage.specific(z_scores) if z_scores else [],
            model=self.model,
        )


def masked(comparison: Comparison, gene: Gene) -> Comparison:
    """Undoes gains at the gene's annotated sites, and losses anywhere else."""
    change = comparison.alt[:, :2] - comparison.ref[:, :2]
    annotated = np.zeros(change.shape, bool)
    low, high = comparison.edit.start - comparison.reach, comparison.edit.end + comparison.reach
    for kind, sites in enumerate(gene.sites):
        for position in sites[slice(*sites.searchsorted([low, high]))].tolist():
            annotated[comparison.row(position), kind] = True
    ignored = np.empty(comparison.ref.shape, bool)
    ignored[:, :2] = (change > 0) == annotated
    # Usage at a position goes with whichever of its two sites changes more.
    ignored[:, 2:] = np.take_along_axis(ignored, np.abs(change).argmax(1)[:, None], 1)
    return comparison._replace(alt=np.where(ignored, comparison.ref, comparison.alt))
