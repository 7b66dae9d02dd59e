"""What goes into an Annotator, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sptx_annotate.alleles.edits import Skip

EVENTS = ("acceptor_gain", "acceptor_loss", "donor_gain", "donor_loss")
DECIMALS = 3


@dataclass(slots=True)
class Variant:
    """As in a VCF record: `position` is 1-based, and the alleles are on the forward strand."""

    contig: str
    position: int
    ref: str
    alts: Sequence[str]


class Event(NamedTuple):
    """The largest change of one kind. `position` is 1-based; None if the change rounds to 0."""

    change: float
    position: int | None


@dataclass(slots=True)
class GeneScore:
    """One allele's effect on one gene. Tissue values are in the order of `Annotator.tissues`."""

    gene: str
    symbol: str
    strand: int
    consequence: str
    acceptor_gain: Event
    acceptor_loss: Event
    donor_gain: Event
    donor_loss: Event
    ref_probability: float
    alt_probability: float
    tissue_deltas: Sequence[float]
    z_scores: Sequence[float] | None
    tissues: Sequence[str]
    model: str

    @property
    def delta_acceptor(self) -> float:
        return max(self.acceptor_gain.change, self.acceptor_loss.change)

    @property
    def delta_donor(self) -> float:
        return max(self.donor_gain.change, self.donor_loss.change)

    @property
    def delta_splice(self) -> float:
        return max(self.delta_acceptor, self.delta_donor)


@dataclass(slots=True)
class AlleleScore:
    """A score for each overlapping gene, or else the reason that there is none."""

    allele: str
    genes: list[GeneScore]
    skip: Skip | None = None

    @property
    def best(self) -> GeneScore | None:
        return max(self.genes, key=lambda score: score.delta_splice, default=None)
