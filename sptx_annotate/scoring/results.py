"""What goes into an Annotator, and what comes out."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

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


class Inclusion(NamedTuple):
    """An internal exon by its 1-based first and last base, and the change in its inclusion."""

    first: int
    last: int
    ref_psi: float | None
    delta_psi: float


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
    inclusion: Inclusion | None = None

    def to_bytes(self) -> bytes:
        """Deflated, since most tissues repeat one value."""
        return zlib.compress(json.dumps([getattr(self, f.name) for f in fields(self)]).encode(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        score = cls(*json.loads(zlib.decompress(data)))
        for event in EVENTS:
            setattr(score, event, Event(*getattr(score, event)))
        score.inclusion = score.inclusion and Inclusion(*score.inclusion)
        return score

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
