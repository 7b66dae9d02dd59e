"""What the changed sites mean for a gene's main transcript."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sptx_annotate.alleles.alignment import Comparison
from sptx_annotate.genome.genes import ACCEPTOR, DONOR, Gene

SITE_NAMES = ("acceptor", "donor")
_NEW_EXON_LENGTHS = range(20, 501)
_LEAST_PARTNER = 0.02
_LEAST_RESCUE_GAIN = 0.2
"""A smaller gain does not overrule exon skipping."""
_READY_SITE, _READY_DISTANCE = 0.5, 200
"""An unused site this likely and this near takes over from a lost one, without having to gain."""


class Site(NamedTuple):
    """Offsets count downstream from the edit's start, in REF and in ALT."""

    kind: int
    position: int
    offset: int
    alt_offset: int | None
    before: float
    after: float

    @property
    def change(self) -> float:
        return self.after - self.before


class Outcome(NamedTuple):
    kind: str
    description: str
    length_change: int | None = None
    sites: tuple[Site, ...] = ()

    @property
    def frame(self) -> str:
        if self.length_change is None:
            return ""
        size = (
            f"{abs(self.length_change):,} bases {'longer' if self.length_change > 0 else 'shorter'}"
        )
        effect = "shifts" if self.length_change % 3 else "keeps"
        return f"The transcript is {size}, which {effect} the reading frame if this part is coding."


@dataclass
class _Transcript:
    comparison: Comparison
    gene: Gene

    def __post_init__(self) -> None:
        spans = self.gene.main_exons[:: self.gene.strand]
        self.exons = [
            [self.site_at(*s) for s in enumerate(self.gene.sites_of(span))] for span in spans
        ]
        ends = {(0, ACCEPTOR), (len(spans) - 1, DONOR)}
        self.sites = {
            (number, kind): site
            for number, exon in enumerate(self.exons)
            for kind, site in enumerate(exon)
            if (number, kind) not in ends
        }

    def site_at(self, kind: int, position: int) -> Site:
        if (row := self.comparison.row(position)) is not None:
            return self.site_in(kind, row)
        (ref, alt), offset = self.comparison.bases, self.comparison.offset(position)
        return Site(kind, position, offset, offset + (alt.length - ref.length) * (offset > 0), 1, 1)

    def site_in(self, kind: int, row: int) -> Site:
        found = self.comparison
        position, probabilities = (
            found.position(row),
            (found.ref.item(row, kind), found.alt.item(row, kind)),
        )
        return Site(kind, position, found.offset(position), found.alt_offset(row), *probabilities)

    def unused(self, kind: int) -> list[Site]:
        """The possible sites of ALT that the transcript does not use."""
        used = {self.comparison.row(s.position) for s in self.sites.values() if s.kind == kind}
        rows = np.flatnonzero(self.comparison.alt[:, kind] >= _LEAST_PARTNER).tolist()
        return [self.site_in(kind, row) for row in rows if row not in used]

    def can_replace(self, number: int, site: Site) -> bool:
        """Whether the site lies in that exon, or in the intron on the side of its own kind."""
        if (number, site.kind) not in self.sites:
            return False
        if site.kind == ACCEPTOR:
            low, high = self.exons[number - 1][DONOR], self.exons[number][DONOR]
        else:
            low, high = self.exons[number][ACCEPTOR], self.exons[number + 1][ACCEPTOR]
        return low.offset < site.offset < high.offset


def likely_outcome(comparison: Comparison, gene: Gene, threshold: float) -> Outcome:
    transcript = _Transcript(comparison, gene)
    lost = {key: site for key, site in transcript.sites.items() if -site.change >= threshold}
    unused = transcript.unused(ACCEPTOR) + transcript.unused(DONOR)
    gained = max(unused, key=lambda site: site.change, default=None)
    if lost:
        return _after_loss(transcript, lost, unused)
    if gained and gained.change >= threshold:
        return _after_gain(transcript, gained, unused)
    raised = max(transcript.sites.items(), key=lambda item: item[1].change, default=None)
    if raised and raised[1].change >= threshold:
        text = (
            f"More inclusion of exon {raised[0][0] + 1}, whose "
            f"{SITE_NAMES[raised[1].kind]} gets stronger."
        )
        return Outcome("exon_inclusion", text, None, (raised[1],))
    falls = comparison.ref[:, :2] - comparison.alt[:, :2]
    if falls.max() >= threshold:
        row, kind = divmod(int(falls.argmax()), 2)
        site = transcript.site_in(kind, row)
        text = (
            f"Loss of the {SITE_NAMES[kind]} at {site.position + 1:,}, which the main "
            "transcript does not use. Another transcript may."
        )
        return Outcome("other_site_lost", text, None, (site,))
    return Outcome(
        "unchanged", "The main transcript's own sites hold, and no new site rivals them."
    )


