"""Regions as users write them: `20:1-12,000,000` lists and BED files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sptx_annotate.errors import InputError
from sptx_annotate.files import text_lines
from sptx_annotate.genome.assemblies import contig_key

_WHOLE = 1 << 40
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?![\d:]))")


class Region(NamedTuple):
    """A contig key and a 0-based, half-open span."""

    contig: str
    start: int
    end: int

    def overlaps(self, contig: str, start: int, end: int) -> bool:
        return contig_key(contig) == self.contig and start < self.end and self.start < end

    def contains(self, contig: str, start: int, end: int) -> bool:
        return contig_key(contig) == self.contig and self.start <= start and end <= self.end


def merged(regions: Iterable[Region]) -> list[Region]:
    """Sorted, with those that overlap joined."""
    joined: list[Region] = []
    for region in sorted(regions):
        if joined and joined[-1].contig == region.contig and region.start <= joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, region.end))
        else:
            joined.append(region)
    return joined


def parse_regions(text: str) -> list[Region]:
    """Comma-separated `contig`, `contig:position` or `contig:first-last`, 1-based."""
    regions = []
    for item in _THOUSANDS.sub("", text).split(","):
        match = re.fullmatch(r"\s*([^:\s]+)(?::(\d+)(-(\d*))?)?\s*", item)
        if match:
            contig, first, dash, last = match.groups()
            start = int(first or 1) - 1
            end = int(last) if last else start + 1 if first and not dash else _WHOLE
        if not match or not 0 <= start < end:
            raise InputError(f"'{item}' is not a region. Write it like 20:1000000-2000000.")
        regions.append(Region(contig_key(contig), start, end))
    return regions


def read_bed(path: Path) -> list[Region]:
    regions: list[Region] = []
    for number, line in text_lines(path):
        fields = [field.strip('"') for field in re.split(r"[\s,;]+", line.strip())]
        numbers = [field for field in fields[1:3] if field.isdecimal()]
        if not any(fields) or line.startswith("#"):
            continue
        if len(numbers) == 2 and int(numbers[0]) <= int(numbers[1]):
            regions.append(Region(contig_key(fields[0]), int(numbers[0]), int(numbers[1])))
        elif regions or numbers:  # Lines without coordinates above the first region are titles.
            raise InputError(
                f"{path}, line {number}: expected a contig, a 0-based start and an end that is "
                "not before it. Correct the line."
            )
    if not regions:
        raise InputError(f"{path} has no regions. Give a BED file: contig, start, end.")
    return regions
