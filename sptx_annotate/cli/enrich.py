"""sptx enrich"""

from pathlib import Path
from typing import Any

import click

from sptx_annotate.analysis.cohort import (
    CASE_ODDS_RATIO,
    AlleleCounts,
    CaseControl,
    Cohort,
    GeneEnrichment,
    counts_from_genotypes,
    counts_from_tags,
)
from sptx_annotate.analysis.plots import plot_case_control, plot_gene_enrichment
from sptx_annotate.cli.options import PATH, expression_options
from sptx_annotate.errors import InputError
from sptx_annotate.genome.expression import Expression
from sptx_annotate.streams.annotated import AnnotatedVcf
from sptx_annotate.streams.output import write_table
from sptx_annotate.streams.reader import VcfReader
from sptx_annotate.tables import read_table

_IS_CASE = {"case": True, "affected": True, "control": False, "unaffected": False}


@click.command()
@click.argument("source", metavar="ANNOTATED_VCF")
@click.option("-o", "--output", type=PATH, required=True, help="A folder for tables and plots.")
@click.option(
    "--cutoff", type=click.FloatRange(0, 1), help="A higher one than the file was annotated with."
)
@expression_options
@click.option("--samples", type=PATH, help="A table of sample and status (case or control).")
@click.option(
    "--count-tags",
    metavar="AC,AN,AC,AN",
    help="Or INFO tags with the counts of cases, then controls.",
)
@click.option(
    "--odds-ratio", default=CASE_ODDS_RATIO, help="An allele above this is a case allele."
)
def command(source: str, output: Path, cutoff: float | None, **options: Any) -> None:
    """Test genes for tissue-specific splicing variants, and compare cases with controls."""
    with VcfReader(source) as vcf:
        annotated = AnnotatedVcf(vcf)
        if cutoff is not None and cutoff < (own := annotated.settings()["cutoff"]):
            raise InputError(
                f"{vcf.name} has tissue calls only from {own} up. Annotate it with --cutoff "
                f"{cutoff}."
            )
        path, counts = options["expression"], _allele_counts(annotated, options)
        expression = path and Expression(path, annotated.tissues, options["expression_floor"])
        cohort = Cohort(annotated.tissues)
        cohort.read(annotated, cutoff or 0, expression, counts, options["odds_ratio"])
    output.mkdir(parents=True, exist_ok=True)
    genes = cohort.gene_enrichment()
    write_table(output / "genes.tsv", GeneEnrichment._fields, genes)
    plot_gene_enrichment(genes, output / "genes.png")
    if counts:
        tissues = cohort.case_control()
        write_table(output / "case-control.tsv", CaseControl._fields, tissues)
        plot_case_control(tissues, output / "case-control.png")
    found = sum(row.q < 0.05 for row in genes)
    click.echo(
        f"{found} of {len(genes)} gene and tissue pairs have q < 0.05; see {output}", err=True
    )


def _allele_counts(annotated: AnnotatedVcf, options: dict[str, Any]) -> AlleleCounts | None:
    if options["count_tags"]:
        if len(tags := options["count_tags"].split(",")) != 4 or options["samples"]:
            raise InputError(
                "Give --count-tags four names, as in AC_case,AN_case,AC_ctrl,AN_ctrl, and no "
                "--samples."
            )
        return counts_from_tags(annotated, tags)
    if not options["samples"]:
        return None
    statuses: dict[str, bool] = {}
    for row in read_table(
        options["samples"], ["sample", "status"], {"group": "status", "phenotype": "status"}
    ):
        if (is_case := _IS_CASE.get(row["status"].lower())) is None:
            raise row.fault(f"the status is '{row['status']}', not case or control")
        if statuses.setdefault(row["sample"], is_case) != is_case:
            raise row.fault(f"{row['sample']} is both a case and a control")
    cases, controls = (
        {name for name in statuses if statuses[name] == wanted} for wanted in (True, False)
    )
    if not cases or not controls:
        raise InputError(f"{options['samples']} needs at least one case and one control.")
    return counts_from_genotypes(annotated, cases, controls)
