"""The one table of output fields, from which headers, records, VEP's columns and docs derive."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import quote

from sptx_annotate.alleles.edits import Skip
from sptx_annotate.errors import InputError
from sptx_annotate.scoring.results import DECIMALS, EVENTS, AlleleScore, GeneScore

SPTX, SKIP_TAG = "SPTX", "SPTX_SKIP"
_NEEDS_ESCAPE = re.compile(r"[%;=,|&\s\x00-\x1f]")


@lru_cache(maxsize=4096)
def _escaped(text: str) -> str:
    """Percent-encodes what would end a value, as VCF 4.3 does."""
    return _NEEDS_ESCAPE.sub(lambda match: quote(match[0]), text)


def _delta(value: float | None) -> str:
    return "" if value is None else f"{value:z.{DECIMALS}f}"


def _whole(value: int | None) -> str:
    return "" if value is None else str(value)


def _tissue_delta(index: int, score: GeneScore) -> float:
    return score.tissue_deltas[index]


def _z_score(index: int, score: GeneScore) -> str:
    return f"{score.z_scores[index]:z.2f}" if score.z_scores else ""


class Field(NamedTuple):
    name: str
    meaning: str
    value: Callable[[GeneScore], Any]
    text: Callable[[Any], str] = _delta
    tag: str = ""
    """The Number=A tag that repeats the field for an allele's highest-scoring gene."""


def gene_fields(tissues: Sequence[str]) -> list[Field]:
    """The fields of an SPTX entry after `Allele`, in order. New ones go at the end."""
    at = attrgetter
    events = [(event, event.upper(), event.replace("_", " ")) for event in EVENTS]
    named = [(index, name.upper(), name.replace("_", " ")) for index, name in enumerate(tissues)]
    # fmt: off
    return [
        Field("Consequence", "The strongest event, or none below the cut-off",
              at("consequence"), str),
        Field("SYMBOL", "Gene name", at("symbol"), _escaped),
        Field("Gene", "Gene ID without version", at("gene"), _escaped),
        Field("STRAND", "The gene's strand, 1 or -1", at("strand"), str),
        Field("DELTA_SPLICE", "Largest change in the probability of any splice site",
              at("delta_splice"), tag="SPTX_SPLICE"),
        Field("DELTA_ACCEPTOR", "Largest change in acceptor probability",
              at("delta_acceptor"), tag="SPTX_ACCEPTOR"),
        Field("DELTA_DONOR", "Largest change in donor probability",
              at("delta_donor"), tag="SPTX_DONOR"),
        *(Field(name, f"Largest {words}", at(f"{event}.change")) for event, name, words in events),
        *(Field(f"{name}_POS", f"Position of the {words}", at(f"{event}.position"), _whole)
          for event, name, words in events),
        Field("REF_PROB", "Probability of the strongest event's site without the variant",
              at("ref_probability")),
        Field("ALT_PROB", "Probability of that site with the variant", at("alt_probability")),
        Field("TISSUES", "Tissues with a specific effect, joined by &", at("tissues"), "&".join,
              tag="SPTX_TISSUES"),
        *(Field(f"DELTA_{name}", f"Largest change in site usage in {words}",
                partial(_tissue_delta, index), tag=f"SPTX_{name}") for index, name, words in named),
        *(Field(f"Z_{name}", f"Tissue z-score in {words}", partial(_z_score, index), str,
                tag=f"SPTX_Z_{name}") for index, name, words in named),
        Field("EXON", "The nearest internal exon within 300 bases, as first-last", at("inclusion"),
              lambda exon: f"{exon.first}-{exon.last}" if exon else ""),
        Field("REF_PSI", "That exon's measured inclusion, where one is known",
              lambda score: score.inclusion and score.inclusion.ref_psi),
        Field("DELTA_PSI", "Predicted change in that exon's inclusion",
              lambda score: score.inclusion and score.inclusion.delta_psi, tag="SPTX_DPSI"),
        Field("MODEL", "The model that gave the score", at("model"), _escaped),
    ]
    # fmt: on


@dataclass
class Layout:
    """The fields for a model's tissues, and the typed tags that were asked for."""

    tissues: Sequence[str]
    tagged_tissues: Sequence[str] = ()

    def __post_init__(self) -> None:
        wanted = {re.sub(r"[\s-]+", "_", name.strip().lower()) for name in self.tagged_tissues}
        if unknown := wanted - {*self.tissues, "all"}:
            raise InputError(
                f"The model has no tissue '{min(unknown)}'. Choose from {', '.join(self.tissues)}."
            )
        untagged = {
            f"{prefix}_{tissue.upper()}"
            for tissue in self.tissues
            for prefix in ("DELTA", "Z")
            if not {tissue, "all"} & wanted
        }
        self.fields = gene_fields(self.tissues)
        self.names = ["Allele", *(field.name for field in self.fields)]
        self._tags = [
            (column, field)
            for column, field in enumerate(self.fields, 1)
            if field.tag and field.name not in untagged
        ]

    def values(self, allele: str, score: GeneScore) -> list[str]:
        return [_escaped(allele), *[text(value(score)) for _, _, value, text, _ in self.fields]]

    def header_lines(self) -> list[str]:
        entries = f"Splicing effect of each ALT allele on each gene. Format: {'|'.join(self.names)}"
        tags = [(SPTX, ".", "String", entries)]
        for _, field in self._tags:
            kind = "String" if field.name == "TISSUES" else "Float"
            tags.append((field.tag, "A", kind, f"{field.meaning}, in the highest-scoring gene"))
        tags.append((SKIP_TAG, "A", "String", f"Why an allele has no score: {', '.join(Skip)}"))
        return [
            f'##INFO=<ID={tag},Number={number},Type={kind},Description="{meaning}">'
            for tag, number, kind, meaning in tags
        ]

    def info(self, alleles: Sequence[AlleleScore]) -> str:
        """A record's SPTX tags. One that would hold only missing values is left out."""
        entries: list[str] = []
        best_rows = []
        for allele in alleles:
            rows = [self.values(allele.allele, score) for score in allele.genes]
            entries += map("|".join, rows)
            best_rows.append(rows[allele.genes.index(best)] if (best := allele.best) else None)
        tags = []
        if entries:
            tags.append(f"{SPTX}={','.join(entries)}")
            for column, field in self._tags:
                values = [row[column] if row else "" for row in best_rows]
                if any(values):
                    tags.append(f"{field.tag}={','.join([value or '.' for value in values])}")
        if None in best_rows:
            tags.append(f"{SKIP_TAG}={','.join([allele.skip or '.' for allele in alleles])}")
        return ";".join(tags)
