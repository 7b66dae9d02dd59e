"""Reads genes from GTF and GFF3 files, as Ensembl, GENCODE, RefSeq and UCSC write them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from sptx_annotate.errors import InputError
from sptx_annotate.files import text_lines
from sptx_annotate.genome.assemblies import contig_key
from sptx_annotate.genome.genes import GeneModel, GeneTable, Span, Transcript
from sptx_annotate.genome.reference import Reference

_GENERATIONS = 3  # A miRNA lies in a primary transcript, which lies in a gene.
_STRANDS = {"+": 1, "-": -1}
_CANONICAL = re.compile(r"Ensembl_canonical|MANE[_ ]Select|RefSeq Select")
_KEYS = "ID|Parent|Name|gene|gene_id|gene_name|transcript_id"
_ATTRIBUTE = re.compile(rf'(?:^|;)\s*({_KEYS})(?:=|\s+)"*([^";]*)')
_ENSEMBL_VERSION = re.compile(r"(?<=^ENS)([A-Z]*G\d+)\..*")


def load_genes(reference: Reference, path: Path | None) -> GeneTable:
    """The genes in `path`, or else the bundled ones for the reference's assembly."""
    if path is None:
        if reference.assembly is None:
            raise InputError(
                f"The contig lengths of {reference.path} are neither GRCh37's nor GRCh38's, so no "
                "bundled gene table fits it. Give its genes with --genes FILE.gtf."
            )
        return GeneTable.bundled(reference.assembly)
    models = read_annotation(path)
    placed = [(model, name) for model in models if (name := reference.find_contig(model.contig))]
    if not placed:
        raise InputError(
            f"{path} has no contig in common with {reference.path} (it names {models[0].contig}). "
            "Use genes and a reference of one assembly."
        )
    for model, contig in placed:
        last = max(end for transcript in model.transcripts.values() for _, end in transcript.exons)
        # Mitochondrial genes may be written to run past the end of the circle.
        if last > reference.lengths[contig] and contig_key(contig) != "MT":
            raise InputError(
                f"{path}: {model.symbol} ends at {last}, past the end of {contig} in "
                f"{reference.path}. Use genes and a reference of one assembly."
            )
    return GeneTable.from_models(path.name, [model for model, _ in placed])


class _Place(NamedTuple):
    contig: str
    strand: int
    name: str


@dataclass
class _Features:
    """What a file says, keyed so that a gene's copies on X and Y stay apart."""

    attributes: dict[_Place, dict[str, str]] = field(default_factory=dict)
    transcripts: dict[_Place, Transcript] = field(default_factory=lambda: defaultdict(Transcript))
    canonical: set[_Place] = field(default_factory=set)
    coding: set[_Place] = field(default_factory=set)

    def add(self, contig: str, strand: int, kind: str, span: Span, text: str) -> None:
        attributes = dict(_ATTRIBUTE.findall(text))
        if kind in ("exon", "cds"):
            names = (
                attributes.get("Parent") or attributes.get("transcript_id") or attributes["gene_id"]
            )
            # RefSeq's GTF gives one placeholder to transcripts of many genes.
            owner = "" if "Parent" in attributes else attributes.get("gene_id", "")
            for name in names.split(","):
                place = _Place(contig, strand, f"{owner} {name}".strip())
                if kind == "cds":
                    self.coding.add(place)
                    continue
                self.transcripts[place].exons.append(span)
                if owner:
                    self.attributes.setdefault(place, attributes)
        elif "ID" in attributes:
            place = _Place(contig, strand, attributes["ID"])
            self.attributes[place] = attributes
        else:
            name = f"{attributes.get('gene_id')} {attributes.get('transcript_id')}"
            place = _Place(contig, strand, name)
        if _CANONICAL.search(text):
            self.canonical.add(place)

    def gene_of(self, transcript: _Place) -> tuple[str, str]:
        """The ID and symbol of the topmost ancestor."""
        place = transcript
        for _ in range(_GENERATIONS):
            place = place._replace(name=self.attributes.get(place, {}).get("Parent", place.name))
        known = self.attributes.get(place, {})
        gene = known.get("gene_id") or re.sub(r"^gene[:-]", "", place.name)
        symbol = known.get("gene_name") or known.get("gene") or known.get("Name") or gene
        return _ENSEMBL_VERSION.sub(r"\1", unquote(gene)), unquote(symbol)


def read_annotation(path: Path) -> list[GeneModel]:
    features = _Features()
    for number, line in text_lines(path):
        if line.startswith("##FASTA"):
            break
        columns = line.strip().split("\t")
        if line.lstrip('"').startswith(("#", "track ", "browser ")):
            continue
        try:
            contig, _, kind, first, last, _, strand, _, text = columns[:9]
            kind, span = kind.lower(), (int(first) - 1, int(last))
            if kind == "exon" and (strand not in _STRANDS or not 0 <= span[0] < span[1] < 1 << 31):
                raise ValueError
            if strand in _STRANDS:
                features.add(contig, _STRANDS[strand], kind, span, text.removeprefix('"'))
        except (ValueError, KeyError) as error:
            raise InputError(
                f"{path}, line {number}: not a GTF or GFF3 feature. It needs nine tab-separated "
                "columns, and an exon needs a start that is not past its end, a strand (+ or -), "
                "and a gene_id or Parent."
            ) from error
    models: dict[_Place, GeneModel] = {}
    for place, transcript in features.transcripts.items():
        gene, symbol = features.gene_of(place)
        model = models.setdefault(
            place._replace(name=gene), GeneModel(gene, symbol, place.contig, place.strand)
        )
        transcript.canonical = place in features.canonical
        model.transcripts[place.name] = transcript
        model.coding |= place in features.coding
    if not models:
        raise InputError(f"{path} has no exon lines. Give a GTF or GFF3 file that lists exons.")
    return list(models.values())
