"""sptx reference"""

from pathlib import Path

import click

from sptx_annotate.genome.registry import register, registered_references


@click.group()
def command() -> None:
    """Register reference genomes, so that --fasta is not needed."""


@command.command()
@click.argument("fasta", type=click.Path(path_type=Path))
def add(fasta: Path) -> None:
    """Use FASTA for every VCF of its assembly."""
    click.echo(f"{register(fasta)} variants will be scored against {fasta.absolute()}")


@command.command("list")
def list_references() -> None:
    """Show the registered references."""
    for assembly, fasta in registered_references().items():
        click.echo(f"{assembly}\t{fasta}")
