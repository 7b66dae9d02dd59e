"""Every substitution in some regions, as records to annotate."""

from collections.abc import Iterator

from sptx_annotate.genome.reference import Reference
from sptx_annotate.genome.regions import Region, merged
from sptx_annotate.streams.reader import Record

COLUMN_LINE = b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"


def contig_lines(reference: Reference) -> list[str]:
    return [f"##contig=<ID={name},length={size}>" for name, size in reference.lengths.items()]


def substitutions(reference: Reference, regions: list[Region]) -> Iterator[Record]:
    """Sorted, each once, and one to a record, which is what `bcftools annotate` matches best."""
    for region in merged(regions):
        if (contig := reference.find_contig(region.contig)) is None:
            continue
        for start in range(region.start, min(region.end, reference.lengths[contig])):
            ref = reference.fetch(contig, start, start + 1).decode()
            for alt in "ACGT".replace(ref, "") if ref != "N" else "":
                columns = f"{contig}\t{start + 1}\t.\t{ref}\t{alt}\t.\t.\t.".encode().split(b"\t")
                yield Record(contig, start + 1, ref, [alt], columns, 0)
