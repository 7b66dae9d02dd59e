"""Annotated records as VCF or as a table."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from urllib.parse import quote

from sptx_annotate.scoring.annotator import Annotator
from sptx_annotate.scoring.results import AlleleScore
from sptx_annotate.streams.fields import Layout
from sptx_annotate.streams.reader import INFO, Record

_OUR_HEADER_LINE = re.compile(r"##(INFO=<ID=SPTX(_\w+)?,|SPTX_\w+=)")
_OUR_TAG = re.compile(rb"SPTX(_\w+)?(=|$)")
_FORMULA = re.compile(r"[=+@\"]|-(?![\d.]+$)")


def provenance(annotator: Annotator) -> dict[str, str]:
    """What an audit needs to repeat the run."""
    settings, manifest, genes = annotator.settings, annotator.bundle.manifest, annotator.genes
    options = {**vars(settings), "cutoff": annotator.cutoff}
    del options["model"]
    return {
        "version": version("sptx-annotate"),
        "model": f"{manifest.name} sha256:{annotator.bundle.digest} {manifest.caveat}".strip(),
        "reference": f"{annotator.reference.path.name} {annotator.reference.assembly or ''}".strip(),
        "genes": f"{genes.name} sha256:{genes.digest}",
        "options": " ".join(f"{name}:{value}" for name, value in options.items()),
    }


class VcfFormat:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def header(self, meta: Sequence[str], column_line: bytes, audit: dict[str, str]) -> bytes:
        lines = [line for line in meta if not _OUR_HEADER_LINE.match(line)]
        if not lines or not lines[0].startswith("##fileformat="):
            lines.insert(0, "##fileformat=VCFv4.2")
        lines += self._layout.header_lines()
        lines += [
            f"##SPTX_{key}={quote(value, ' :/+', errors='replace')}" for key, value in audit.items()
        ]
        return "\n".join([*lines, ""]).encode(errors="surrogateescape") + column_line + b"\n"

    def record(self, record: Record, alleles: Sequence[AlleleScore]) -> bytes:
        columns = record.columns
        tags = [] if columns[INFO] in (b".", b"") else [columns[INFO].removesuffix(b";")]
        if b"SPTX" in columns[INFO]:
            tags = [tag for tag in tags[0].split(b";") if not _OUR_TAG.match(tag)]
        if alleles:
            tags.append(self._layout.info(alleles).encode())
        return b"\t".join([*columns[:INFO], b";".join(tags) or b".", *columns[INFO + 1 :]]) + b"\n"


class TableFormat:
    """A row for each allele and gene; a skipped allele gets one row with its reason."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def header(self, meta: Sequence[str], column_line: bytes, audit: dict[str, str]) -> bytes:
        return _row(["CHROM", "POS", "ID", "REF", *self._layout.names, "SKIP"])

    def record(self, record: Record, alleles: Sequence[AlleleScore]) -> bytes:
        site = [column.decode(errors="replace") for column in record.columns[:4]]
        blanks = [""] * len(self._layout.fields)
        rows = []
        for allele in alleles:
            rows += [[*self._layout.values(allele.allele, score), ""] for score in allele.genes]
            rows += [[allele.allele, *blanks, allele.skip]] if allele.skip else []
        return b"".join(_row(site + row) for row in rows or [[".", *blanks, "no_change"]])


def _row(cells: list[str]) -> bytes:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return (
        "\t".join(f"'{cell}" if _FORMULA.match(cell) else cell for cell in cells) + "\n"
    ).encode()


FORMATS: dict[str, type[VcfFormat | TableFormat]] = {"vcf": VcfFormat, "tsv": TableFormat}
