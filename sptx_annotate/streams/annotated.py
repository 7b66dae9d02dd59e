"""Reads the scores back from an annotated VCF."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from sptx_annotate.errors import InputError
from sptx_annotate.streams.reader import INFO, Record, VcfReader

Entry = dict[str, str]
"""One allele's fields for one gene, by name."""


def info_value(record: Record, tag: str) -> str:
    info, key = b";" + record.columns[INFO], f";{tag}=".encode()
    start = info.find(key)
    return "" if start < 0 else info[start + len(key) :].partition(b";")[0].decode(errors="replace")


@dataclass
class AnnotatedVcf:
    vcf: VcfReader

    def __post_init__(self) -> None:
        header = "\n".join(self.vcf.meta)
        declared = re.search(r'^##INFO=<ID=SPTX,.*Format: ([^"]+)"', header, re.M)
        if not declared:
            raise InputError(f"{self.vcf.name} has no SPTX field. Run sptx-annotate on it first.")
        self.names = declared[1].split("|")
        self.tissues = [name[2:].lower() for name in self.names if name.startswith("Z_")]
        self.provenance = {
            k: unquote(v) for k, v in re.findall(r"^##SPTX_(\w+)=(.*)", header, re.M)
        }
        self.samples = self.vcf.column_line.decode(errors="replace").split("\t")[INFO + 2 :]

    def __iter__(self) -> Iterator[tuple[Record, list[Entry]]]:
        return ((record, self.entries(record)) for record in self.vcf)

    def settings(self) -> dict[str, Any]:
        """Those of the run's settings that DELTA_SPLICE and Consequence depend on."""
        options = dict(re.findall(r"(\w+):(\S+)", self.provenance.get("options", "")))
        try:
            return {
                "distance": int(options["distance"]),
                "mask": options["mask"] == "True",
                "prior": options.get("prior") != "False",
                "cutoff": float(options["cutoff"]),
                "delta_psi": False,
            }
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{self.vcf.name} has lost its ##SPTX_options line. Annotate it again."
            ) from error

    def entries(self, record: Record) -> list[Entry]:
        """Those of the record's own alleles: `bcftools norm -m-` copies all to each part."""
        entries = []
        for text in filter(None, info_value(record, "SPTX").split(",")):
            values = text.split("|")
            if len(values) != len(self.names):
                raise InputError(
                    f"{self.vcf.name}, line {record.line}: SPTX has {len(values)} fields, but the "
                    f"header names {len(self.names)}. Annotate the file again."
                )
            entries.append(
                dict(zip(self.names, map(unquote, values) if "%" in text else values, strict=True))
            )
        own = [entry for entry in entries if entry["Allele"] in record.alts]
        if not own and set(info_value(record, "SPTX_SPLICE").split(",")) - {"", "."}:
            raise InputError(
                f"{self.vcf.name}, line {record.line}: the alleles were rewritten after they were "
                "annotated. Annotate the file again."
            )
        return own
