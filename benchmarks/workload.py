"""Seeded inputs on the example's real sequence, and a stopwatch for commands."""

import os
import random
import subprocess
import time
from pathlib import Path

from sptx_annotate.genome.genes import GeneTable
from sptx_annotate.genome.reference import Reference

ROOT = Path(__file__).parents[1]
FASTA = ROOT / "examples/chr20.fa.gz"
REFERENCE = Reference(FASTA)
START, END = 1_000_000, 4_000_000
GENES = [
    g
    for g in GeneTable.bundled("GRCh37").overlapping("20", START, END)
    if g.coding and START < g.start < g.end < END
]
HEADER = """##fileformat=VCFv4.2
##contig=<ID=20,length=63025520>
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"""


def positions(kind, count, seed=0):
    """`genic`: in coding genes. `exome`: within 50 bases of their exons. `genome`: anywhere."""
    spans = {
        "genic": [(g.start, g.end) for g in GENES],
        "exome": [(a - 50, min(b, a + 300) + 50) for g in GENES for a, b in g.main_exons],
        "genome": [(START, END)],
    }[kind]
    chance = random.Random(seed)
    return sorted(
        chance.randrange(*span) + 1
        for span in chance.choices(spans, [b - a for a, b in spans], k=count)
    )


def variants(places, alts=1, indel_share=0.0):
    chance = random.Random(1)
    for position in places:
        bases = REFERENCE.fetch("20", position - 1, position + 2).decode()
        if chance.random() < indel_share:
            yield (
                "20",
                position,
                *chance.choice([(bases, [bases[0]]), (bases[0], [bases[0] + "TG"])]),
            )
        else:
            yield (
                "20",
                position,
                bases[0],
                chance.sample([b for b in "ACGT" if b != bases[0]], alts),
            )


def write_vcf(path, listed):
    with path.open("w") as file:
        print(HEADER, file=file)
        for contig, position, ref, alts in listed:
            print(contig, position, ".", ref, ",".join(alts), ".", ".", ".", sep="\t", file=file)
    return path


def timed(*command, **options):
    """Seconds from start to exit, and peak megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [str(part) for part in command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        **options,
    )
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed: {errors.decode()[-2000:]}")
    return time.perf_counter() - started, usage.ru_maxrss // 1024
