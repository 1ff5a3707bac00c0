"""The `pytmva` command. Each subcommand imports what it needs, so that `--help` is instant."""

from pytmva.cli.commands import main

__all__ = ["main"]
