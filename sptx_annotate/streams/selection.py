"""Chooses the records of some regions, or of one shard."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

from sptx_annotate.errors import InputError
from sptx_annotate.genome.assemblies import contig_key
from sptx_annotate.genome.reference import Reference
from sptx_annotate.genome.regions import Region, parse_regions, read_bed
from sptx_annotate.streams.reader import Record, VcfReader


def regions_from(text: str, reference: Reference) -> list[Region]:
    """From a BED file or a list. A slip in a name must not pass for a region without variants."""
    is_file = re.search(r"\.(bed|txt|tsv|csv)(\.gz)?$|/", text, re.I)
    regions = read_bed(Path(text)) if is_file else parse_regions(text)
    unknown = [region.contig for region in regions if not reference.find_contig(region.contig)]
    if len(unknown) >= (len(regions) if is_file else 1):
        raise InputError(f"{text}: {reference.path} has no contig {unknown[0]}. Check the name.")
    return regions


@dataclass(frozen=True)
class Selection:
    regions: list[Region] | None = None
    shard: str | None = None
    """`I/N`: the I-th of N runs of consecutive records, equal in number."""

    def records(self, vcf: VcfReader) -> Iterable[Record]:
        if self.shard is None:
            return self._in_regions(vcf)
        match = re.fullmatch(r"(\d+)/(\d+)", self.shard)
        if not match or not 1 <= (index := int(match[1])) <= (count := int(match[2])):
            raise InputError(f"'{self.shard}' is not a shard. Write I/N, with I from 1 to N.")
        if not vcf.path or not vcf.path.is_file():
            raise InputError("--shard reads its input twice, so give it a file, not a pipe.")
        with VcfReader(str(vcf.path)) as survey:
            total = sum(1 for _ in self._in_regions(survey))
        return islice(self._in_regions(vcf), total * (index - 1) // count, total * index // count)

    def _in_regions(self, vcf: VcfReader) -> Iterable[Record]:
        return vcf if self.regions is None else _overlapping(vcf, self.regions)


def _overlapping(records: Iterable[Record], regions: list[Region]) -> Iterator[Record]:
    by_contig: dict[str, list[Region]] = defaultdict(list)
    for region in sorted(regions):
        by_contig[region.contig].append(region)
    starts = {contig: [region.start for region in listed] for contig, listed in by_contig.items()}
    furthest = {
        contig: [0, *accumulate((region.end for region in listed), max)]
        for contig, listed in by_contig.items()
    }
    for record in records:
        key, start = contig_key(record.contig), record.position - 1
        if key in starts and furthest[key][bisect_left(starts[key], start + len(record.ref))] > max(
            start, 0
        ):
            yield record