def _after_loss(
    transcript: _Transcript, lost: dict[tuple[int, int], Site], unused: list[Site]
) -> Outcome:
    # Of an exon's two sites, the one nearer the edit is the cause and the other only follows it.
    length = transcript.comparison.bases[0].length
    number, kind = min(lost, key=lambda key: max(-lost[key].offset, lost[key].offset - length, 0))
    site, exons = lost[number, kind], transcript.exons
    deleted = [n for n, exon in enumerate(exons) if all(end.alt_offset is None for end in exon)]
    rescues = [
        other
        for other in unused
        if other.kind == kind and transcript.can_replace(number, other) and not deleted
        if other.change >= _LEAST_RESCUE_GAIN
        or (other.after >= _READY_SITE and abs(other.offset - site.offset) <= _READY_DISTANCE)
    ]
    if rescues:
        return _shift(
            transcript, number, max(rescues, key=lambda other: other.after + other.change)
        )
    neighbour = number + (1 if kind == DONOR else -1)
    across = exons[neighbour][1 - kind]
    internal = 0 < number < len(exons) - 1
    intron_fails = (neighbour, 1 - kind) in lost and across.change < exons[number][1 - kind].change
    if deleted or (internal and not (intron_fails and across.alt_offset is not None)):
        skipped = sorted({n for n, k in lost if lost[n, k].alt_offset is None} | {number})
        size = sum(exons[n][DONOR].offset - exons[n][ACCEPTOR].offset + 1 for n in skipped)
        names = (
            f"exon {number + 1}"
            if len(skipped) == 1
            else f"exons {skipped[0] + 1} to {skipped[-1] + 1}"
        )
        return Outcome("exon_skipping", f"Skipping of {names} of {len(exons)}.", -size, (site,))
    ref, alt = transcript.comparison.bases
    size = abs(across.offset - site.offset) - 1 + alt.length - ref.length
    return Outcome(
        "intron_retention", f"Retention of intron {min(number, neighbour) + 1}.", size, (site,)
    )


def _after_gain(transcript: _Transcript, site: Site, unused: list[Site]) -> Outcome:
    exons = transcript.exons
    hosts = [number for number in range(len(exons)) if transcript.can_replace(number, site)]
    if not hosts:
        text = (
            f"A new {SITE_NAMES[site.kind]} at {site.position + 1:,}, with no site of the "
            "main transcript to replace."
        )
        return Outcome("new_site", text, None, (site,))
    number = hosts[0]
    intron = number - (site.kind == ACCEPTOR)
    low, high = exons[intron][DONOR].offset, exons[intron + 1][ACCEPTOR].offset
    partners = [
        other
        for other in unused
        if other.kind != site.kind
        and low < min(site.offset, other.offset)
        and max(site.offset, other.offset) < high
        if _exon_length(site, other) in _NEW_EXON_LENGTHS
    ]
    partner = max(partners, key=lambda other: other.after, default=None)
    if (
        _exon_length(site, exons[number][1 - site.kind]) > _NEW_EXON_LENGTHS.stop
        and low < site.offset < high
    ):
        if partner is None:
            text = (
                f"A new {SITE_NAMES[site.kind]} at {site.position + 1:,}, deep in intron "
                f"{intron + 1}; no partner to form an exon with is predicted."
            )
            return Outcome("new_site", text, None, (site,))
    elif partner is None or partner.change < site.change / 2:
        return _shift(transcript, number, site)
    first, last = sorted((site.position + 1, partner.position + 1))
    size = _exon_length(site, partner)
    text = f"A new exon of {size} bases in intron {intron + 1}, at {first:,}-{last:,}."
    return Outcome("new_exon", text, size, (site, partner))


def _shift(transcript: _Transcript, number: int, new: Site) -> Outcome:
    exon, name = transcript.exons[number], SITE_NAMES[new.kind]
    old = exon[new.kind]
    moved = _in_alt(new) - old.alt_offset if old.alt_offset is not None else new.offset - old.offset
    direction = "downstream" if moved > 0 else "upstream"
    text = (
        f"The {name} of exon {number + 1} shifts {abs(moved):,} bases {direction}, to "
        f"{new.position + 1:,}."
    )
    change = _exon_length(new, exon[1 - new.kind]) - (
        exon[DONOR].offset - exon[ACCEPTOR].offset + 1
    )
    return Outcome(f"shifted_{name}", text, change, (old, new))


def _in_alt(site: Site) -> int:
    return site.offset if site.alt_offset is None else site.alt_offset


def _exon_length(*ends: Site) -> int:
    acceptor, donor = sorted(ends)
    return _in_alt(donor) - _in_alt(acceptor) + 1
