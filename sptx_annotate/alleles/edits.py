"""An allele, however it is written, as the one edit that it makes to the reference."""

import re
from collections.abc import Callable
from enum import StrEnum
from os.path import commonprefix
from typing import NamedTuple

from sptx_annotate.genome.reference import Reference
from sptx_annotate.genome.sequence import clean

MAX_LENGTH = 100_000
_SYMBOLIC = re.compile(r"[<\[\].]")


class Skip(StrEnum):
    """Why an allele has no score."""

    INTERGENIC = "intergenic"
    SYMBOLIC = "symbolic"
    SPANNING_DELETION = "spanning_deletion"
    NO_CHANGE = "no_change"
    AMBIGUOUS_BASE = "ambiguous_base"
    TOO_LONG = "too_long"
    REF_MISMATCH = "ref_mismatch"
    UNKNOWN_CONTIG = "unknown_contig"


class Edit(NamedTuple):
    """Forward-strand bases [start, end), 0-based, become `alt`.

    An insertion or deletion in a repeat spans every place where it could be written, so the
    edit is the same from either strand.
    """

    contig: str
    start: int
    end: int
    alt: bytes


def to_edit(
    reference: Reference, contig_name: str, position: int, ref: str, alt: str
) -> Edit | Skip:
    """`position` is 1-based, as in a VCF. Either allele may be empty."""
    if not alt.isalpha():
        if alt == "*":
            return Skip.SPANNING_DELETION
        if _SYMBOLIC.search(alt):
            return Skip.NO_CHANGE if alt == "." else Skip.SYMBOLIC
    contig = reference.find_contig(contig_name)
    if contig is None:
        return Skip.UNKNOWN_CONTIG
    start, end = position - 1, position - 1 + len(ref)
    if start < 0 or end > reference.lengths[contig]:
        return Skip.REF_MISMATCH
    old, new = clean(ref.encode()), clean(alt.encode())
    if (genome := reference.fetch(contig, start, end)) != old and any(
        written not in (actual, ord("N")) for written, actual in zip(old, genome, strict=False)
    ):
        return Skip.REF_MISMATCH
    if ref.upper() == alt.upper():
        return Skip.NO_CHANGE

    if len(old) > 1 or len(new) != 1:
        prefix = _shared(old, new)
        suffix = _shared(old[prefix:][::-1], new[prefix:][::-1])
        old, new = old[prefix : len(old) - suffix], new[prefix : len(new) - suffix]
        start, end = start + prefix, end - suffix
    if b"N" in old or b"N" in new or old == new:
        return Skip.AMBIGUOUS_BASE
    if not old or not new:
        indel = old or new
        left = _slide(indel[::-1], lambda n: reference.fetch(contig, start - n, start)[::-1])
        right = _slide(indel, lambda n: reference.fetch(contig, end, end + n))
        new = left[::-1] + new + right
        start, end = start - len(left), end + len(right)
    if max(len(old), len(new), end - start) > MAX_LENGTH:
        return Skip.TOO_LONG
    return Edit(contig, start, end, new)


def _shared(first: bytes, second: bytes) -> int:
    return len(commonprefix([first, second]))  # noqa: RUF071 (these are bases, not paths)


def _slide(indel: bytes, flank: Callable[[int], bytes]) -> bytes:
    """The bases of a flank along which the inserted or deleted bases can move."""
    length = 32
    while True:
        bases = flank(length)
        moved = _shared(indel + bases, bases)
        if moved < length or length > MAX_LENGTH:
            return bases[:moved]
        length *= 8
