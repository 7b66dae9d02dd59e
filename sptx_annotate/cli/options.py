"""The options of every command that scores variants."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from sptx_annotate.runtime.bundle import DEFAULT_MODEL
from sptx_annotate.scoring.annotator import DEFAULT_DISTANCE, Annotator, Settings
from sptx_annotate.streams.fit import find_fasta
from sptx_annotate.streams.reader import VcfReader

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)

# fmt: off
_SCORING = [
    click.option("-f", "--fasta", type=PATH, help="Reference genome. Without it: SPTX_FASTA, then "
                 "the one from `sptx reference add`, then the file named by ##reference."),
    click.option("--genes", type=PATH, help="GTF or GFF3, in place of the bundled GENCODE genes."),
    click.option("--model", default=DEFAULT_MODEL, help="A model's name, or a bundle's folder."),
    click.option("-D", "--distance", default=DEFAULT_DISTANCE,
                 help="How far from the variant to look for changed sites."),
    click.option("--mask", is_flag=True,
                 help="Ignore gains at annotated sites and losses at unannotated ones."),
    click.option("--cutoff", default="default",
                 help="The DELTA_SPLICE from which an event is named: a number, or the model's "
                 "default, sensitive or precise."),
    click.option("--tissue-percentile", default=99,
                 help="The line that a z-score must pass for its tissue to be listed: 95 or 99."),
    click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N."),
    click.option("-t", "--threads", type=click.IntRange(1, 1024), help="Default: every core."),
]
# fmt: on


def scoring_options(command: Command) -> Command:
    for option in reversed(_SCORING):
        command = option(command)
    return command


def open_annotator(options: dict[str, Any], vcf: VcfReader | None = None) -> Annotator:
    return Annotator(
        options["fasta"] or find_fasta(vcf),
        Settings(**{field.name: options[field.name] for field in fields(Settings)}),
        genes=options["genes"],
        device=options["device"],
        threads=options["threads"],
    )
