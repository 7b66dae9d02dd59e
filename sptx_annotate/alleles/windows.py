"""The fixed-length windows through which a model reads a gene with and without an edit."""

from functools import lru_cache
from typing import NamedTuple

from sptx_annotate.alleles.edits import Edit
from sptx_annotate.genome.reference import Reference
from sptx_annotate.genome.sequence import on_strand


class Geometry(NamedTuple):
    """A model scores the middle `outputs` bases of a window, with `context` more each side."""

    context: int
    outputs: int

    @property
    def window(self) -> int:
        return self.outputs + 2 * self.context


class Haplotype(NamedTuple):
    """The edited bases between two flanks, on the transcribed strand."""

    bases: bytes
    flank: int

    @property
    def length(self) -> int:
        return len(self.bases) - 2 * self.flank

    def cut(self, start: int, end: int) -> bytes:
        """Bases by their distance from the first edited one."""
        return self.bases[self.flank + start : self.flank + end]


class Tile(NamedTuple):
    start: int
    """Where the window begins, counted from the first edited base."""
    used: slice
    """The part of the window's output that belongs to the track."""


def haplotypes(
    reference: Reference, edit: Edit, strand: int, flank: int
) -> tuple[Haplotype, Haplotype]:
    """REF and ALT."""
    ref = on_strand(reference.fetch(edit.contig, edit.start - flank, edit.end + flank), strand)
    alt = b"".join((ref[:flank], on_strand(edit.alt, strand), ref[len(ref) - flank :]))
    return Haplotype(ref, flank), Haplotype(alt, flank)


@lru_cache(maxsize=1024)
def tiles(geometry: Geometry, length: int, reach: int, resized: bool) -> tuple[Tile, ...]:
    """Windows whose outputs, end to end, cover `length` edited bases and `reach` each side.

    Pooling and buckets make a network's output depend a little on where its window lies. So
    the windows are centred on the edit's first base; and if the edit changes the length, those
    downstream are centred on its last, which keeps each unedited base at one place in both
    REF and ALT.
    """
    if not resized:
        return _cover(geometry, -reach, length + reach, 0)
    return _cover(geometry, -reach, length, 0) + _cover(
        geometry, length, length + reach, length - 1
    )


def _cover(geometry: Geometry, start: int, end: int, centre: int) -> tuple[Tile, ...]:
    width = geometry.outputs
    first = start - (start - centre + width // 2) % width
    return tuple(
        Tile(at - geometry.context, slice(max(start - at, 0), min(end - at, width)))
        for at in range(first, end, width)
    )
