"""Lines up the REF and ALT tracks of an edit, so that a site is compared with itself."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sptx_annotate.alleles.edits import Edit
from sptx_annotate.alleles.windows import Haplotype

Track = NDArray[np.float32]
"""(positions, channels): acceptor and donor probability, then any tissue usage."""

_DELETED = -(1 << 40)
_SITE_FLANK = 5
_POSSIBLE_SITE = 0.01


class Comparison(NamedTuple):
    """Tracks with a row for each reference base, 5′ to 3′, then one for each inserted base.

    A deleted base is zero in `alt`, and an inserted one is zero in `ref`.
    """

    ref: Track
    alt: Track
    edit: Edit
    strand: int
    reach: int
    bases: tuple[Haplotype, Haplotype]
    alt_offsets: NDArray[np.int64] | None
    """Each row's distance in ALT from the edit's start, unless every base stays in its place."""

    @property
    def reference_rows(self) -> int:
        return self.edit.end - self.edit.start + 2 * self.reach

    @property
    def _origin(self) -> int:
        return self.edit.start - self.reach if self.strand > 0 else self.edit.end - 1 + self.reach

    def position(self, row: int) -> int:
        """The 0-based reference position; for an inserted base, the one before the edit."""
        return (
            self._origin + self.strand * row if row < self.reference_rows else self.edit.start - 1
        )

    def row(self, position: int) -> int | None:
        row = (position - self._origin) * self.strand
        return row if 0 <= row < self.reference_rows else None

    def offset(self, position: int) -> int:
        """A reference position's distance downstream of the edit's start."""
        return (position - self._origin) * self.strand - self.reach

    def alt_offset(self, row: int) -> int | None:
        """The same for a row's base in ALT, if it is not deleted."""
        offset = row - self.reach if self.alt_offsets is None else int(self.alt_offsets[row])
        return None if offset == _DELETED else offset

    def within(self, distance: int) -> "Comparison":
        """Only the rows at most `distance` from the edit."""
        if (surplus := self.reach - distance) == 0:
            return self
        rows = np.r_[surplus : self.reference_rows - surplus, self.reference_rows : len(self.ref)]
        offsets = None if self.alt_offsets is None else self.alt_offsets[rows]
        return self._replace(
            ref=self.ref[rows], alt=self.alt[rows], reach=distance, alt_offsets=offsets
        )


def align(
    ref: Track, alt: Track, bases: tuple[Haplotype, Haplotype], edit: Edit, strand: int, reach: int
) -> Comparison:
    """From tracks that each cover their own edited bases and `reach` more each side."""
    if len(ref) == len(alt) <= 2 * reach + 2:
        return Comparison(ref, alt, edit, strand, reach, bases, None)
    ref_sites, alt_sites = ref[reach : len(ref) - reach, :2], alt[reach : len(alt) - reach, :2]
    partners = _partners_around_gap(ref_sites, alt_sites)
    _follow_moved_sites(partners, ref_sites, *bases)
    inserted = np.setdiff1d(np.arange(len(alt_sites)), partners)
    rows = np.concatenate(
        [
            np.arange(reach),
            np.where(partners < 0, len(alt), reach + partners),
            np.arange(len(alt) - reach, len(alt)),
            reach + inserted,
        ]
    )
    nothing = np.zeros((len(inserted) + 1, ref.shape[1]), np.float32)
    offsets = np.where(rows == len(alt), _DELETED, rows - reach)
    ref, alt = np.concatenate([ref, nothing[1:]]), np.concatenate([alt, nothing[:1]])[rows]
    return Comparison(ref, alt, edit, strand, reach, bases, offsets)


def _partners_around_gap(ref: Track, alt: Track) -> NDArray[np.int64]:
    """For each edited REF base its ALT base, or -1.

    The sequence alone cannot say where in a repeat the gap lies. It goes where it changes the
    least, so that a site which survives is matched with itself.
    """
    short, long = sorted((ref, alt), key=len)
    gap = len(long) - len(short)
    before, after = (
        (np.abs(short - part) - part).sum(1, dtype=np.float64)
        for part in (long[: len(short)], long[gap:])
    )
    place = int(np.concatenate([[0], np.cumsum(before - after)]).argmin())
    partners = np.arange(len(ref))
    partners[place:] += len(alt) - len(ref)
    if len(ref) > len(alt):
        partners[place : place + gap] = -1
    return partners


def _follow_moved_sites(
    partners: NDArray[np.int64], sites: Track, ref: Haplotype, alt: Haplotype
) -> None:
    """A complex allele may carry a site along between two of its changes: find it by sequence."""
    carried = alt.cut(-_SITE_FLANK, alt.length + _SITE_FLANK)
    width = 2 * _SITE_FLANK + 1
    for site in np.flatnonzero(sites.max(1, initial=0) > _POSSIBLE_SITE).tolist():
        motif = ref.cut(site - _SITE_FLANK, site + _SITE_FLANK + 1)
        partner = int(partners[site])
        in_place = partner >= 0 and carried[partner : partner + width] == motif
        if (
            not in_place
            and carried.count(motif) == ref.cut(-width, ref.length + width).count(motif) == 1
        ):
            found = carried.index(motif)
            partners[partners == found] = -1
            partners[site] = found
