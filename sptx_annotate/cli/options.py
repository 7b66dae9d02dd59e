"""The options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from sptx_annotate.errors import InputError
from sptx_annotate.genome.assemblies import contig_key
from sptx_annotate.genome.gene_lists import find_genes, gene_names
from sptx_annotate.genome.genes import Gene
from sptx_annotate.genome.regions import Region, merged
from sptx_annotate.runtime.bundle import Bundle
from sptx_annotate.runtime.devices import Device, usable_cores
from sptx_annotate.runtime.model import Model
from sptx_annotate.scoring.annotator import Annotator
from sptx_annotate.scoring.settings import Settings
from sptx_annotate.streams.fit import find_fasta
from sptx_annotate.streams.reader import VcfReader
from sptx_annotate.streams.selection import regions_from

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


# fmt: off
fasta_option = click.option(
    "-f", "--fasta", type=PATH, help="Reference genome. Without it: SPTX_FASTA, then the one from "
    "`sptx reference add`, then the file named by ##reference.")
genes_option = click.option(
    "--genes", type=PATH, help="GTF or GFF3, in place of the bundled GENCODE genes.")
quiet_option = click.option("-q", "--quiet", is_flag=True, help="No progress and no summary.")
model_options = together(
    fasta_option,
    genes_option,
    click.option("--model", default=Settings.model, help="A model's name, or a bundle's folder."),
    click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N."),
    click.option("-t", "--threads", type=click.IntRange(1, 1024), help="Default: every core."),
)
expression_options = together(
    click.option("--expression", type=PATH, help="ASCOT NAUC or GTEx median TPM. A tissue is "
                 "listed only where the gene's level is above the floor."),
    click.option("--expression-floor", default=Settings.expression_floor, help="That floor."),
)
prior_option = click.option(
    "--prior/--no-prior", default=True, help="Take the main transcript's sites to be in use, if "
    "the model does. Its cut-offs assume so.")
scoring_options = together(
    model_options,
    click.option("-D", "--distance", default=Settings.distance,
                 help="How far from the variant to look for changed sites."),
    click.option("--mask", is_flag=True,
                 help="Ignore gains at annotated sites and losses at unannotated ones."),
    prior_option,
    click.option("--cutoff", default=Settings.cutoff, help="The DELTA_SPLICE from which an event "
                 "is named: a number, or the model's default, sensitive or precise."),
    click.option("--tissue-percentile", default=Settings.tissue_percentile,
                 help="The line that a z-score must pass for its tissue to be listed: 95 or 99."),
    expression_options,
    click.option("--screen", is_flag=True, help="Score everything with the compact model, and "
                 "with --model only what passes the screen's threshold."),
    click.option("--screen-threshold", default=Settings.screen_threshold, help="That threshold."),
    click.option("--delta-psi/--no-delta-psi", default=True,
                 help="Predict the change in exon inclusion."),
    click.option("--psi-tissue", help="Take wild-type Ψ from this tissue. Default: their mean."),
    click.option("--psi", type=PATH, help="Your own wild-type Ψ: a table of exon and psi."),
    click.option("--conservation", type=PATH, help="The bigWig of a ΔΨ model that uses one."),
    click.option("--store", type=PATH, help="Keep scores in this file, and reuse those in it."),
)
gene_options = together(
    click.option("-g", "--gene", multiple=True, help="Only these genes: symbols or Ensembl IDs."),
    click.option("--gene-list", type=PATH, help="Only the genes that this file names."),
)
place_options = together(
    click.option("-r", "--regions", help="Only these regions: 20:1-5000,X or a BED file."),
    gene_options,
)
# fmt: on


def settings_from(options: dict[str, Any]) -> Settings:
    return Settings(**{f.name: options[f.name] for f in fields(Settings) if f.name in options})


def open_annotator(options: dict[str, Any], vcf: VcfReader | None = None) -> Annotator:
    return Annotator(
        options["fasta"] or find_fasta(vcf),
        settings_from(options),
        genes=options["genes"],
        device=options["device"],
        threads=options["threads"],
        store=options.get("store"),
    )


def chosen_regions(options: dict[str, Any], annotator: Annotator) -> list[Region] | None:
    """The regions and the spans of the genes that `place_options` name, if they name any."""
    genes = find_genes(annotator.genes, gene_names(options["gene"], options["gene_list"]))
    regions = regions_from(options["regions"], annotator.reference) if options["regions"] else []
    if absent := [
        gene.symbol for gene in genes if not annotator.reference.find_contig(gene.contig)
    ]:
        raise InputError(
            f"{annotator.reference.path} lacks the contig of {absent[0]}. Give a whole genome."
        )
    return regions + [Region(gene.contig, gene.start, gene.end) for gene in genes] or None


def refuse_overwriting(options: dict[str, Any]) -> None:
    files: dict[object, str] = {}
    for name, path in options.items():
        if isinstance(path, Path) and str(path) != "-" and (path.is_file() or not path.exists()):
            earlier = files.setdefault(path.resolve(), name)
            if earlier != name and {earlier, name} & {"output", "report", "store"}:
                raise InputError(f"{path} is both the {earlier} and the {name}. Name another file.")


def chosen_genes(options: dict[str, Any], annotator: Annotator) -> list[Gene]:
    """The named genes and those within the regions, or else all that the reference holds."""
    reference = annotator.reference
    named = find_genes(annotator.genes, gene_names(options["gene"], options["gene_list"]))
    regions = regions_from(options["regions"], reference) if options["regions"] else []
    if not named and not regions:
        regions = [Region(contig_key(name), 0, size) for name, size in reference.lengths.items()]
    within = (
        gene
        for region in merged(regions)
        if (contig := reference.find_contig(region.contig))
        for gene in annotator.genes.overlapping(
            contig, region.start, min(region.end, reference.lengths[contig])
        )
        if region.contains(contig, gene.start, gene.end)
    )
    return list({(gene.id, gene.contig): gene for gene in (*named, *within)}.values())


def open_model(options: dict[str, Any]) -> Model:
    device, threads = Device.choose(options["device"]), options["threads"] or usable_cores()
    return Model(Bundle.open(options["model"]), device, threads)
