"""sptx vep"""

import os
import sys
from pathlib import Path
from typing import Any

import click

from sptx_annotate.cli.options import PATH, open_annotator, scoring_options
from sptx_annotate.files import replacing, shipped
from sptx_annotate.streams.worker import serve

_PLUGIN = "SpTransformer.pm"
_DEFAULT_WORKER = "my @WORKER = ('sptx');"


@click.group()
def command() -> None:
    """Ensembl VEP's plugin."""


@command.command()
@click.option("--dir", "folder", type=PATH, help="Default: VEP_DIR_PLUGINS, or ~/.vep/Plugins.")
def install(folder: Path | None) -> None:
    """Put the plugin where VEP finds it, tied to this installation."""
    folder = folder or Path(os.environ.get("VEP_DIR_PLUGINS") or Path.home() / ".vep/Plugins")
    python = sys.executable.replace("\\", "\\\\").replace("'", "\\'")
    worker = f"my @WORKER = ('{python}', '-P', '-m', 'sptx_annotate');"
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / _PLUGIN) as partial:
        text = (shipped("vep_plugin") / _PLUGIN).read_text()
        partial.write_text(text.replace(_DEFAULT_WORKER, worker))
    click.echo(f"Installed {folder / _PLUGIN}. Run vep with --fasta FILE --plugin SpTransformer")


@command.command(hidden=True)
@scoring_options
def worker(**options: Any) -> None:
    """Answer the plugin's requests on standard input."""
    with open_annotator(options) as annotator:
        serve(annotator, sys.stdin, click.echo)
