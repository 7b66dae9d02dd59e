"""What the tests share: the example files, and ways to run the commands."""

import gzip
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sptx_annotate.cli.annotate import annotate as annotate_command
from sptx_annotate.cli.sptx import sptx as sptx_command
from sptx_annotate.genome.reference import Reference
from sptx_annotate.genome.sequence import on_strand

ROOT = Path(__file__).parents[1]
FASTA, EXAMPLE = ROOT / "examples/chr20.fa.gz", ROOT / "examples/in.vcf.gz"
REFERENCE = Reference(FASTA)
BIN = Path(sys.executable).parent
HEADER = "##fileformat=VCFv4.2\n##contig=<ID=20,length=63025520>\n"
COLUMNS = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"

# First and last base of an internal coding exon on each strand.
TGM6_EXON, ADA_EXON = (2380207, 2380384), (43249659, 43249788)
DONOR_LOSS = ("20", 2380385, "G", "A")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on the PATH")


def bases(first, last=None):
    return REFERENCE.fetch("20", first - 1, last or first).decode()


def reverse_complement(text):
    return on_strand(text.encode(), -1).decode()


def random_dna(length, seed=0):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def substitution(position, contig="20"):
    return contig, position, bases(position), "C" if bases(position) != "C" else "G"


def vcf_text(variants, header=HEADER):
    lines = [f"{c}\t{p}\t.\t{ref}\t{alt}\t.\t.\t." for c, p, ref, alt in variants]
    return "\n".join([header + COLUMNS, *lines, ""])


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_minigene(folder, sequence, exons, strand="+", name="mini"):
    """A FASTA and a GTF, with 1-based exons."""
    features = [f'{name}\t.\texon\t{a}\t{b}\t.\t{strand}\t.\tgene_id "G";\n' for a, b in exons]
    (folder / f"{name}.fa.fai").unlink(missing_ok=True)
    fasta = write(folder / f"{name}.fa", f">{name}\n{sequence}\n")
    return fasta, write(folder / f"{name}.gtf", "".join(features))


def read_text(path):
    data = Path(path).read_bytes()
    return (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode()


def records(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def tags(record):
    return dict(tag.partition("=")[::2] for tag in record[7].split(";"))


def entries(text):
    """For each record, its SPTX entries as dictionaries."""
    names = text.split("Format: ")[1].split('"')[0].split("|")
    listed = [filter(None, tags(record).get("SPTX", "").split(",")) for record in records(text)]
    return [[dict(zip(names, e.split("|"), strict=True)) for e in one] for one in listed]


def table(text):
    names, *rows = (line.split("\t") for line in text.splitlines())
    return [dict(zip(names, row, strict=True)) for row in rows]


def annotate(source, *options, fasta=FASTA):
    """In this process. The output's text, which is written beside the input."""
    output = source.with_name("annotated.out")
    arguments = [source, "-o", output, "-q", "--fasta", fasta, *options]
    annotate_command.main([str(argument) for argument in arguments], standalone_mode=False)
    return read_text(output)


def sptx(*arguments):
    sptx_command.main([str(argument) for argument in arguments], standalone_mode=False)


def environment():
    return os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


def run(*command, code=0, **options):
    """In a process of its own."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment()} | options
    done = subprocess.run([str(part) for part in command], **options)
    assert done.returncode == code, done.stderr
    return done
