"""Splice-site strength and regulatory motifs, as tables of log-odds."""

import io
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sptx_annotate.genome.sequence import Codes

SITE_SPANS = ((-20, 3), (-2, 7))
"""The 23 bases of an acceptor and the 9 of a donor, counted from the site, as in MaxEntScan."""
SITE_PAIRS = tuple(
    np.array([(i, j) for i, j in combinations(range(end - start), 2) if j - i <= apart]).T
    for (start, end), apart in zip(SITE_SPANS, (2, 8), strict=True)
)
MOTIF = 6
_PLACES = 5 ** np.arange(MOTIF)


def pair_indices(sites: Codes, kind: int) -> NDArray[np.int64]:
    """For (..., bases) codes of sites, the table entry of each constrained pair of positions."""
    first, second = SITE_PAIRS[kind]
    return np.asarray(
        np.arange(0, 25 * len(first), 25) + 5 * sites[..., first] + sites[..., second]
    )


def motif_indices(codes: Codes) -> NDArray[np.int64]:
    return np.correlate(codes, _PLACES) if len(codes) >= MOTIF else np.empty(0, np.int64)


@dataclass(frozen=True)
class Signals:
    acceptor: NDArray[np.float32]
    donor: NDArray[np.float32]
    motifs: NDArray[np.float32]
    """For each hexamer: log-odds of exon against intron, is it an enhancer, is it a silencer."""

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**np.load(io.BytesIO(data)))

    def to_bytes(self) -> bytes:
        np.savez_compressed(data := io.BytesIO(), **vars(self))
        return data.getvalue()

    def strength(self, sites: Codes, kind: int) -> NDArray[np.float32]:
        """Maximum-entropy log-odds, in bits, of a true site against a decoy."""
        return np.asarray((self.acceptor, self.donor)[kind][pair_indices(sites, kind)].sum(-1))
