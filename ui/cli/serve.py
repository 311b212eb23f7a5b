"""The `serve` command."""

import os
import sys

import click

from ui.cli.common import open_engine


@click.command("serve")
def serve_command() -> None:
    """Serve the plugin protocol on standard input and output."""
    from player_ext.plugin import rpc
    from player_ext.plugin.handlers import create_method_table

    # Responses use a duplicate descriptor, so that stray prints cannot corrupt the protocol.
    with open(os.dup(sys.stdout.fileno()), "wb") as responses:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        rpc.serve_requests(create_method_table(open_engine()), sys.stdin.buffer, responses)
