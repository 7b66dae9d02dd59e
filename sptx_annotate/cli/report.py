"""sptx report"""

from pathlib import Path
from typing import Any

import click

from sptx_annotate.analysis.report import Survey, render
from sptx_annotate.cli.options import (
    PATH,
    gene_options,
    model_options,
    open_annotator,
    refuse_overwriting,
)
from sptx_annotate.genome.gene_lists import find_genes, gene_names
from sptx_annotate.streams.annotated import AnnotatedVcf
from sptx_annotate.streams.output import open_output
from sptx_annotate.streams.reader import VcfReader


@click.command()
@click.argument("source", metavar="ANNOTATED_VCF", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The HTML file to write.")
@click.option("--sample", help="Only the alleles that this sample carries, or has no call for.")
@gene_options
@model_options
def command(source: Path, output: Path, sample: str | None, **options: Any) -> None:
    """Write one self-contained page with the variants that pass the cut-off."""
    refuse_overwriting({"input": source, "output": output, **options})
    with VcfReader(str(source)) as vcf:
        annotated = AnnotatedVcf(vcf)
        with open_annotator(options | annotated.settings(), vcf) as annotator:
            genes = find_genes(annotator.genes, gene_names(options["gene"], options["gene_list"]))
            survey = Survey(annotated, sample, {gene.id for gene in genes})
            survey.read()
            page = render(survey, annotator)
    with open_output(output, "v") as write:
        write(page.encode())
    click.echo(f"{len(survey.hits):,} hits written to {output}", err=True)
