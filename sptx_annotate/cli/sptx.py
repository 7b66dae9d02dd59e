"""sptx COMMAND"""

from importlib import import_module

import click

from sptx_annotate.cli.running import CONTEXT, run

_COMMANDS = {
    "reference": "Register reference genomes.",
}


class _LazyGroup(click.Group):
    """Imports a command only to run it, so that none waits for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"sptx_annotate.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_LazyGroup, context_settings=CONTEXT)
@click.version_option(package_name="sptx-annotate")
def sptx() -> None:
    """The tools around sptx-annotate."""


def main() -> None:
    run(sptx, "sptx")
